package attach

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/attach/selfpath"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/decide/policy"
	"github.com/metaharness/metaharness/internal/surface/hook"
)

// A project's settings are committed, so its lines name no path of one machine.
// They look for the program on the PATH and then where setup copies it, and reach
// the policy from the folder in which the vendor was started.
const (
	programName = "metaharness"
	lookUp      = `PATH=$PATH:${XDG_DATA_HOME:-$HOME/.local/share}/metaharness/bin; command -v ` + programName + ` >/dev/null || `
	fromProject = `"$CLAUDE_PROJECT_DIR"/`
)

// preamble ends a portable line early for someone who has not installed the
// program. They are told once, when the session starts.
func (m Mode) preamble(event string) string {
	const (
		missing = "This project uses metaharness, which is not on the PATH, "
		remedy  = " Install metaharness, and start Claude Code again."
	)
	effect := "so no call is recorded or stopped."
	if m.failsClosed() {
		effect = "so every tool call is blocked."
	}
	switch {
	case !m.Portable:
		return ""
	case event == hook.SessionStart:
		return lookUp + `{ echo '{"systemMessage":"` + missing + effect + remedy + `"}'; exit 0; }; `
	case hook.AsksAboutCall(event) && m.failsClosed():
		return lookUp + `{ echo '` + missing + effect + ` Tell the user:` + remedy + `' >&2; exit 2; }; `
	}
	return lookUp + "exit 0; "
}

// lookedAt lists the files that a portable line tries, up to the one that it runs.
func (u User) lookedAt() (files []string, found bool) {
	folders := filepath.SplitList(adapter.Host{Env: u.environ}.Getenv("PATH"))
	if spare, err := selfpath.Spare(u.environ); err == nil {
		folders = append(folders, filepath.Dir(spare))
	}
	for _, folder := range folders {
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(u.Dir, folder)
		}
		file := filepath.Join(folder, programName)
		files = append(files, file)
		if unix.Access(file, unix.X_OK) == nil && realpath.IsFile(file) {
			return files, true
		}
	}
	return files, false
}

// program is the file that the hooks would run for this user, if there is one.
func (u User) program(m Mode) string {
	if !m.Portable {
		return m.Binary
	}
	if files, found := u.lookedAt(); found {
		return files[len(files)-1]
	}
	return ""
}

// controls are the files by which an agent could replace the hooks. Folders of the
// PATH that are in the repository are left out, or node_modules could not be removed.
func (u User) controls(a Attachment) []string {
	if !a.Portable {
		return []string{a.Path, a.Binary}
	}
	files, _ := u.lookedAt()
	top := policy.Root(u.Dir)
	files = slices.DeleteFunc(files, func(file string) bool { return realpath.Within(top, file) })
	return append(files, a.Path)
}

// makePortable rewrites a request for a file that will be committed. Its warnings
// name what can't be written that way.
func (u User) makePortable(req *Request) (warnings []string, err error) {
	req.Portable, req.Binary = true, programName
	spare, err := selfpath.Spare(u.environ)
	if err != nil {
		return nil, err
	}
	if found := u.program(req.Mode); found == "" || found == spare {
		req.Program.Path = spare
		warnings = append(warnings, fmt.Sprintf("metaharness is not on your PATH, so your hooks run a copy at %s", spare))
	} else {
		req.Program.Path, req.Program.Running = found, found
	}
	const notPortable = "%s is a path on this machine, so a teammate who lacks it %s; %s, or use --scope local"
	if req.Token != "" {
		warnings = append(warnings, fmt.Sprintf(notPortable, "the bearer's file", "sends no telemetry", "attach telemetry with --scope user"))
	}
	if req.Policy == "" {
		return warnings, nil
	}
	folder, err := realpath.Resolve(filepath.Dir(req.Policy))
	if err != nil {
		return nil, err
	}
	if !realpath.Within(policy.Root(u.Dir), folder) {
		return append(warnings, fmt.Sprintf(notPortable, "the policy "+req.Policy, "is blocked under --enforce", "move it into the repository")), nil
	}
	req.Policy, err = filepath.Rel(u.Dir, filepath.Join(folder, filepath.Base(req.Policy)))
	return warnings, err
}

// from returns the mode with its policy as it is found from a project's folder.
func (m Mode) from(project string) Mode {
	if m.Portable && m.Policy != "" && !filepath.IsAbs(m.Policy) {
		m.Policy = filepath.Join(project, m.Policy)
	}
	return m
}

// canRun also refuses an empty file, which a shell would run as a script.
func canRun(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular() && info.Size() > 0 && unix.Access(file, unix.X_OK) == nil
}
