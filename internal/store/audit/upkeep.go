package audit

import (
	"fmt"
	"time"

	"github.com/metaharness/metaharness/internal/store/journal"
)

// Rotation says what a rotation did, but for its losses.
func Rotation(r journal.Rotation) string {
	return fmt.Sprintf("closed segment %d at %d lines, and began segment %d", r.Segment, r.Lines, r.Segment+1)
}

func lossesOf(r journal.Rotation) (losses []string) {
	for _, loss := range r.Losses {
		losses = append(losses, "LOSS "+loss.String())
	}
	return losses
}

// Pruning says what a pruning dropped.
func Pruning(p journal.Pruning) string {
	before := p.Before.Local().Format(time.DateTime)
	return fmt.Sprintf("dropped segments %v from before %s: %d lines, %d bytes", p.Segments, before, p.Lines, p.Bytes)
}
