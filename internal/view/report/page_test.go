package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/batch"
	"github.com/metaharness/metaharness/internal/dev/browser"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/protocol"
)

type pageTests = map[string]func(*testing.T, *tab)

var inEveryBrowser = pageTests{
	"a real run": showsARealRun, "decisions": showsWhoDecided, "verdicts": showsVerdicts, "damage": showsDamage,
	"hostile text": keepsTextAsText, "the policy": refusesAllButItself, "a long run": findsCallsInALongRun,
	"a batch": leadsIntoABatch, "a phone": fitsAPhone,

	"comparisons": comparesVariants, "side by side": setsRunsSideBySide, "a grade": showsAGrade,
	"a long output": opensAnOutputAtItsEnd, "a call's link": keepsTheViewInALink, "the grid's view": keepsTheGrid,
	"the timeline's view": keepsTheTimeline, "show more": keepsWhatWasShown, "big tables": keepsNamesInView,

	"a tape": showsWhatTheModelWasSent, "a divergence": leadsToADivergence,
}

// These depend little on the browser.
var inChromiumAlone = pageTests{
	"colours": followsTheScheme, "a killed batch": showsAKilledBatch, "uneven figures": saysHowFiguresAreMade,
	"no grade due": countsRunsWithNoGradeDue, "an unfinished call": showsAnUnfinishedCall,
	"a gone workspace": dropsAStaleWarning, "a failed setup": showsAFailedSetup, "a lost log": saysThatALogIsLost,
	"a lone run's grade": showsALoneRunsGrade, "a later grade": showsALaterGrade, "search": findsWhatARowShows,
	"long names": tellsLongNamesApart, "a torn tape": showsATornTape,
}

func TestInChromium(t *testing.T) {
	runIn(t, browser.StartChromium(t), inEveryBrowser, inChromiumAlone)
}

func TestInFirefox(t *testing.T) { runIn(t, browser.StartFirefox(t), inEveryBrowser) }

func runIn(t *testing.T, b browser.Browser, sets ...pageTests) {
	for _, tests := range sets {
		for name, test := range tests {
			t.Run(name, func(t *testing.T) { test(t, newTab(t, b)) })
		}
	}
}

func showsARealRun(t *testing.T, tab *tab) {
	tab.OpenFile(writePage(t, sample), "")
	tab.WantText(".verdict", "Completed exit 0")
	tab.WantText(".tiles", "10 of 10 required checks", "3 1 denied", "2 files +2 −0", "$0.0040 400 in, 80 out")
	tab.WantText("#prompt", "Read the notes, and write the answer.")
	tab.WantText("#answer", "Done.")
	tab.WantText("#timeline", "EMPTY_WORKSPACE", "Turn 1 allow file.read notes.txt frame", "deny shell touch marker frame: not admitted")
	tab.WantText("#changes", "added answer.txt", "1 + two")
	tab.WantText("#floor", "holds h8 Every call decided both gates were registered, and every call that ran was decided from the record")
	tab.WantText("#cost", "Whole run 400 0 0 80 not reported $0.0040")

	tab.Eval(`all('.denied summary')[0].focus()`)
	tab.Press("\r")
	tab.Await(`all('.denied .body').length`)
	tab.WantText(".denied .body", "Denied by the frame (frame.operations) at the hook.", "This run does not admit shell")
}

