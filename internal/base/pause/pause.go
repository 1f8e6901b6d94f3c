// Package pause waits for a while, or until the wait is no longer wanted.
package pause

import (
	"context"
	"time"
)

// For reports false if ctx ended first.
func For(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
