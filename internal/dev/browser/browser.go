// Package browser drives a real Chromium or Firefox for the tests of a page.
package browser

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

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
)

// A Browser is a real one, headless. Chromium and Firefox speak different protocols, whose messages have one shape.
type Browser interface {
	write(message []byte) error
	read() ([]byte, error)

	openTab(*Tab) (id string)
	closeTab(*Tab)
	notice(*Tab, message)              // of an event
	navigate(tab *Tab, address string) // an empty one reloads
	evaluate(tab *Tab, expression string) (value string, thrown jsontext.Value)
	resize(tab *Tab, width int)
	press(tab *Tab, key rune)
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
	testkit.Must(t, err)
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

// A Tab fails its test if a page throws, logs a refusal or asks for anything but itself.
type Tab struct {
	browser     Browser
	isOwn       func(address string) bool
	t           testing.TB
	id, session string

	complaints, requests []string
	Refusing             bool // the test expects some
}

// NewTab takes isOwn to say which addresses a page may ask for.
func NewTab(t testing.TB, b Browser, isOwn func(address string) bool) *Tab {
	t.Helper()
	tab := &Tab{browser: b, isOwn: isOwn, t: t}
	tab.id = b.openTab(tab)
	tab.Resize(1280)
	t.Cleanup(func() {
		if len(tab.complaints)+len(tab.requests) > 0 && !tab.Refusing {
			t.Errorf("the browser's complaints: %q\nits requests: %q", tab.complaints, tab.requests)
		}
		b.closeTab(tab)
	})
	return tab
}

// Params are those of a command.
type Params = map[string]any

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

// Send waits for the answer, and decodes it into result if there is one.
func (tab *Tab) Send(method string, p Params, result ...any) {
	tab.t.Helper()
	lastMessageID++
	command := message{ID: lastMessageID, Session: tab.session, Method: method, Params: encode(p)}
	testkit.Must(tab.t, tab.browser.write(encode(command)))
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
			testkit.Must(tab.t, loosejson.Decode(m.Result, into))
		}
		return
	}
}

func (tab *Tab) receive() (m message) {
	tab.t.Helper()
	data, err := tab.browser.read()
	testkit.Must(tab.t, err)
	testkit.Must(tab.t, loosejson.Decode(data, &m))
	return m
}

func (tab *Tab) noteRequest(m message) {
	var sent struct {
		Request struct {
			URL string `json:"url"`
		} `json:"request"`
	}
	testkit.Must(tab.t, json.Unmarshal(m.Params, &sent))
	address, _, _ := strings.Cut(sent.Request.URL, "#")
	if !tab.isOwn(address) {
		tab.requests = append(tab.requests, address)
	}
}

// Open loads a page afresh, as someone does who was sent a link.
func (tab *Tab) Open(address string) {
	tab.t.Helper()
	tab.browser.navigate(tab, "about:blank")
	tab.browser.navigate(tab, address)
}

// OpenFile is Open for a file, and a place after its #.
func (tab *Tab) OpenFile(path, place string) {
	tab.t.Helper()
	tab.Open((&url.URL{Scheme: "file", Path: path}).String() + place)
}

// Complaints hands over what the browser has logged so far, which then fails no test.
func (tab *Tab) Complaints() (logged []string) {
	logged, tab.complaints = tab.complaints, nil
	return logged
}

// Screenshot is the whole page as a PNG. It needs Chromium.
func (tab *Tab) Screenshot() []byte {
	tab.t.Helper()
	var shot struct {
		Data []byte `json:"data"`
	}
	tab.Send("Page.captureScreenshot", Params{"captureBeyondViewport": true}, &shot)
	return shot.Data
}

func (tab *Tab) Reload() { tab.browser.navigate(tab, "") }

// Follow does something that changes the address, and waits until the page has answered.
func (tab *Tab) Follow(action string) {
	tab.t.Helper()
	tab.Eval(`new Promise(done => (addEventListener('hashchange', done, {once: true}), ` + action + `))`)
}

func (tab *Tab) Back() { tab.Follow(`history.back()`) }

// Visit follows a link as a pointer does, which also gives it the focus.
func (tab *Tab) Visit(selector string) {
	tab.t.Helper()
	tab.Follow(`(a => (a.focus(), a.click()))(all(` + string(encode(selector)) + `)[0])`)
}

func (tab *Tab) Resize(width int) { tab.browser.resize(tab, width) }

// Press takes "\r" for Enter, and in Chromium "\t" for Tab.
func (tab *Tab) Press(keys string) {
	for _, key := range keys {
		tab.browser.press(tab, key)
	}
}

// Eval returns an expression's value as a string. In it, all(selector) lists elements.
func (tab *Tab) Eval(expression string) string {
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

func (tab *Tab) Await(condition string) {
	tab.t.Helper()
	for deadline := time.Now().Add(testkit.Patience); tab.Eval("Boolean("+condition+")") != "true"; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			tab.t.Fatalf("never true: %s\nthe page: %.2000s", condition, tab.Eval("document.body.innerText"))
		}
	}
}

func (tab *Tab) Want(expression, value string) {
	tab.t.Helper()
	if got := tab.Eval(expression); got != value {
		tab.t.Errorf("%s\n got %q\nwant %q", expression, got, value)
	}
}

// WantText looks in what a reader sees of the elements, with any white space as one space.
func (tab *Tab) WantText(selector string, parts ...string) {
	tab.t.Helper()
	seen := strings.Join(strings.Fields(tab.Eval(`all(`+string(encode(selector))+`).map(e => e.innerText ?? e.textContent).join(' ')`)), " ")
	for _, part := range parts {
		if !strings.Contains(seen, part) {
			tab.t.Errorf("%s lacks %q: %.2000s", selector, part, seen)
		}
	}
}

func (tab *Tab) Click(selector string) {
	tab.t.Helper()
	tab.Eval(`all(` + string(encode(selector)) + `)[0].click()`)
}

func (tab *Tab) Unfold() {
	tab.t.Helper()
	tab.Await(`all('details').map(d => (d.open = true, d.children.length > 1)).every(Boolean)`) // one may hold more
}

func encode(value any) []byte {
	data, _ := loosejson.Encode(value) // a command is plain data
	return data
}
