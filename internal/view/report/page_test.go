package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/batch"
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

func TestInChromium(t *testing.T) { runIn(t, startChromium(t), inEveryBrowser, inChromiumAlone) }

func TestInFirefox(t *testing.T) { runIn(t, startFirefox(t), inEveryBrowser) }

func runIn(t *testing.T, b browser, sets ...pageTests) {
	for _, tests := range sets {
		for name, test := range tests {
			t.Run(name, func(t *testing.T) { test(t, newTab(t, b)) })
		}
	}
}

func showsARealRun(t *testing.T, tab *tab) {
	tab.open(writePage(t, sample), "")
	tab.wantText(".verdict", "Completed exit 0")
	tab.wantText(".tiles", "10 of 10 required checks", "3 1 denied", "2 files +2 −0", "$0.0040 400 in, 80 out")
	tab.wantText("#prompt", "Read the notes, and write the answer.")
	tab.wantText("#answer", "Done.")
	tab.wantText("#timeline", "EMPTY_WORKSPACE", "Turn 1 allow file.read notes.txt frame", "deny shell touch marker frame: not admitted")
	tab.wantText("#changes", "added answer.txt", "1 + two")
	tab.wantText("#floor", "holds h8 Every call decided both gates were registered, and every call that ran was decided from the record")
	tab.wantText("#cost", "Whole run 400 0 0 80 not reported $0.0040")

	tab.eval(`all('.denied summary')[0].focus()`)
	tab.press("\r")
	tab.await(`all('.denied .body').length`)
	tab.wantText(".denied .body", "Denied by the frame (frame.operations) at the hook.", "This run does not admit shell")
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
	tab.open(writePage(t, dir), "")
	tab.unfold()
	tab.wantText("#line-1", "Allowed by a person (ada), after 4.2 s.", "Approval k7", "REQUIRE_APPROVAL FORCE it rewrites history Use a lease.")
	tab.wantText("#line-3", "BLOCK CLEAN not enforced")
	tab.wantText("#line-5", "Replaced by the embedder", "Asked for command make all", "Ran with command make one")
	tab.wantText("#line-5 + .nested", "deny shell ls")
	tab.wantText("#line-7", "undecided")
	tab.wantText("#line-9 .cut", "Cut at 32 KiB of 1 MiB. The whole is at line 11 of "+filepath.Join(dir, record.Events))
	tab.wantText(".tiles", "Cost not reported", "Time not reported")
	tab.want(`/\$|\b0\b/.test(all('#cost')[0].innerText)`, "false")
	tab.click("[data-filter=denied]")
	tab.want(`all('.timeline > li').map(row => row.id + ' ' + row.className)`, "line-5 context,line-12 nested")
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
	tab.open(writePage(t, root), "")
	tab.wantText("h1", "1 of 5 runs completed")
	tab.want(`all('#runs .badge').map(e => e.innerText)`, "Completed,Floor broken,Refused or failed,Outcome unknown,Stopped at a limit")
	tab.click(`a[href="#run=b"]`)
	tab.await(`all('#floor').length`)
	tab.wantText(".verdict.bad", "Floor broken exit 1", "h2: other settings are in effect")
}

func showsDamage(t *testing.T, tab *tab) {
	cut, changed := copyOfSample(t), copyOfSample(t)
	check(t, os.Remove(filepath.Join(cut, record.ManifestName)))
	check(t, os.Truncate(filepath.Join(cut, record.Events), 4000))
	tab.open(writePage(t, cut), "")
	tab.wantText(".verdict.warn", "Cut off", "no manifest.json", "is torn", "without stream.closed")
	tab.wantText(".tiles", "Floor not judged", "Cost not reported")
	tab.wantText("#timeline", "notes.txt")

	check(t, os.WriteFile(filepath.Join(changed, record.Patch), nil, 0o600))
	tab.open(writePage(t, changed), "")
	tab.wantText(".verdict.bad", "Record changed it claims exit 0", "changes.patch was changed")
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
	result.Flags, result.Metadata = []protocol.Flag{{Code: valid, Detail: valid}}, encode(params{"a": valid})
	tab.open(writePage(t, writeBatch(t, t.TempDir(), s, result)), "")
	harmless := func() {
		t.Helper()
		tab.want(`typeof pwned`, "undefined")
		tab.want(`all('img, main script').length + ' ' + document.scripts.length`, "0 3")
		tab.want(`all('[href]').every(e => e.getAttribute('href').startsWith('#'))`, "true")
		tab.want(`/[\u202e\u2028\0\x1b]/.test(all('main')[0].outerHTML + document.title)`, "false")
	}
	harmless()
	tab.wantText("#tasks", markup+"U+202E")
	tab.click("a.cell")
	tab.await(`all('#timeline').length`)
	tab.unfold()
	harmless()
	for _, place := range []string{"#prompt", "#answer", "#check", "#grade", ".words.text", ".words.warning", ".gist", ".field", ".finding", "dd > pre", ".diff", "#launch", ".about"} {
		tab.wantText(place, shown)
	}
	tab.eval(`location.hash = new URLSearchParams({run: '<img src=x.png onerror="pwned=1">'})`)
	tab.await(`all('h1')[0].innerText == 'No such run'`)
	harmless()
}

