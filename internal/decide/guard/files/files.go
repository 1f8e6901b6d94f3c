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
	SelfProtection = guard.Rule{
		Code: "SELF_PROTECTION", Verdict: protocol.VerdictBlock,
		Meaning: "metaharness's policy, state, keys or hook settings would be touched, or a command run that is the user's alone",
		Safer:   "Tell the user what was stopped and why you need it; only they may approve a call or change the policy.",
	}
)

// Rules are the reason codes of this package.
var Rules = []guard.Rule{
	deleteOutside, deleteWorkspace, deleteUnresolved, systemPermissions, diskWipe, downloadAndRun,
	Protected, ProtectedListed, Secret, envFile, SelfProtection, mcpRemove,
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
			c.touch(reads, r.Path)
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
}

// Access judges an absolute path that a tool would read, search or write.
func Access(s *guard.Scan, path string, write bool) {
	c := &check{scan: s, Command: guard.Command{Source: path, Dir: s.Dir}}
	if write {
		c.touch(overwrites, guard.Word{Text: path})
	} else {
		c.touch(searches, guard.Word{Text: path})
	}
}

// line reads the command's arguments as its program would.
func (c *check) line() options.Line { return options.Of(c.Name).Parse(c.Args) }

func (c *check) report(rule guard.Rule, message string) {
	c.scan.Report(rule, c.Source[:min(len(c.Source), 1<<10)], message)
}

// spend counts work against the limit of the script around the command.
func (c *check) spend(steps int) bool {
	script, ok := c.Context.(interface{ Spend(steps int) bool })
	return !ok || script.Spend(steps)
}
