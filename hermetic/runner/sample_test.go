package runner_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/protocol"
)

// The sample is a run of 2.1.240 on the scripted model: a read, a write and a
// denied shell. It stands for the records that users keep, so don't refresh it:
// a new format gets a sample of its own.
const sampleRecord = "testdata/record"

func TestSampleRecordOpensWhole(t *testing.T) {
	for _, name := range []string{record.Transcript, record.Session, record.Stderr, record.Plan, record.Patch} {
		retained(t, sampleRecord, name)
	}
	o := outcome{events: parseEvents(t, retained(t, sampleRecord, record.Events))}
	o.checkStream(t)
	if census := only[*protocol.SessionEnded](t, o).Census; census.Allowed != 2 || census.Denied != 1 {
		t.Errorf("the census is %+v, want two allowed and one denied", census)
	}
}

func TestSampleRecordReplays(t *testing.T) {
	var lines bytes.Buffer
	closed, err := runner.Replay(claude.Adapter{}, bytes.NewReader(retained(t, sampleRecord, record.Transcript)), &lines)
	testkit.Must(t, err)
	if closed.ExitCode != protocol.ExitOK || closed.Floor != nil {
		t.Errorf("got %+v, want a finished run and no floor", closed)
	}
	want := payloads[*protocol.ToolResult](parseEvents(t, retained(t, sampleRecord, record.Events)))
	if diff := cmp.Diff(want, payloads[*protocol.ToolResult](parseEvents(t, lines.Bytes()))); diff != "" {
		t.Errorf("results (-recorded +replayed):\n%s", diff)
	}
}

func TestSampleRecordResumes(t *testing.T) {
	t.Parallel()
	options := fake(t, fakeOpening+fakeEnding)
	options.Resume, options.Hermetic = sampleRecord, ""
	plan, err := runner.Plan(t.Context(), claude.Adapter{}, options)
	testkit.Must(t, err)
	session := retained(t, sampleRecord, record.Session)
	if plan.Hermetic.Mode != protocol.HermeticOn || !slices.ContainsFunc(plan.Copies, func(c adapter.Copy) bool { return bytes.Equal(c.Content, session) }) {
		t.Errorf("the plan has the mode %s and %d copies; want the sample's mode and conversation", plan.Hermetic.Mode, len(plan.Copies))
	}
	o := play(t, options)
	o.wantCompleted(t)
	if diff := cmp.Diff(retained(t, sampleRecord, record.Patch), retained(t, o.RecordDir, record.Patch)); diff != "" {
		t.Errorf("changes (-sample +resumed):\n%s", diff)
	}
}

func TestEditedRecordDoesNotResume(t *testing.T) {
	for _, name := range []string{record.Plan, record.Session, record.Patch} {
		options := fake(t, "")
		options.Resume = tempDir(t)
		testkit.Must(t, os.CopyFS(options.Resume, os.DirFS(sampleRecord)))
		testkit.Must(t, os.WriteFile(filepath.Join(options.Resume, name), []byte("{}"), 0o600))
		if _, err := runner.Plan(t.Context(), claude.Adapter{}, options); err == nil || !strings.Contains(err.Error(), name+" was changed") {
			t.Errorf("got %v, want %s named as changed", err, name)
		}
	}
}

func TestAFrameThatWasSealedWithABlankItemRunsWithAWarning(t *testing.T) {
	t.Parallel()
	options := fake(t, fakeOpening+fakeEnding)
	options.FrameFile = "testdata/blank-item.frame.json"
	o := play(t, options)
	o.wantCompleted(t)
	if !o.warned("FRAME_BLANK_ITEM", "obligations.0.text") {
		t.Error("no warning names the item")
	}
}
