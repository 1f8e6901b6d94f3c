package report

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/batch"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/protocol"
)

// sample is a record that the real binary left.
const sample = "../../../hermetic/runner/testdata/record"

func encode(value any) []byte {
	data, err := loosejson.Encode(value)
	if err != nil {
		panic(err)
	}
	return data
}

// A story is a record in the making.
type story struct {
	prompt, patch, stderr string
	parent                string // the call whose subagent is acting
	events                []protocol.Event
	files                 map[string]string // more of the record's
}

func (s *story) add(payloads ...protocol.EventPayload) *story {
	for _, payload := range payloads {
		s.events = append(s.events, protocol.Event{Seq: int64(len(s.events) + 1), ParentCallID: s.parent, Payload: payload})
	}
	return s
}

func shellCall(id, command string) *protocol.ToolRequested {
	return &protocol.ToolRequested{CallID: id, Name: "Bash", Operations: []protocol.Op{protocol.Shell}, Input: encode(map[string]string{"command": command})}
}

func (s *story) allow(id, command, output string) *story {
	return s.add(shellCall(id, command),
		&protocol.ToolDecided{CallID: id, Decision: protocol.Allow(), DecidedBy: protocol.ByFrame},
		&protocol.ToolResult{CallID: id, Content: encode(output)})
}

func (s *story) deny(id, command, reason string) *story {
	return s.add(shellCall(id, command),
		&protocol.ToolDecided{CallID: id, Decision: protocol.Deny(reason), DecidedBy: protocol.ByFrame, By: "frame.operations"},
		&protocol.ToolResult{CallID: id, Content: encode(reason), IsError: new(true)})
}

// finish reports no cost and no tokens.
func (s *story) finish(answer string) *story {
	floor := &protocol.Floor{Verdict: protocol.OK, Rows: []protocol.FloorRow{{Row: "h8", Verdict: protocol.OK, Gating: true, Evidence: "record", Detail: "decided"}}}
	return s.add(&protocol.SessionEnded{FinalAnswer: &protocol.FinalAnswer{Text: &answer}}, &protocol.StreamClosed{Reason: protocol.Completed, Floor: floor})
}

// write seals the record of a run that is named after its folder.
func (s *story) write(t testing.TB, dir string) string {
	t.Helper()
	r, err := record.Create(dir)
	testkit.Must(t, err)
	var lines []byte
	for _, event := range s.events {
		event.Run = filepath.Base(dir)
		lines, err = event.AppendJSON(lines)
		testkit.Must(t, err)
		lines = append(lines, '\n')
	}
	plan := adapter.LaunchPlan{Format: adapter.PlanFormat, Adapter: "vendor", Run: filepath.Base(dir), Prompt: s.prompt}
	files := map[string]string{
		record.Plan: string(encode(plan)), record.Events: string(lines), record.Patch: s.patch, record.Stderr: s.stderr,
	}
	maps.Copy(files, s.files)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		testkit.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		f, err := r.Add(name)
		testkit.Must(t, err)
		_, err = f.Write([]byte(files[name]))
		testkit.Must(t, err)
	}
	_, err = r.Seal()
	testkit.Must(t, err)
	return dir
}

// longStory has every thousandth call denied, and prints about size bytes for each of the others.
func longStory(calls, size int) *story {
	s := &story{prompt: "Go through them all"}
	for n := 1; n <= calls; n++ {
		id, command := fmt.Sprint("call", n), fmt.Sprintf("make item-%d.", n)
		if n%1000 == 0 {
			s.deny(id, command, "not this one")
		} else {
			s.allow(id, command, fmt.Sprintf("output-%d.\n", n)+strings.Repeat("    if a < b { return \"less\" } \n", size/32))
		}
	}
	return s.finish("Done.")
}

func resultOf(task, variant string, status batch.Status, cost *float64) batch.Result {
	return batch.Result{Format: batch.ResultFormat, Key: batch.Key{Task: task, Variant: variant, Repeat: 1}, Status: status, CostUSD: cost}
}

// writeBatch gives each run that took place the story as its record, and its prompt as the check's log.
func writeBatch(t testing.TB, dir string, s *story, results ...batch.Result) string {
	t.Helper()
	testkit.Must(t, os.MkdirAll(dir, 0o700))
	for i := range results {
		if result := &results[i]; result.Status != batch.NotRun {
			result.Record, result.CheckLog, result.ExitCode = fmt.Sprint("run", i), fmt.Sprint("check", i), new(0)
			result.Floor = new(protocol.OK)
			s.write(t, filepath.Join(dir, result.Record))
			testkit.Must(t, os.WriteFile(filepath.Join(dir, result.CheckLog), []byte(s.prompt), 0o600))
		}
	}
	return writeResults(t, dir, results...)
}

func writeResults(t testing.TB, dir string, results ...batch.Result) string {
	t.Helper()
	var lines []byte
	for _, result := range results {
		lines = append(append(lines, encode(result)...), '\n')
	}
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "results.jsonl"), lines, 0o600))
	return dir
}

// gridOf is a batch with no records, in which every run passed.
func gridOf(t testing.TB, tasks int, variants ...string) string {
	t.Helper()
	var results []batch.Result
	for task := range tasks {
		for _, variant := range variants {
			results = append(results, resultOf(fmt.Sprint("task-", task), variant, batch.Passed, new(0.1)))
		}
	}
	return writeResults(t, t.TempDir(), results...)
}

func copyOfSample(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "record")
	testkit.Must(t, os.CopyFS(dir, os.DirFS(sample)))
	return dir
}

func writePage(t testing.TB, dirs ...string) string {
	t.Helper()
	r, err := Find(dirs...)
	testkit.Must(t, err)
	return pageOf(t, r)
}

func pageOf(t testing.TB, r *Report) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	_, err := r.WriteFile(path)
	testkit.Must(t, err)
	return path
}
