package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/batch"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/protocol"
)

func tapedStory(t *testing.T) *story {
	t.Helper()
	stored, err := os.ReadFile("../../../cmd/metaharness/testdata/tape-1.jsonl")
	testkit.Must(t, err)
	s := &story{prompt: "List the files", files: map[string]string{record.Tape: string(stored)}}
	return s.allow("call1", "ls", "a.txt")
}

func showsWhatTheModelWasSent(t *testing.T, tab *tab) {
	tab.OpenFile(writePage(t, tapedStory(t).finish("There is a.txt.").write(t, filepath.Join(t.TempDir(), "run"))), "")
	tab.WantText("#requests", "1 agent List the files 100 in (90 cached), 25 out 1.5 s", "2 agent a.txt status 529", "4 subagent Count them status 502 cut off")
	tab.Unfold()
	const row = "#requests details.call:nth-of-type"
	tab.WantText(row+"(1)", "You help with <b>code</b>.", "1 tool Bash Runs a command.", "<system-reminder>Today is a Monday.",
		`call Bash call1 {"command":"ls"}`, "250 ms to the first byte, 1.5 s in all")
	tab.WantText(row+"(2)", "New result call1 a.txt Error Busy.")
	tab.WantText(row+"(3)", "New nothing: it repeats the last request", "There is a.txt.")
	tab.Want(`all('#requests b').length`, "0")
	tab.WantText("#launch", "Fork of 20260105-090000-aaaaaaaa in /records/first")
	tab.Resize(360)
	tab.Want(`document.documentElement.scrollWidth > innerWidth`, "false")
}

func leadsToADivergence(t *testing.T, tab *tab) {
	const detail = "call 2 (Bash <i>make</i>) was allowed, and is now denied"
	s := tapedStory(t).deny("call2", "make", "no").add(&protocol.Warning{Code: "DIVERGED", Message: detail})
	rerun := &protocol.Rerun{Of: "earlier", Played: 3, Divergences: 2}
	rerun.First = &protocol.Divergence{Kind: protocol.DivergedDecision, CallID: "call2", Detail: detail, Seq: int64(len(s.events))}
	s.add(&protocol.SessionEnded{}, &protocol.StreamClosed{Reason: protocol.Completed, Rerun: rerun})
	result := resultOf("build", "strict", batch.Passed, new(0.0))
	result.Rerun = rerun

	tab.OpenFile(writePage(t, writeBatch(t, t.TempDir(), s, result)), "")
	tab.WantText(".verdict", "1 of 1 rerun diverged from the tape.")
	tab.WantText("#divergences", "build, strict", "decision "+detail)
	tab.Visit("#divergences a")
	tab.Await(`all('#line-7').length`)
	tab.Want(`location.hash.endsWith('at=line-7')`, "true")
	tab.WantText("#line-7", "DIVERGED", detail)
	tab.WantText(".verdict", "The tape of earlier answered 3 of 3 requests.", "First of 2: "+detail)
}

func showsATornTape(t *testing.T, tab *tab) {
	s := tapedStory(t).finish("")
	s.files[record.Tape], _, _ = strings.Cut(s.files[record.Tape], `"status":529`)
	tab.OpenFile(writePage(t, s.write(t, filepath.Join(t.TempDir(), "run"))), "")
	tab.WantText(".verdict", "Cut off", "the last line of tape.jsonl is torn")
	tab.WantText("#requests", "2 agent a.txt no answer")
}
