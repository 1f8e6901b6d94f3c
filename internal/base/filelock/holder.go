package filelock

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/metaharness/metaharness/internal/base/text"
)

// A Holder is a process that has a lock.
type Holder struct {
	PID     int    `json:"pid"`
	Command string `json:"command"` // without its arguments, which may be secret
	State   State  `json:"state"`
}

// A State is what a process is doing.
type State string

// The states.
const (
	Working State = "working" // or waiting for a processor or a disk
	Idle    State = "idle"
	Stopped State = "stopped" // by a signal, as with Ctrl-Z
)

// Holders are the processes that have one lock.
type Holders []Holder

// Any reports whether one of them is in that state.
func (all Holders) Any(state State) bool {
	return slices.ContainsFunc(all, func(h Holder) bool { return h.State == state })
}

func (all Holders) String() string {
	if len(all) == 0 {
		return "another process"
	}
	var names []string
	for _, h := range all {
		if h.State == Stopped {
			h.Command += ", which is stopped"
		}
		names = append(names, fmt.Sprintf("process %d (%s)", h.PID, h.Command))
	}
	return strings.Join(names, " and ")
}

// IsHeld reports whether someone has locked f, and takes no lock itself. On a
// Linux disk it misses a holder that this process can't see, as in another container.
func IsHeld(f *os.File) bool {
	// macOS and NFS keep flock's locks together with fcntl's, for which there is a query.
	query := syscall.Flock_t{Type: syscall.F_WRLCK}
	if syscall.FcntlFlock(f.Fd(), syscall.F_GETLK, &query) == nil && query.Type != syscall.F_UNLCK {
		return true
	}
	return len(HoldersOf(f)) > 0
}

// HoldersOf asks the system who has locked f. Only Linux says, and only of the
// processes that this one can see. It takes some milliseconds.
func HoldersOf(f *os.File) (holders Holders) {
	locked, err := f.Stat()
	if err != nil {
		return nil
	}
	table, _ := os.ReadFile("/proc/locks")
	for line := range strings.Lines(string(table)) {
		// As in "1: FLOCK ADVISORY WRITE 1234 fe:00:5678 0 EOF". A waiter's line has an arrow first.
		fields := strings.Fields(line)
		if len(fields) < 6 || fields[1] != "FLOCK" {
			continue
		}
		pid, _ := strconv.Atoi(fields[4])
		if !isFile(fields[5], pid, locked) {
			continue
		}
		if holder, alive := Process(pid); alive && !slices.Contains(holders, holder) {
			holders = append(holders, holder)
		}
	}
	return holders
}

var subcommand = text.Pattern(`^[a-z]{1,16}$`)

// Process describes a process as it is now.
func Process(pid int) (holder Holder, alive bool) {
	commandLine, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	if err != nil || len(commandLine) == 0 {
		return Holder{}, false
	}
	words := strings.Split(string(commandLine), "\x00")
	command := text.Line(filepath.Base(words[0]), 60)
	if len(words) > 1 && subcommand().MatchString(words[1]) {
		command += " " + words[1]
	}
	return Holder{PID: pid, Command: command, State: stateOf(pid)}, true
}

// stateOf looks at each thread, since the first may sleep while another works.
func stateOf(pid int) State {
	state := Idle
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", pid))
	for _, thread := range threads {
		stat, _ := os.ReadFile(thread) // it may have ended
		afterName := strings.TrimSpace(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		switch letter, _, _ := strings.Cut(afterName, " "); letter {
		case "T":
			return Stopped
		case "R", "D":
			state = Working
		}
	}
	return state
}
