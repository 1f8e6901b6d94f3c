package conformance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/base/jsonmatch"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/vendors/fakevendor"
	"github.com/metaharness/metaharness/internal/world/scratch"
	"github.com/metaharness/metaharness/protocol"
)

// checkControl carries out a whole run against a fake vendor, which plays the
// adapter's opening.txt and then the vector's "vendor" file.
func (v vector) checkControl(ctx context.Context) error {
	dir, err := scratch.Temp("metaharness-vector-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	options, err := v.stage(dir)
	if err != nil {
		return err
	}
	run, err := runner.Start(ctx, v.adapter, options)
	if err != nil {
		return err
	}
	commands, stdin := io.Pipe()
	defer stdin.Close()
	e := &embedder{steps: strings.Split(strings.TrimSpace(string(v.file("embedder"))), "\n"), stdin: stdin}
	result, err := run.Serve(commands, e)
	if err != nil {
		return err
	}
	if code := result.Process.Code; code == nil || *code != 0 {
		complaint, _ := os.ReadFile(filepath.Join(result.RecordDir, record.Stderr)) // it only adds to the failure
		return fmt.Errorf("the vendor's side did not play out: %s", bytes.TrimSpace(complaint))
	}
	if err := v.matchEvents(e.stream.Bytes()); err != nil {
		return err
	}
	return v.checkRecord(result.RecordDir, e.stream.Bytes())
}

func (v vector) stage(dir string) (runner.Options, error) {
	var settings struct {
		Decisions         protocol.DecisionMode `json:"decisions"`
		DecisionTimeoutMS int                   `json:"decision_timeout_ms"`
	}
	script := filepath.Join(dir, "vendor.txt")
	opening, noOpening := vectors.ReadFile(path.Join(v.dir, "opening.txt"))
	vendor, noSelf := fakevendor.Command(script)
	err := errors.Join(noOpening, noSelf,
		json.Unmarshal(v.file("options"), &settings, json.RejectUnknownMembers(true)),
		os.WriteFile(script, append(opening, v.file("vendor")...), 0o600))
	return runner.Options{
		Prompt: "the prompt", Hermetic: protocol.HermeticStrict, Vendor: vendor, Timeout: 20 * time.Second,
		Decisions: settings.Decisions, DecisionTimeout: time.Duration(settings.DecisionTimeoutMS) * time.Millisecond,
		Credentials: adapter.APIKey, Environ: []string{"HOME=" + dir, "ANTHROPIC_API_KEY=sk-vector-placeholder", "OPENAI_API_KEY=sk-vector-placeholder"},
		RetainDir: filepath.Join(dir, "record"),
	}, err
}

// An embedder plays a vector's side of stdin: "on JSON" waits for an event that
// matches, and "send LINE" writes a command.
type embedder struct {
	steps  []string
	stdin  io.Writer
	stream bytes.Buffer
}

func (e *embedder) Write(event []byte) (int, error) {
	if len(e.steps) > 0 && jsonmatch.Match([]byte(strings.TrimPrefix(e.steps[0], "on ")), event) == nil {
		for e.steps = e.steps[1:]; len(e.steps) > 0 && strings.HasPrefix(e.steps[0], "send "); e.steps = e.steps[1:] {
			if _, err := fmt.Fprintln(e.stdin, strings.TrimPrefix(e.steps[0], "send ")); err != nil {
				return 0, err
			}
		}
	}
	return e.stream.Write(event)
}

// checkRecord wants the events as they were streamed, and the transcript to end
// in the very bytes of the vector's "transcript", if it has one.
func (v vector) checkRecord(dir string, stream []byte) error {
	manifest, err := record.Open(dir)
	if err != nil {
		return err
	}
	events, noEvents := manifest.Read(record.Events)
	transcript, noTranscript := manifest.Read(record.Transcript)
	switch err := errors.Join(noEvents, noTranscript); {
	case err != nil:
		return err
	case !bytes.Equal(events, stream):
		return errors.New("the retained events are not the streamed ones")
	case !bytes.HasSuffix(transcript, v.file("transcript")):
		return errors.New("the retained transcript is not what the vendor wrote")
	}
	return nil
}
