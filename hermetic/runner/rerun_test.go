package runner_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/protocol"
)

// taped gives the record of a run, as one that was cut off in its first request. A fake vendor sends none.
func taped(t *testing.T, options runner.Options) (dir string) {
	t.Helper()
	options.Tape = true
	o := play(t, options)
	o.wantCompleted(t)
	tape := append(retained(t, o.RecordDir, record.Tape), `{"request":{"number":1,"path":"/v1/messages"}}`+"\n"...)
	for _, name := range []string{record.ManifestName, record.Tape} {
		testkit.Must(t, os.Remove(filepath.Join(o.RecordDir, name)))
	}
	testkit.Must(t, os.WriteFile(filepath.Join(o.RecordDir, record.Tape), tape, 0o600))
	return o.RecordDir
}

func rerunOf(t *testing.T, dir, script string) runner.Options {
	options := fake(t, script)
	options.Rerun, options.Credentials = dir, ""
	return options
}

func TestARerunThatReachesAModelIsStoppedAndItsCostIsKept(t *testing.T) {
	t.Parallel()
	const paid = `< {"type":"assistant","message":{"id":"m","usage":{"input_tokens":9,"output_tokens":1},"content":[{"type":"text","text":"Hi."}]}}` + "\n"
	o := play(t, rerunOf(t, taped(t, fake(t, fakeOpening+fakeEnding)), fakeOpening+paid+fakeStopped))
	o.want(t, protocol.ExitRefused, protocol.Errored, "reached a model past the tape")
	if counted := only[*protocol.Usage](t, o).Usage.Total(); counted != 10 {
		t.Errorf("it counted %d tokens", counted)
	}
}

func TestARerunAndItsRerunMaskTheTapedRunsCredential(t *testing.T) {
	t.Parallel()
	script := fakeOpening + fakeText("I found "+fakeKey) + fakeEnding
	dir := taped(t, fake(t, script))
	for range 2 {
		dir = taped(t, rerunOf(t, dir, script))
		events, err := os.ReadFile(filepath.Join(dir, record.Events))
		testkit.Must(t, err)
		if !bytes.Contains(events, []byte("I found "+adapter.Mask)) {
			t.Errorf("the events are %s", events)
		}
	}
}
