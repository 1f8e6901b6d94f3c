package keeper

import (
	"bytes"
	"errors"
	"iter"
	"math/rand/v2"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/metaharness/metaharness/internal/base/child"
)

// blankInProc overwrites a secret in the environment that the kernel shows for
// this process, which root's shell can read despite child.HideParent. Go reads its
// variables from a copy.
func blankInProc(secret []byte) error {
	const environmentStart = 47
	fields := child.Stat(os.Getpid())
	shown, _ := os.ReadFile("/proc/self/environ") // what we can't read, neither can our shell
	if len(secret) == 0 || !bytes.Contains(shown, secret) || len(fields) <= environmentStart {
		return nil
	}
	start, err := strconv.ParseInt(fields[environmentStart], 10, 64)
	if err != nil {
		return err
	}
	memory, err := os.OpenFile("/proc/self/mem", os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = memory.WriteAt(bytes.ReplaceAll(shown, secret, bytes.Repeat([]byte("*"), len(secret))), start)
	return errors.Join(err, memory.Close())
}

// The mark is a random soft limit on file locks. The kernel has not enforced
// that limit since 2.4, and it survives fork, exec, setsid and env -i.
const leastMark = 1 << 61

func newMark() uint64 { return leastMark + rand.Uint64N(leastMark) }

func becomeKeeper(mark uint64) error {
	// Root's shell would otherwise see past child.HideParent. Others have no such
	// capability to drop, and get an error for trying.
	_ = unix.Prctl(unix.PR_CAPBSET_DROP, unix.CAP_SYS_PTRACE, 0, 0, 0)
	// Under a finite hard limit there is no mark, and the keeper is the only line.
	if mark != 0 {
		_ = unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: mark, Max: unix.RLIM_INFINITY})
	}
	return errors.Join(child.HideParent(), unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

// killDescendants kills this process's children until only the kept ones are left: each
// one's own children fall to it in turn.
func killDescendants(_ []int, kept map[int]bool) {
	// A process of another user, started with sudo, can't be killed.
	for deadline := time.Now().Add(patience / 2); time.Now().Before(deadline); {
		pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if errors.Is(err, syscall.ECHILD) {
			return
		}
		if pid > 0 {
			delete(kept, pid)
			deadline = time.Now().Add(patience / 2)
			continue
		}
		if killWhere(func(pid int) bool { return !kept[pid] && isOurChild(pid) }) == 0 && len(kept) > 0 {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

func children() map[int]bool {
	all := map[int]bool{}
	for pid := range processes() {
		if isOurChild(pid) && child.Alive(pid) {
			all[pid] = true
		}
	}
	return all
}

// killMarked kills every process that bears the mark.
func killMarked(mark uint64) {
	if mark < leastMark || mark >= 2*leastMark {
		return
	}
	marked := func(pid int) bool {
		var limit unix.Rlimit
		if unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) != nil || limit.Cur != mark {
			return false
		}
		return child.Alive(pid)
	}
	for deadline := time.Now().Add(patience); killWhere(marked) > 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}

func killWhere(match func(pid int) bool) (killed int) {
	for pid := range processes() {
		if match(pid) && syscall.Kill(pid, syscall.SIGKILL) == nil {
			killed++
		}
	}
	return killed
}

// processes are all but this one.
func processes() iter.Seq[int] {
	return func(yield func(int) bool) {
		entries, _ := os.ReadDir("/proc") // without /proc this program could not have been started again
		for _, entry := range entries {
			if pid, err := strconv.Atoi(entry.Name()); err == nil && pid != os.Getpid() && !yield(pid) {
				return
			}
		}
	}
}

func isOurChild(pid int) bool {
	fields := child.Stat(pid)
	return len(fields) > 1 && fields[1] == strconv.Itoa(os.Getpid())
}
