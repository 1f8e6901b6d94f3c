package export

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
	"github.com/metaharness/metaharness/internal/vendors"
	"github.com/metaharness/metaharness/internal/view/export/otlp"
	"github.com/metaharness/metaharness/protocol"
)

// A collector keeps what it is sent, unless its answer says otherwise.
type collector struct {
	*httptest.Server
	mu    sync.Mutex
	spans []ptrace.Span
}

// newCollector takes a request for which answer returns true.
func newCollector(t *testing.T, answer func(http.ResponseWriter, *http.Request, []byte) bool) *collector {
	c := &collector{}
	c.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		traces, err := (&ptrace.ProtoUnmarshaler{}).UnmarshalTraces(body)
		if err != nil || r.URL.Path != "/v1/traces" || r.Header.Get("Content-Type") != "application/x-protobuf" {
			t.Errorf("%s %s %v: %v", r.Method, r.URL, r.Header, err)
		} else if answer(w, r, body) {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.spans = append(c.spans, spansIn(traces)...)
		}
	}))
	t.Cleanup(c.Close)
	return c
}

// The last command waits for the file that the collector makes on seeing a span.
const script = `
- {thinking: A plan., text: I'll look., calls: [{op: shell, command: echo one}, {op: file.write, path: denied, content: "x\n"}]}
- call:
    op: subagent.spawn
    prompt: Help
    turns: [{text: Helping., call: {op: shell, command: echo sub}}, {text: Helped.}]
- call: {op: shell, command: "until test -e SEEN; do sleep 0.1; done; echo work > made"}
- text: Done.
`

// runAgent returns the record, and what the program said on stderr.
func runAgent(t *testing.T, program string, vendor vendors.Vendor, dir, script string, args ...string) (string, string) {
	t.Helper()
	binary := vendortest.Binary(t, vendor, vendor.Capabilities(false).VersionsPinned[0])
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "script.yaml"), []byte(script), 0o600))
	testkit.Must(t, os.Mkdir(filepath.Join(dir, "work"), 0o700))
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, append([]string{"run", vendor.Kind(), "--hermetic", "--vendor-bin", binary,
		"--model-script=script.yaml", "--prompt=Go", "--workspace=work", "--retain-dir=record"}, args...)...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = []string{"HOME=" + t.TempDir(), "PATH=/usr/bin:/bin", "OTEL_EXPORTER_OTLP_HEADERS=Authorization=Basic%20placeholder"}
	if err := cmd.Run(); err != nil {
		t.Fatalf("%v: %s", err, &stderr)
	}
	return filepath.Join(dir, "record"), stderr.String()
}

const scoringCheck = `cat made; echo '{"reward":1,"style":0.5}' > "$METAHARNESS_SCORE"
mkdir "$METAHARNESS_ARTIFACTS/kept"; cp prepared "$METAHARNESS_ARTIFACTS/kept"`

func checkGrade(t *testing.T, record string) {
	t.Helper()
	out, _ := export(t, Options{Format: ATIF}, record)
	trial := filepath.Join(out, eventsOf(t, record)[0].Run)
	for name, want := range map[string]string{
		"verifier/reward.json": `{"reward":1,"style":0.5}`, "verifier/test-stdout.txt": "work", "artifacts/kept/prepared": "ready",
	} {
		if got := string(testkit.Read(t, trial, name)); got != want+"\n" {
			t.Errorf("%s has %q, want %q", name, got, want)
		}
	}
}

func TestRealRuns(t *testing.T) {
	if testing.Short() {
		t.Skip("needs the real vendor binaries")
	}
	program := vendortest.Metaharness(t)
	for _, vendor := range vendors.All {
		t.Run(vendor.Kind(), func(t *testing.T) {
			dir := t.TempDir()
			seen := filepath.Join(dir, "seen")
			var requests atomic.Int32
			live := newCollector(t, func(w http.ResponseWriter, r *http.Request, _ []byte) bool {
				if requests.Add(1) == 1 || r.Header.Get("Authorization") != "Basic placeholder" {
					w.WriteHeader(http.StatusServiceUnavailable)
					return false
				}
				return os.WriteFile(seen, nil, 0o600) == nil
			})
			record, said := runAgent(t, program, vendor, dir, strings.ReplaceAll(script, "SEEN", seen),
				"--stock", "--allow=shell,subagent.spawn", "--otlp-endpoint="+live.URL, "--otlp-content",
				"--setup=echo ready > prepared", "--check="+scoringCheck)
			checkGrade(t, record)
			spans := checkSpans(t, record)
			if diff := cmp.Diff(describe(spans), describe(live.spans)); diff != "" || said != "" {
				t.Errorf("the live spans are not the exported ones: %s%s", said, diff)
			}
			if !slices.ContainsFunc(spans, func(s ptrace.Span) bool {
				return s.Name() == "execute_tool Bash" && s.EndTimestamp() > s.StartTimestamp()
			}) {
				t.Error("no command took any time")
			}
			trial := checkATIF(t, record)
			first := listAt(trial.main(), "steps")[1]
			if calls := listAt(first, "tool_calls"); len(calls) != 2 || at(calls[1], "extra", "decision") != "deny" ||
				first["message"] != "I'll look." || first["reasoning_content"] != "A plan." {
				t.Errorf("the first reply is %v", first)
			}
			helper := outline(trial.files["trajectory.subagent-1.json"])
			if len(helper) != 3 || helper[0] != "user Help" || !strings.HasPrefix(helper[1], "agent Helping.+") || helper[2] != "agent Helped." {
				t.Errorf("the subagent's steps are %q", helper)
			}
			if out, _ := export(t, Options{Format: SWEBench}, record); !bytes.Contains(testkit.Read(t, out), []byte(`\n+work\n`)) {
				t.Errorf("the prediction is %s", testkit.Read(t, out))
			}
		})
	}
	t.Run("a collector that never answers", func(t *testing.T) {
		silent := newCollector(t, func(_ http.ResponseWriter, r *http.Request, _ []byte) bool {
			<-r.Context().Done()
			return false
		})
		record, said := runAgent(t, program, vendors.All[0], t.TempDir(), "[{call: {op: dir.list}}, {text: Done.}]", "--otlp-endpoint="+silent.URL)
		closed := payloads[*protocol.StreamClosed](eventsOf(t, record))
		if len(closed) != 1 || closed[0].ExitCode != 0 || !strings.Contains(said, "still busy") || !strings.Contains(said, "--as otlp") {
			t.Errorf("%v: %s", closed, said)
		}
	})
}

func TestSpansThatDoNotArriveAreReported(t *testing.T) {
	elsewhere := newCollector(t, func(http.ResponseWriter, *http.Request, []byte) bool { return true })
	for want, answer := range map[string]func(http.ResponseWriter, *http.Request){
		" of the run's spans (it answered 401": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
		"the whole trace (it answered 429":     func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) },
		"the whole trace (EOF":                 func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"2 of the run's spans (it rejected":    func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("\x0a\x05\x08\x02\x12\x01x")) },
		"(it answered 307": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere.URL+"/v1/traces", http.StatusTemporaryRedirect)
		},
	} {
		server := newCollector(t, func(w http.ResponseWriter, r *http.Request, body []byte) bool {
			if bytes.Contains(body, []byte("invoke_agent")) {
				answer(w, r)
			}
			return false
		})
		c, err := otlp.NewCollector(server.URL+"?key=canary", func(string) string { return "" })
		testkit.Must(t, err)
		err = c.Follow(released+"/record", false)()
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "canary") || len(elsewhere.spans) > 0 {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
