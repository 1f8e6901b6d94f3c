package attach

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/attach/selfpath"
	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/xdg"
	"github.com/metaharness/metaharness/internal/decide/policy"
	"github.com/metaharness/metaharness/internal/world/install"
	"github.com/metaharness/metaharness/protocol"
)

// A User is someone's environment, and the folder in which they work.
type User struct {
	claudeconfig.Places
	environ []string
	state   string
}

// FindUser takes an absolute, resolved dir.
func FindUser(environ []string, dir string) (User, error) {
	places, noHome := claudeconfig.Find(environ, dir)
	state, noState := xdg.State(adapter.Host{Env: environ}.Getenv)
	return User{places, environ, state}, cmp.Or(noHome, noState)
}

// A Request is the flags of setup.
type Request struct {
	Mode
	Telemetry
	Scope        claudeconfig.Scope
	VersionFloor string
	DryRun       bool

	Program selfpath.Program
	Vendor  install.Vendor // with no command, nothing is proved
}

// A Result is what setup did, or with DryRun would do.
type Result struct {
	Scope claudeconfig.Scope `json:"scope"`
	Path  string             `json:"path"`
	Mode
	Written bool     `json:"written"`
	Events  []string `json:"events"`
	// Added is what goes into the file, as a file of its own.
	Added string `json:"added"`
	// Changes are how the mode and the policy differ from those that were attached.
	Changes []string `json:"changes,omitempty"`

	Proof       protocol.Verdict `json:"proof"`
	ProofDetail string           `json:"proof_detail"`
	Warnings    []string         `json:"warnings"`
}

// Setup attaches the hooks. When the proof is a gap, nothing stays written.
func (u User) Setup(ctx context.Context, req Request) (Result, error) {
	if err := req.check(); err != nil {
		return Result{}, err
	}
	result := Result{Scope: req.Scope, Events: req.events(), Proof: protocol.Unknown, ProofDetail: "a dry run proves nothing"}
	earlier := u.Attachments()
	if found, err := policy.Find(req.Policy, u.environ, u.Dir); err == nil { // else each call says why
		result.Warnings = found.Warnings(u.Dir)
		if req.Enforce && found.Approvers().AtConsole {
			req.WaitSeconds = cmp.Or(req.WaitSeconds, int(runner.DefaultApprovalTimeout.Seconds()))
		}
	}
	attach := u.setupFile
	if req.Scope == claudeconfig.Managed {
		attach = u.setupManaged
	}
	if err := attach(ctx, req, &result); err != nil {
		return Result{}, err
	}
	for _, a := range earlier {
		if a.Path == result.Path && a.Events > 0 && (result.Written || req.DryRun) {
			result.Changes = result.from(u.Dir).changesSince(a.Mode)
		}
	}
	result.Warnings = append(result.Warnings, u.disarmers(u.Sources(), req.Scope)...)
	return result, nil
}

func (m Mode) changesSince(was Mode) (changes []string) {
	if m.String() != was.String() {
		changes = append(changes, fmt.Sprintf("the mode, from %s to %s", was, m))
	}
	if m.Policy != was.Policy {
		const none = "the default one"
		changes = append(changes, fmt.Sprintf("the policy, from %s to %s", cmp.Or(was.Policy, none), cmp.Or(m.Policy, none)))
	}
	return changes
}

// events are all that we know for a project, since a teammate may have a newer
// version, and an older one passes over the rest (live: attach/roll-out).
func (req Request) events() []string {
	if req.Scope == claudeconfig.Project {
		return eventsOf(newestVerified)
	}
	return eventsOf(req.Vendor.Version)
}

