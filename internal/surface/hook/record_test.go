package hook

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/store/journal"
)

func (f *fixture) recorded(want ...string) {
	f.Helper()
	var got []string
	err := journal.Read(f.Context(), journal.Dir(f.getenv("HOME")+"/.local/state/metaharness"), func(line journal.Line) error {
		e, err := line.Entry()
		if e.Approval != nil {
			e.Event = string(e.Approval.State)
		}
		got = append(got, strings.Join(strings.Fields(fmt.Sprintln(e.Kind, e.Decision, e.Event, e.Call, e.Command)), " "))
		return err
	}, nil)
	if err != nil || !slices.Equal(got, want) {
		f.Errorf("%v; the journal has\n%s", err, strings.Join(got, "\n"))
	}
}

func TestTwoHooksRecordAnEventOnce(t *testing.T) {
	enforcing := newFixture(t)
	enforcing.Company = func(string) Company { return Beside }
	observing := *enforcing
	observing.Enforce, observing.Line = false, "another"
	push, stop := enforcing.call("Bash", `{"command":"git push -f"}`), enforcing.event("s", "Stop", `"x":1`)

	enforcing.answers(push, "deny")
	observing.answers(push, "")
	for range 2 { // the same words are another event
		observing.answers(stop, "")
		enforcing.answers(stop, "")
	}
	// An entry that let the call pass does not stand for one that stopped it.
	observing.answers(push, "")
	enforcing.answers(push, "deny")
	// Nor does a hook rely on one that was never started.
	observing.Company = func(string) Company { return Behind }
	observing.answers(enforcing.call("Bash", `{"command":"ls"}`), "")
	enforcing.recorded("decision deny git push -f", "event Stop", "event Stop", "decision allow git push -f", "decision deny git push -f", "decision allow ls")
}

func TestTheAnswerAtThePromptIsRecorded(t *testing.T) {
	f := newFixture(t)
	use := func(id string) string {
		return fmt.Sprintf(`"tool_use_id":%q,"tool_name":"Bash","tool_input":{"command":"terraform state rm x"}`, id)
	}
	for _, id := range []string{"yes", "no", "never"} {
		f.answers(f.event("s", PreToolUse, use(id)), "ask")
	}
	f.answers(f.event("s", "PostToolUse", use("yes")), "")
	f.answers(f.event("s", "PostToolBatch", `"tool_calls":[{`+use("yes")+`},{`+use("no")+`},{`+use("unasked")+`}]`), "")
	f.answers(f.event("s", "SessionEnd", `"x":1`), "")
	const command = " terraform state rm x"
	f.recorded("decision ask yes"+command, "decision ask no"+command, "decision ask never"+command,
		"approval consumed yes"+command, "outcome yes", "approval declined no"+command, "event PostToolBatch",
		"approval cancelled never", "event SessionEnd")
}
