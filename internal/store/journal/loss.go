package journal

import (
	"fmt"
	"time"
)

// A Loss is damage that a rotation found and put on record.
type Loss struct {
	Segment int       `json:"segment,omitzero"` // none, for the index
	At      time.Time `json:"at"`
	Problem string    `json:"problem"`
	// Proven and Unproven count the lines that are signed ones, and those that can't be shown to be.
	Proven   int64 `json:"proven_lines,omitzero"`
	Unproven int64 `json:"unproven_lines,omitzero"`
}

func (l Loss) String() string {
	words := l.Problem
	if l.Segment > 0 {
		words = fmt.Sprintf("segment %d: %s", l.Segment, words)
	}
	if lines := l.Proven + l.Unproven; lines > 0 {
		words += fmt.Sprintf(" (lines kept: %d; proven to be as first written: %d)", lines, l.Proven)
	}
	return words
}
