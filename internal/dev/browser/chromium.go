package browser

import (
	"bufio"
	"bytes"
	"os"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/dev/testkit"
)

// chromium is driven by its DevTools protocol, over two pipes.
type chromium struct {
	commands, replies *os.File
	messages          *bufio.Reader
	loaded            bool
	tabs              map[string]*Tab // by session
}

// StartChromium gives each tab cookies and storage of its own.
func StartChromium(t testing.TB) Browser {
	t.Helper()
	cmd, home := browserCommand(t, "chromium")
	theirCommands, commands, err := os.Pipe()
	testkit.Must(t, err)
	replies, theirReplies, err := os.Pipe()
	testkit.Must(t, err)
	t.Cleanup(func() {
		commands.Close()
		replies.Close()
	})
	cmd.Args = append(cmd.Args, "--headless", "--remote-debugging-pipe", "--user-data-dir="+home, "--no-first-run",
		"--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--disable-extensions", // as root, in a container
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-pings",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "about:blank")
	cmd.ExtraFiles = []*os.File{theirCommands, theirReplies}
	testkit.Must(t, cmd.Start())
	theirCommands.Close()
	theirReplies.Close()
	return &chromium{commands: commands, replies: replies, messages: bufio.NewReader(replies), tabs: map[string]*Tab{}}
}

func (c *chromium) write(message []byte) error {
	_, err := c.commands.Write(append(message, 0))
	return err
}

func (c *chromium) read() ([]byte, error) {
	if err := c.replies.SetReadDeadline(time.Now().Add(testkit.Patience)); err != nil {
		return nil, err
	}
	data, err := c.messages.ReadBytes(0)
	return bytes.TrimSuffix(data, []byte{0}), err
}

func (c *chromium) openTab(tab *Tab) string {
	var target struct {
		ID      string `json:"targetId"`
		Session string `json:"sessionId"`
		Context string `json:"browserContextId"`
	}
	tab.Send("Target.createBrowserContext", Params{}, &target)
	tab.Send("Target.createTarget", Params{"url": "about:blank", "browserContextId": target.Context}, &target)
	tab.Send("Target.attachToTarget", Params{"targetId": target.ID, "flatten": true}, &target)
	tab.session, c.tabs[target.Session] = target.Session, tab
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		tab.Send(domain+".enable", Params{})
	}
	return target.ID
}

func (c *chromium) closeTab(tab *Tab) {
	delete(c.tabs, tab.session)
	tab.session = ""
	tab.Send("Target.closeTarget", Params{"targetId": tab.id})
}

func (c *chromium) notice(reader *Tab, m message) {
	tab := c.tabs[m.Session]
	if tab == nil {
		return
	}
	switch m.Method {
	case "Page.loadEventFired":
		c.loaded = c.loaded || tab == reader
	case "Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening":
		tab.complaints = append(tab.complaints, string(m.Params))
	case "Network.requestWillBeSent":
		tab.noteRequest(m)
	}
}

func (c *chromium) navigate(tab *Tab, address string) {
	c.loaded = false
	if address == "" {
		tab.Send("Page.reload", Params{})
	} else {
		tab.Send("Page.navigate", Params{"url": address})
	}
	for !c.loaded {
		c.notice(tab, tab.receive())
	}
	tab.Await(`document.readyState == 'complete'`)
}

func (c *chromium) evaluate(tab *Tab, expression string) (string, jsontext.Value) {
	var reply evaluation
	tab.Send("Runtime.evaluate", Params{"expression": expression, "awaitPromise": true}, &reply)
	return reply.Result.Value, reply.Thrown
}

func (c *chromium) resize(tab *Tab, width int) {
	metrics := Params{"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false}
	tab.Send("Emulation.setDeviceMetricsOverride", metrics)
}

func (c *chromium) press(tab *Tab, key rune) {
	name, code := string(key), 0
	if key == '\r' {
		name, code = "Enter", 13
	}
	if key == '\t' {
		name, code = "Tab", 9
	}
	for _, kind := range []string{"keyDown", "keyUp"} {
		event := Params{"type": kind, "key": name, "windowsVirtualKeyCode": code, "text": string(key)}
		tab.Send("Input.dispatchKeyEvent", event)
	}
}
