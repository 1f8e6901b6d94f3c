package clients

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/metaharness/metaharness/conformance/model"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
	"github.com/metaharness/metaharness/internal/world/scratch"
	"github.com/metaharness/metaharness/protocol"
)

func wireDrivers(t *testing.T) []Driver {
	t.Helper()
	if testing.Short() {
		t.Skip("needs npm's registry")
	}
	vendortest.Tool(t, "python3")
	vendortest.Tool(t, "npm")
	drivers, err := Drivers(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return drivers
}

func goDriver() Driver { return Driver{Name: "go", Argv: []string{must(os.Executable()), driverRole}} }

// A stage is one embedder, in a home of its own, and what came of its scenario.
type stage struct {
	*testing.T
	Scenario
	driver Driver
	dir    string
	env    []string

	cmd    *exec.Cmd
	stdin  io.Closer
	stdout *bufio.Scanner
	stderr bytes.Buffer

	lines  []string // the events, as the embedder got them
	events []protocol.Event
	notes  []Note

	mu       sync.Mutex
	requests [][]byte // to the model
}

func newStage(t *testing.T, driver Driver, program string) *stage {
	t.Helper()
	dir := must(scratch.Temp("client-")) // short, since sockets go below it
	t.Cleanup(func() { _ = scratch.Remove(dir) })
	s := &stage{T: t, driver: driver, dir: dir, Scenario: Scenario{Kind: "claude", Options: map[string]any{}}}
	s.env = slices.Concat(driver.Env, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + s.folder("home"), "TMPDIR=" + s.folder("tmp"), "METAHARNESS_BIN=" + program,
	})
	return s
}

func (s *stage) folder(name string) string {
	folder := filepath.Join(s.dir, name)
	must(0, os.MkdirAll(folder, 0o700))
	return folder
}

func (s *stage) save(name, content string) string {
	file := filepath.Join(s.dir, name)
	must(0, os.WriteFile(file, []byte(content), 0o600))
	return file
}

func (s *stage) shell(script string) {
	must(0, child.Run(child.Command(s.Context(), s.dir, nil, "sh", "-c", script)))
}

// script has a scripted model answer a real vendor.
func (s *stage) script(turns string) {
	server := must(model.Serve(must(model.Parse([]byte(turns))), func(request model.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.requests = append(s.requests, request.Body)
	}))
	s.Cleanup(func() { _ = server.Close() })
	maps.Copy(s.Options, map[string]any{
		"prompt": "Go ahead", "hermetic": true, "credentials": "none", "model_endpoint": server.URL,
	})
}

func (s *stage) start() {
	ctx, cancel := context.WithTimeout(s.Context(), testkit.Patience)
	s.Cleanup(cancel)
	file := s.save("scenario.json", string(must(json.Marshal(s.Scenario))))
	s.cmd = child.Command(ctx, s.dir, s.env, append(slices.Clone(s.driver.Argv), file)...)
	s.cmd.Stderr = &s.stderr
	s.stdin, s.stdout = must(s.cmd.StdinPipe()), bufio.NewScanner(must(s.cmd.StdoutPipe()))
	s.stdout.Buffer(nil, 1<<26)
	must(0, s.cmd.Start())
	s.Cleanup(func() {
		if s.Failed() {
			s.Logf("the events:\n%.20000s\nthe notes: %+v\nstderr: %s", strings.Join(s.lines, "\n"), s.notes, &s.stderr)
		}
	})
}

// readUntil reads up to the next event of a name, or else to the end.
func (s *stage) readUntil(name string) {
	for s.stdout.Scan() {
		var note Note
		if json.Unmarshal(s.stdout.Bytes(), &note) == nil && note.Note != "" {
			s.notes = append(s.notes, note)
			continue
		}
		s.lines = append(s.lines, s.stdout.Text())
		var event protocol.Event
		if event.UnmarshalJSON(s.stdout.Bytes()) == nil {
			s.events = append(s.events, event)
			if event.Payload.EventName() == name {
				return
			}
		}
	}
}

// end wants the embedder to exit by itself, and to leave nothing behind. It returns the last note.
func (s *stage) end() Note {
	s.Helper()
	must(0, s.stdin.Close())
	s.readUntil("")
	if err := errors.Join(s.stdout.Err(), s.cmd.Wait()); err != nil || len(s.notes) == 0 {
		s.Fatalf("the embedder ended with %v", err)
	}
	if left := s.leftovers(); len(left) > 0 {
		s.Errorf("the run left %q", left)
	}
	if strings.Contains(s.stderr.String(), "ResourceWarning") {
		s.Error("the client left something open")
	}
	return s.notes[len(s.notes)-1]
}

// killEmbedder wants the run to end by itself.
func (s *stage) killEmbedder() {
	s.Helper()
	must(0, s.cmd.Process.Kill())
	_ = s.cmd.Wait() // it was killed
	s.eventually("all is gone", func() bool { return len(s.leftovers()) == 0 })
}

func (s *stage) play() Note {
	s.Helper()
	s.start()
	return s.end()
}

// complete plays a scenario that must end well.
func (s *stage) complete() Note {
	s.Helper()
	result := s.play()
	if result.Note != "result" || result.ExitCode != protocol.ExitOK || result.Answer != "Done." {
		s.Fatalf("the run ended with %+v", result)
	}
	if result.Recorded != len(s.events) {
		s.Errorf("the embedder got %d events, and the record has %d", len(s.events), result.Recorded)
	}
	return result
}

// leftovers are the processes that have this stage's folder in their environment, and its temporary files.
func (s *stage) leftovers() (left []string) {
	for _, process := range must(filepath.Glob("/proc/[0-9]*")) {
		environ, _ := os.ReadFile(process + "/environ") // it may have ended
		if bytes.Contains(environ, []byte("HOME="+s.dir+"/")) {
			command, _ := os.ReadFile(process + "/cmdline") // as above
			left = append(left, strings.TrimSpace(strings.ReplaceAll(string(command), "\x00", " ")))
		}
	}
	return append(left, must(filepath.Glob(s.dir+"/tmp/metaharness*"))...)
}

func (s *stage) eventually(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(testkit.Patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("waited in vain until %s; there are %q", what, s.leftovers())
		}
	}
}

func all[P protocol.EventPayload](events []protocol.Event) (payloads []P) {
	for _, event := range events {
		if payload, ok := event.Payload.(P); ok {
			payloads = append(payloads, payload)
		}
	}
	return payloads
}

func (s *stage) same(what string, want, got any) {
	s.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// decided wants each decision in order, as "deny by deadline".
func (s *stage) decided(want ...string) {
	s.Helper()
	var got []string
	for _, decided := range all[*protocol.ToolDecided](s.events) {
		got = append(got, fmt.Sprintf("%s by %s", decided.Decision.Kind, decided.DecidedBy))
	}
	s.same("the decisions", want, got)
}

// noted wants the notes in order, each with its landing or its code.
func (s *stage) noted(want ...string) {
	s.Helper()
	var got []string
	for _, note := range s.notes {
		got = append(got, strings.TrimSpace(note.Note+" "+note.Landed+note.Code))
	}
	s.same("the notes", want, got)
}

func (s *stage) modelHas(words string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.requests, func(body []byte) bool { return bytes.Contains(body, []byte(words)) })
}

func (s *stage) modelRead(phrases ...string) {
	s.Helper()
	for _, words := range phrases {
		if !s.modelHas(words) {
			s.Errorf("the model never read %.200q", words)
		}
	}
}
