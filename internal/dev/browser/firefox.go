package browser

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/dev/testkit"
)

// With no names resolved and no proxy, Firefox reaches nothing outside.
const firefoxSettings = `user_pref("network.dns.disabled", true);
user_pref("network.trr.mode", 5);
user_pref("network.proxy.type", 0);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
`

// firefox is driven by WebDriver BiDi, over a socket on loopback.
type firefox struct {
	socket    *websocket.Conn
	inSession bool
}

// StartFirefox ends with its test.
func StartFirefox(t testing.TB) Browser {
	t.Helper()
	cmd, home := browserCommand(t, "firefox-esr")
	testkit.Must(t, os.WriteFile(filepath.Join(home, "user.js"), []byte(firefoxSettings), 0o600))
	log, err := os.Create(filepath.Join(home, "stderr"))
	testkit.Must(t, err)
	defer log.Close()
	cmd.Args = append(cmd.Args, "--headless", "--no-remote", "--profile", home, "--remote-debugging-port", "0", "about:blank")
	cmd.Stderr = log
	testkit.Must(t, cmd.Start())

	var address []byte
	for deadline := time.Now().Add(testkit.Patience); address == nil; time.Sleep(20 * time.Millisecond) {
		said, err := os.ReadFile(log.Name())
		testkit.Must(t, err)
		if time.Now().After(deadline) {
			t.Fatalf("Firefox never listened: %s", said)
		}
		address = regexp.MustCompile(`ws://127\.0\.0\.1:\d+\n`).Find(said)
	}
	socket, _, err := websocket.Dial(t.Context(), strings.TrimSpace(string(address))+"/session", nil)
	testkit.Must(t, err)
	t.Cleanup(func() { _ = socket.CloseNow() })
	socket.SetReadLimit(-1)
	return &firefox{socket: socket}
}

func (f *firefox) write(message []byte) error {
	return f.socket.Write(context.Background(), websocket.MessageText, message)
}

func (f *firefox) read() ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), testkit.Patience)
	defer cancel()
	_, data, err := f.socket.Read(ctx)
	return data, err
}

func (f *firefox) openTab(tab *Tab) string {
	if !f.inSession {
		f.inSession = true
		tab.Send("session.new", Params{"capabilities": Params{}})
	}
	var created struct {
		Context string `json:"context"`
	}
	tab.Send("browsingContext.create", Params{"type": "tab"}, &created)
	events := []string{"log.entryAdded", "browsingContext.userPromptOpened", "network.beforeRequestSent"}
	tab.Send("session.subscribe", Params{"events": events, "contexts": []string{created.Context}})
	return created.Context
}

func (f *firefox) closeTab(tab *Tab) { tab.Send("browsingContext.close", Params{"context": tab.id}) }

func (f *firefox) notice(tab *Tab, m message) {
	switch m.Method {
	case "log.entryAdded", "browsingContext.userPromptOpened":
		tab.complaints = append(tab.complaints, string(m.Params))
	case "network.beforeRequestSent":
		tab.noteRequest(m)
		tab.requests = slices.DeleteFunc(tab.requests, isBulletFont)
	}
}

// Firefox's own style sheet holds a font for the bullets of a list.
func isBulletFont(address string) bool { return strings.HasPrefix(address, "data:font/woff2;") }

func (f *firefox) navigate(tab *Tab, address string) {
	if address == "" {
		tab.Send("browsingContext.reload", Params{"context": tab.id, "wait": "complete"})
	} else {
		tab.Send("browsingContext.navigate", Params{"context": tab.id, "url": address, "wait": "complete"})
	}
}

func (f *firefox) evaluate(tab *Tab, expression string) (string, jsontext.Value) {
	var reply evaluation
	script := Params{"expression": expression, "awaitPromise": true, "target": Params{"context": tab.id}}
	tab.Send("script.evaluate", script, &reply)
	return reply.Result.Value, reply.Thrown
}

func (f *firefox) resize(tab *Tab, width int) {
	tab.Send("browsingContext.setViewport", Params{"context": tab.id, "viewport": Params{"width": width, "height": 800}})
}

func (f *firefox) press(tab *Tab, key rune) {
	if key == '\r' {
		key = '\ue006' // WebDriver's name for it
	}
	strokes := []Params{{"type": "keyDown", "value": string(key)}, {"type": "keyUp", "value": string(key)}}
	keyboard := Params{"type": "key", "id": "keyboard", "actions": strokes}
	tab.Send("input.performActions", Params{"context": tab.id, "actions": []Params{keyboard}})
}
