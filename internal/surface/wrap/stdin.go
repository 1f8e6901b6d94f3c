package wrap

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/protocol"
)

// How long a pipe gets to end, and how much of a script is read. Observing must
// not hold a command up.
const (
	enforcingWait, observingWait = 2 * time.Second, 50 * time.Millisecond
	enforcingSize, observingSize = 32 << 20, 4 << 20
)

// A backlog is what judging took out of a pipe.
type backlog struct {
	taken []byte
	ended bool // so nothing is added that a FIFO's next writer sends
}

// judgeWithStdin reads stdin only if the command would take a script from it.
func judgeWithStdin(ctx context.Context, g *gate.Gate, call gate.Call) (gate.Ruling, backlog) {
	judge := func(stdin guard.Input) gate.Ruling {
		call.Stdin = stdin
		return g.Judge(call)
	}
	var held backlog
	info, err := os.Stdin.Stat()
	if err != nil || info.Mode()&os.ModeCharDevice != 0 { // a terminal, or /dev/null
		return judge(guard.Input{}), held
	}
	unread := judge(guard.Input{Given: true, Unknown: true})
	if len(unread.Findings) == 0 || !MissesScript(unread.Findings, judge(guard.Input{}).Findings) {
		return unread, held
	}
	wait, size := observingWait, observingSize
	if g.Enforce {
		wait, size = enforcingWait, enforcingSize
	}
	var script []byte
	if info.Mode().IsRegular() {
		script, err = peekFile(size)
		call.Changed = func() bool {
			now, _ := peekFile(size) // one that can't be read any more differs too
			return !bytes.Equal(now, script)
		}
	} else {
		script, err = takeFromPipe(ctx, size, wait)
		held = backlog{taken: script, ended: err == nil && len(script) <= size}
	}
	if len(script) > size {
		err = fmt.Errorf("it is larger than %d MiB", size>>20)
	}
	if err != nil {
		if g.Enforce {
			g.Tell(fmt.Sprintf("the script on stdin could not be judged: %v", err))
		}
		return unread, held
	}
	return judge(guard.Input{Given: true, Text: string(script), OnDisk: info.Mode().IsRegular()}), held
}

// MissesScript reports whether an unknown stdin alone leaves a script unresolved.
func MissesScript(unread, without protocol.Findings) bool {
	return slices.ContainsFunc(unread, func(f protocol.Finding) bool {
		return (f.Code == "SQL_UNRESOLVED" || f.Code == "SHELL_UNRESOLVED") && !slices.Contains(without, f)
	})
}

// peekFile leaves the offset where it is.
func peekFile(size int) ([]byte, error) {
	offset, err := os.Stdin.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.NewSectionReader(os.Stdin, offset, int64(size)+1))
}

// takeFromPipe polls, since a deadline would need a mode that the pipe's other holders share.
func takeFromPipe(ctx context.Context, size int, wait time.Duration) (taken []byte, err error) {
	const pollMS = 10
	buffer := make([]byte, 64<<10)
	for deadline := time.Now().Add(wait); len(taken) <= size; {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return taken, fmt.Errorf("it did not end within %v; save it to a file first", wait)
		}
		if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(unix.Stdin), Events: unix.POLLIN}}, pollMS); ready <= 0 {
			continue
		}
		n, err := os.Stdin.Read(buffer)
		if taken = append(taken, buffer[:n]...); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return taken, err
		}
	}
	return taken, nil
}

// replayStdin returns a stdin that begins with what was taken from ours.
func replayStdin(held backlog) (*os.File, error) {
	if len(held.taken) == 0 && !held.ended {
		return os.Stdin, nil
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	go func() {
		defer ours.Close()
		if _, err := ours.Write(held.taken); err == nil && !held.ended {
			_, _ = io.Copy(ours, struct{ io.Reader }{os.Stdin}) // the command may stop reading
		}
	}()
	return theirs, nil
}
