package mcpproxy

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/store/journal"
)

func TestRelaysByteForByte(t *testing.T) {
	r := newRig(t, setup{enforce: true})
	r.passes(` { "method" : "tools\/call", "x":1e0, "id" : 1.0, "params":{"name":"q","arguments":{"sql":"SELECT '\u00e9é'"}}}` + "\r")
	r.passes(``)
	r.passes(`{"id":null,"method":"prompts/get","params":{"arguments":{"sql":"DELETE FROM users","sql":"\ud800"}}}`)
	r.returns("a log line \xff [")
	r.returns(`{"jsonrpc":"2.0","id":1,"method":"sampling/createMessage"}`)
	r.passes(`{"jsonrpc":"2.0","id":1,"result":{}}`)
	r.returns(`{"result":{"content":[{"text":"a-private-row \"}]}"}],"isError":true}, "id":1}` + "\r")
	r.hangUp()
	r.recorded("allow, failed")
	for _, e := range r.entries() {
		if e.Surface != journal.Proxy || e.Run == "" || e.Call != "1" || e.Resource != "mcp:db/q" {
			t.Errorf("%+v", e)
		}
	}
	if data, _ := os.ReadFile(filepath.Join(journal.Dir(r.state), journal.EntriesName)); strings.Contains(string(data), "a-private-row") {
		t.Error("the journal holds a result")
	}
}

func TestBlockedCallGetsItsOwnID(t *testing.T) {
	r := newRig(t, setup{enforce: true})
	for _, id := range []string{`0`, `0`, `-1.50e3`, `123456789012345678901234567890`, `""`, `"\u0061\/<é"`} {
		r.client.says("%s", callLine(id, "query", deleteAll))
		data := r.client.getsError(id, codeBlocked, "SQL_UNBOUNDED_WRITE").Error.Data
		if data.Verdict != "BLOCK" || len(data.Findings) != 1 {
			t.Errorf("data: %+v", data)
		}
	}
	r.hangUp()
	r.recorded("deny, deny, deny, deny, deny, deny")
}

func TestObservingStopsNothing(t *testing.T) {
	for _, noJournal := range []bool{false, true} {
		r := newRig(t, setup{noJournal: noJournal})
		r.passes(callLine(1, "query", deleteAll))
		r.passes("[" + callLine(2, "query", deleteAll) + "]")
		r.passes("not JSON")
		r.returns(doneLine(1))
		r.hangUp()
		if !noJournal {
			r.recorded("allow, allow, allow, ok")
		}
	}
}

func TestUnrecordedCallDoesNotRun(t *testing.T) {
	for _, with := range []setup{{enforce: true, noJournal: true}, {approve: []string{"q"}, noJournal: true}} {
		r := newRig(t, with)
		r.client.says("%s", callLine(1, "q", "{}"))
		r.client.getsError("1", codeBlocked, "could not be recorded")
		r.hangUp()
	}
}

func TestIDInFlightIsNotReused(t *testing.T) {
	r := newRig(t, setup{enforce: true})
	r.passes(`{"id":7,"method":"ping"}`)
	r.client.says("%s", callLine("7.0", "q", "{}"))
	r.client.getsError("7.0", codeBlocked, "MCP_AMBIGUOUS")
	r.passes(callLine(`"7"`, "q", "{}"))
	r.returns(doneLine(`"\u0037"`))
	r.returns(doneLine(7))
	r.passes(callLine(7, "q", "{}"))
	r.returns(doneLine(7))
	r.hangUp()
}

func TestCancellationReachesTheServer(t *testing.T) {
	r := newRig(t, setup{enforce: true})
	r.passes(callLine(1, "q", "{}"))
	r.passes(callLine(2, "q", "{}"))
	r.passes(cancelLine(1))
	r.passes(cancelLine(2))
	r.passes(cancelLine(99))
	r.returns(doneLine(2))
	r.hangUp()
	r.recorded("allow, allow, failed, failed")
}

// Each side writes far more than a pipe holds before it reads anything.
func TestFullPipes(t *testing.T) {
	r := newRig(t, setup{enforce: true})
	const calls = 40
	padding := strings.Repeat("x", 50_000)
	arguments, notice := fmt.Sprintf(`{"text":%q}`, padding), fmt.Sprintf(`{"method":"note","params":[%q]}`, padding+padding)
	flooded := inBackground(func() { r.server.write(strings.Repeat(notice+"\n", calls)) })
	for i := range calls {
		r.client.says("%s\n%s", callLine(i, "q", arguments), callLine(-1, "q", deleteAll))
	}
	refused := 0
	for range 2 * calls {
		if line := r.client.line(); strings.HasPrefix(line, `{"jsonrpc":"2.0","id":-1,"error"`) {
			refused++
		} else if line != notice {
			t.Fatalf("a spoilt line: %.100s", line)
		}
	}
	if <-flooded; refused != calls {
		t.Errorf("%d calls were refused", refused)
	}
	for i := range calls {
		r.server.gets(callLine(i, "q", arguments))
	}
}

