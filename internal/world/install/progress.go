package install

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/terminal"
)

// How often a terminal's line is rewritten, and how often a log gets a new one.
var redrawEvery, logEvery = 250 * time.Millisecond, 2 * time.Second

// showDownload tells how much npm has received, until it is stopped. npm itself tells
// nothing, so this watches the file that grows in its cache.
func (s Store) showDownload(ctx context.Context, npm, dir string, to io.Writer) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	every, format, end := logEvery, "  %s\n", ""
	if file, ok := to.(*os.File); ok && terminal.Is(file) {
		every, format, end = redrawEvery, "\r  %-30s", "\n"
	}
	cache := sync.OnceValue(func() string {
		said, _ := child.Output(child.Command(ctx, dir, s.host.Env, npm, "config", "get", "cache")) // then only the time is shown
		return strings.TrimSpace(string(said))
	})
	var shown sync.WaitGroup
	shown.Go(func() {
		started, ending := time.Now(), ""
		state, began := "waiting for npm", false
		for {
			select {
			case <-ctx.Done():
				fmt.Fprint(to, ending)
				return
			case <-time.After(every):
			}
			if size := largestSince(filepath.Join(cache(), "_cacache/tmp"), started); size > 0 {
				state, began = fmt.Sprintf("%.1f MB", float64(size)/1e6), true
			} else if began {
				state = "npm is reading it"
			}
			fmt.Fprintf(to, format, fmt.Sprintf("%s (%s)", state, time.Since(started).Round(time.Second)))
			ending = end
		}
	})
	return func() {
		cancel()
		shown.Wait()
	}
}

// largestSince is the size of the largest file in dir that was written after a time.
func largestSince(dir string, since time.Time) (size int64) {
	entries, _ := os.ReadDir(dir) // npm may not have made it yet
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && info.ModTime().After(since) {
			size = max(size, info.Size())
		}
	}
	return size
}
