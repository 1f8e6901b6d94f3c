package attach

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/decide/policy"
	"github.com/metaharness/metaharness/internal/surface/hook"
)

// An Attachment is our hooks in one settings file.
type Attachment struct {
	Scope claudeconfig.Scope `json:"scope"`
	Path  string             `json:"path"`
	Mode
	Events    int    `json:"events"`
	Telemetry string `json:"otlp_endpoint,omitempty"`
	// Problems are what disarms the hooks here, or makes them fail.
	Problems []string `json:"problems"`

	line string // the one that decides calls, if there is one
}

func mentionsUs(settings []byte) bool { return bytes.Contains(settings, []byte(marker)) }

// Examine is Attachments, with the vendor's own word on whether it would use each file.
func (u User) Examine(ctx context.Context, vendor []string) []Attachment {
	all := u.Attachments()
	for i, a := range all {
		if _, content, _ := readRegular(a.Path); a.Events > 0 {
			if err := u.checkAccepted(ctx, vendor, content); err != nil {
				all[i].Problems = append(all[i].Problems, err.Error())
			}
		}
	}
	return all
}

// Attachments finds our hooks in the files that Claude Code would read in this folder.
func (u User) Attachments() (all []Attachment) {
	sources := u.Sources()
	for _, source := range sources {
		a, decides := attachmentIn(source)
		if _, content, _ := readRegular(source.Path); source.Err != nil && mentionsUs(content) {
			a.Events, a.Problems = 0, []string{fmt.Sprintf("Claude Code drops the whole file: %v", source.Err)}
			all = append(all, a)
		} else if a.Events > 0 {
			a.Problems = append(u.faults(a, decides), u.disarmers(sources, a.Scope)...)
			all = append(all, a)
		}
	}
	return all
}

func attachmentIn(source claudeconfig.Source) (a Attachment, decides bool) {
	a = Attachment{Scope: source.Scope, Path: source.Path, Telemetry: strings.Trim(string(source.Env[endpointVariable]), `"`)}
	source.EachHook(func(event, matcher string, h claudeconfig.Hook) {
		if !IsOurs(h.Command) {
			return
		}
		a.Events++
		if !decides {
			a.line = h.Command
			decides = event == hook.PreToolUse && (matcher == "" || matcher == "*") && !h.Async
		}
	})
	a.Mode = modeOf(a.line).from(filepath.Dir(filepath.Dir(source.Path)))
	return a, decides
}

func (u User) faults(a Attachment, decides bool) (problems []string) {
	if !decides {
		problems = append(problems, "its PreToolUse hook was removed or narrowed, so calls go undecided; run setup again")
	} else if !isIntact(a.line) {
		problems = append(problems, "its PreToolUse hook is not as setup wrote it, so calls may go undecided; run setup again")
	}
	effect := "so nothing is recorded or stopped"
	if a.failsClosed() {
		effect = "so every call is blocked"
	}
	if program := u.program(a.Mode); program == "" && a.Portable {
		problems = append(problems, fmt.Sprintf("metaharness is not on the PATH, %s; put it there", effect))
	} else if !canRun(program) {
		problems = append(problems, fmt.Sprintf("the binary %s was moved or can't be run, %s; run setup again", program, effect))
	}
	switch found, err := policy.Find(a.Policy, u.environ, u.Dir); {
	case err != nil && a.Enforce:
		problems = append(problems, fmt.Sprintf("every call is blocked by %v", err))
	case err != nil:
		problems = append(problems, fmt.Sprintf("the defaults stand in for %v", err))
	case a.Enforce && a.WaitSeconds == 0 && found.Approvers().AtConsole:
		problems = append(problems, "the policy names the console, and the hook has no time to wait for it, so no held call gets there; run setup again")
	}
	return problems
}

// disarmers are the settings that switch a scope's hooks off in silence (live: attach/disarmed).
func (u User) disarmers(sources []claudeconfig.Source, scope claudeconfig.Scope) (problems []string) {
	const simple = "CLAUDE_CODE_SIMPLE"
	var state claudeconfig.Settings
	_ = claudeconfig.ReadJSON(u.State, &state) // only its variables matter
	by := claudeconfig.HookSwitches(sources, scope == claudeconfig.Managed)
	withState := append([]claudeconfig.Source{{Path: u.State, Settings: state}}, sources...)
	if on, file := claudeconfig.SwitchedOn(simple, u.environ, withState); on {
		by[simple] = cmp.Or(file, "the environment")
	}
	for _, key := range []string{"disableAllHooks", "allowManagedHooksOnly", simple} {
		if by[key] != "" {
			problems = append(problems, fmt.Sprintf("%s in %s switches the hooks off; remove it%s", key, by[key], map[bool]string{true: ", or attach with --scope managed"}[key != simple && scope != claudeconfig.Managed]))
		}
	}
	if path, content, ours := u.ownDropIn(floorDropIn); scope == claudeconfig.Managed && ours && content != nil {
		if theirs := u.administratorsFloor(sources); theirs != nil && theirs.Path == u.SettingsFile(scope) {
			problems = append(problems, fmt.Sprintf("%s overrides the floor in %s; run setup again, which removes it", path, theirs.Path))
		}
	}
	return problems
}
