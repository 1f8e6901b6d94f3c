package main

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/metaharness/metaharness/internal/base/child"
)

// replay pipes a transcript in and its events out, from start to exit.
func (b *bench) replay(ctx context.Context) error {
	table("Replay", "Transcript", "Longest line", "Speed", "Peak memory")
	for _, shape := range []struct{ calls, longest int }{{3000, 0}, {30_000, 0}, {3000, 10e6}} {
		transcript, longest := transcriptOf(shape.calls, shape.longest)
		var speeds, peaks []float64
		for range b.rounds {
			began := time.Now()
			err := drive(child.Command(ctx, "", []string{}, b.metaharness, "replay", "claude", "-"), bytes.NewReader(transcript), `"event":"tool.result"`, shape.calls, func(pid int) error {
				peaks = append(peaks, peakRSS(pid))
				return nil
			})
			if err != nil {
				return err
			}
			speeds = append(speeds, float64(len(transcript))/1e6/time.Since(began).Seconds())
		}
		fmt.Printf("| %d calls, %.0f MB | %d KB | %.0f MB/s | %s |\n", shape.calls, float64(len(transcript))/1e6, longest/1000, median(speeds), megabytes(peaks))
	}
	return nil
}

// transcriptOf makes the first call's result about so long, unless that is zero.
func transcriptOf(calls, firstResult int) (transcript []byte, longest int) {
	w := newWire("/tmp/work")
	add := func(line string) { transcript, longest = append(transcript, line...), max(longest, len(line)) }
	add(w[initLine])
	for call := range calls {
		for kind := toolUseLine; kind <= toolResultLine; kind++ {
			line := w.line(kind, call)
			if call == 0 && firstResult > 0 {
				line = strings.ReplaceAll(line, ordinaryFile, strings.Repeat(ordinaryFile, firstResult/2/len(ordinaryFile)))
			}
			add(line)
		}
	}
	add(w[resultLine])
	return transcript, longest
}
