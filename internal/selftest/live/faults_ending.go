package live

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/protocol"
)

func endingFaults() []Vector {
	return []Vector{
		{"embedder/leaves-at-the-end", "When stdout is closed after the last turn, or stalls in its last words, the process, the record and the journal have one exit code, in JSON and in text.", nil, leavesAtTheEnd},
		{"signals/before-the-start", "A signal while an input is read, the vendor's version is asked or the workspace is copied gives exit 4, and leaves no process, folder or record.", nil, signalledEarly},
	}
}

// oneExitCode wants the code of the process, the record and the journal's last entry.
func (r *run) oneExitCode(exit int) {
	r.unread(exit)
	journal := strings.TrimSpace(r.read("home/.local/state/metaharness/journal/entries.jsonl"))
	last := journal[strings.LastIndexByte(journal, '\n')+1:]
	r.require(strings.Contains(last, fmt.Sprintf(`"exit_code":%d`, exit)), "the journal ends with %s, want exit %d", last, exit)
}

func leavesAtTheEnd(s *stage) {
	s.script(done)
	r := s.start()
	r.await(turnEnded)
	s.must(r.stdout.Close())
	r.oneExitCode(protocol.ExitOK)

	r = s.start("--output=text")
	for r.next() && string(r.events[len(r.events)-1]) != "│ done\n" {
	}
	s.must(r.stdout.Close())
	r.oneExitCode(protocol.ExitOK)

	// More than a pipe holds, and less than makes the run wait.
	s.script("text: " + strings.Repeat("word ", 40_000))
	for _, output := range []string{"--output=jsonl", "--output=text"} {
		r = s.start(output)
		r.until("the turn ended", func() bool {
			events, _ := os.ReadFile(r.path(r.record + "/events.jsonl")) // it may not be there yet
			return strings.Contains(string(events), turnEnded)
		})
		s.must(r.stdout.Close())
		r.oneExitCode(protocol.ExitUnfinished)
	}
}

func signalledEarly(s *stage) {
	s.needsLinux()
	s.script(done)
	s.write("work/a.txt", "a")
	s.run(0, "--workspace=$DIR/work") // so that only the signal stops those below
	s.script(done)
	ends := func(r *run, signal syscall.Signal) {
		s.must(syscall.Kill(-r.cmd.Process.Pid, signal))
		r.exits(protocol.ExitUnfinished)
		s.holds(r.lastWords(), signal.String())
		left, err := filepath.Glob(s.path("tmp/*"))
		s.require(err == nil && len(left) == 0, "it left %v", left)
		s.absent(r.record)
	}
	s.must(syscall.Mkfifo(s.path("pipe"), 0o600))
	for _, flag := range []string{"--prompt-file", "--context"} {
		r := s.start(flag + "=$DIR/pipe")
		var writer *os.File
		r.until("the pipe was opened", func() bool {
			if writer == nil {
				writer, _ = os.OpenFile(s.path("pipe"), os.O_WRONLY|syscall.O_NONBLOCK, 0) // fails until it has a reader
			}
			return writer != nil
		})
		ends(r, syscall.SIGINT)
		s.must(writer.Close())
	}

	const stall = "#!/bin/sh\necho $$ > $DIR/p; mv $DIR/p $DIR/stalled; exec sleep 200\n"
	stalls := func(r *run, signal syscall.Signal) {
		stalled := r.pids("stalled")[0]
		s.must(os.Remove(s.path("stalled")))
		ends(r, signal)
		s.eventually(2*time.Second, "the stalled step ended", func() bool { return !child.Alive(stalled) })
	}
	s.write("stalling/git", stall)
	vendor := s.Vendor.Command
	s.Vendor.Command = []string{s.path("stalling/git")}
	stalls(s.start(), syscall.SIGTERM)
	s.Vendor.Command = vendor
	s.setenv("PATH=$DIR/stalling:" + os.Getenv("PATH"))
	stalls(s.start("--workspace=$DIR/work"), syscall.SIGTERM)
	s.modelUnused()
}
