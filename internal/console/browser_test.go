package console

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/conformance/model"
	"github.com/metaharness/metaharness/internal/attach/trial"
	"github.com/metaharness/metaharness/internal/dev/browser"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
)

var screenshots = flag.String("screenshots", "", "save a picture of each page in this `folder`")

const desktop, phone = 1280, 360

// A play is a team at its browsers, and the real Claude Code on one machine.
type play struct {
	*stage
	chromium        browser.Browser
	claude          string
	admin, approver *browser.Tab
}

func TestAWholeDayInChromium(t *testing.T) {
	p := &play{chromium: browser.StartChromium(t), stage: newStage(t)}
	p.claude = vendortest.Binary(t, claude.Adapter{}, claude.Adapter{}.Capabilities(false).VersionsPinned[0])
	for _, scene := range []func(){
		p.signIn, p.enroll, p.allowAndDeny, p.expire, p.answerTogether, p.showHiddenCharacters, p.readRecords, p.showACut, p.withdraw,
	} {
		scene()
	}
}

// newTab fails the test if a page loads anything from elsewhere.
func (p *play) newTab() *browser.Tab {
	return browser.NewTab(p.T, p.chromium, func(address string) bool {
		return strings.HasPrefix(address, p.served.URL+"/") || address == "data:,"
	})
}

func sees(tab *browser.Tab, words string) {
	tab.Await(fmt.Sprintf("document.body?.innerText.includes(%q)", words))
}

func presses(tab *browser.Tab, name string) {
	button := fmt.Sprintf("all('button').findLast(b => (b.ariaLabel ?? b.innerText) == %q && !b.closest('[data-moved]'))", name)
	tab.Await(button)
	tab.Eval(button + ".click()")
}

func types(tab *browser.Tab, selector, keys string) {
	tab.Await(fmt.Sprintf("all(%q)[0]", selector))
	tab.Eval(fmt.Sprintf("all(%q)[0].focus()", selector))
	tab.Press(keys)
}

// turnsTo presses a page's key, outside any field.
func turnsTo(tab *browser.Tab, key string) {
	tab.Eval("document.activeElement.blur()")
	tab.Follow(fmt.Sprintf("document.body.dispatchEvent(new KeyboardEvent('keydown', {key: %q, bubbles: true}))", key))
}

// takesLink reads the dialog that shows one, and closes it.
func takesLink(tab *browser.Tab) string {
	tab.Await("all('dialog .secret')[0]")
	link := tab.Eval("all('dialog .secret')[0].textContent")
	presses(tab, "Close")
	tab.Await("!all('dialog')[0]")
	return link
}

func (p *play) join(link string) *browser.Tab {
	tab := p.newTab()
	tab.Open(link)
	tab.Press("\r")
	sees(tab, "No call waits for approval")
	return tab
}

// wantRefusal takes the one line that the browser logs of a refused request.
func (p *play) wantRefusal(tab *browser.Tab, status string) {
	p.Helper()
	tab.Eval("new Promise(done => setTimeout(done, 50))")
	for _, complaint := range tab.Complaints() {
		p.holds(complaint, "status of "+status)
	}
}

