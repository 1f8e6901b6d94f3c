package live

import (
	"strings"
	"syscall"

	"github.com/metaharness/metaharness/protocol"
)

func embedderFaults() []Vector {
	return []Vector{
		{"embedder/silent", "A call that nobody decides is denied at its deadline, and the wait is not idleness.", nil, silent},
		{"embedder/closes-stdin", "When stdin ends, the held call and every later one is denied.", nil, closesStdin},
		{"embedder/dies", "When both of the embedder's ends close, the held call never runs, the run ends and the record is whole.", nil, dies},
		{"embedder/closes-stdout", "When stdout alone is closed, a run with a held call and an idle session both end, and the record is whole.", nil, closesStdout},
		{"embedder/stops-reading", "When stdout goes unread, the run waits, then ends by --idle-timeout or a signal, and the record is whole.", nil, stopsReading},
		{"signals/sigint", "On SIGINT to its group, metaharness denies the held call, closes the stream and keeps the record.", nil, signalled(syscall.SIGINT)},
		{"signals/sigterm", "On SIGTERM to its group, metaharness does the same.", nil, signalled(syscall.SIGTERM)},
	}
}

func silent(s *stage) {
	s.script(bash("touch marker"), bash("true"), done)
	r := s.start("--decisions=ask", "--decision-timeout=11s", "--idle-timeout=10s")
	call := r.held()
	r.await(decidedAs(protocol.Denied, protocol.ByDeadline))
	late := r.decide(call, allow)
	r.decide(r.held(), deny)
	r.finish(0).saw(`"deadline_ms":11000`, refused(late, protocol.TooLate))
	s.absent("work/marker")
}

func closesStdin(s *stage) {
	s.script(bash("touch held"), bash("touch later"), done)
	r := s.start("--decisions=ask")
	r.held()
	r.closeStdin()
	r.finish(0).count(decidedAs(protocol.Denied, protocol.ByAdapter), 2)
	s.absent("work/held", "work/later")
}

// unread wants a run whose stream was not followed to have a whole record.
func (r *run) unread(exit int) *run {
	r.exits(exit)
	r.readRecord()
	r.checkStream(exit)
	return r
}

func dies(s *stage) {
	s.script(bash("touch held"), "{delay: 5m, "+done+"}")
	r := s.start("--decisions=ask")
	r.held()
	s.must(r.stdout.Close())
	r.closeStdin()
	r.unread(protocol.ExitUnfinished).closed(protocol.Killed, "went away")
	s.absent("work/held")
}

func closesStdout(s *stage) {
	s.script(bash("touch held"), done)
	r := s.start("--decisions=ask")
	r.held()
	s.must(r.stdout.Close())
	r.unread(protocol.ExitUnfinished).closed(protocol.Killed, "went away")
	s.absent("work/held")

	s.script(done)
	r = s.start("--session", "--prompt=go")
	r.await(turnEnded)
	s.must(r.stdout.Close())
	r.unread(protocol.ExitUnfinished).closed(protocol.Killed, "went away")
}

func stopsReading(s *stage) {
	const flood = `{repeat: 200, call: {op: shell, command: "touch {n}; head -c 20000 /dev/zero | tr '\\0' x"}}`
	s.script(flood, done)
	s.start("--allow=shell", "--idle-timeout=10s").unread(protocol.ExitUnfinished).closed(protocol.Budget, "nobody read the events")
	s.absent("work/100")

	s.script("text: " + strings.Repeat("word ", 100_000))
	s.start("--output=text", "--idle-timeout=10s").exits(protocol.ExitUnfinished)

	s.script(flood, done)
	r := s.start("--allow=shell")
	r.until("the pipe filled", func() bool { return len(s.seen()) > 5 })
	s.must(r.cmd.Process.Signal(syscall.SIGTERM))
	r.unread(protocol.ExitUnfinished).closed(protocol.Killed, "")
}

func signalled(signal syscall.Signal) func(*stage) {
	return func(s *stage) {
		s.script("call: {op: file.write, path: kept.txt, content: work-so-far}", bash("touch $DIR/held"), done)
		r := s.start("--decisions=ask", "--workspace=$DIR/work")
		r.decide(r.held(), allow)
		r.held()
		s.must(syscall.Kill(-r.cmd.Process.Pid, signal))
		r.finish(protocol.ExitUnfinished).saw(decidedAs(protocol.Denied, protocol.ByAdapter))
		r.closed(protocol.Killed, signal.String())
		s.absent("held")
		r.applyPatch("work")
		s.present("work/kept.txt")
	}
}
