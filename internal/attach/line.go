// Package attach adds our hooks to the settings of the Claude Code that a user
// starts themselves, proves that they fire, and takes them out again.
package attach

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/base/shell"
	"github.com/metaharness/metaharness/internal/surface/hook"
)

// A Mode is all that a hook line says.
type Mode struct {
	Binary   string `json:"binary"`
	Enforce  bool   `json:"enforce"`
	FailOpen bool   `json:"fail_open"`
	Policy   string `json:"policy,omitempty"`
	// WaitSeconds is how long a call may wait for the console's approvers.
	WaitSeconds int `json:"approval_timeout_seconds,omitzero"`
	// Portable lines find Binary on each user's PATH, and a relative Policy in the project.
	Portable bool `json:"portable,omitzero"`
}

func (m Mode) failsClosed() bool { return m.Enforce && !m.FailOpen }

func (m Mode) String() string {
	switch {
	case !m.Enforce:
		return "observing"
	case m.FailOpen:
		return "enforcing, and open when the hook fails"
	}
	return "enforcing"
}

// marker ends each of our lines, in every release.
const marker = " # metaharness setup"

// The vendor lets a call run when a hook crashes, is missing, times out, or prints
// nothing that it knows (live: attach/fail-closed). So the shell goes on only if
// it reads one of our two replies within ten seconds, and the wait for an approval.
// It reads that through a pipe of its own, so that nothing that hangs holds the vendor's.
func (m Mode) failClosed() string {
	return `exec 3<&0; { "$@" --acknowledge <&3 & p=$!; ` +
		`(trap 'kill $!; exit' TERM; PATH=$PATH:/bin:/usr/bin; sleep ` + strconv.Itoa(10+m.WaitSeconds) + ` & wait $!; kill -9 $p) >/dev/null 3<&- & w=$!; wait $p; kill $w; echo; } 2>/dev/null | ` +
		`{ read -r r; case $r in '` + hook.NoObjection + `') ;; '{"hookSpecificOutput":'*'}}') printf '%s\n' "$r";; ` +
		`*) printf 'Blocked: the metaharness hook (%s) is missing, crashed or hung. Tell the user to run metaharness status in a terminal, ` +
		`and then metaharness setup claude --enforce or metaharness teardown claude, or to delete its hooks from the Claude Code settings.\n' "$1" >&2; exit 2;; esac; }`
}

// The vendor's own limits, in seconds. The first is past the shell's.
const (
	decideTimeout  = 60
	observeTimeout = 5
)

// failOpen hides any fault from the vendor.
const failOpen = " 2>/dev/null || true"

func (m Mode) argv() []string {
	argv := []string{m.Binary, "hook", "claude"}
	if m.Enforce {
		argv = append(argv, "--enforce")
	}
	if m.FailOpen {
		argv = append(argv, "--fail-mode", "open")
	}
	if m.WaitSeconds > 0 {
		argv = append(argv, "--approval-timeout", strconv.Itoa(m.WaitSeconds)+"s")
	}
	if m.Policy != "" {
		argv = append(argv, "--policy", m.Policy)
	}
	return argv
}

// around is what a line has before and after the program and its arguments.
func (m Mode) around(event string) (before, after string) {
	if hook.AsksAboutCall(event) && m.failsClosed() {
		return m.preamble(event) + "set -- ", "; " + m.failClosed() + marker
	}
	return m.preamble(event), failOpen + marker
}

// Hook is our handler for an event.
func (m Mode) Hook(event string) claudeconfig.Hook {
	words := shell.Join(m.argv())
	if m.Portable && m.Policy != "" && !filepath.IsAbs(m.Policy) {
		words = strings.Replace(words, "--policy ", "--policy "+fromProject, 1)
	}
	before, after := m.around(event)
	h := claudeconfig.Hook{Type: "command", Command: before + words + after, Timeout: observeTimeout}
	switch {
	case event == hook.MessageDisplay:
		h.Async = true // or the screen would wait for it
	case hook.AsksAboutCall(event) && m.failsClosed():
		h.Timeout, h.OnFailure = float64(decideTimeout+m.WaitSeconds), "block"
	case hook.AsksAboutCall(event) && m.Enforce:
		h.Timeout = float64(2*observeTimeout + m.WaitSeconds)
	}
	return h
}

// IsOurs reports whether setup wrote a hook's command.
func IsOurs(command string) bool { return strings.HasSuffix(command, marker) }

// modeOf reads one of our lines back.
func modeOf(command string) (m Mode) {
	portable := strings.HasPrefix(command, lookUp)
	if i := strings.Index(command, programName+" hook claude"); portable && i >= 0 {
		command = strings.Replace(command[i:], fromProject, "", 1)
	}
	argv := shell.FirstCommand(strings.TrimPrefix(command, "set -- "))
	if len(argv) == 0 {
		return m
	}
	m = Mode{Binary: argv[0], Enforce: slices.Contains(argv, "--enforce"), FailOpen: slices.Contains(argv, "--fail-mode")}
	m.Portable = portable
	if i := slices.Index(argv[:len(argv)-1], "--policy"); i >= 0 {
		m.Policy = argv[i+1]
	}
	if i := slices.Index(argv[:len(argv)-1], "--approval-timeout"); i >= 0 {
		m.WaitSeconds, _ = strconv.Atoi(strings.TrimSuffix(argv[i+1], "s")) // any other spelling is not intact
	}
	return m
}

// isIntact reports whether a PreToolUse line does what its mode says. It compares
// words, since releases have quoted them differently.
func isIntact(line string) bool {
	m := modeOf(line)
	if m.Portable {
		return line == m.Hook(hook.PreToolUse).Command
	}
	before, after := m.around(hook.PreToolUse)
	words, begins := strings.CutPrefix(line, before)
	words, ends := strings.CutSuffix(words, after)
	return begins && ends && slices.Equal(shell.Split(words), m.argv())
}

// newestVerified has every event that we know.
const newestVerified = "2.1.358"

// eventsOf lists a version's events, but for two: a WorktreeCreate hook would
// replace the vendor's own worktrees, and Setup is no part of a session. A version
// between the verified ones gets the lower one's.
func eventsOf(version string) []string {
	events := strings.Fields(`PreToolUse PostToolUse PostToolUseFailure PostToolBatch PermissionRequest PermissionDenied
		SessionStart SessionEnd UserPromptSubmit UserPromptExpansion Stop StopFailure SubagentStart SubagentStop
		PreCompact PostCompact Notification TeammateIdle TaskCreated TaskCompleted Elicitation ElicitationResult
		ConfigChange WorktreeRemove InstructionsLoaded CwdChanged FileChanged MessageDisplay`)
	if version == "" || !claudeconfig.IsOlder(version, "2.1.219") {
		events = append(events, "DirectoryAdded")
	}
	if !claudeconfig.IsOlder(version, newestVerified) {
		events = append(events, "Interrupt", "PreModelSwitch", "PostModelSwitch", "PreSkillShellCommand")
	}
	return events
}
