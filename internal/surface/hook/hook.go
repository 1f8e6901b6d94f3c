// Package hook answers one hook event of the Claude Code that a user started. It
// denies, asks or says nothing: it never grants what the user's settings would refuse.
package hook

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/surface"
)

// NoObjection is the reply, when one is asked for, that leaves a call to the vendor.
const NoObjection = "{}"

// maxEvent is far past the largest call or result that the vendor passes on.
const maxEvent = 256 << 20

// Options are the flags of hook.
type Options struct {
	surface.Options
	// FailOpen lets a call go on when the hook fails, though not when the policy does.
	FailOpen bool

	// Line tells this hook from the others of ours, and Company says whether a project has any.
	Line    string
	Company func(project string) Company
	// Memory lists the files that a project's session loads without an event to say so.
	Memory func(project string) []string
}

func (o Options) getenv(name string) string { return adapter.Host{Env: o.Environ}.Getenv(name) }

// project is empty if it is not known.
func (o Options) project(e *event) string {
	project, _ := realpath.Resolve(cmp.Or(o.getenv("CLAUDE_PROJECT_DIR"), e.Cwd))
	return project
}

// Answer returns the reply to the event on in, which is empty when there is
// nothing to say. No fault of its own escapes it.
func Answer(o Options, in io.Reader) (reply string) {
	var e event
	var told []string
	tell := o.Tell
	o.Tell = func(message string) {
		tell(message)
		told = append(told, message)
	}
	reply, err := o.answerSafely(&e, in)
	if err != nil {
		o.Tell(fmt.Sprintf("the hook failed: %v", err))
	}
	mayBeACall := e.Name == "" || AsksAboutCall(e.Name)
	switch {
	case err != nil && o.Enforce && !o.FailOpen && mayBeACall:
		reason := fmt.Sprintf("%sthe hook failed: %v. %s", gate.BlockedLead, err, wayOut)
		return decision(cmp.Or(e.Name, PreToolUse), journal.Deny, reason)
	case reply == "" && told != nil && (mayBeACall || e.Name == SessionStart):
		// The vendor shows no stderr of a hook that lets a call go on (live: attach/unrecorded).
		return notice("metaharness: " + strings.Join(told, "; ") + ". `metaharness status` says more.")
	}
	return reply
}

func (o Options) answerSafely(e *event, in io.Reader) (reply string, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return o.answer(e, in)
}

const wayOut = "If this goes on, the user can run `metaharness status` or `metaharness teardown claude` in a terminal."

func (o Options) answer(e *event, in io.Reader) (reply string, err error) {
	data, err := io.ReadAll(io.LimitReader(in, maxEvent))
	if err == nil {
		err = json.Unmarshal(data, e, jsontext.AllowInvalidUTF8(true))
	}
	if err != nil || e.Name == "" {
		return "", fmt.Errorf("its input is not a hook event: %w", cmp.Or(err, errors.New("it has no hook_event_name")))
	}
	if e.Name == MessageDisplay {
		return "", nil // it comes for every few lines on the screen
	}
	e.raw = data
	o.Surface, o.Run = journal.Hook, e.Session
	s := openSession(o.Environ, e.Session)
	s.fired()
	if AsksAboutCall(e.Name) {
		return o.decide(e, s)
	}
	return "", o.observe(e, s)
}

func (o Options) decide(e *event, s session) (reply string, err error) {
	cwd, _ := realpath.Resolve(e.Cwd) // the guards take an empty one as not known
	project := o.project(e)
	g, found := o.Open(project, cwd)
	defer g.Close()
	call, readable := e.call(o.getenv("HOME"), found.Servers())
	if !readable {
		return "", fmt.Errorf("the input of the %s call could not be read", cmp.Or(e.Tool, "unnamed"))
	}
	marks := s.marks()
	call.Instructions, g.Site.Folders = marks.with(instructionMark), marks.with(folderMark)
	g.Unrecorded = func(cause error) { err = cause }
	ruling := g.Judge(call)
	if ruling.Decision == journal.Ask && g.Approvers.AtConsole {
		// This hook's approval is its own, so no other hook's entry can stand for it.
		ruling = askConsole(g, ruling)
		if refusal := g.Record(ruling); refusal != "" {
			return decision(e.Name, journal.Deny, refusal), nil
		}
	} else {
		s.once(o.Company(project), o.claim(e, o.Enforce, ruling.Verdict), func() bool {
			g.Record(ruling) // a failure is in err
			return err == nil
		})
	}
	switch ruling.Decision {
	case journal.Deny:
		return decision(e.Name, journal.Deny, ruling.Refusal()), nil
	case journal.Ask:
		err = cmp.Or(err, s.mark(askedMark, e.ID))
		reply = decision(e.Name, journal.Ask, "metaharness asks for approval. "+ruling.Findings.Deciding().Explain())
	}
	return reply, err
}

func decision(event string, decided journal.Decision, reason string) string {
	return fmt.Sprintf(`{"hookSpecificOutput":{"hookEventName":%q,"permissionDecision":%q,"permissionDecisionReason":%s}}`, event, decided, loosejson.Quote(reason))
}

// notice is shown to the user, and not to the model.
func notice(message string) string {
	return fmt.Sprintf(`{"systemMessage":%s}`, loosejson.Quote(text.Inert(message)))
}