// It counts what the whole process allocates, so it can't run in parallel.
func TestHugeResultIsStreamed(t *testing.T) {
	r := newRig(t, setup{enforce: true})
	r.passes(callLine(1, "q", "{}"))
	megabyte, sent, got := []byte(strings.Repeat(`}]\"\\abcd`, 100_000)), sha256.New(), sha256.New()
	head, tail := `{"result":{"content":[{"text":"`, `"}],"isError":true},"id":1}`+"\n"
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	written := inBackground(func() {
		w := io.MultiWriter(sent, r.server.out)
		_, _ = io.WriteString(w, head) // a failure shows in the digest
		for range 50 {
			_, _ = w.Write(megabyte)
		}
		_, _ = io.WriteString(w, tail)
	})
	_, err := io.CopyN(got, r.client.read, int64(len(head)+50*len(megabyte)+len(tail)))
	<-written
	runtime.ReadMemStats(&after)
	if err != nil || string(got.Sum(nil)) != string(sent.Sum(nil)) {
		t.Errorf("the result changed: %v", err)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 5<<20 {
		t.Errorf("relaying it allocated %d bytes", allocated)
	}
	r.hangUp()
	r.recorded("allow, failed")
}

func TestOverlongRequest(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	line := callLine(1, "q", `{"text":"`+strings.Repeat("x", maxLine+3*partSize)+`"}`)
	r := newRig(t, setup{enforce: true})
	r.client.write(line + "\n")
	r.client.getsError("1", codeBlocked, "longer than 64 MiB")
	r.nothingPassed()

	r = newRig(t, setup{})
	written := inBackground(func() { r.client.write(line + "\n") })
	r.server.gets(line)
	<-written
}

func TestDyingServer(t *testing.T) {
	for name, scrap := range map[string]string{"between lines": "", "in a short line": `{"id":1,"res`, "in a long one": `{"id":1,"result":"` + strings.Repeat("x", 2*partSize)} {
		t.Run(name, func(t *testing.T) {
			r := guarded(t, setup{})
			r.passes(callLine(1, "q", "{}"))
			r.passes(`{"id":2,"method":"ping"}`)
			r.asked(3, "{}")
			r.server.write(scrap)
			r.server.out.Close()
			rest, _ := io.ReadAll(r.client.read)
			for _, want := range []string{`1,"error":{"code":-32603`, `2,"error":{"code":-32603`, `3,"error":{"code":-32000`} {
				if strings.Count("\n"+string(rest), "\n"+`{"jsonrpc":"2.0","id":`+want) != 1 {
					t.Errorf("no line for %s in\n%.2000s", want, rest)
				}
			}
			r.ended(puppetDied)
			r.recorded("allow, requested by elicitation/create, cancelled, failed")
		})
	}
}

func TestAnswersStillComeAfterTheClientsEOF(t *testing.T) {
	r := newRig(t, setup{enforce: true, command: exec.Command("sh", "-c", `cat >&3; echo '`+doneLine(1)+`'`)})
	r.client.write(callLine(1, "q", "{}"))
	r.client.out.Close()
	r.client.gets(doneLine(1))
	if got, _ := io.ReadAll(r.server.read); string(got) != callLine(1, "q", "{}") {
		t.Errorf("the server got %q", got)
	}
	r.ended(0)
}

// The rig's end waits for every process that holds the server's descriptors.
func TestNoServerOutlivesTheProxy(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	var cases sync.WaitGroup // they only wait, so all run at once, however few cores there are
	for name, test := range map[string]struct {
		script   string
		end      func(*rig)
		exitCode int
	}{
		"deaf to EOF":        {"sleep 100 & echo up; wait", func(r *rig) { r.client.out.Close() }, 143},
		"a signal":           {"sleep 100 & echo up; wait", func(r *rig) { r.signal() }, 143},
		"deaf to SIGTERM":    {"trap '' TERM; sleep 100 & echo up; wait", func(r *rig) { r.signal() }, 137},
		"leaves a child":     {"sleep 100 & echo up; exit 9", func(*rig) {}, 9},
		"closes its stdout ": {"echo up; exec sleep 100 >&-", func(*rig) {}, 143},
	} {
		cases.Go(func() {
			t.Run(name, func(t *testing.T) {
				r := newRig(t, setup{command: exec.Command("sh", "-c", test.script)})
				r.client.gets("up")
				test.end(r)
				r.ended(test.exitCode)
			})
		})
	}
	cases.Wait()
}

func TestClientThatStopsReading(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*rig){"and closes": func(r *rig) { r.client.in.Close() }, "and signals": func(r *rig) { r.signal() }} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, setup{command: exec.Command("yes")})
			r.client.gets("y")
			end(r)
			if _, err := io.ReadAll(r.server.read); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestMissingServer(t *testing.T) {
	r := newRig(t, setup{command: exec.Command("no-such-server")})
	if r.ended(ExitNotStarted); r.err == nil {
		t.Error("no error")
	}
}

func TestOutlineDropsALongString(t *testing.T) {
	var o outline
	o.feed([]byte(`{"result":{"blob":"` + strings.Repeat(`\"`, maxOutlineString) + `","deep":[[{"id":2}]],"isError":true},"id":1}`))
	if want := `{"result":{"blob":"","deep":[],"isError":true},"id":1}`; string(o.kept) != want {
		t.Errorf("%.200s", o.kept)
	}
}
