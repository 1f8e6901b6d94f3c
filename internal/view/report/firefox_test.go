package report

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

func startFirefox(t testing.TB) *firefox {
	t.Helper()
	cmd, home := browserCommand(t, "firefox-esr")
	check(t, os.WriteFile(filepath.Join(home, "user.js"), []byte(firefoxSettings), 0o600))
	log, err := os.Create(filepath.Join(home, "stderr"))
	check(t, err)
	defer log.Close()
	cmd.Args = append(cmd.Args, "--headless", "--no-remote", "--profile", home, "--remote-debugging-port", "0", "about:blank")
	cmd.Stderr = log
	check(t, cmd.Start())

	var address []byte
	for deadline := time.Now().Add(patience); address == nil; time.Sleep(20 * time.Millisecond) {
		said, err := os.ReadFile(log.Name())
		check(t, err)
		if time.Now().After(deadline) {
			t.Fatalf("Firefox never listened: %s", said)
		}
		address = regexp.MustCompile(`ws://127\.0\.0\.1:\d+\n`).Find(said)
	}
	socket, _, err := websocket.Dial(t.Context(), strings.TrimSpace(string(address))+"/session", nil)
	check(t, err)
	t.Cleanup(func() { _ = socket.CloseNow() })
	socket.SetReadLimit(-1)
	return &firefox{socket: socket}
}

func (f *firefox) write(message []byte) error {
	return f.socket.Write(context.Background(), websocket.MessageText, message)
}

func (f *firefox) read() ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_, data, err := f.socket.Read(ctx)
	return data, err
}

func (f *firefox) openTab(tab *tab) string {
	if !f.inSession {
		f.inSession = true
		tab.send("session.new", params{"capabilities": params{}})
	}
	var created struct {
		Context string `json:"context"`
	}
	tab.send("browsingContext.create", params{"type": "tab"}, &created)
	events := []string{"log.entryAdded", "browsingContext.userPromptOpened", "network.beforeRequestSent"}
	tab.send("session.subscribe", params{"events": events, "contexts": []string{created.Context}})
	return created.Context
}

func (f *firefox) closeTab(tab *tab) { tab.send("browsingContext.close", params{"context": tab.id}) }

func (f *firefox) notice(tab *tab, m message) {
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

func (f *firefox) navigate(tab *tab, address string) {
	if address == "" {
		tab.send("browsingContext.reload", params{"context": tab.id, "wait": "complete"})
	} else {
		tab.send("browsingContext.navigate", params{"context": tab.id, "url": address, "wait": "complete"})
	}
}

func (f *firefox) evaluate(tab *tab, expression string) (string, jsontext.Value) {
	var reply evaluation
	script := params{"expression": expression, "awaitPromise": true, "target": params{"context": tab.id}}
	tab.send("script.evaluate", script, &reply)
	return reply.Result.Value, reply.Thrown
}

func (f *firefox) resize(tab *tab, width int) {
	tab.send("browsingContext.setViewport", params{"context": tab.id, "viewport": params{"width": width, "height": 800}})
}

func (f *firefox) press(tab *tab, key rune) {
	if key == '\r' {
		key = '\ue006' // WebDriver's name for it
	}
	strokes := []params{{"type": "keyDown", "value": string(key)}, {"type": "keyUp", "value": string(key)}}
	keyboard := params{"type": "key", "id": "keyboard", "actions": strokes}
	tab.send("input.performActions", params{"context": tab.id, "actions": []params{keyboard}})
}