func showsWhoDecided(t *testing.T, tab *tab) {
	held, unenforced := shellCall("held", "git push -f"), shellCall("unenforced", "git clean -f")
	held.ApprovalID, held.Findings = "k7", protocol.Findings{{Code: "FORCE", Verdict: protocol.VerdictRequireApproval, Message: "it rewrites history", Safer: "Use a lease."}}
	unenforced.Findings = protocol.Findings{{Code: "CLEAN", Verdict: protocol.VerdictBlock}}
	s := new(story).add(
		held, &protocol.ToolDecided{CallID: "held", Decision: protocol.Allow(), DecidedBy: protocol.ByPerson, By: "ada", LatencyMS: 4200},
		unenforced, &protocol.ToolDecided{CallID: "unenforced", Decision: protocol.Allow(), DecidedBy: protocol.ByFrame},
		shellCall("swapped", "make all"), &protocol.ToolDecided{CallID: "swapped", Decision: protocol.Replace([]byte(`{"command":"make one"}`)), DecidedBy: protocol.ByEmbedder},
		shellCall("slipped", "id"), &protocol.ToolResult{CallID: "slipped", Content: encode("root")},
	).allow("big", "cat log", strings.Repeat("x", 1<<20))
	s.parent = "swapped"
	s.deny("inner", "ls", "no").parent = ""
	dir := s.finish("").write(t, filepath.Join(t.TempDir(), "run"))
	tab.OpenFile(writePage(t, dir), "")
	tab.Unfold()
	tab.WantText("#line-1", "Allowed by a person (ada), after 4.2 s.", "Approval k7", "REQUIRE_APPROVAL FORCE it rewrites history Use a lease.")
	tab.WantText("#line-3", "BLOCK CLEAN not enforced")
	tab.WantText("#line-5", "Replaced by the embedder", "Asked for command make all", "Ran with command make one")
	tab.WantText("#line-5 + .nested", "deny shell ls")
	tab.WantText("#line-7", "undecided")
	tab.WantText("#line-9 .cut", "Cut at 32 KiB of 1 MiB. The whole is at line 11 of "+filepath.Join(dir, record.Events))
	tab.WantText(".tiles", "Cost not reported", "Time not reported")
	tab.Want(`/\$|\b0\b/.test(all('#cost')[0].innerText)`, "false")
	tab.Click("[data-filter=denied]")
	tab.Want(`all('.timeline > li').map(row => row.id + ' ' + row.className)`, "line-5 context,line-12 nested")
}

func showsVerdicts(t *testing.T, tab *tab) {
	root := t.TempDir()
	gap := &protocol.Floor{Verdict: protocol.Gap, Rows: []protocol.FloorRow{{Row: "h2", Verdict: protocol.Gap, Gating: true, Detail: "other settings are in effect"}}}
	for name, closed := range map[string]*protocol.StreamClosed{
		"a": {ExitCode: protocol.ExitOK}, "b": {ExitCode: protocol.ExitGap, Floor: gap}, "c": {ExitCode: protocol.ExitRefused},
		"d": {ExitCode: protocol.ExitUnknown}, "e": {ExitCode: protocol.ExitUnfinished, Reason: protocol.Budget},
	} {
		new(story).add(closed).write(t, filepath.Join(root, name))
	}
	tab.OpenFile(writePage(t, root), "")
	tab.WantText("h1", "1 of 5 runs completed")
	tab.Want(`all('#runs .badge').map(e => e.innerText)`, "Completed,Floor broken,Refused or failed,Outcome unknown,Stopped at a limit")
	tab.Click(`a[href="#run=b"]`)
	tab.Await(`all('#floor').length`)
	tab.WantText(".verdict.bad", "Floor broken exit 1", "h2: other settings are in effect")
}

func showsDamage(t *testing.T, tab *tab) {
	cut, changed := copyOfSample(t), copyOfSample(t)
	testkit.Must(t, os.Remove(filepath.Join(cut, record.ManifestName)))
	testkit.Must(t, os.Truncate(filepath.Join(cut, record.Events), 4000))
	tab.OpenFile(writePage(t, cut), "")
	tab.WantText(".verdict.warn", "Cut off", "no manifest.json", "is torn", "without stream.closed")
	tab.WantText(".tiles", "Floor not judged", "Cost not reported")
	tab.WantText("#timeline", "notes.txt")

	testkit.Must(t, os.WriteFile(filepath.Join(changed, record.Patch), nil, 0o600))
	tab.OpenFile(writePage(t, changed), "")
	tab.WantText(".verdict.bad", "Record changed it claims exit 0", "changes.patch was changed")
}