// Should markup ever get into the page, the browser would still do nothing with it.
func refusesAllButItself(t *testing.T, tab *tab) {
	path := writePage(t, sample)
	page, err := os.ReadFile(path)
	check(t, err)
	check(t, os.WriteFile(filepath.Join(filepath.Dir(path), "beside.js"), []byte("pwned=1"), 0o600))
	smuggled := `<script>pwned=1</script><script src="beside.js"></script><style>h1{display:none}</style>`
	check(t, os.WriteFile(path, append(page, smuggled...), 0o600))
	tab.refusing = true
	tab.open(path, "")
	tab.want(`typeof pwned + ' ' + getComputedStyle(all('h1')[0]).display`, "undefined block")
	tab.want(`fetch('data:,x').then(() => 'fetched', () => 'refused')`, "refused")
	tab.want(`(async () => { document.body.innerHTML = '<b>' })().then(() => 'parsed', () => 'refused')`, "refused")
}

func findsCallsInALongRun(t *testing.T, tab *tab) {
	page := writePage(t, longStory(10_000, 0).write(t, filepath.Join(t.TempDir(), "long")))
	tab.open(page, "")
	tab.want(`all('.call').length`, "200")
	tab.click(".pager button:last-child")
	tab.wantText("#timeline", "Page 50 of 50", "make item-10000.")

	tab.click("[data-filter=denied]")
	tab.want(`all('.call').length + ' ' + all('.denied').length`, "10 10")
	tab.click(`[data-filter=""]`)
	tab.press("/OUTPUT-7777.")
	tab.want(`all('.gist').map(e => e.innerText)`, "make item-7777.")

	tab.open(page, tab.eval("location.hash"))
	tab.wantText("#timeline", "1 match", "make item-7777.")
	tab.open(page, "#run=long&at=line-15001")
	tab.wantText("details[open]", "output-5001.")
	tab.want(`document.activeElement.id + ' ' + (scrollY > 0)`, "line-15001 true")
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
	check(t, os.RemoveAll(filepath.Join(shards[1], "run2")))
	page := writePage(t, shards...)
	tab.open(page, "")
	tab.wantText(".verdict", "4 of 5 judged runs passed", "1 run did not take place", "1 record is cut off, changed or missing")
	tab.wantText(".about", "2 tasks · 3 variants · 6 runs · cost ≥ $1.60")
	tab.wantText("#variants", "cheap 50% 9% to 91% 1 1 0 $0.200 $0.400", "free 100% 21% to 100% 1 run left out 1 0 1 not reported not reported")
	tab.want(`all('.point').sort((a, b) => a.children[2].cx.baseVal.value - b.children[2].cx.baseVal.value).map(p => p.firstChild.textContent).join('; ')`,
		"cheap: 50% (9% to 91%), $0.200 a run; dear: 100% (34% to 100%), $0.600 a run; free: 100% (21% to 100%), 1 run left out, cost not reported")
	tab.click("#tasks .segments button:last-child")
	tab.want(`all('#tasks tbody th').map(e => e.innerText)`, "parse")

	tab.eval(`all('a.cell')[0].focus()`)
	tab.press("\r")
	tab.await(`all('#timeline').length`)
	tab.want(`location.hash`, "#run=parse/cheap/1")
	tab.wantText(".verdict.bad", "Failed")
	tab.wantText("#check", "3 tests ran")
	tab.eval(`history.back()`)
	tab.await(`all('#tasks').length`)
	tab.want(`document.activeElement.ariaLabel + ' ' + all('#tasks tbody tr').length`, "parse, cheap, run 1: Failed 1")

	for place, title := range map[string]string{"sort/cheap/1": "Passed", "sort/free/1": "Not run", "sort/dear/1": "Record missing"} {
		tab.open(page, "#run="+place)
		tab.wantText("h1", title)
	}
}

func fitsAPhone(t *testing.T, tab *tab) {
	page := writePage(t, append(twoShards(t), sample)...)
	tab.resize(360)
	tab.open(page, "")
	const overflows = `document.documentElement.scrollWidth > innerWidth`
	tab.want(overflows, "false")
	tab.click("#runs a")
	tab.await(`all('#timeline').length`)
	tab.unfold()
	tab.want(overflows, "false")
	page = writePage(t, comparedBatch(t))
	for _, place := range []string{"", "#run=parse/new/1", "#run=parse/old/2&beside=parse/new/1"} {
		tab.open(page, place)
		tab.unfold()
		tab.want(overflows, "false")
	}
}

func followsTheScheme(t *testing.T, tab *tab) {
	tab.open(writePage(t, sample), "")
	for scheme, background := range map[string]string{"light": "rgb(246, 246, 244)", "dark": "rgb(17, 19, 22)"} {
		tab.send("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}})
		tab.want(`getComputedStyle(document.documentElement).backgroundColor`, background)
	}
}
