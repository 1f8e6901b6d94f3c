package batch

import (
	"bufio"
	"context"
	"io"
	"os"
	"sync"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/world/container"
)

func (r *run) needsEngine() bool {
	return r.step.Action.isPending() && (r.task.harbor != nil || r.settings().has("image"))
}

// checkEngines refuses a batch whose every container would fail in the same way.
func checkEngines(ctx context.Context, runs []*run) error {
	asked := map[string]bool{}
	for _, r := range runs {
		if !r.needsEngine() {
			continue
		}
		if name := r.settings().text("engine"); !asked[name] {
			asked[name] = true
			if _, err := container.Answering(ctx, name, os.Environ()); err != nil {
				return r.task.errorf("the task %q can't run: %v", r.task.name, err)
			}
		}
	}
	return nil
}

// readyImages pulls or builds what a run needs, once for all the runs that share it. A run's own
// progress would go to its log, where nobody looks.
func (b *Batch) readyImages(ctx context.Context, r *run) error {
	if !r.needsEngine() {
		return nil
	}
	s := r.settings()
	ready, _ := b.images.LoadOrStore([3]string{s.text("engine"), s.text("image"), s.text("harbor")}, sync.OnceValue(func() (err error) {
		progress := b.progressOf(r.task.name)
		defer progress.Close()
		source := container.Source{Engine: s.text("engine"), Env: os.Environ(), Progress: progress}
		if r.task.harbor != nil {
			_, _, err = r.task.harbor.Images(ctx, source, s.text("image"))
		} else {
			_, err = source.Find(ctx, s.text("image"))
		}
		return err
	}))
	return ready.(func() error)()
}

// progressOf gives the watcher each line, under a task's name.
func (b *Batch) progressOf(task string) io.WriteCloser {
	said, progress := io.Pipe()
	lines := &linesOfProgress{PipeWriter: progress}
	lines.reading.Go(func() {
		for scanner := bufio.NewScanner(said); scanner.Scan(); {
			b.mu.Lock()
			b.watcher.Preparing(text.Line(task+": "+scanner.Text(), 400))
			b.mu.Unlock()
		}
		_, _ = io.Copy(io.Discard, said) // after a line that is too long to show
	})
	return lines
}

type linesOfProgress struct {
	*io.PipeWriter
	reading sync.WaitGroup
}

func (l *linesOfProgress) Close() error {
	defer l.reading.Wait()
	return l.PipeWriter.Close()
}
