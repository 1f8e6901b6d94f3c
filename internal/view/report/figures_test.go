package report

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/base/filelock"
	"github.com/metaharness/metaharness/internal/batch"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/protocol"
)

// comparedBatch has two variants, three tasks and two repeats. A score of 1 passes, and a negative one is an API's failure.
func comparedBatch(t *testing.T) string {
	dir := t.TempDir()
	var results []batch.Result
	for _, each := range []struct {
		task, variant, tag string
		scores             []float64
	}{
		{"parse", "old", "hard", []float64{1, 0.25}}, {"parse", "new", "hard", []float64{1, 1}},
		{"sort", "old", "hard", []float64{0, 0}}, {"sort", "new", "hard", []float64{1, -1}},
		{"greet", "old", "easy", []float64{1, 1}}, {"greet", "new", "easy", []float64{1, 1}},
	} {
		for i, score := range each.scores {
			r := resultOf(each.task, each.variant, batch.Failed, new(0.1))
			r.Repeat, r.Tags, r.Score, r.Record = i+1, []string{each.tag}, &score, fmt.Sprint("run", len(results))
			if score == 1 {
				r.Status = batch.Passed
			} else if score < 0 {
				r.Status, r.Score = batch.APIFailed, nil
			}
			s := &story{prompt: "Mend " + each.task, files: map[string]string{record.CheckLog: fmt.Sprint("scored ", score)}}
			s.allow("a", "make "+each.variant, "ok").deny("b", "curl "+each.variant, "no")
			s.finish(fmt.Sprintf("Done by %s, run %d.", each.variant, i+1)).write(t, filepath.Join(dir, r.Record))
			results = append(results, r)
		}
	}
	return writeResults(t, dir, results...)
}

func comparesVariants(t *testing.T, tab *tab) {
	dir := comparedBatch(t)
	results, err := batch.Read(dir)
	testkit.Must(t, err)
	var terminal strings.Builder
	testkit.Must(t, batch.PrintTable(&terminal, results))
	tab.OpenFile(writePage(t, dir), "")
	tab.WantText("h1", "8 of 11 judged runs passed 1 run left out")
	for _, figure := range []struct{ section, onPage, inTerminal string }{
		{"#variants", "old 50% 13% to 87% 0.5417 −0.7133 to 1.797", "old 50.0% (13-87) 0.5417 (-0.7133 to 1.797)"},
		{"#variants", "new 100%* 44% to 100% 1 run left out 1 5", "new 100.0% (44-100), 1 run left out 1 5"},
		{"#differences", "new against old +50.0 −35.6 to +95.6 1 run left out not clear +0.4583",
			"new old +50.0 points (-35.6 to +95.6), 1 run left out +0.4583"},
		{"#repeats", "old 2 67% 33% 3 new 2 100% 100% 2 2 runs left out",
			"old 2 66.7% 33.3% 3 new 2 100.0% 100.0% 2, 2 runs left out"},
		{"#tags", "hard old 25% 3% to 80% 0.3125", "hard old 25.0% (3-80) 0.3125"},
	} {
		tab.WantText(figure.section, figure.onPage)
		if !strings.Contains(strings.Join(strings.Fields(terminal.String()), " "), figure.inTerminal) {
			t.Errorf("the terminal lacks %q:\n%s", figure.inTerminal, &terminal)
		}
	}
	tab.WantText("#disagreements", "parse 1 of 2 score 0.625 2 of 2 score 1 sort 0 of 2 score 0 1 of 1 score 1 1 run left out")
	tab.Want(`all('#disagreements tbody tr').length`, "2")
	tab.Visit("#tags a")
	tab.Want(`all('#tasks tbody th').map(e => e.innerText)`, "greet")
}

func setsRunsSideBySide(t *testing.T, tab *tab) {
	tab.OpenFile(writePage(t, comparedBatch(t)), "")
	tab.Visit("#disagreements a")
	tab.Want(`location.hash`, "#run=parse/old/2&beside=parse/new/1")
	tab.WantText(".side:first-child", "Failed", "Done by old, run 2.", "scored 0.25", "make old")
	tab.WantText(".side:last-child", "Passed", "Done by new, run 1.", "scored 1", "make new")
	tab.Want(`(([a, b]) => a.top == b.top && a.right < b.left)(all('#timeline, #b-timeline').map(e => e.getBoundingClientRect()))`, "true")
	tab.Want(`(ids => new Set(ids).size == ids.length)(all('[id]').map(e => e.id))`, "true")

	tab.Click("#b-timeline [data-filter=denied]")
	tab.Reload()
	tab.Want(`all('.gist').map(e => e.innerText)`, "make old,curl old,curl new")
	tab.Follow(`(e => (e.selectedIndex = 0, e.dispatchEvent(new Event('change'))))(all('#choose-beside')[0])`)
	tab.WantText("#b-answer", "Done by old, run 1.")

	tab.Visit(".chooser a")
	tab.Visit("a.compare")
	tab.Want(`location.hash`, "#run=parse/old/2&beside=parse/new/1")

	tab.Follow(`location.hash = 'run=parse/old/1&beside=sort/old/1'`)
	tab.WantText(".pair > h1", "parse and sort")
}