func keepsTextAsText(t *testing.T, tab *tab) {
	const markup = `</script><script>pwned=1</script><!--<script> <img src=x.png onerror="pwned=1"><a href="javascript:pwned=1">a</a> &amp; %s`
	const hostile, shown = markup + "\u2028\u202e\x00\x1b[2J\xff\U000e0041", markup + "U+2028 U+202E U+0000 U+001B[2J\ufffdU+E0041"
	request := shellCall(hostile, hostile)
	request.Name, request.Findings = hostile, protocol.Findings{{Code: hostile, Verdict: hostile, Message: hostile, Part: hostile, Safer: hostile}}
	s := &story{prompt: hostile, stderr: hostile, patch: "diff --git a/" + markup + " b/" + markup + "\n@@ -0,0 +1 @@\n+" + hostile + "\n"}
	s.add(&protocol.SessionStarted{Model: new(hostile)}, &protocol.Text{Text: hostile}, &protocol.Warning{Code: hostile, Message: hostile}, request,
		&protocol.ToolDecided{CallID: hostile, Decision: protocol.Decision{Kind: hostile, Reason: hostile}, DecidedBy: hostile, By: hostile},
		&protocol.ToolResult{CallID: hostile, Content: encode(hostile)}).finish(hostile)
	result := resultOf(markup+"\u202e", "javascript:pwned=1", batch.Failed, nil)
	valid := strings.ToValidUTF8(hostile, "\ufffd")
	result.Detail, result.Tags, result.Scores = markup, []string{valid}, map[string]float64{valid: 1}
	result.Flags, result.Metadata = []protocol.Flag{{Code: valid, Detail: valid}}, encode(browser.Params{"a": valid})
	tab.OpenFile(writePage(t, writeBatch(t, t.TempDir(), s, result)), "")
	harmless := func() {
		t.Helper()
		tab.Want(`typeof pwned`, "undefined")
		tab.Want(`all('img, main script').length + ' ' + document.scripts.length`, "0 3")
		tab.Want(`all('[href]').every(e => e.getAttribute('href').startsWith('#'))`, "true")
		tab.Want(`/[\u202e\u2028\0\x1b]/.test(all('main')[0].outerHTML + document.title)`, "false")
	}
	harmless()
	tab.WantText("#tasks", markup+"U+202E")
	tab.Click("a.cell")
	tab.Await(`all('#timeline').length`)
	tab.Unfold()
	harmless()
	for _, place := range []string{"#prompt", "#answer", "#check", "#grade", ".words.text", ".words.warning", ".gist", ".field", ".finding", "dd > pre", ".diff", "#launch", ".about"} {
		tab.WantText(place, shown)
	}
	tab.Eval(`location.hash = new URLSearchParams({run: '<img src=x.png onerror="pwned=1">'})`)
	tab.Await(`all('h1')[0].innerText == 'No such run'`)
	harmless()
}

// Should markup ever get into the page, the browser would still do nothing with it.
func refusesAllButItself(t *testing.T, tab *tab) {
	path := writePage(t, sample)
	page, err := os.ReadFile(path)
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(filepath.Join(filepath.Dir(path), "beside.js"), []byte("pwned=1"), 0o600))
	smuggled := `<script>pwned=1</script><script src="beside.js"></script><style>h1{display:none}</style>`
	testkit.Must(t, os.WriteFile(path, append(page, smuggled...), 0o600))
	tab.Refusing = true
	tab.OpenFile(path, "")
	tab.Want(`typeof pwned + ' ' + getComputedStyle(all('h1')[0]).display`, "undefined block")
	tab.Want(`fetch('data:,x').then(() => 'fetched', () => 'refused')`, "refused")
	tab.Want(`(async () => { document.body.innerHTML = '<b>' })().then(() => 'parsed', () => 'refused')`, "refused")
}

func findsCallsInALongRun(t *testing.T, tab *tab) {
	page := writePage(t, longStory(10_000, 0).write(t, filepath.Join(t.TempDir(), "long")))
	tab.OpenFile(page, "")
	tab.Want(`all('.call').length`, "200")
	tab.Click(".pager button:last-child")
	tab.WantText("#timeline", "Page 50 of 50", "make item-10000.")

	tab.Click("[data-filter=denied]")
	tab.Want(`all('.call').length + ' ' + all('.denied').length`, "10 10")
	tab.Click(`[data-filter=""]`)
	tab.Press("/OUTPUT-7777.")
	tab.Want(`all('.gist').map(e => e.innerText)`, "make item-7777.")

	tab.OpenFile(page, tab.Eval("location.hash"))
	tab.WantText("#timeline", "1 match", "make item-7777.")
	tab.OpenFile(page, "#run=long&at=line-15001")
	tab.WantText("details[open]", "output-5001.")
	tab.Want(`document.activeElement.id + ' ' + (scrollY > 0)`, "line-15001 true")
}

