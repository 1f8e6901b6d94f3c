package journal

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/base/filelock"
	"github.com/metaharness/metaharness/internal/dev/testkit"
)

const holderRole = "JOURNAL_TEST_HOLDER"

// holdLock takes the lock as the first release does, until stdin ends.
func holdLock(path string) {
	f, err := os.Open(path)
	if err == nil {
		err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX)
	}
	if err != nil {
		panic(err)
	}
	fmt.Println("held")
	_, _ = io.Copy(io.Discard, os.Stdin)
	_ = f.Close()
	os.Exit(0)
}

// holder starts a process that has the lock, and waits until it is in that state.
func (f fixture) holder(state filelock.State) (pid int, end func()) {
	if runtime.GOOS != "linux" {
		f.Skip("only Linux names a lock's holder")
	}
	cmd := exec.Command(os.Args[0], "proxy", "a-secret-argument")
	cmd.Env = []string{holderRole + "=" + filepath.Join(f.dir, EntriesName)}
	_, noStdin := cmd.StdinPipe()
	out, noStdout := cmd.StdoutPipe()
	testkit.Must(f.T, errors.Join(noStdin, noStdout, cmd.Start()))
	end = sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	f.Cleanup(end)
	_, err := bufio.NewReader(out).ReadString('\n')
	testkit.Must(f.T, err)
	if state == filelock.Stopped {
		testkit.Must(f.T, cmd.Process.Signal(syscall.SIGSTOP))
	}
	for {
		now, alive := filelock.Process(cmd.Process.Pid)
		if !alive {
			f.Fatal("the holder has ended")
		}
		if now.State == state {
			return now.PID, end
		}
		time.Sleep(time.Millisecond)
	}
}

func (f fixture) observer() *Journal {
	j, err := Open(f.env)
	testkit.Must(f.T, err)
	f.Cleanup(j.Close)
	j.Observing = true
	return j
}

func TestAStuckHolderIsNamedAndWaitedForOnce(t *testing.T) {
	t.Parallel()
	for _, state := range []filelock.State{filelock.Stopped, filelock.Idle} {
		t.Run(string(state), func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, 1)
			pid, end := f.holder(state)
			proxy := f.observer()
			for _, j := range []*Journal{proxy, proxy, f.observer()} {
				said := fmt.Sprint(j.Append(Entry{}))
				named := strings.Contains(said, fmt.Sprintf("process %d (journal.test proxy", pid))
				stopped := strings.Contains(said, "stopped")
				if !named || strings.Contains(said, "secret") || stopped != (state == filelock.Stopped) {
					t.Fatalf("an append said: %s", said)
				}
				var another briefWait
				if !another.stalled(j.entries, filepath.Join(f.dir, stallName)) {
					t.Error("another process would wait for the same holder again")
				}
			}
			end()
			testkit.Must(t, proxy.Append(Entry{}))
			testkit.Must(t, f.observer().Append(Entry{}))
		})
	}
}

func TestObserversLoseNothingToEachOther(t *testing.T) {
	f := newFixture(t, 1)
	_, end := f.holder(filelock.Stopped)
	if f.observer().Append(Entry{}) == nil {
		t.Fatal("the lock was not held")
	}
	end()
	var writers sync.WaitGroup
	for range 8 {
		j := f.observer()
		writers.Go(func() {
			for range 25 {
				if err := j.Append(Entry{}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	if audit := f.finds(Trust{}, ""); audit.Entries != 1+8*25 {
		t.Errorf("%d entries", audit.Entries)
	}
}

func TestAnObserverWaitsOnWhileEntriesAreWritten(t *testing.T) {
	f := newFixture(t, 1)
	entries := f.observer().entries
	seen := watch{entries: entries, progress: progressOf(entries)}
	for waited := lookEvery; waited <= busyLimit; waited += lookEvery {
		testkit.Must(t, f.add(Entry{}))
		if seen.enough(waited) != (waited == busyLimit) {
			t.Fatalf("the wrong answer after %s", waited)
		}
	}
}

func TestTheSampleOfAStallOpens(t *testing.T) {
	sample := fixture{T: t, dir: sampleDir}.read(stallName)
	var s stall
	testkit.Must(t, json.Unmarshal(sample, &s, json.RejectUnknownMembers(true)))
	if s.Format != stallFormat || !s.Holders.Any(filelock.Stopped) {
		t.Errorf("%+v", s)
	}
}
