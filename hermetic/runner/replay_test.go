package runner_test

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/adapter/codex"
	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/store/record"
)

func replayed(a adapter.Adapter, transcript io.Reader) (string, error) {
	var events strings.Builder
	_, err := runner.Replay(a, transcript, &events)
	return events.String(), err
}

func TestEveryFormOfATranscriptReplaysTheSame(t *testing.T) {
	t.Parallel()
	lines := string(retained(t, sampleRecord, record.Transcript))
	indented := func(compact string) string {
		value := jsontext.Value(compact)
		testkit.Must(t, value.Indent(jsontext.WithIndent("  ")))
		return string(value) + "\n"
	}
	array := "[" + strings.ReplaceAll(strings.TrimSpace(lines), "\n", ",") + "]"
	var objects strings.Builder
	for line := range strings.Lines(lines) {
		objects.WriteString(indented(line))
	}
	want, err := replayed(claude.Adapter{}, strings.NewReader(lines))
	testkit.Must(t, err)
	for name, form := range map[string]string{
		"lines": lines, "array": array, "indented array": indented(array), "indented objects": objects.String(),
	} {
		windows := strings.ReplaceAll(form, "\n", "\r\n")
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
		testkit.Must(t, err)
		for _, saved := range []string{form, bom + windows, wide} {
			got, err := replayed(claude.Adapter{}, iotest.OneByteReader(strings.NewReader(saved)))
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("%s, saved as %.8q: %v\n%.2000s", name, saved, err, diff)
			}
		}
	}
}

const saidHello = `{"type":"assistant","message":{"content":[{"type":"text","text":"hello"}]}}`

func TestATranscriptThatCannotBeReadIsRefusedByName(t *testing.T) {
	t.Parallel()
	for transcript, want := range map[string]string{
		"[" + saidHello + `,{"type":`:    "record 2 of the transcript: the JSON is cut off",
		"[" + saidHello:                  "record 2 of the transcript: the JSON is cut off",
		"[" + saidHello + ",]":           "not valid JSON at byte",
		"\x1f\x8b\x08\x00":               "packed with gzip",
		"PK\x03\x04":                     "packed with zip",
		"I fixed the test.\n":            "it begins with `I fixed the test.`",
		`[{"role":"user"}]`:              "no record of this vendor's",
		`{"type":"thread.started"}`:      "no record of this vendor's",
		"[warn] a wrapper\n" + saidHello: "",
		"[]":                             "",
		"":                               "",
	} {
		_, err := replayed(claude.Adapter{}, strings.NewReader(transcript))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", transcript, err, want)
		}
	}
	_, err := replayed(codex.Adapter{}, bytes.NewReader(retained(t, sampleRecord, record.Transcript)))
	if !errors.Is(err, runner.ErrForeignTranscript) {
		t.Errorf("another vendor's transcript: got %v", err)
	}
}

// A heapGauge is an empty reader that notes the live heap when it is reached.
type heapGauge struct{ bytes uint64 }

func (g *heapGauge) Read([]byte) (int, error) {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	g.bytes = stats.HeapAlloc
	return 0, io.EOF
}

func TestAnArrayIsNotHeldInMemory(t *testing.T) {
	item := strings.Replace(saidHello, "hello", strings.Repeat("x", 64<<10), 1) + ","
	var before, after heapGauge
	parts := []io.Reader{&before, strings.NewReader("[")}
	for range 512 {
		parts = append(parts, strings.NewReader(item))
	}
	parts = append(parts, &after, strings.NewReader(saidHello+"]"))
	closed, err := runner.Replay(claude.Adapter{}, io.MultiReader(parts...), io.Discard)
	testkit.Must(t, err)
	if closed.Events < 513 || after.bytes > before.bytes+8<<20 {
		t.Errorf("%d events; over an array of 32 MiB the heap went from %d to %d bytes", closed.Events, before.bytes, after.bytes)
	}
}
