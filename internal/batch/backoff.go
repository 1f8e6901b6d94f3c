package batch

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/metaharness/metaharness/internal/base/pause"
)

const (
	longestBackoff = 10 * time.Minute
	longestReset   = 6 * time.Hour // a subscription's short window is five
)

// A backoff holds back every job, since a rate limit is the account's.
type backoff struct {
	first time.Duration

	mu    sync.Mutex
	until time.Time
}

// extend notes a rate limit that a run has now met retry+1 times.
func (b *backoff) extend(retry int, resets time.Time) time.Duration {
	pause := b.first
	for range retry {
		pause = max(min(2*pause, longestBackoff), b.first)
	}
	if left := time.Until(resets); left <= longestReset {
		pause = max(pause, left)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if until := time.Now().Add(pause); until.After(b.until) {
		b.until = until
	}
	return pause
}

func (b *backoff) wait(ctx context.Context) {
	for ctx.Err() == nil {
		b.mu.Lock()
		left := time.Until(b.until)
		b.mu.Unlock()
		if left <= 0 {
			return
		}
		pause.For(ctx, left+rand.N(b.first/4+1)) // so that jobs and shards don't all return at once
	}
}