func (req *Request) check() (err error) {
	switch {
	case req.FailOpen && !req.Enforce:
		return errors.New("--fail-mode open is for --enforce; without that, no fault stops a call anyway")
	case req.WaitSeconds > 0 && !req.Enforce:
		return errors.New("--approval-timeout is for --enforce; without that, no call is held")
	case req.VersionFloor != "" && req.Scope != claudeconfig.Managed:
		return errors.New("--version-floor is a managed setting; add --scope managed")
	case req.VersionFloor != "" && !claudeconfig.IsVersion(req.VersionFloor):
		return fmt.Errorf("--version-floor %q is not a version; write it as 2.1.240", req.VersionFloor)
	}
	if req.Policy != "" {
		loaded, err := policy.Load(req.Policy)
		if err != nil {
			return err
		}
		if !realpath.IsFile(req.Policy) {
			return errors.New("--policy must be a file that stays, since each hook reads it")
		}
		req.Policy = loaded.Files()[0]
	}
	return req.validate()
}

// alone is our entries as a file of their own.
func (req Request) alone(settings []setting) []byte {
	d, _ := parseDocument(nil) // an empty file is valid, and conflicts with nothing
	_, _ = d.add(req.Mode, req.events(), settings)
	return d.bytes()
}

func (u User) setupFile(ctx context.Context, req Request, result *Result) error {
	t, err := openTarget(u.state, u.SettingsFile(req.Scope))
	if err != nil {
		return err
	}
	req.Binary = req.Program.Path
	if req.Scope == claudeconfig.Project {
		warnings, err := u.makePortable(&req)
		if err != nil {
			return err
		}
		result.Warnings = append(result.Warnings, warnings...)
	}
	settings := req.settings(t.headersFile())
	result.Path, result.Mode, result.Added = t.shown, req.Mode, string(req.alone(settings))
	before, _, err := t.without()
	if err != nil {
		return err
	}
	if req.Scope == claudeconfig.Project && t.cameWithHooks() {
		before.Original = t.content
	}
	d, err := parseDocument(before.Original)
	if err == nil {
		d.strip(nil, nil)
		before.Settings, err = d.add(req.Mode, result.Events, settings)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", t.shown, err)
	}
	if err := claudeconfig.CheckKinds(t.shown); err != nil && t.info != nil {
		return fmt.Errorf("%w; Claude Code drops the whole file for that, so mend it first", err)
	}
	content := d.bytes()
	if err := u.checkAccepted(ctx, req.Vendor.Command, content); err != nil {
		return fmt.Errorf("%s: %w", t.shown, err)
	}
	if req.DryRun {
		return nil
	}
	if err := req.Program.Install(0o700); err != nil {
		return err
	}
	req.Mode = req.from(u.Dir) // the proof is made in another folder
	if err := u.prove(ctx, req, req.alone(nil), result); err != nil || result.Proof == protocol.Gap {
		return err
	}
	before.Written = digest.Of(content)
	if err := errors.Join(t.saveUndo(before), req.writeHeaders(t.headersFile(), 0o600)); err != nil {
		return err
	}
	err = t.replace(content, map[bool]fs.FileMode{true: 0o644, false: 0o600}[req.Scope == claudeconfig.Project])
	if result.Written = err == nil; err != nil && t.undo != nil {
		return errors.Join(err, t.saveUndo(*t.undo))
	} else if err != nil {
		return errors.Join(err, os.Remove(t.undoFile()))
	}
	return nil
}

// A Removal is what teardown did to one file.
type Removal struct {
	Path string `json:"path"`
	Did  string `json:"did"`
}

// Teardown takes out all that this user's setup put in the scopes. Hooks that came
// with the project's file stay, unless teams says to take those too. It goes on
// after an error.
func (u User) Teardown(teams bool, scopes ...claudeconfig.Scope) (removals []Removal, err error) {
	for _, scope := range scopes {
		if scope == claudeconfig.Managed {
			removed, problem := u.teardownManaged()
			removals, err = append(removals, removed...), errors.Join(err, problem)
			continue
		}
		var did string
		t, problem := openTarget(u.state, u.SettingsFile(scope))
		switch {
		case problem != nil:
		case scope == claudeconfig.Project && !teams && t.cameWithHooks():
			t.forget()
		case t.undo != nil || mentionsUs(t.content):
			did, problem = t.restore()
		}
		if err = errors.Join(err, problem); did != "" && problem == nil {
			removals = append(removals, Removal{filepath.Clean(t.shown), did})
		}
	}
	return removals, err
}
