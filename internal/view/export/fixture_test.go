package export

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/batch"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/vendors"
	"github.com/metaharness/metaharness/protocol"
)

const (
	checkout = "../../.."
	released = checkout + "/cmd/metaharness/testdata/release/sample"
)

var moreTranscripts = flag.String("transcripts", "", "also export the vendors' transcripts in this folder")

func encode(value any) []byte {
	data, err := loosejson.Encode(value)
	if err != nil {
		panic(err)
	}
	return data
}

// export returns the path of what it wrote. The options' Out is only a name.
func export(t testing.TB, options Options, dirs ...string) (string, Outcome) {
	t.Helper()
	options.Out = filepath.Join(t.TempDir(), "out"+options.Out)
	outcome, err := Write(dirs, options)
	testkit.Must(t, err)
	return options.Out, outcome
}

// recordings gives a record for every transcript and log of events in the checkout, by where it is from.
func recordings(t *testing.T) map[string]string {
	t.Helper()
	all := map[string]string{}
	visit := func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name := strings.TrimPrefix(path, checkout+"/")
		switch base := entry.Name(); {
		case base == record.Events && filepath.Base(filepath.Dir(path)) == "record":
			all[filepath.Dir(name)] = filepath.Dir(path)
		case strings.HasSuffix(base, ".txtar") && strings.Contains(path, "/replay/"):
			for _, file := range txtar.Parse(testkit.Read(t, path)).Files {
				if file.Name == "transcript" {
					all[name] = replayed(t, file.Data)
				}
			}
		case !strings.HasSuffix(base, ".jsonl"):
		case bytes.HasPrefix(testkit.Read(t, path), []byte(`{"format":"`+protocol.EventFormat)):
			all[name] = seal(t, t.TempDir(), adapter.LaunchPlan{}, testkit.Read(t, path), nil)
		case base == record.Transcript || !strings.HasPrefix(path, checkout):
			all[name] = replayed(t, testkit.Read(t, path))
		}
		return nil
	}
	testkit.Must(t, filepath.WalkDir(checkout, visit))
	if *moreTranscripts != "" {
		testkit.Must(t, filepath.WalkDir(*moreTranscripts, visit))
	}
	if len(all) < 20 {
		t.Fatalf("only %d recordings were found", len(all))
	}
	return all
}

func replayed(t *testing.T, transcript []byte) string {
	t.Helper()
	for _, vendor := range vendors.All {
		var events bytes.Buffer
		if _, err := runner.Replay(vendor, bytes.NewReader(transcript), &events); !errors.Is(err, runner.ErrForeignTranscript) {
			return seal(t, t.TempDir(), adapter.LaunchPlan{}, events.Bytes(), nil)
		}
	}
	t.Fatalf("no vendor knows %.80s", transcript)
	return ""
}

func seal(t testing.TB, dir string, plan adapter.LaunchPlan, events, patch []byte) string {
	t.Helper()
	r, err := record.Create(dir)
	testkit.Must(t, err)
	for name, content := range map[string][]byte{record.Plan: encode(plan), record.Events: events, record.Patch: patch} {
		if content != nil || name != record.Patch {
			f, err := r.Add(name)
			testkit.Must(t, err)
			_, err = f.Write(content)
			testkit.Must(t, err)
		}
	}
	_, err = r.Seal()
	testkit.Must(t, err)
	return dir
}

func eventsOf(t testing.TB, dir string) (events []protocol.Event) {
	t.Helper()
	for line := range bytes.Lines(testkit.Read(t, dir, record.Events)) {
		var event protocol.Event
		testkit.Must(t, event.UnmarshalJSON(line))
		events = append(events, event)
	}
	return events
}

func payloads[P any](events []protocol.Event) (found []P) {
	for _, event := range events {
		if payload, ok := event.Payload.(P); ok {
			found = append(found, payload)
		}
	}
	return found
}

// A story is a record in the making.
type story struct {
	prompt        string
	patch         []byte
	parent, agent string // of the subagent that is acting
	events        []protocol.Event
}

func (s *story) add(payloads ...protocol.EventPayload) *story {
	for _, payload := range payloads {
		s.events = append(s.events, protocol.Event{
			Seq: int64(len(s.events) + 1), ParentCallID: s.parent, AgentID: s.agent, Payload: payload,
		})
	}
	return s
}

func (s *story) as(parent, agent string) *story {
	s.parent, s.agent = parent, agent
	return s
}

func usage(id string) *protocol.Usage {
	return &protocol.Usage{RequestID: &id, Model: new("m"), Usage: protocol.Tokens{
		InputTokens: new(int64(10)), OutputTokens: new(int64(1)),
		CacheReadInputTokens: new(int64(200)), CacheCreationInputTokens: new(int64(3000)),
	}}
}

func asks(id, input string) *protocol.ToolRequested {
	return &protocol.ToolRequested{CallID: id, Name: "Bash", Operations: []protocol.Op{protocol.Shell}, Input: []byte(input)}
}

func allowed(id string) *protocol.ToolDecided {
	return &protocol.ToolDecided{CallID: id, Decision: protocol.Allow(), DecidedBy: protocol.ByFrame}
}

func answer(id, output string) *protocol.ToolResult {
	return &protocol.ToolResult{CallID: id, Content: encode(output)}
}

func (s *story) finish(answer string, grade *protocol.Grade) *story {
	return s.as("", "").add(
		&protocol.SessionEnded{FinalAnswer: &protocol.FinalAnswer{Text: &answer}},
		&protocol.StreamClosed{Reason: protocol.Completed, Grade: grade})
}

// write seals the record of a run that is named after its folder.
func (s *story) write(t testing.TB, dir string) string {
	t.Helper()
	var lines []byte
	for _, event := range s.events {
		event.Run = filepath.Base(dir)
		lines = append(append(lines, encode(event)...), '\n')
	}
	return seal(t, dir, adapter.LaunchPlan{Adapter: "vendor", Run: filepath.Base(dir), Prompt: s.prompt}, lines, s.patch)
}

func resultOf(task string, status batch.Status) batch.Result {
	return batch.Result{Format: batch.ResultFormat, Key: batch.Key{Task: task, Variant: "v", Repeat: 1}, Status: status}
}

// writeBatch gives each run that took place the story as its record.
func writeBatch(t testing.TB, s *story, results ...batch.Result) string {
	t.Helper()
	dir := t.TempDir()
	var lines []byte
	for i, result := range results {
		if result.Status != batch.NotRun {
			result.Record = fmt.Sprint("run", i)
			s.write(t, filepath.Join(dir, result.Record))
		}
		lines = append(append(lines, encode(result)...), '\n')
	}
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "results.jsonl"), lines, 0o600))
	return dir
}
