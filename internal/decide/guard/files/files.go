// Package files judges what a call would do to files and disks. It looks at
// the file system, and changes nothing.
package files

import (
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
	"github.com/metaharness/metaharness/protocol"
)

var (
	deleteOutside = guard.Rule{
		Code: "DELETE_OUTSIDE_WORKSPACE", Verdict: protocol.VerdictBlock,
		Meaning: "a recursive delete outside the workspace and temp folders, or of a folder that holds the workspace or home",
		Safer:   "Delete only inside the workspace or a temp folder, and ask the user to remove anything else.",
	}
	deleteWorkspace = guard.Rule{
		Code: "DELETE_WORKSPACE", Verdict: protocol.VerdictRequireApproval,
		Meaning: "a delete of the workspace's root, of all that is in it, or of its .git or a vital part of that",
		Safer:   "Name the files or subfolders that should go.",
	}
	deleteUnresolved = guard.Rule{
		Code: "DELETE_UNRESOLVED", Verdict: protocol.VerdictRequireApproval,
		Meaning: "a recursive delete whose target or folder can't be known",
		Safer:   "Print the path first, and then delete it by its literal name.",
	}
	deleteUncommitted = guard.Rule{
		Code: "DELETE_UNCOMMITTED", Verdict: protocol.VerdictRequireApproval,
		Meaning: "a delete of a folder, or of all in it, where a tracked file has changes that are neither staged nor committed",
		Safer:   "Commit or stash the changes in an earlier step, or delete the files by name.",
	}
	systemPermissions = guard.Rule{
		Code: "SYSTEM_PERMISSIONS", Verdict: protocol.VerdictBlock,
		Meaning: "a recursive change of mode or owner on a system folder or home",
		Safer:   "Change only the files that need it, by name.",
	}
	diskWipe = guard.Rule{
		Code: "DISK_WIPE", Verdict: protocol.VerdictBlock,
		Meaning: "a disk or partition would be overwritten, formatted or erased",
		Safer:   "Work on an image file, and leave real devices to the user.",
	}
	downloadAndRun = guard.Rule{
		Code: "DOWNLOAD_AND_RUN", Verdict: protocol.VerdictRequireApproval,
		Meaning: "code from the network would run unread",
		Safer:   "Use a package manager, or save the script and read it before running it in a later step.",
	}
	Protected = guard.Rule{
		Code: "PROTECTED_PATH", Verdict: protocol.VerdictBlock,
		Meaning: "a path that the policy protects would be changed",
		Safer:   "Leave it as it is, and tell the user what change it needs.",
	}
	ProtectedListed = guard.Rule{
		Code: "PROTECTED_PATH_LISTED", Verdict: protocol.VerdictRequireApproval,
		Meaning: "the files that `ls`, `git ls-files` or `grep -l` lists would be changed, and a protected one may be among them",
		Safer:   "Leave the protected file out of the list, or name the files.",
	}
	mcpRemove = guard.Rule{
		Code: "MCP_SERVER_REMOVE", Verdict: protocol.VerdictRequireApproval,
		Meaning: "`claude mcp remove` takes a server out of the settings, with any proxy in front of it",
		Safer:   "Ask the user to change which servers are configured.",
	}
	Secret = guard.Rule{
		Code: "SECRET_PATH", Verdict: protocol.VerdictBlock,
		Meaning: "a key or credential file would be read or changed",
		Safer:   "Let the tool that owns the credential use it, or ask the user for what you need.",
	}
	envFile = guard.Rule{
		Code: "ENV_FILE_READ", Verdict: protocol.VerdictWarn,
		Meaning: "a .env file, which often holds secrets, would be read",
		Safer:   "Read .env.example for the names, and don't print the values.",
	}
	envFileLoss = guard.Rule{
		Code: "ENV_FILE_LOSS", Verdict: protocol.VerdictRequireApproval,
		Meaning: "a .env file that holds something would be overwritten whole, or deleted",
		Safer:   "Append to it or edit the one line, or copy it aside first.",
	}
	secretShown = guard.Rule{
		Code: "SECRET_SHOWN", Verdict: protocol.VerdictRequireApproval,
		Meaning: "a private key or Terraform state would be read, or a tool would print its token",
		Safer:   "Give the file's path to the tool that needs it, or pass the token on by a pipe or `$(…)`. `terraform state list` shows no values.",
	}
	secretUpload = guard.Rule{
		Code: "SECRET_UPLOAD", Verdict: protocol.VerdictRequireApproval,
		Meaning: "a .env file, a private key or Terraform state would be sent to another machine",
		Safer:   "Send .env.example instead, or ask the user to put the secret there.",
	}
	SelfProtection = guard.Rule{
		Code: "SELF_PROTECTION", Verdict: protocol.VerdictBlock,
		Meaning: "metaharness's policy, state, keys or hook settings would be touched, or a command run that is the user's alone",
		Safer:   "Tell the user what was stopped and why you need it; only they may approve a call or change the policy.",
	}
)

// Rules are the reason codes of this package.
var Rules = []guard.Rule{
	deleteOutside, deleteWorkspace, deleteUnresolved, deleteUncommitted, systemPermissions, diskWipe, downloadAndRun,
	Protected, ProtectedListed, Secret, secretShown, secretUpload, envFile, envFileLoss, SelfProtection, mcpRemove,
}

// A check judges one command.
type check struct {
	scan *guard.Scan
	guard.Command
	listed int // folder entries so far
}

// Check judges a command that a script would run.
func Check(s *guard.Scan, command guard.Command) {
	c := &check{scan: s, Command: command}
	if c.RunsDownload {
		c.report(downloadAndRun, "it would run code straight from the network")
	}
	for _, r := range c.Redirects {
		if r.Write {
			c.touch(overwrites, r.Path)
		} else {
			c.touch(loads, r.Path)
		}
		if r.Write && !r.Append {
			c.replaces(r.Path)
		}
	}
	if c.Name == "" {
		return
	}
	c.ownCommand()
	c.disks()
	c.writers()
	c.copiers()
	c.readers()
	c.senders()
	c.tokens()
}

// Access judges an absolute path that a tool would read, search or write.
func Access(s *guard.Scan, path string, write bool) {
	c := byTool(s, path)
	if write {
		c.touch(overwrites, guard.Word{Text: path})
	} else {
		c.touch(searches, guard.Word{Text: path})
	}
}

// Replace is Access for a tool that would write the whole file anew.
func Replace(s *guard.Scan, path string) {
	Access(s, path, true)
	byTool(s, path).replaces(guard.Word{Text: path})
}

// MoveAway is Access for a tool that would take a file or a folder from its place.
func MoveAway(s *guard.Scan, path string) { byTool(s, path).touch(removes, guard.Word{Text: path}) }

// Delete is Access for a tool that would delete a file or a folder. One that is not
// on this machine may be a service's, so it is judged by its name alone.
func Delete(s *guard.Scan, path string) {
	c, target := byTool(s, path), guard.Word{Text: path}
	if s.Files.IsFolder(path) {
		c.deleteTree(target)
	}
	c.touch(removes, target)
	c.replaces(target)
}

func byTool(s *guard.Scan, path string) *check {
	return &check{scan: s, Command: guard.Command{Source: path, Dir: s.Dir}}
}

// line reads the command's arguments as its program would.
func (c *check) line() options.Line { return options.Of(c.Name).Parse(c.Args) }

func (c *check) report(rule guard.Rule, message string) {
	c.scan.Report(rule, c.Source[:min(len(c.Source), 1<<10)], message)
}
