// Package screen runs a program on a pseudo-terminal, presses keys, and reads
// what a person would see.
package screen

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"github.com/metaharness/metaharness/internal/world/keeper"
)

// The terminal's size. The proxy's dialog is made for this width.
const (
	Columns = 80
	Rows    = 40
)

// The keys that are not text.
const (
	Enter  = "\r"
	Escape = "\x1b"
	Down   = "\x1b[B"
)

// ErrEnded says that the program is gone, so the screen will not change.
var ErrEnded = errors.New("the program ended")

// A Terminal has one program on it, under a keeper, so that no process outlives it.
type Terminal struct {
	keeper  *keeper.Keeper
	program *keeper.Process
	master  *os.File
	changed chan struct{}
	ended   chan struct{} // closed once all the output has been drawn
	work    sync.WaitGroup

	mu       sync.Mutex
	emulator *vt.Emulator
}

// Start runs the command, whose first word is an absolute path.
func Start(command keeper.Command) (*Terminal, error) {
	master, slave, err := pty.Open()
	if err != nil {
		return nil, fmt.Errorf("opening a pseudo-terminal: %w", err)
	}
	t := &Terminal{master: master, changed: make(chan struct{}, 1), ended: make(chan struct{}), emulator: vt.NewEmulator(Columns, Rows)}
	if err := t.launch(command, slave.Name()); err != nil {
		return nil, errors.Join(err, master.Close(), slave.Close())
	}
	t.work.Go(func() {
		<-t.program.Gone()
		_ = slave.Close() // it only kept the output from ending before the program had opened it
	})
	t.work.Go(t.draw)
	t.work.Go(t.answerQueries)
	return t, nil
}

func (t *Terminal) launch(command keeper.Command, device string) (err error) {
	if err = pty.Setsize(t.master, &pty.Winsize{Cols: Columns, Rows: Rows}); err != nil {
		return err
	}
	if t.keeper, err = keeper.Start(); err != nil {
		return err
	}
	command.Argv = onTerminal(device, command.Argv)
	if t.program, err = t.keeper.Launch(command); err != nil {
		return errors.Join(err, t.keeper.Close())
	}
	return nil
}

func (t *Terminal) draw() {
	defer close(t.ended)
	defer t.emulator.InputPipe().(io.Closer).Close() // the emulator's own Close races with its Read
	for output := make([]byte, 64<<10); ; {
		n, err := t.master.Read(output)
		t.mu.Lock()
		_, _ = t.emulator.Write(output[:n]) // it fails only when closed
		t.mu.Unlock()
		select {
		case t.changed <- struct{}{}:
		default:
		}
		if err != nil {
			return
		}
	}
}

// answerQueries reads to the end whatever happens, since the emulator blocks on an unread reply.
func (t *Terminal) answerQueries() {
	_, _ = io.Copy(t.master, t.emulator)
	_, _ = io.Copy(io.Discard, t.emulator)
}

// Text is the screen as it is now.
func (t *Terminal) Text() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.emulator.String()
}

// Press sends keys. Wait tells if the program is no longer there to read them.
func (t *Terminal) Press(keys string) { _, _ = t.master.WriteString(keys) }

// Wait returns the first screen that shows what is wanted, or else the last one.
func (t *Terminal) Wait(ctx context.Context, wanted func(text string) bool) (string, error) {
	for err := error(nil); ; {
		if text := t.Text(); wanted(text) {
			return text, nil
		} else if err != nil {
			return text, err
		}
		select {
		case <-t.changed:
		case <-t.ended:
			err = ErrEnded
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
}

// Close kills what still runs, and returns when it is gone.
func (t *Terminal) Close() error {
	err := t.keeper.Close()
	t.work.Wait()
	return errors.Join(err, t.master.Close())
}

// Ended reports whether the program and all its descendants are gone.
func (t *Terminal) Ended() bool {
	select {
	case <-t.ended:
		return true
	default:
		return false
	}
}
