package report

import (
	"bufio"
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
)

// A browser is headless Chromium, driven by its DevTools protocol over two pipes.
type browser struct {
	commands, replies *os.File
	messages          *bufio.Reader
	lastID            int
}

func startBrowser(t testing.TB) *browser {
	t.Helper()
	if testing.Short() {
		t.Skip("drives a real browser")
	}
	program := vendortest.Tool(t, "chromium")
	// Not t.TempDir: the profile's socket needs a short path, and helpers may write there as they die.
	home, err := os.MkdirTemp("", "chromium") //nolint:usetesting // as above
	check(t, err)
	theirCommands, commands, err := os.Pipe()
	check(t, err)
	replies, theirReplies, err := os.Pipe()
	check(t, err)
	cmd := exec.Command(program, "--headless", "--remote-debugging-pipe", "--user-data-dir="+home, "--no-first-run",
		"--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--disable-extensions", // as root, in a container
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-pings",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND", "about:blank")
	cmd.Env = []string{"HOME=" + home, "TMPDIR=" + home, "PATH=" + os.Getenv("PATH")}
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{theirCommands, theirReplies}, &syscall.SysProcAttr{Setpgid: true}
	check(t, cmd.Start())
	theirCommands.Close()
	theirReplies.Close()
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
		commands.Close()
		replies.Close()
		_ = os.RemoveAll(home)
	})
	return &browser{commands: commands, replies: replies, messages: bufio.NewReader(replies)}
}

// A tab fails its test if a page throws, logs a refusal or asks for anything but itself.
type tab struct {
	*browser
	t       testing.TB
	session string
	loaded  bool
	// complaints and requests are those since the page was opened.
	complaints, requests []string
}

type params = map[string]any

func (b *browser) newTab(t testing.TB) *tab {
	t.Helper()
	tab := &tab{browser: b, t: t}
	var target struct {
		ID      string `json:"targetId"`
		Session string `json:"sessionId"`
	}
	check(t, json.Unmarshal(tab.send("Target.createTarget", params{"url": "about:blank"}), &target))
	check(t, json.Unmarshal(tab.send("Target.attachToTarget", params{"targetId": target.ID, "flatten": true}), &target))
	tab.session = target.Session
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		tab.send(domain+".enable", params{})
	}
	tab.resize(1280)
	t.Cleanup(func() {
		if len(tab.complaints)+len(tab.requests) > 0 {
			t.Errorf("the browser's complaints: %q\nits requests: %q", tab.complaints, tab.requests)
		}
		tab.session = ""
		tab.send("Target.closeTarget", params{"targetId": target.ID})
	})
	return tab
}

type message struct {
	ID      int            `json:"id,omitzero"`
	Session string         `json:"sessionId,omitempty"`
	Method  string         `json:"method"`
	Params  jsontext.Value `json:"params"`
	Result  jsontext.Value `json:"result,omitzero"`
	Error   jsontext.Value `json:"error,omitzero"`
}

func (tab *tab) send(method string, p params) jsontext.Value {
	tab.t.Helper()
	tab.lastID++
	_, err := tab.commands.Write(append(encode(message{ID: tab.lastID, Session: tab.session, Method: method, Params: encode(p)}), 0))
	check(tab.t, err)
	for {
		if m := tab.receive(); m.ID == tab.lastID {
			if m.Error != nil {
				tab.t.Fatalf("%s: %s", method, m.Error)
			}
			return m.Result
		}
	}
}

func (tab *tab) receive() (m message) {
	tab.t.Helper()
	check(tab.t, tab.replies.SetReadDeadline(time.Now().Add(2*time.Minute)))
	data, err := tab.messages.ReadBytes(0)
	check(tab.t, err)
	check(tab.t, json.Unmarshal(data[:len(data)-1], &m, lenient))
	if m.Session != tab.session {
		return m
	}
	switch m.Method {
	case "Page.loadEventFired":
		tab.loaded = true
	case "Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening":
		tab.complaints = append(tab.complaints, string(m.Params))
	case "Network.requestWillBeSent":
		var sent struct {
			Request struct {
				URL string `json:"url"`
			} `json:"request"`
		}
		check(tab.t, json.Unmarshal(m.Params, &sent))
		if address := sent.Request.URL; !strings.HasPrefix(address, "file://") || !strings.HasSuffix(address, "/report.html") {
			tab.requests = append(tab.requests, address)
		}
	}
	return m
}

// open loads a page afresh, as someone does who was sent a link.
func (tab *tab) open(path, place string) {
	tab.t.Helper()
	tab.send("Page.navigate", params{"url": "about:blank"})
	tab.await(`location.href == 'about:blank' && document.readyState == 'complete'`)
	tab.loaded = false
	tab.send("Page.navigate", params{"url": (&url.URL{Scheme: "file", Path: path}).String() + place})
	for !tab.loaded {
		tab.receive()
	}
	tab.await(`location.protocol == 'file:' && document.readyState == 'complete'`)
}

func (tab *tab) resize(width int) {
	tab.send("Emulation.setDeviceMetricsOverride", params{"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false})
}

// eval returns an expression's value as a string. In it, all(selector) lists elements.
func (tab *tab) eval(expression string) string {
	tab.t.Helper()
	var reply struct {
		Result struct {
			Value string `json:"value"`
		} `json:"result"`
		Thrown jsontext.Value `json:"exceptionDetails"`
	}
	expression = `(async all => String(await (` + expression + `)))(selector => [...document.querySelectorAll(selector)])`
	check(tab.t, json.Unmarshal(tab.send("Runtime.evaluate", params{"expression": expression, "awaitPromise": true}), &reply, lenient))
	if reply.Thrown != nil {
		tab.t.Fatalf("%s: %s", expression, reply.Thrown)
	}
	return reply.Result.Value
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

func (tab *tab) press(key string, code int, text string) {
	tab.send("Input.dispatchKeyEvent", params{"type": "keyDown", "key": key, "windowsVirtualKeyCode": code, "text": text})
	tab.send("Input.dispatchKeyEvent", params{"type": "keyUp", "key": key, "windowsVirtualKeyCode": code})
}

func (tab *tab) unfold() {
	tab.t.Helper()
	tab.eval(`all('details').forEach(d => d.open = true)`)
	tab.await(`all('details').every(d => d.children.length > 1)`)
}
