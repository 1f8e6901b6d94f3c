// Package conformance holds the offline vectors of each adapter. They need no
// model, network, credential or vendor binary.
//
// A vector is one txtar file: its reason, then its input and what must come of
// it. Expectations are JSON that names only what matters: an object may have
// more keys, a string that begins with ~ is a part of the string, and
// "(absent)" is a key that is left out.
//
// The transcripts of Claude's replay vectors were recorded from Claude Code
// 2.1.240 against the scripted model. Each leaves out its first two lines, the
// replies to the handshake, which hold the vendor's own prose. A vector with
// any other edit says so in its reason. Codex's are lines of 0.177.3, less the
// fields that the adapter does not read.
package conformance

import (
	"bytes"
	"context"
	"embed"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/base/jsonmatch"
)

//go:embed vectors
var vectors embed.FS

// A Result is the outcome of one vector.
type Result struct {
	ID     string `json:"id"`
	Tier   string `json:"tier"`
	Passed bool   `json:"passed"`
	// Skipped is set for a live vector that this machine can't stage.
	Skipped bool `json:"skipped,omitzero"`
	// Detail is what the vector holds, or how it failed.
	Detail string `json:"detail"`
}

type vector struct {
	*txtar.Archive
	adapter adapter.Adapter
	dir     string // of the adapter's vectors
}

// Run yields the result of each of an adapter's vectors whose id is wanted.
func Run(ctx context.Context, a adapter.Adapter, wanted func(id string) bool) iter.Seq[Result] {
	dir := path.Join("vectors", a.Capabilities(false).Adapter.ID)
	return func(yield func(Result) bool) {
		for _, tier := range []struct {
			name  string
			check func(vector, context.Context) error
		}{{"launch", vector.checkLaunch}, {"replay", vector.checkReplay}, {"control", vector.checkControl}} {
			files, _ := fs.Glob(vectors, path.Join(dir, tier.name, "*.txtar")) // the pattern is well formed
			for _, file := range files {
				id := strings.TrimSuffix(strings.TrimPrefix(file, dir+"/"), ".txtar")
				if !wanted(id) {
					continue
				}
				data, _ := vectors.ReadFile(file) // it was just listed
				v := vector{txtar.Parse(data), a, dir}
				result := Result{ID: id, Tier: tier.name, Passed: true, Detail: strings.Join(strings.Fields(string(v.Comment)), " ")}
				if err := tier.check(v, ctx); err != nil {
					result.Passed, result.Detail = false, err.Error()
				}
				if !yield(result) || ctx.Err() != nil {
					return
				}
			}
		}
	}
}

func (v vector) file(name string) []byte {
	for _, f := range v.Files {
		if f.Name == name {
			return f.Data
		}
	}
	return nil
}

func (v vector) checkReplay(context.Context) error {
	transcript := v.file("transcript")
	if cut := v.file("transcript, with no final newline"); cut != nil {
		transcript = bytes.TrimSuffix(cut, []byte("\n"))
	}
	var events bytes.Buffer
	if _, err := runner.Replay(v.adapter, bytes.NewReader(transcript), &events); err != nil {
		return err
	}
	return v.matchEvents(events.Bytes())
}

// matchEvents wants just the listed events, in order and numbered from 1.
func (v vector) matchEvents(stream []byte) error {
	want, got := slices.Collect(bytes.Lines(v.file("events"))), slices.Collect(bytes.Lines(stream))
	for i := range min(len(want), len(got)) {
		for _, expectation := range [][]byte{want[i], fmt.Appendf(nil, `{"format":"metaharness.event/1","seq":%d}`, i+1)} {
			if err := jsonmatch.Match(expectation, got[i]); err != nil {
				return fmt.Errorf("event %d: %w", i+1, err)
			}
		}
	}
	if len(want) != len(got) {
		return fmt.Errorf("there are %d events, want %d", len(got), len(want))
	}
	return nil
}
