package live

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/metaharness/metaharness/conformance"
	"github.com/metaharness/metaharness/conformance/model"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/world/scratch"
	"github.com/metaharness/metaharness/protocol"
)

// No vector comes near this unless something hangs.
const vectorTimeout = 3 * time.Minute

// A stage is one vector's world: a folder that holds the operator's home and a
// working folder, and a scripted model. In every string that a vector hands it,
// $DIR is that folder.
type stage struct {
	Target
	ctx     context.Context
	dir     string
	in      string // where the user is, within dir
	env     []string
	wrapper []string // starts metaharness
	user    int      // zero for the current one
	model   *model.Server
	cleanup []func()

	mu       sync.Mutex
	requests []model.Request
	runs     int
}

// Vectors share the machine, unless one needs all of it.
var machine sync.RWMutex

// alone keeps a heavy vector from starving the others into their time-outs.
func (s *stage) alone() {
	machine.RUnlock()
	machine.Lock()
	s.cleanup = append(s.cleanup, func() { machine.Unlock(); machine.RLock() })
}

// A halt ends a vector early, by a panic that Run recovers.
type halt struct {
	detail  string
	skipped bool
}

// Run carries out the vector.
func (v Vector) Run(ctx context.Context, target Target) conformance.Result {
	return v.runWithin(ctx, target, vectorTimeout)
}

func (v Vector) runWithin(ctx context.Context, target Target, limit time.Duration) (result conformance.Result) {
	result = conformance.Result{ID: v.ID, Tier: "live", Passed: true, Detail: v.Claim}
	machine.RLock()
	defer machine.RUnlock()
	ctx, cancel := context.WithTimeout(ctx, limit)
	s := &stage{Target: target, ctx: ctx, in: "work"}
	defer func() {
		cancel()
		for _, undo := range slices.Backward(s.cleanup) {
			undo()
		}
		switch stopped := recover().(type) {
		case nil:
		case halt:
			result.Passed, result.Skipped, result.Detail = false, stopped.skipped, stopped.detail
		default:
			panic(stopped)
		}
	}()
	s.build()
	v.check(s)
	return result
}

func (s *stage) build() {
	var err error
	s.dir, err = scratch.Temp("metaharness-live-")
	s.must(err)
	s.cleanup = append(s.cleanup, func() { _ = scratch.Remove(s.dir) }) // the verdict is already in
	for _, name := range []string{"home", "work", "tmp"} {
		s.must(os.Mkdir(s.path(name), 0o700))
	}
	s.env = []string{"HOME=" + s.path("home"), "TMPDIR=" + s.path("tmp"), "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8",
		"GORACE=halt_on_error=1 atexit_sleep_ms=0"} // for a build with the race detector
}

func (s *stage) fail(format string, args ...any) { panic(halt{detail: fmt.Sprintf(format, args...)}) }
func (s *stage) skip(why string)                 { panic(halt{why, true}) }

func (s *stage) must(err error) {
	if err != nil {
		s.fail("staging the vector: %v", err)
	}
}

func (s *stage) require(holds bool, format string, args ...any) {
	if !holds {
		s.fail(format, args...)
	}
}

// eventually waits for something that another process brings about.
func (s *stage) eventually(within time.Duration, what string, holds func() bool) {
	for deadline := time.Now().Add(within); !holds(); time.Sleep(10 * time.Millisecond) {
		s.require(time.Now().Before(deadline) && s.ctx.Err() == nil, "not within %s: %s", within, what)
	}
}

func (s *stage) path(name string) string   { return filepath.Join(s.dir, name) }
func (s *stage) expand(text string) string { return strings.ReplaceAll(text, "$DIR", s.dir) }

func (s *stage) setenv(entries ...string) {
	for _, entry := range entries {
		s.env = append(s.env, s.expand(entry))
	}
}

// write takes pairs of a name and a content.
func (s *stage) write(pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		file := s.path(pair[0])
		s.must(errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(s.expand(pair[1])), 0o755)))
	}
}

func (s *stage) read(name string) string {
	content, err := os.ReadFile(s.path(name))
	s.require(err == nil, "%s does not exist, and should", name)
	return string(content)
}

func (s *stage) has(name string) bool { return realpath.Exists(s.path(name)) }

func (s *stage) present(names ...string) {
	for _, name := range names {
		s.require(s.has(name), "%s does not exist, and should", name)
	}
}

func (s *stage) absent(names ...string) {
	for _, name := range names {
		s.require(!s.has(name), "%s exists, and should not", name)
	}
}

// sealed returns a frame that admits the operations.
func (s *stage) sealed(node string, operations ...string) string {
	frame := &protocol.Frame{
		Workflow: protocol.Workflow{ID: "live", Version: "1"}, Node: protocol.Node{ID: node},
		Step:        protocol.Step{Workflow: "live", State: node, Index: 1, Attempt: 1},
		Obligations: []protocol.Demand{{Text: "obligation-of-" + node}},
	}
	for _, name := range operations {
		operation, err := protocol.ParseOperation(name)
		s.must(err)
		frame.Operations = append(frame.Operations, operation)
	}
	s.must(frame.Seal())
	data, err := frame.MarshalJSON()
	s.must(err)
	return string(data)
}

// script starts a new model, and forgets what reached the last one.
func (s *stage) script(turns ...string) {
	script, err := model.Parse([]byte(s.expand("- " + strings.Join(turns, "\n- "))))
	s.must(err)
	s.mu.Lock()
	s.requests = nil
	s.mu.Unlock()
	server, err := model.Serve(script, func(r model.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.requests = append(s.requests, r)
	})
	s.must(err)
	s.model, s.cleanup = server, append(s.cleanup, func() { _ = server.Close() }) // as in build
}

func bash(command string) string { return fmt.Sprintf("call: {op: shell, command: %q}", command) }

const done = "text: done"

func (s *stage) seen() []model.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// firstSeen is the first request that held the text, from 1, or else 0.
func (s *stage) firstSeen(text string) int {
	return 1 + slices.IndexFunc(s.seen(), func(r model.Request) bool {
		return bytes.Contains(r.Body, []byte(s.expand(text))) || strings.Contains(fmt.Sprint(r.Header), text)
	})
}

func (s *stage) modelSaw(texts ...string) {
	for _, text := range texts {
		s.require(s.firstSeen(text) > 0, "%.80q did not reach the model", text)
	}
}

func (s *stage) modelNeverSaw(texts ...string) {
	for _, text := range texts {
		s.require(s.firstSeen(text) == 0, "%.80q reached the model", text)
	}
}

func (s *stage) modelUnused() {
	s.require(len(s.seen()) == 0, "the model got %d requests, and should have got none", len(s.seen()))
}
