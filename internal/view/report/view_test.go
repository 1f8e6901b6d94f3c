package report

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/protocol"
)

func findsWhatARowShows(t *testing.T, tab *tab) {
	held := shellCall("held", "git push -f\necho \u202e")
	held.ApprovalID = "k7"
	held.Findings = protocol.Findings{{Code: "FORCE", Verdict: protocol.VerdictBlock, Message: "rewrites", Part: "-f", Safer: "Lease."}}
	s := new(story).deny("a", "ls", "no").add(
		shellCall("b", "cat /x"),
		&protocol.ToolDecided{CallID: "b", Decision: protocol.Deny("no"), DecidedBy: protocol.ByFrame, By: "frame.paths"},
		shellCall("c", "make"), &protocol.ToolResult{CallID: "c", Content: encode("oops"), IsError: new(true), ExitCode: new(2)},
		held, &protocol.ToolDecided{CallID: "held", Decision: protocol.Allow(), DecidedBy: protocol.ByPerson, LatencyMS: 4200},
		&protocol.Injection{Origin: "harness", Text: "go on"}, &protocol.Warning{Code: "LATE", Message: "slow"})
	tab.open(writePage(t, s.finish("").write(t, t.TempDir())), "")
	const search = `(text => (e => (e.value = text, e.dispatchEvent(new Event('input')), all('.timeline > li').map(row => row.id)))(all('input')[0]))`
	tab.unfold()
	// Each text of each row, but for the headings that all rows have.
	tab.want(`all('.timeline > li *:not(dt, a)').flatMap(e => [...e.childNodes].filter(node => node.data?.trim().length > 1)
		.map(node => [node.data, e.closest('li').id])).filter(([text, id]) => !`+search+`(text.replace(/[·\n]/g, ' ')).includes(id))`, "")
	for text, rows := range map[string]string{"denied": "line-1,line-4", "failed": "line-6", "outside the workspace": "line-4"} {
		tab.want(search+"('"+text+"')", rows)
	}

	tab.open(writePage(t, comparedBatch(t)), "#find=API+failed")
	tab.want(`all('#tasks tbody th').map(e => e.innerText)`, "sort")
}

func keepsTheViewInALink(t *testing.T, tab *tab) {
	s := new(story).allow("a", "git log", "").deny("b", "git push", "no").deny("c", "curl", "no").finish("")
	page := writePage(t, s.write(t, filepath.Join(t.TempDir(), "run")))
	const view = `[all('[aria-pressed=true]')[0].dataset.filter, all('input')[0].value, all('.gist').map(e => e.innerText)]`
	tab.open(page, "")
	tab.click("[data-filter=denied]")
	tab.press("/git")
	tab.unfold()
	tab.visit(".body a")
	tab.want(view, "denied,git,git push")
	tab.open(page, tab.eval("location.hash"))
	tab.want(view, "denied,git,git push")
	tab.want(`document.activeElement.id + all('.call[open]').length`, "line-41")

	tab.press("/ push")
	tab.visit(".tile")
	tab.want(`all('input')[0].value.includes('push') + ' ' + all('.gist').length`, "true 1")
	tab.open(page, "#show=denied&at=line-1")
	tab.wantText(".call[open]", "git log")
}

func keepsTheGrid(t *testing.T, tab *tab) {
	const long = "-with-a-name-of-some-length"
	tab.resize(390)
	tab.open(writePage(t, gridOf(t, 200, "a"+long, "b"+long, "c"+long, "d"+long)), "")
	tab.press("/task-1")
	tab.eval(`all('#tasks tr:nth-child(60) td:last-child a')[0].focus()`)
	const square = `(e => [e.ariaLabel, e.getBoundingClientRect().x, e.getBoundingClientRect().y].map(v => v.toFixed?.() ?? v))(document.activeElement)`
	before := tab.eval(square)
	tab.want(`(e => e.scrollLeft > 0 && e.scrollTop > 0 && scrollY > 0)(all('#tasks .scrolls')[0])`, "true")
	for _, leaveAndReturn := range []func(){
		func() { tab.visit(":focus"); tab.back() },
		func() { tab.visit(":focus"); tab.visit(".crumbs a") },
		func() { tab.visit(":focus"); tab.reload(); tab.back() },
		tab.reload,
	} {
		leaveAndReturn()
		tab.want(square, before)
		tab.want(`all('input')[0].value + ' ' + all('#tasks tbody tr').length`, "task-1 111")
	}
	tab.click("[data-filter=unpassed]")
	tab.reload()
	tab.wantText("#tasks", "No task matches.")
}

func keepsTheTimeline(t *testing.T, tab *tab) {
	tab.open(writePage(t, longStory(450, 0).write(t, t.TempDir())), "")
	tab.click(".pager button:nth-of-type(3)")
	tab.click("#line-901 summary")
	tab.await(`all('#line-901 a').length`)
	tab.eval(`all('#line-901 a')[0].focus()`)
	const view = `[all('.pager .aside')[0].innerText, Math.round(scrollY), document.activeElement.innerText, all('.call[open]').length]`
	before := tab.eval(view)
	if !strings.HasPrefix(before, "Page 2 of 3,") || !strings.HasSuffix(before, ",link to this call,1") {
		t.Fatal(before)
	}
	tab.reload()
	tab.want(view, before)
	tab.visit(":focus")
	tab.want(`document.activeElement.id`, "line-901")
	tab.back()
	tab.want(view, before)
}

func keepsWhatWasShown(t *testing.T, tab *tab) {
	tab.open(writePage(t, gridOf(t, 320, "v")), "")
	tab.eval(`all('button.more')[0].focus()`)
	tab.press("\r")
	const view = `[document.activeElement.firstChild.innerText, all('#tasks tbody tr').length, all('button.more').length]`
	tab.want(view, "task-300,320,0")
	tab.reload()
	tab.want(view, "task-300,320,0")
}

func keepsNamesInView(t *testing.T, tab *tab) {
	var variants []string
	for n := range 12 {
		variants = append(variants, fmt.Sprint("variant-", n))
	}
	tab.resize(390)
	tab.open(writePage(t, gridOf(t, 80, variants...)), "")
	for _, section := range []string{"#variants", "#differences", "#tasks"} {
		tab.eval(`(e => (e.scrollIntoView(), e.scrollTo(1e5, 1e5)))(all('` + section + ` .scrolls')[0])`)
		tab.want(`all('`+section+` :is(thead th:last-child, tbody tr:last-child > *:is(th, :last-child))').map(e => {
			const { x, y, width, height } = e.getBoundingClientRect();
			return e.contains(document.elementFromPoint(x + width / 2, y + height / 2));
		})`, "true,true,true")
	}
}

func tellsLongNamesApart(t *testing.T, tab *tab) {
	const start = "model-with-a-long-name-and-effort-"
	tab.open(writePage(t, gridOf(t, 1, start+"low", start+"high")), "")
	tab.want(`all('.point text').map(e => e.textContent)`, "1,2")
	tab.wantText(".key", "1: "+start+"low 2: "+start+"high")
}
