package live

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/jsonmatch"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/protocol"
)

// A run is a metaharness process, and the embedder's ends of its stdio.
type run struct {
	*stage
	cmd    *exec.Cmd
	record string // within the stage
	stdin  io.WriteCloser
	stdout *os.File
	lines  *bufio.Reader
	stderr bytes.Buffer
	events [][]byte
	sent   int
}

// start runs metaharness. Unless args say otherwise, the run is hermetic, has a
// prompt, and works in the stage's folder with a placeholder key.
func (s *stage) start(args ...string) *run {
	s.mu.Lock()
	s.runs++
	r := &run{stage: s, record: "record-" + strconv.Itoa(s.runs)}
	s.mu.Unlock()
	argv := append(slices.Clone(s.wrapper), s.Metaharness, "run", s.Kind, "--output=jsonl",
		"--model-endpoint="+s.model.URL, "--retain-dir="+s.path(r.record), s.vendorFlag())
	for flag, unless := range map[string][]string{
		"--hermetic=on": {"--hermetic"}, "--credentials=none": {"--credentials"}, "--prompt=go": {"--prompt", "--session", "--rerun"},
		"--cwd=$DIR/work": {"--cwd", "--workspace", "--resume", "--rerun", "--hermetic=strict", "--image"},
	} {
		given := func(arg string) bool {
			return slices.ContainsFunc(unless, func(name string) bool { return strings.HasPrefix(arg, name) })
		}
		if !slices.ContainsFunc(args, given) {
			argv = append(argv, s.expand(flag))
		}
	}
	for _, arg := range args {
		argv = append(argv, s.expand(arg))
	}
	r.launch(argv)
	return r
}

func (r *run) launch(argv []string) {
	r.cmd = child.Command(r.ctx, r.dir, r.env, argv...)
	r.cmd.Stderr = &r.stderr
	r.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if r.user != 0 {
		r.handOver()
	}
	if r.user != 0 && r.wrapper == nil { // a wrapper that mounts needs root, and gives it up itself
		r.cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(r.user), Gid: uint32(r.user)}
	}
	var theirs *os.File
	var err error
	r.stdout, theirs, err = os.Pipe()
	r.must(err)
	defer theirs.Close()
	r.cmd.Stdout, r.lines = theirs, bufio.NewReader(r.stdout)
	r.stdin, err = r.cmd.StdinPipe()
	r.must(err)
	r.must(r.cmd.Start())
	r.cleanup = append(r.cleanup, func() {
		_ = r.cmd.Wait() // the context has killed it, if it still ran
		_ = r.stdout.Close()
	})
}

// run starts metaharness, sends no command, and wants the exit code.
func (s *stage) run(exit int, args ...string) *run {
	r := s.start(args...)
	r.closeStdin()
	return r.finish(exit)
}

func (r *run) closeStdin() { _ = r.stdin.Close() } // it may have exited

// command sends one, given its name and its other members, and returns a
// pattern for its result's id.
func (r *run) command(name, members string) string {
	r.sent++
	id := fmt.Sprintf(`"id":"c%d"`, r.sent)
	_, err := fmt.Fprintf(r.stdin, `{"format":%q,%s,"command":%q%s}`+"\n", protocol.CommandFormat, id, name, strings.TrimSuffix(","+r.expand(members), ","))
	r.require(err == nil, "metaharness no longer reads commands: %v", err)
	return id
}

const needsDecision = `"event":"tool.requested","decision_required":true`

// held waits for the next call that needs a decision.
func (r *run) held() *protocol.ToolRequested {
	return payload[*protocol.ToolRequested](r.await(needsDecision))
}

func (r *run) decide(call *protocol.ToolRequested, decision string) string {
	return r.command("tool.decide", fmt.Sprintf(`"call_id":%q,"decision":{%s}`, call.CallID, decision))
}

const (
	allow = `"decision":"allow"`
	deny  = `"decision":"deny","reason":"reason-for-the-model"`
)

func payload[P protocol.EventPayload](event protocol.Event) P {
	p, _ := event.Payload.(P) // the pattern that found it named the event
	return p
}

func (r *run) next() bool {
	line, err := r.lines.ReadBytes('\n')
	if err == nil {
		r.events = append(r.events, line)
	}
	return err == nil
}

// A pattern is the members of an object, as package jsonmatch reads them.
func (r *run) matches(pattern string, line []byte) bool {
	return jsonmatch.Match([]byte("{"+r.expand(pattern)+"}"), line) == nil
}

func (r *run) parse(line []byte) (event protocol.Event) {
	err := event.UnmarshalJSON(line)
	r.require(err == nil, "%v: %.200s", err, line)
	return event
}

// await reads on until an event matches.
func (r *run) await(pattern string) protocol.Event {
	for r.next() {
		if line := r.events[len(r.events)-1]; r.matches(pattern, line) {
			return r.parse(line)
		}
	}
	r.fail("the stream ended with no event like {%s}; %s", pattern, r.lastWords())
	return protocol.Event{}
}

// until waits for something that the run brings about, for as long as it lasts.
func (r *run) until(what string, holds func() bool) {
	over := func() bool { return r.has(r.record + "/" + record.ManifestName) }
	r.eventually(time.Minute, what, func() bool { return over() || holds() })
	r.require(holds(), "the run ended before %s", what)
}

func (r *run) lastWords() string {
	_ = r.cmd.Wait() // for stderr, and it may have been waited for
	return "stderr: " + text.Line(r.stderr.String(), 600)
}

