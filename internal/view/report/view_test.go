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
	tab.OpenFile(writePage(t, s.finish("").write(t, t.TempDir())), "")
	const search = `(text => (e => (e.value = text, e.dispatchEvent(new Event('input')), all('.timeline > li').map(row => row.id)))(all('input')[0]))`
	tab.Unfold()
	// Each text of each row, but for the headings that all rows have.
	tab.Want(`all('.timeline > li *:not(dt, a)').flatMap(e => [...e.childNodes].filter(node => node.data?.trim().length > 1)
		.map(node => [node.data, e.closest('li').id])).filter(([text, id]) => !`+search+`(text.replace(/[·\n]/g, ' ')).includes(id))`, "")
	for text, rows := range map[string]string{"denied": "line-1,line-4", "failed": "line-6", "outside the workspace": "line-4"} {
		tab.Want(search+"('"+text+"')", rows)
	}

	tab.OpenFile(writePage(t, comparedBatch(t)), "#find=API+failed")
	tab.Want(`all('#tasks tbody th').map(e => e.innerText)`, "sort")
}

func keepsTheViewInALink(t *testing.T, tab *tab) {
	s := new(story).allow("a", "git log", "").deny("b", "git push", "no").deny("c", "curl", "no").finish("")
	page := writePage(t, s.write(t, filepath.Join(t.TempDir(), "run")))
	const view = `[all('[aria-pressed=true]')[0].dataset.filter, all('input')[0].value, all('.gist').map(e => e.innerText)]`
	tab.OpenFile(page, "")
	tab.Click("[data-filter=denied]")
	tab.Press("/git")
	tab.Unfold()
	tab.Visit(".body a")
	tab.Want(view, "denied,git,git push")
	tab.OpenFile(page, tab.Eval("location.hash"))
	tab.Want(view, "denied,git,git push")
	tab.Want(`document.activeElement.id + all('.call[open]').length`, "line-41")

	tab.Press("/ push")
	tab.Visit(".tile")
	tab.Want(`all('input')[0].value.includes('push') + ' ' + all('.gist').length`, "true 1")
	tab.OpenFile(page, "#show=denied&at=line-1")
	tab.WantText(".call[open]", "git log")
}

func keepsTheGrid(t *testing.T, tab *tab) {
	const long = "-with-a-name-of-some-length"
	tab.Resize(390)
	tab.OpenFile(writePage(t, gridOf(t, 200, "a"+long, "b"+long, "c"+long, "d"+long)), "")
	tab.Press("/task-1")
	tab.Eval(`all('#tasks tr:nth-child(60) td:last-child a')[0].focus()`)
	const square = `(e => [e.ariaLabel, e.getBoundingClientRect().x, e.getBoundingClientRect().y].map(v => v.toFixed?.() ?? v))(document.activeElement)`
	before := tab.Eval(square)
	tab.Want(`(e => e.scrollLeft > 0 && e.scrollTop > 0 && scrollY > 0)(all('#tasks .scrolls')[0])`, "true")
	for _, leaveAndReturn := range []func(){
		func() { tab.Visit(":focus"); tab.Back() },
		func() { tab.Visit(":focus"); tab.Visit(".crumbs a") },
		func() { tab.Visit(":focus"); tab.Reload(); tab.Back() },
		tab.Reload,
	} {
		leaveAndReturn()
		tab.Want(square, before)
		tab.Want(`all('input')[0].value + ' ' + all('#tasks tbody tr').length`, "task-1 111")
	}
	tab.Click("[data-filter=unpassed]")
	tab.Reload()
	tab.WantText("#tasks", "No task matches.")
}

func keepsTheTimeline(t *testing.T, tab *tab) {
	tab.OpenFile(writePage(t, longStory(450, 0).write(t, t.TempDir())), "")
	tab.Click(".pager button:nth-of-type(3)")
	tab.Click("#line-901 summary")
	tab.Await(`all('#line-901 a').length`)
	tab.Eval(`all('#line-901 a')[0].focus()`)
	const view = `[all('.pager .aside')[0].innerText, Math.round(scrollY), document.activeElement.innerText, all('.call[open]').length]`
	before := tab.Eval(view)
	if !strings.HasPrefix(before, "Page 2 of 3,") || !strings.HasSuffix(before, ",link to this call,1") {
		t.Fatal(before)
	}
	tab.Reload()
	tab.Want(view, before)
	tab.Visit(":focus")
	tab.Want(`document.activeElement.id`, "line-901")
	tab.Back()
	tab.Want(view, before)
}

func keepsWhatWasShown(t *testing.T, tab *tab) {
	tab.OpenFile(writePage(t, gridOf(t, 320, "v")), "")
	tab.Eval(`all('button.more')[0].focus()`)
	tab.Press("\r")
	const view = `[document.activeElement.firstChild.innerText, all('#tasks tbody tr').length, all('button.more').length]`
	tab.Want(view, "task-300,320,0")
	tab.Reload()
	tab.Want(view, "task-300,320,0")
}

func keepsNamesInView(t *testing.T, tab *tab) {
	var variants []string
	for n := range 12 {
		variants = append(variants, fmt.Sprint("variant-", n))
	}
	tab.Resize(390)
	tab.OpenFile(writePage(t, gridOf(t, 80, variants...)), "")
	for _, section := range []string{"#variants", "#differences", "#tasks"} {
		tab.Eval(`(e => (e.scrollIntoView(), e.scrollTo(1e5, 1e5)))(all('` + section + ` .scrolls')[0])`)
		tab.Want(`all('`+section+` :is(thead th:last-child, tbody tr:last-child > *:is(th, :last-child))').map(e => {
			const { x, y, width, height } = e.getBoundingClientRect();
			return e.contains(document.elementFromPoint(x + width / 2, y + height / 2));
		})`, "true,true,true")
	}
}

func tellsLongNamesApart(t *testing.T, tab *tab) {
	const start = "model-with-a-long-name-and-effort-"
	tab.OpenFile(writePage(t, gridOf(t, 1, start+"low", start+"high")), "")
	tab.Want(`all('.point text').map(e => e.textContent)`, "1,2")
	tab.WantText(".key", "1: "+start+"low 2: "+start+"high")
}