// looks holds a page to fit a phone, and to have a name for each control.
func (p *play) looks(tab *browser.Tab, name string) {
	p.Helper()
	tab.Want(`all('button, a, input, select').filter(e => !e.closest('[aria-hidden]') && !(e.textContent || e.ariaLabel || e.labels?.length)).length`, "0")
	if *screenshots != "" {
		tab.Send("Emulation.setScrollbarsHidden", browser.Params{"hidden": true})
		tab.Await("!all('[data-moved]')[0] && !all('.notices')[0].replaceChildren()")
	}
	for _, width := range []int{phone, desktop} {
		tab.Resize(width)
		tab.Want(fmt.Sprintf("'%s ' + (document.documentElement.scrollWidth > innerWidth)", name), name+" false")
		if *screenshots != "" {
			testkit.Must(p, os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d.png", name, width)), tab.Screenshot(), 0o600))
		}
	}
}

func (p *play) signIn() {
	p.admin = p.join(p.served.FirstLink)
	p.looks(p.admin, "empty")
	for key, words := range map[string]string{"2": "Nothing has been pushed yet", "3": "No call was only observed", "4": "No machine is enrolled"} {
		turnsTo(p.admin, key)
		sees(p.admin, words)
	}
	turnsTo(p.admin, "5")
	types(p.admin, "input[name=person]", "approver\r")
	link := takesLink(p.admin)
	p.approver = p.join(link)

	late := p.newTab()
	late.Open(link)
	late.Press("\r")
	sees(late, "This link was used")
	p.wantRefusal(late, "401")
	late.Open(p.served.URL)
	sees(late, "You are not signed in")
	p.looks(late, "stranger")

	// Nothing of a link that somebody made up gets out of the command's quotes.
	late.Open(p.served.URL + "/#enroll=A.b';true;'")
	sees(late, "This link is damaged")
	late.Open(p.served.URL + "/#enroll=A.b&';true;'")
	sees(late, "This link is for a machine")
	late.Want("all('.secret')[0].textContent", "metaharness console enroll '"+p.served.URL+"/#enroll=A.b'")
}

func (p *play) enroll() {
	turnsTo(p.admin, "4")
	types(p.admin, "input[name=machine]", "laptop\r")
	p.admin.Await("all('dialog')[0]")
	p.looks(p.admin, "link")
	command := strings.Fields(strings.ReplaceAll(takesLink(p.admin), "'", ""))
	p.holds(p.verb(command[1:]...), "as laptop, owned by admin")
	sees(p.admin, "owned by admin")
	turnsTo(p.admin, "1")
}

func shellCalls(commands ...string) string {
	var script strings.Builder
	for _, command := range commands {
		fmt.Fprintf(&script, "- call: {op: shell, command: %q}\n", command)
	}
	return script.String() + "- text: All done.\n"
}

// The user's own Claude Code, through its hook. It makes one call twice, and one approval covers one.
func (p *play) allowAndDeny() {
	p.verb("setup", "claude", "--enforce", "--policy", "policy.yaml", "--vendor-cmd", p.claude)
	script, err := model.Parse([]byte(shellCalls("echo once >> ran", "echo once >> ran")))
	testkit.Must(p, err)
	var mu sync.Mutex
	var modelRead string
	scripted, err := model.Serve(script, func(r model.Request) {
		mu.Lock()
		defer mu.Unlock()
		modelRead += string(r.Body)
	})
	testkit.Must(p, err)
	defer scripted.Close()
	cmd := p.command(p.claude, "-p", "go", "--permission-mode=default", "--allowedTools=Bash")
	cmd.Env = slices.Concat(p.env, trial.Env(scripted.URL))
	end := p.start(cmd)

	sees(p.approver, "echo once >> ran")
	p.approver.WantText(".held", "Bash on laptop", "NEEDS_EYES", " left", "hook", filepath.Base(p.work))
	p.approver.Await("document.title.startsWith('(1)')")
	p.wantFile("ran", "")
	presses(p.approver, "Allow once")
	p.approver.Await("all('.ended')[0] && all('.held')[0]")
	p.wantFile("ran", "once\n")
	p.looks(p.approver, "approvals")

	types(p.approver, ".held input", "Once is enough.\r")
	out, _ := end()
	p.holds(out, "All done.")
	p.wantFile("ran", "once\n")
	mu.Lock()
	defer mu.Unlock()
	if !strings.Contains(modelRead, "A person declined this call, so it was not run. Once is enough.") {
		p.Error("the model never read the reason")
	}
	p.holds(p.verb("log"), "consumed by approver", "declined by approver")
}

// run is the same Claude Code under `run`.
func (p *play) run(wait, command string, more ...string) (end func() (string, int)) {
	p.write("script.yaml", shellCalls(command))
	return p.start(p.command(p.program, append([]string{
		"run", "claude", "--hermetic", "--vendor-cmd", p.claude, "--model-script", "script.yaml", "--allow", "shell", "--cwd", p.work,
		"--enforce", "--policy", "policy.yaml", "--approval-timeout", wait, "-p", "Leave a line in the file.",
	}, more...)...))
}

func (p *play) expire() {
	out, _ := p.run("3s", "echo late >> ran")()
	p.holds(out, `"decided_by":"deadline"`, "none came in time", p.served.URL+"/#approval=")
	p.approver.Await("all('.ended')[0].innerText.includes('expired')")
	p.wantFile("ran", "once\n")
}

func (p *play) answerTogether() {
	end := p.run("2m", "echo together >> ran")
	both := []*browser.Tab{p.admin, p.approver}
	for _, tab := range both {
		tab.Await("all('.allow')[0] && !all('[data-moved]')[0]")
		tab.Eval("all('.notices')[0].replaceChildren()")
		tab.Eval("window.allow = all('.allow')[0]") // each has seen it, whoever is first
	}
	for _, tab := range both {
		tab.Eval("allow.click()")
	}
	var notices []string
	for _, tab := range both {
		tab.Await("all('.notices p').some(p => /Allowed once|already/.test(p.innerText))")
		notices = append(notices, tab.Eval("all('.notices p').at(-1).innerText"))
		p.wantRefusal(tab, "409")
	}
	winner := map[bool]string{true: "admin", false: "approver"}[strings.HasPrefix(notices[0], "Allowed")]
	p.holds(strings.Join(notices, " "), "Allowed once on laptop.", "answered already, by "+winner)
	out, _ := end()
	p.holds(out, `"decided_by":"person"`, `"by":"`+winner+`"`)
	p.wantFile("ran", "once\ntogether\n")
}

func (p *play) showHiddenCharacters() {
	const text = "<img src=x onerror=alert(1)> https://sh\u043ep.example/ a\u200db\u00a0c \u202egnp.exe"
	cmd := p.command(p.program, "hook", "claude", "--enforce", "--policy", "policy.yaml", "--approval-timeout", "2m")
	cmd.Stdin = strings.NewReader(hookEvent("/srv/shop", "echo '"+text+"'"))
	end := p.start(cmd)
	sees(p.approver, "hidden or look-alike characters")
	p.approver.WantText(".held", "<img src=x onerror=alert(1)>", "U+043E (Cyrillic)")
	p.approver.Want("all('.exact .unseen').map(e => e.innerText)", "U+200D,U+00A0,U+202E")
	p.approver.Want("all('.exact .unusual').map(e => e.dataset.code)", "U+043E")
	p.approver.Want("all('img').length", "0")
	p.looks(p.approver, "hidden")

	// The link in a chat leads to this one call, and the keyboard is enough to answer it.
	p.approver.Open(p.served.URL + "/#approval=" + p.approver.Eval("all('.held')[0].dataset.id"))
	types(p.approver, ".held input", "\t\r")
	out, _ := end()
	p.holds(out, `"permissionDecision":"deny"`)
	sees(p.approver, "by approver")
}

func (p *play) readRecords() {
	turnsTo(p.admin, "2")
	p.write("observed.yaml", "protect: [locked.txt]\n"+holdsEcho)
	for _, argv := range [][]string{{"touch", "locked.txt"}, {"touch", "locked.txt"}, {"echo", "<b>observed</b>"}, {"true"}} {
		p.verb(append([]string{"exec", "--policy", "observed.yaml", "--"}, argv...)...)
	}
	p.holds(p.verb("console", "push", "--records"), "and 2 records")
	sees(p.admin, "<b>observed</b>")
	p.admin.Eval("all('details')[1].open = true")
	sees(p.admin, "The journal’s line")
	p.looks(p.admin, "activity")

	p.admin.Press("/together")
	p.admin.Await("all('.activity > li').length == 1")
	p.admin.Click("summary")
	sees(p.admin, "the session’s timeline")
	p.admin.Visit(".body a")
	sees(p.admin, "Drawn from the run’s record")
	p.admin.WantText(".timeline", "allow shell echo together >> ran", "All done.")
	p.looks(p.admin, "record")

	turnsTo(p.admin, "1")
	sees(p.admin, "Once is enough.")
	p.admin.Visit(".ended:last-child a")
	sees(p.admin, "Drawn from the journal")
	p.admin.WantText(".timeline", "SessionStart", "allow Bash echo once >> ran", "person: approver", "deny Bash echo once >> ran")
	p.looks(p.admin, "session")

	turnsTo(p.admin, "3")
	sees(p.admin, "PROTECTED_PATH")
	p.admin.WantText("main", "Observed 4", "Would be blocked 2", "Would wait for approval 1")
	p.looks(p.admin, "rules")
	p.admin.Visit(".rule a")
	p.admin.Await("all('.activity > li').length == 2")
}

func (p *play) showACut() {
	turnsTo(p.admin, "4")
	sees(p.admin, "enforcing: hook, run")
	journal := filepath.Join(p.home, ".local/state/metaharness/journal")
	testkit.Must(p, os.CopyFS(journal+".before", os.DirFS(journal)))
	p.verb("exec", "--", "true")
	p.verb("console", "push")
	p.holds(p.verb("verify", "--witness", "console"), "it agrees with the witness")
	testkit.Must(p, os.RemoveAll(journal))
	testkit.Must(p, os.Rename(journal+".before", journal))
	p.verb("verify") // which can't tell by itself
	for _, args := range [][]string{{"console", "push"}, {"verify", "--witness", "console"}} {
		if out, exit := p.start(p.command(p.program, args...))(); exit != 1 || !strings.Contains(out, "it was cut") {
			p.Errorf("%q: exit %d: %s", args, exit, out)
		}
	}
	sees(p.admin, "The journal was cut.")
	p.admin.WantText(".machine", "observing: exec", "policy.yaml", "approvals here")
	p.looks(p.admin, "machines")
}

func (p *play) withdraw() {
	turnsTo(p.admin, "5")
	sees(p.admin, "Changes of access")
	presses(p.admin, "Withdraw: approver")
	presses(p.admin, "Withdraw")
	sees(p.approver, "You are not signed in")
	p.wantRefusal(p.approver, "401")
	sees(p.admin, "withdrew the access of approver")
	p.looks(p.admin, "people")
}
