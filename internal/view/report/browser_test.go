package report

import (
	"net/url"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/dev/vendortest"
	"github.com/metaharness/metaharness/internal/view/calltext"
)

// How long a browser may take over one answer.
const patience = 2 * time.Minute

// A browser is a real one, headless. Chromium and Firefox speak different protocols, whose messages have one shape.
type browser interface {
	write(message []byte) error
	read() ([]byte, error)

	openTab(*tab) (id string)
	closeTab(*tab)
	notice(*tab, message)              // of an event
	navigate(tab *tab, address string) // an empty one reloads
	evaluate(tab *tab, expression string) (value string, thrown jsontext.Value)
	resize(tab *tab, width int)
	press(tab *tab, key rune)
}

// browserCommand has an empty home, and an environment of its own.
func browserCommand(t testing.TB, name string) (cmd *exec.Cmd, home string) {
	t.Helper()
	if testing.Short() {
		t.Skip("drives a real browser")
	}
	cmd = exec.Command(vendortest.Tool(t, name))
	// Not t.TempDir: the profile's socket needs a short path, and helpers may write there as they die.
	home, err := os.MkdirTemp("", name) //nolint:usetesting // as above
	check(t, err)
	cmd.Env = []string{"HOME=" + home, "TMPDIR=" + home, "PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	t.Cleanup(func() {
		if cmd.Process != nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			_ = cmd.Wait()
		}
		_ = os.RemoveAll(home)
	})
	return cmd, home
}

// A tab fails its test if a page throws, logs a refusal or asks for anything but itself.
type tab struct {
	browser     browser
	t           testing.TB
	id, session string

	complaints, requests []string
	refusing             bool // the test expects some
}

func newTab(t testing.TB, b browser) *tab {
	t.Helper()
	tab := &tab{browser: b, t: t}
	tab.id = b.openTab(tab)
	tab.resize(1280)
	t.Cleanup(func() {
		if len(tab.complaints)+len(tab.requests) > 0 && !tab.refusing {
			t.Errorf("the browser's complaints: %q\nits requests: %q", tab.complaints, tab.requests)
		}
		b.closeTab(tab)
	})
	return tab
}

type params = map[string]any

type message struct {
	ID      int            `json:"id,omitzero"`
	Session string         `json:"sessionId,omitempty"`
	Method  string         `json:"method"`
	Params  jsontext.Value `json:"params"`
	Result  jsontext.Value `json:"result,omitzero"`
	Error   jsontext.Value `json:"error,omitzero"`
	Why     string         `json:"message,omitzero"`
}

var lastMessageID int

// send waits for the answer, and decodes it into result if there is one.
func (tab *tab) send(method string, p params, result ...any) {
	tab.t.Helper()
	lastMessageID++
	command := message{ID: lastMessageID, Session: tab.session, Method: method, Params: encode(p)}
	check(tab.t, tab.browser.write(encode(command)))
	for {
		m := tab.receive()
		if m.ID != command.ID {
			tab.browser.notice(tab, m)
			continue
		}
		if m.Error != nil {
			tab.t.Fatalf("%s: %s %s", method, m.Error, m.Why)
		}
		for _, into := range result {
			check(tab.t, json.Unmarshal(m.Result, into, calltext.Lenient))
		}
		return
	}
}

func (tab *tab) receive() (m message) {
	tab.t.Helper()
	data, err := tab.browser.read()
	check(tab.t, err)
	check(tab.t, json.Unmarshal(data, &m, calltext.Lenient))
	return m
}

func (tab *tab) noteRequest(m message) {
	var sent struct {
		Request struct {
			URL string `json:"url"`
		} `json:"request"`
	}
	check(tab.t, json.Unmarshal(m.Params, &sent))
	address, _, _ := strings.Cut(sent.Request.URL, "#")
	if !strings.HasPrefix(address, "file://") || !strings.HasSuffix(address, "/report.html") {
		tab.requests = append(tab.requests, address)
	}
}

// open loads a page afresh, as someone does who was sent a link.
func (tab *tab) open(path, place string) {
	tab.t.Helper()
	tab.browser.navigate(tab, "about:blank")
	tab.browser.navigate(tab, (&url.URL{Scheme: "file", Path: path}).String()+place)
}

func (tab *tab) reload() { tab.browser.navigate(tab, "") }

// follow does something that changes the address, and waits until the page has answered.
func (tab *tab) follow(action string) {
	tab.t.Helper()
	tab.eval(`new Promise(done => (addEventListener('hashchange', done, {once: true}), ` + action + `))`)
}

func (tab *tab) back() { tab.follow(`history.back()`) }

// visit follows a link as a pointer does, which also gives it the focus.
func (tab *tab) visit(selector string) {
	tab.t.Helper()
	tab.follow(`(a => (a.focus(), a.click()))(all(` + string(encode(selector)) + `)[0])`)
}

func (tab *tab) resize(width int) { tab.browser.resize(tab, width) }

// press takes "\r" for Enter.
func (tab *tab) press(keys string) {
	for _, key := range keys {
		tab.browser.press(tab, key)
	}
}

// eval returns an expression's value as a string. In it, all(selector) lists elements.
func (tab *tab) eval(expression string) string {
	tab.t.Helper()
	const all = `selector => [...document.querySelectorAll(selector)]`
	value, thrown := tab.browser.evaluate(tab, `(async all => String(await (`+expression+`)))(`+all+`)`)
	if thrown != nil {
		tab.t.Fatalf("%s: %s", expression, thrown)
	}
	return value
}

// An evaluation is what either browser answers to a script.
type evaluation struct {
	Result struct {
		Value string `json:"value"`
	} `json:"result"`
	Thrown jsontext.Value `json:"exceptionDetails"`
}

func (tab *tab) await(condition string) {
	tab.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); tab.eval("Boolean("+condition+")") != "true"; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			tab.t.Fatalf("never true: %s\nthe page: %.2000s", condition, tab.eval("document.body.innerText"))
		}
	}
}

func (tab *tab) want(expression, value string) {
	tab.t.Helper()
	if got := tab.eval(expression); got != value {
		tab.t.Errorf("%s\n got %q\nwant %q", expression, got, value)
	}
}

// wantText looks in what a reader sees of the elements, with any white space as one space.
func (tab *tab) wantText(selector string, parts ...string) {
	tab.t.Helper()
	seen := strings.Join(strings.Fields(tab.eval(`all(`+string(encode(selector))+`).map(e => e.innerText ?? e.textContent).join(' ')`)), " ")
	for _, part := range parts {
		if !strings.Contains(seen, part) {
			tab.t.Errorf("%s lacks %q: %.2000s", selector, part, seen)
		}
	}
}

func (tab *tab) click(selector string) {
	tab.t.Helper()
	tab.eval(`all(` + string(encode(selector)) + `)[0].click()`)
}

func (tab *tab) unfold() {
	tab.t.Helper()
	tab.await(`all('details').map(d => (d.open = true, d.children.length > 1)).every(Boolean)`) // one may hold more
}