func (r *run) exits(code int) {
	words := r.lastWords()
	r.require(r.cmd.ProcessState.ExitCode() == code, "%v, want exit %d; %s", r.cmd.ProcessState, code, words)
}

// finish reads the rest, and checks what holds for every run.
func (r *run) finish(exit int) *run {
	for r.next() {
	}
	r.exits(exit)
	if exit == protocol.ExitRefused && len(r.events) == 0 {
		return r
	}
	r.checkStream(exit)
	if streamed := r.events; exit != protocol.ExitRefused {
		r.readRecord()
		r.require(slices.EqualFunc(streamed, r.events, bytes.Equal), "the retained events are not the streamed ones")
	}
	return r
}

// readRecord takes the events from a record that must be whole.
func (r *run) readRecord() {
	manifest, err := record.Open(r.path(r.record))
	r.require(err == nil, "the record is not whole: %v", err)
	for _, file := range manifest.Files {
		content, err := manifest.Read(file.Name)
		r.require(err == nil, "the record is not whole: %v", err)
		if file.Name == record.Events {
			r.events = slices.Collect(bytes.Lines(content))
		}
	}
}

// checkStream wants no gap in seq, each call's events once and in order, one
// result for each command, and stream.closed last.
func (r *run) checkStream(exit int) {
	const requested, decided, resulted = 1, 2, 3
	calls, results := map[string]int{}, 0
	advance := func(id string, to int) {
		r.require(calls[id] < to && (calls[id] > 0 || to == requested), "the events of the call %s are out of order", id)
		calls[id] = to
	}
	for i, line := range r.events {
		event := r.parse(line)
		r.require(event.Seq == int64(i+1), "event %d has seq %d", i+1, event.Seq)
		switch p := event.Payload.(type) {
		case *protocol.ToolRequested:
			advance(p.CallID, requested)
		case *protocol.ToolDecided:
			advance(p.CallID, decided)
		case *protocol.ToolResult:
			advance(p.CallID, resulted)
		case *protocol.CommandResult:
			results++
		}
	}
	r.require(results == r.sent, "%d commands got %d results", r.sent, results)
	last := fmt.Sprintf(`"event":"stream.closed","events":%d,"exit_code":%d`, len(r.events)-1, exit)
	r.require(len(r.events) > 0 && r.matches(last, r.events[len(r.events)-1]), "the last event is not {%s}", last)
}

func (r *run) all(pattern string) (events []protocol.Event) {
	for _, line := range r.events {
		if r.matches(pattern, line) {
			events = append(events, r.parse(line))
		}
	}
	return events
}

// saw wants events that match the patterns in this order, and returns the last.
func (r *run) saw(patterns ...string) (event protocol.Event) {
	rest := r.events
	for _, pattern := range patterns {
		i := slices.IndexFunc(rest, func(line []byte) bool { return r.matches(pattern, line) })
		if i < 0 {
			r.fail("no event like {%s} where it belongs%s", pattern, r.nearest(pattern, rest))
		}
		event, rest = r.parse(rest[i]), rest[i+1:]
	}
	return event
}

// nearest says how the first event of the pattern's kind differs.
func (r *run) nearest(pattern string, lines [][]byte) string {
	kind, _, _ := strings.Cut(pattern, ",")
	for _, line := range lines {
		if r.matches(kind, line) {
			return fmt.Sprintf(": in the nearest, %v", jsonmatch.Match([]byte("{"+r.expand(pattern)+"}"), line))
		}
	}
	return ""
}

func (r *run) count(pattern string, want int) {
	got := len(r.all(pattern))
	r.require(got == want, "%d events like {%s}, want %d", got, pattern, want)
}

func (r *run) started() *protocol.SessionStarted {
	return payload[*protocol.SessionStarted](r.saw(`"event":"session.started"`))
}

func (r *run) verdict() *protocol.StreamClosed {
	return payload[*protocol.StreamClosed](r.saw(`"event":"stream.closed"`))
}

func (r *run) closed(reason protocol.CloseReason, detail string) {
	r.saw(fmt.Sprintf(`"event":"stream.closed","reason":%q,"detail":%q`, reason, "~"+detail))
}

func (r *run) row(id string, want protocol.Verdict) {
	for _, row := range r.verdict().Floor.Rows {
		if row.Row == id {
			r.require(row.Verdict == want, "row %s is %s (%s), want %s", id, row.Verdict, row.Detail, want)
			return
		}
	}
	r.fail("the floor has no row %s", id)
}

func (r *run) patch() string { return r.read(r.record + "/" + record.Patch) }

// applyPatch brings the run's changes to a folder of the stage.
func (r *run) applyPatch(dir string) {
	r.tool(dir, "git", "apply", r.path(r.record+"/"+record.Patch))
}

func decidedAs(decision protocol.DecisionKind, by protocol.Decider) string {
	return fmt.Sprintf(`"event":"tool.decided","decision":{"decision":%q},"decided_by":%q`, decision, by)
}

func accepted(id string, at protocol.Landing) string {
	landing := "null"
	if at != protocol.AtOnce {
		landing = strconv.Quote(string(at))
	}
	return id + `,"outcome":{"result":"ok","applies_at":` + landing + `}`
}

func refused(id string, code protocol.RefusalCode) string {
	return fmt.Sprintf(`%s,"outcome":{"refused":{"code":%q}}`, id, code)
}

func warning(code string) string { return `"event":"warning","code":"` + code + `"` }