func twoShards(t *testing.T) []string {
	s := (&story{prompt: "3 tests ran"}).allow("a", "make", "ok").finish("Done.")
	return []string{
		writeBatch(t, t.TempDir(), s, resultOf("parse", "cheap", batch.Failed, new(0.1)), resultOf("parse", "free", batch.Passed, nil), resultOf("parse", "dear", batch.Passed, new(0.5))),
		writeBatch(t, t.TempDir(), s, resultOf("sort", "cheap", batch.Passed, new(0.3)), resultOf("sort", "free", batch.NotRun, nil), resultOf("sort", "dear", batch.Passed, new(0.7))),
	}
}

func leadsIntoABatch(t *testing.T, tab *tab) {
	shards := twoShards(t)
	testkit.Must(t, os.RemoveAll(filepath.Join(shards[1], "run2")))
	page := writePage(t, shards...)
	tab.OpenFile(page, "")
	tab.WantText(".verdict", "4 of 5 judged runs passed", "1 run did not take place", "1 record is cut off, changed or missing")
	tab.WantText(".about", "2 tasks · 3 variants · 6 runs · cost ≥ $1.60")
	tab.WantText("#variants", "cheap 50% 9% to 91% 1 1 0 $0.200 $0.400", "free 100% 21% to 100% 1 run left out 1 0 1 not reported not reported")
	tab.Want(`all('.point').sort((a, b) => a.children[2].cx.baseVal.value - b.children[2].cx.baseVal.value).map(p => p.firstChild.textContent).join('; ')`,
		"cheap: 50% (9% to 91%), $0.200 a run; dear: 100% (34% to 100%), $0.600 a run; free: 100% (21% to 100%), 1 run left out, cost not reported")
	tab.Click("#tasks .segments button:last-child")
	tab.Want(`all('#tasks tbody th').map(e => e.innerText)`, "parse")

	tab.Eval(`all('a.cell')[0].focus()`)
	tab.Press("\r")
	tab.Await(`all('#timeline').length`)
	tab.Want(`location.hash`, "#run=parse/cheap/1")
	tab.WantText(".verdict.bad", "Failed")
	tab.WantText("#check", "3 tests ran")
	tab.Eval(`history.back()`)
	tab.Await(`all('#tasks').length`)
	tab.Want(`document.activeElement.ariaLabel + ' ' + all('#tasks tbody tr').length`, "parse, cheap, run 1: Failed 1")

	for place, title := range map[string]string{"sort/cheap/1": "Passed", "sort/free/1": "Not run", "sort/dear/1": "Record missing"} {
		tab.OpenFile(page, "#run="+place)
		tab.WantText("h1", title)
	}
}

func fitsAPhone(t *testing.T, tab *tab) {
	page := writePage(t, append(twoShards(t), sample)...)
	tab.Resize(360)
	tab.OpenFile(page, "")
	const overflows = `document.documentElement.scrollWidth > innerWidth`
	tab.Want(overflows, "false")
	tab.Click("#runs a")
	tab.Await(`all('#timeline').length`)
	tab.Unfold()
	tab.Want(overflows, "false")
	page = writePage(t, comparedBatch(t))
	for _, place := range []string{"", "#run=parse/new/1", "#run=parse/old/2&beside=parse/new/1"} {
		tab.OpenFile(page, place)
		tab.Unfold()
		tab.Want(overflows, "false")
	}
}

func followsTheScheme(t *testing.T, tab *tab) {
	tab.OpenFile(writePage(t, sample), "")
	for scheme, background := range map[string]string{"light": "rgb(246, 246, 244)", "dark": "rgb(17, 19, 22)"} {
		tab.Send("Emulation.setEmulatedMedia", browser.Params{"features": []browser.Params{{"name": "prefers-color-scheme", "value": scheme}}})
		tab.Want(`getComputedStyle(document.documentElement).backgroundColor`, background)
	}
}