func showsAKilledBatch(t *testing.T, tab *tab) {
	dir := t.TempDir()
	done, begun := resultOf("a", "v", batch.Passed, new(0.5)), resultOf("b", "v", batch.NotRun, nil)
	begun.Record, begun.Detail = "begun", "begun, and not finished"
	new(story).allow("a", "make", "ok").write(t, filepath.Join(dir, "begun"))
	testkit.Must(t, os.Remove(filepath.Join(dir, "begun", record.ManifestName)))
	writeResults(t, dir, done, begun, resultOf("c", "v", batch.NotRun, nil))
	tab.OpenFile(writePage(t, dir), "")
	tab.WantText(".about", "cost ≥ $0.500")
	tab.WantText("#variants", "≥ $0.500", "2 runs left out")
	tab.WantText(".verdict", "1 run got interrupted. 1 run did not take place.")
	tab.Visit("a.cell.warn")
	tab.WantText("h1", "Interrupted")

	lock, err := filelock.Open(filepath.Join(dir, "batch.lock"), os.O_RDWR|os.O_CREATE, filelock.Exclusive.Try)
	testkit.Must(t, err)
	defer lock.Close()
	tab.OpenFile(writePage(t, dir), "")
	tab.WantText(".verdict", "still going", "1 run had not ended. 1 run had not begun.")
	tab.Visit("a.cell.info")
	tab.WantText("h1", "Running")
}

func saysHowFiguresAreMade(t *testing.T, tab *tab) {
	var results []batch.Result
	for i, task := range "aaaabbc" {
		r := resultOf(string(task), "v", batch.Passed, nil)
		r.Repeat = i + 1
		results = append(results, r)
	}
	results[0].CostUSD, results[0].Cause = new(0.5), protocol.CauseTimeout
	results[5].Status, results[6].Status = batch.Failed, batch.Failed
	tab.OpenFile(writePage(t, writeBatch(t, t.TempDir(), new(story).finish(""), results...)), "")
	tab.WantText("#variants", "50%*", "5 1 unfinished 2 $0.500 from 1 of 7 runs", "* Tasks have unequal numbers of judged runs")
	tab.WantText("#plot", "v (cost from 1 of 7 runs)")
	tab.Visit("a.cell")
	tab.WantText(".verdict", "although the agent was ended by limit.time")
}

func countsRunsWithNoGradeDue(t *testing.T, tab *tab) {
	r, err := Find(gridOf(t, 4, "v"))
	testkit.Must(t, err)
	r.Results[1].Status, r.Results[2].Status = batch.Ungraded, batch.Ungraded
	r.Results[3].Status, r.Results[3].Detail = batch.Unsupported, "it needs a GPU"
	tab.OpenFile(pageOf(t, r), "")
	tab.WantText(".verdict", "1 of 1 judged run passed 3 runs left out", "2 runs had no check. 1 run could not be supported.")
	tab.WantText("#variants", "Passed Failed Ungraded Unsupported", "3 runs left out 1 0 2 1")
	tab.Visit("a.cell.quiet")
	tab.WantText(".verdict", "Unsupported It needs a GPU.")
}

func showsAnUnfinishedCall(t *testing.T, tab *tab) {
	s := new(story).allow("a", "make", "ok").add(
		shellCall("b", "rm old"), &protocol.ToolDecided{CallID: "b", Decision: protocol.Deny("no")},
		shellCall("c", "make test"), &protocol.ToolDecided{CallID: "c", Decision: protocol.Allow()})
	tab.OpenFile(writePage(t, s.write(t, t.TempDir())), "")
	tab.WantText(".tiles", "1 denied, 1 unfinished")
	tab.Click("[data-filter=flagged]")
	tab.Unfold()
	tab.Want(`all('.gist').map(e => e.innerText)`, "make test")
	tab.WantText(".call", "make test unfinished", "The record ends before this call did")
}

func dropsAStaleWarning(t *testing.T, tab *tab) {
	there := t.TempDir()
	for folder, flagged := range map[string]string{there: "1", filepath.Join(there, "gone"): "0"} {
		dir, r := t.TempDir(), resultOf("a", "v", batch.APIFailed, nil)
		r.Record = "run"
		message := "the workspace stays in " + folder + "; remove it when you are done"
		new(story).add(&protocol.Warning{Code: "WORKSPACE_KEPT", Message: message}).finish("").write(t, filepath.Join(dir, "run"))
		tab.OpenFile(writePage(t, writeResults(t, dir, r)), "#run=a/v/1")
		tab.Want(`all('[data-filter=flagged] .count')[0].innerText + all('.warning').length`, flagged+flagged)
	}
}
