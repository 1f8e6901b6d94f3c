package claude_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/internal/base/jsonmatch"
	"github.com/metaharness/metaharness/protocol"
)

func testHost() adapter.Host {
	return adapter.Host{
		OS: "linux", Run: "run", Vendor: []string{"/bin/vendor"}, Version: "2.1.240",
		Env:     []string{"HOME=/home/op", "PATH=/usr/bin", "ANTHROPIC_API_KEY=sk-placeholder"},
		Scratch: adapter.Scratch{Root: "/scratch", Home: "/scratch/home", Tmp: "/scratch/tmp"},
		Workdir: adapter.Workdir{Path: "/scratch/work", Scratch: true},
	}
}

// A driver stands where the runner does.
type driver struct {
	adapter.Session
	t *testing.T
}

// launched has asked for the handshake.
func launched(t *testing.T, spec adapter.Spec) driver {
	t.Helper()
	spec.Prompt, spec.Hermetic, spec.Credentials = "the prompt", cmp.Or(spec.Hermetic, protocol.HermeticOn), adapter.APIKey
	plan, err := claude.Adapter{}.PlanLaunch(spec, testHost())
	if err != nil {
		t.Fatal(err)
	}
	d := driver{claude.Adapter{}.NewSession(plan), t}
	d.want(d.Start(), ">initialize >get_settings")
	return d
}

// prompted has sent the prompt.
func prompted(t *testing.T, spec adapter.Spec) driver {
	t.Helper()
	d := launched(t, spec)
	d.feed(initializeReply, "")
	d.feed(settingsReply, "ready")
	d.want(d.Begin(), ">user")
	return d
}

// running is in its first turn.
func running(t *testing.T, spec adapter.Spec) driver {
	t.Helper()
	d := prompted(t, spec)
	d.feed(initLine, "session.started turn.started")
	return d
}

func replaying(t *testing.T) driver { return driver{claude.Adapter{}.NewSession(nil), t} }

// line then wipes its buffer, as the session may not keep it.
func (d driver) line(line string) adapter.Step {
	buffer := []byte(line)
	defer clear(buffer)
	return d.Line(buffer)
}

func (d driver) feed(line, outline string) adapter.Step {
	d.t.Helper()
	return d.want(d.line(line), outline)
}

func (d driver) command(id string, payload protocol.CommandPayload, outline string) adapter.Step {
	d.t.Helper()
	return d.want(d.Command(protocol.Command{ID: id, Payload: payload}), outline)
}

// allowed takes a call through the hook.
func (d driver) allowed(id, name, input string) {
	d.t.Helper()
	d.feed(hook(id, name, input), "held:"+id)
	d.want(d.Decide(id, protocol.Allow()), ">hook-"+id+":success")
}

// want checks the outline of a step: a word for each thing in it, with > before
// what is written to the vendor.
func (d driver) want(step adapter.Step, outline string) adapter.Step {
	d.t.Helper()
	var words []string
	for _, event := range step.Events {
		words = append(words, eventWord(event))
	}
	for i := range step.Writes {
		words = append(words, ">"+d.sent(step, i).word())
	}
	for _, call := range step.Held {
		words = append(words, "held:"+call.ID)
	}
	for _, id := range step.Released {
		words = append(words, "released:"+id)
	}
	if step.Ready {
		words = append(words, "ready")
	}
	if step.Abort != nil {
		words = append(words, "abort")
	}
	if step.Done {
		words = append(words, "done")
	}
	if got := strings.Join(words, " "); got != outline {
		d.t.Fatalf("the step is %q, want %q", got, outline)
	}
	return step
}

func eventWord(event protocol.Event) string {
	switch p := event.Payload.(type) {
	case *protocol.Warning:
		return p.Code
	case *protocol.Injection:
		return "injection:" + p.Origin
	case *protocol.ToolRequested:
		return "tool.requested:" + string(p.Seam)
	case *protocol.CommandResult:
		if p.Outcome.Refused != nil {
			return fmt.Sprint(*p.ID, ":", p.Outcome.Refused.Code)
		}
		return fmt.Sprint(*p.ID, ":", p.Outcome.AppliesAt)
	}
	return event.Payload.EventName()
}

func (d driver) sent(step adapter.Step, i int) (line sentLine) {
	d.t.Helper()
	if err := json.Unmarshal(step.Writes[i], &line); err != nil {
		d.t.Fatalf("%s: %v", step.Writes[i], err)
	}
	return line
}

func (l sentLine) word() string {
	if reply := l.Response; l.Type == "control_response" {
		return reply.RequestID + ":" + cmp.Or(reply.Response.Hook.PermissionDecision, reply.Response.Behavior, reply.Subtype)
	}
	return cmp.Or(l.Request.Subtype, l.Type)
}

func (d driver) match(event protocol.Event, want string) {
	d.t.Helper()
	line, err := event.MarshalJSON()
	if err == nil {
		err = jsonmatch.Match([]byte(want), line)
	}
	if err != nil {
		d.t.Error(err)
	}
}

func (d driver) wantSeams(want protocol.Verdict, detail string) {
	d.t.Helper()
	if e := d.Evidence(); e.Gates != want || !strings.Contains(e.GatesDetail, detail) {
		d.t.Errorf("the seams are %s (%s), want %s (%s)", e.Gates, e.GatesDetail, want, detail)
	}
}

// swap fails if there is nothing to replace, which would leave a case empty.
func swap(t *testing.T, line, old, replacement string) string {
	t.Helper()
	if !strings.Contains(line, old) {
		t.Fatalf("there is no %s in %s", old, line)
	}
	return strings.Replace(line, old, replacement, 1)
}
