package batch

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

// Progress is a [Watcher] for a person: a bar on a terminal, and otherwise a
// line for each run.
type Progress struct {
	out   io.Writer
	width func() int // of the terminal; nil without one
	began time.Time
	stop  chan struct{}

	mu           sync.Mutex
	closed       bool
	earlier, all int
	ended        Tally // in this start
}

// NewProgress starts with the runs that earlier starts have finished.
func NewProgress(out io.Writer, width func() int, pending, all int) *Progress {
	p := &Progress{out: out, width: width, began: time.Now(), stop: make(chan struct{}), earlier: all - pending, all: all}
	p.ended = newTally()
	if p.earlier > 0 {
		p.say(fmt.Sprintf("%d of %d runs were finished earlier", p.earlier, all))
	}
	if width != nil {
		go p.tick()
	}
	return p
}

func (p *Progress) tick() {
	for ticks := time.Tick(time.Second); ; {
		p.say("")
		select {
		case <-ticks:
		case <-p.stop:
			return
		}
	}
}

// Ended counts a run. Beside a bar, only one that went wrong or was flagged gets a line.
func (p *Progress) Ended(r Result) {
	p.mu.Lock()
	p.ended.add(&r)
	line := fmt.Sprintf("[%d/%d] %s %s", p.earlier+p.ended.Runs, p.all, r.Status, r.describe())
	p.mu.Unlock()
	if r.Status == NotRun || p.width != nil && r.Status.Judged() && !r.flagged() {
		line = ""
	}
	p.say(line)
}

// Preparing shows the line.
func (p *Progress) Preparing(line string) { p.say(line) }

// Paused says why nothing will start for a while.
func (p *Progress) Paused(cause Result, pause time.Duration) {
	p.say(fmt.Sprintf("rate limit: no run starts for %s, after %s", max(pause.Round(time.Second), min(pause, time.Second)), cause.describe()))
}

// Close takes the bar away.
func (p *Progress) Close() {
	close(p.stop)
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.say("")
}

// say prints a line, if there is one, and the bar below it.
func (p *Progress) say(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if line != "" {
		line += "\n"
	}
	if p.width != nil && p.closed {
		line = "\r\x1b[K" + line
	} else if p.width != nil {
		line = "\r\x1b[K" + line + p.bar(p.width()-1)
	}
	_, _ = io.WriteString(p.out, line) // the runs go on without a reader
}

func (p *Progress) bar(width int) string {
	done, elapsed := p.earlier+p.ended.Runs, time.Since(p.began)
	passed := fmt.Sprintf("%d passed of %d%s", p.ended.Counts[Passed], p.ended.Judged, leftOut(p.ended.LeftOut))
	if p.earlier > 0 {
		passed += " in this start"
	}
	words := fmt.Sprintf("%d/%d  %s  %s  %s", done, p.all, passed, p.ended.costCell(), elapsed.Round(time.Second))
	if p.ended.Runs > 0 && done < p.all {
		left := elapsed / time.Duration(p.ended.Runs) * time.Duration(p.all-done)
		words += fmt.Sprintf(", about %s left", left.Round(time.Second))
	}
	if cells := min(30, width-len(words)-3); cells >= 5 {
		full := cells * done / max(p.all, 1)
		words = "[" + strings.Repeat("#", full) + strings.Repeat(".", cells-full) + "] " + words
	}
	return words[:max(min(len(words), width), 0)]
}
