package mcpproxy

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/decide/policy"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/surface"
	"github.com/metaharness/metaharness/internal/surface/mcphttp"
)

const roleVariable = "MCPGATE_TEST_SERVER"

// puppetDied is the exit code of a puppet whose strings are cut.
const puppetDied = 3

func TestMain(m *testing.M) {
	switch role := os.Getenv(roleVariable); role {
	case "":
		m.Run()
	case "puppet": // the test reads its stdin and writes its stdout
		go func() {
			_, _ = io.Copy(os.Stdout, os.NewFile(4, "lines"))
			os.Exit(puppetDied)
		}()
		_, _ = io.Copy(os.NewFile(3, "received"), os.Stdin)
	default:
		serveWithSDK(role)
	}
}

func testServer(role string, env ...string) *exec.Cmd {
	self, _ := os.Executable()
	cmd := exec.Command(self)
	cmd.Env = append([]string{roleVariable + "=" + role, "GORACE=atexit_sleep_ms=0"}, env...)
	return cmd
}

// A side is the client or the server, played by the test.
type side struct {
	t    *testing.T
	in   *os.File
	read *bufio.Reader
	out  *os.File
}

// newSide also returns the other ends of its pipes.
func newSide(t *testing.T) (s *side, from, to *os.File) {
	in, to, inErr := os.Pipe()
	from, out, outErr := os.Pipe()
	if err := cmp.Or(inErr, outErr); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { in.Close(); to.Close(); from.Close(); out.Close() })
	if err := cmp.Or(in.SetDeadline(time.Now().Add(testkit.Patience)), out.SetDeadline(time.Now().Add(testkit.Patience))); err != nil {
		t.Fatal(err)
	}
	return &side{t, in, bufio.NewReader(in), out}, from, to
}

func (s *side) write(data string) {
	s.t.Helper()
	if _, err := s.out.WriteString(data); err != nil {
		s.t.Error(err)
	}
}

func (s *side) says(format string, args ...any) { s.write(fmt.Sprintf(format, args...) + "\n") }

func (s *side) line() string {
	s.t.Helper()
	line, err := s.read.ReadString('\n')
	if err != nil {
		s.t.Fatalf("after %.200q: %v", line, err)
	}
	return strings.TrimSuffix(line, "\n")
}

func (s *side) gets(want string) {
	s.t.Helper()
	if got := s.line(); got != want {
		s.t.Fatalf("got  %.500s\nwant %.500s", got, want)
	}
}

// seen is a line as another JSON library reads it.
type seen struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Message, Data string
		RequestID     json.RawMessage
	}
	Result struct{ ResultType, RequestState string }
	Error  struct {
		Code    int
		Message string
		Data    struct {
			Verdict  string
			Findings []struct{ Code string }
		}
	}
}

func (s *side) next() (m seen) {
	s.t.Helper()
	if line := s.line(); json.Unmarshal([]byte(line), &m) != nil {
		s.t.Fatalf("not a message: %.500s", line)
	}
	return m
}

func (s *side) getsError(id string, code int, words string) seen {
	s.t.Helper()
	m := s.next()
	if string(m.ID) != id || m.Error.Code != code || !strings.Contains(m.Error.Message, words) {
		s.t.Fatalf("got id %s and %+v, want id %s, %d and %q", m.ID, m, id, code, words)
	}
	return m
}

// A rig is a proxy between two sides.
type rig struct {
	t              *testing.T
	client, server *side
	state          string
	signal         func()

	done     chan struct{}
	exitCode int
	err      error
}

type setup struct {
	enforce   bool
	approve   []string
	timeout   time.Duration
	onTools   func([]string) error
	noJournal bool
	command   *exec.Cmd       // in the puppet's place
	remote    *mcphttp.Server // or that
}

func openGate(options gate.Options, dir string) *gate.Gate {
	options.Surface, options.Run = journal.Proxy, "mcp-test"
	find := func(dirs ...string) (*policy.Policy, error) { return policy.Find("", options.Environ, dirs...) }
	g, _ := surface.Options{Options: options, FindPolicy: find}.Open(dir)
	return g
}

