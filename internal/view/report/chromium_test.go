package report

import (
	"bufio"
	"bytes"
	"os"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// chromium is driven by its DevTools protocol, over two pipes.
type chromium struct {
	commands, replies *os.File
	messages          *bufio.Reader
	loaded            bool
}

func startChromium(t testing.TB) *chromium {
	t.Helper()
	cmd, home := browserCommand(t, "chromium")
	theirCommands, commands, err := os.Pipe()
	check(t, err)
	replies, theirReplies, err := os.Pipe()
	check(t, err)
	t.Cleanup(func() {
		commands.Close()
		replies.Close()
	})
	cmd.Args = append(cmd.Args, "--headless", "--remote-debugging-pipe", "--user-data-dir="+home, "--no-first-run",
		"--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--disable-extensions", // as root, in a container
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-pings",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND", "about:blank")
	cmd.ExtraFiles = []*os.File{theirCommands, theirReplies}
	check(t, cmd.Start())
	theirCommands.Close()
	theirReplies.Close()
	return &chromium{commands: commands, replies: replies, messages: bufio.NewReader(replies)}
}

func (c *chromium) write(message []byte) error {
	_, err := c.commands.Write(append(message, 0))
	return err
}

func (c *chromium) read() ([]byte, error) {
	if err := c.replies.SetReadDeadline(time.Now().Add(patience)); err != nil {
		return nil, err
	}
	data, err := c.messages.ReadBytes(0)
	return bytes.TrimSuffix(data, []byte{0}), err
}

func (c *chromium) openTab(tab *tab) string {
	var target struct {
		ID      string `json:"targetId"`
		Session string `json:"sessionId"`
	}
	tab.send("Target.createTarget", params{"url": "about:blank"}, &target)
	tab.send("Target.attachToTarget", params{"targetId": target.ID, "flatten": true}, &target)
	tab.session = target.Session
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		tab.send(domain+".enable", params{})
	}
	return target.ID
}

func (c *chromium) closeTab(tab *tab) {
	tab.session = ""
	tab.send("Target.closeTarget", params{"targetId": tab.id})
}

func (c *chromium) notice(tab *tab, m message) {
	if m.Session != tab.session {
		return
	}
	switch m.Method {
	case "Page.loadEventFired":
		c.loaded = true
	case "Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening":
		tab.complaints = append(tab.complaints, string(m.Params))
	case "Network.requestWillBeSent":
		tab.noteRequest(m)
	}
}

func (c *chromium) navigate(tab *tab, address string) {
	c.loaded = false
	if address == "" {
		tab.send("Page.reload", params{})
	} else {
		tab.send("Page.navigate", params{"url": address})
	}
	for !c.loaded {
		c.notice(tab, tab.receive())
	}
	tab.await(`document.readyState == 'complete'`)
}

func (c *chromium) evaluate(tab *tab, expression string) (string, jsontext.Value) {
	var reply evaluation
	tab.send("Runtime.evaluate", params{"expression": expression, "awaitPromise": true}, &reply)
	return reply.Result.Value, reply.Thrown
}

func (c *chromium) resize(tab *tab, width int) {
	metrics := params{"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false}
	tab.send("Emulation.setDeviceMetricsOverride", metrics)
}

func (c *chromium) press(tab *tab, key rune) {
	name, code := string(key), 0
	if key == '\r' {
		name, code = "Enter", 13
	}
	for _, kind := range []string{"keyDown", "keyUp"} {
		event := params{"type": kind, "key": name, "windowsVirtualKeyCode": code, "text": string(key)}
		tab.send("Input.dispatchKeyEvent", event)
	}
}