func newRig(t *testing.T, with setup) *rig {
	t.Helper()
	home := t.TempDir()
	options := gate.Options{Enforce: with.enforce, ApprovalTimeout: cmp.Or(with.timeout, testkit.Patience), Environ: []string{"HOME=" + home}, Tell: func(string) {}}
	if with.noJournal {
		options.Environ = append(options.Environ, "XDG_STATE_HOME=/dev/null")
	}
	g := openGate(options, home)
	ctx, cancel := context.WithCancel(t.Context())
	r := &rig{t: t, state: filepath.Join(home, ".local/state/metaharness"), signal: cancel, done: make(chan struct{})}
	client, stdin, stdout := newSide(t)
	server, lines, received := newSide(t)
	r.client, r.server = client, server
	command := cmp.Or(with.command, testServer("puppet"))
	command.ExtraFiles = []*os.File{received, lines}
	go func() {
		defer close(r.done)
		options := Options{Gate: g, Name: "db", Approve: with.approve, Dir: home, OnTools: with.onTools}
		if with.remote != nil {
			r.exitCode, r.err = ServeHTTP(ctx, options, *with.remote, stdin, stdout)
		} else {
			r.exitCode, r.err = Serve(ctx, options, command, stdin, stdout)
		}
		stdout.Close()
		received.Close()
		g.Close()
	}()
	t.Cleanup(func() { cancel(); <-r.done })
	return r
}

// passes sends a line from the client, which must be the next that the server gets.
func (r *rig) passes(line string) {
	r.t.Helper()
	r.client.write(line + "\n")
	r.server.gets(line)
}

// returns is the same the other way.
func (r *rig) returns(line string) {
	r.t.Helper()
	r.server.write(line + "\n")
	r.client.gets(line)
}

// nothingPassed shows that all that the client has sent so far was kept back.
func (r *rig) nothingPassed() {
	r.t.Helper()
	r.passes(`{"jsonrpc":"2.0","method":"notifications/sentinel"}`)
}

// ended waits for the proxy's end, and wants nothing more to have reached either side.
func (r *rig) ended(exitCode int) {
	r.t.Helper()
	for name, s := range map[string]*side{"client": r.client, "server": r.server} {
		if rest, err := io.ReadAll(s.read); err != nil || len(rest) > 0 {
			r.t.Fatalf("the %s also got %.500q, %v", name, rest, err)
		}
	}
	if <-r.done; r.exitCode != exitCode {
		r.t.Errorf("exit code %d, want %d", r.exitCode, exitCode)
	}
}

func (r *rig) hangUp() {
	r.t.Helper()
	r.client.out.Close()
	r.ended(0)
}

func (r *rig) entries() (entries []journal.Entry) {
	r.t.Helper()
	err := journal.Read(r.t.Context(), journal.Dir(r.state), func(line journal.Line) error {
		entry, err := line.Entry()
		entries = append(entries, entry)
		return err
	}, nil)
	if err != nil {
		r.t.Fatal(err)
	}
	return entries
}

// recorded compares the journal's story: each entry's approval state, decision or outcome.
func (r *rig) recorded(want string) {
	r.t.Helper()
	var story []string
	for _, e := range r.entries() {
		switch {
		case e.Approval != nil && e.Approval.State == journal.Requested:
			story = append(story, "requested by "+e.Detail)
		case e.Approval != nil:
			story = append(story, string(e.Approval.State))
		case e.Outcome != nil && e.Outcome.Failed:
			story = append(story, "failed")
		case e.Outcome != nil:
			story = append(story, "ok")
		default:
			story = append(story, string(e.Decision))
		}
	}
	if got := strings.Join(story, ", "); got != want {
		r.t.Errorf("the journal has: %s\nwant: %s", got, want)
	}
}

// callLine takes more members of params, each with its comma in front.
func callLine(id any, tool, arguments string, more ...string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"method":"tools/call","params":{"name":%q,"arguments":%s%s}}`, id, tool, arguments, strings.Join(more, ""))
}

func doneLine(id any) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"result":{"content":[]}}`, id)
}

func cancelLine(id any) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%v}}`, id)
}

const deleteAll = `{"sql":"DELETE FROM users"}`
