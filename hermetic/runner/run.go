// Package runner carries out a run: it starts the vendor under a keeper, holds
// each tool call until it is decided, keeps the record, and ends on a verdict.
// It knows no vendor; an adapter supplies that.
//
// [Start] a run, range over [Run.Events], answer held calls with [Run.Decide],
// and take the verdict from [Run.Wait].
//
// Importing this package has two effects on a program. It can be started again
// as a run's keeper, which takes over during package initialization, before
// main. And on Linux, its first run makes it not dumpable, so that the agent's
// shell can't reach its descriptors or memory through /proc.
package runner

import (
	"context"
	"fmt"
	"iter"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/recent"
	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/world"
	"github.com/metaharness/metaharness/internal/world/broker"
	"github.com/metaharness/metaharness/internal/world/grade"
	"github.com/metaharness/metaharness/internal/world/hookline"
	"github.com/metaharness/metaharness/internal/world/inside"
	"github.com/metaharness/metaharness/internal/world/keeper"
	"github.com/metaharness/metaharness/internal/world/workspace"
	"github.com/metaharness/metaharness/protocol"
)

// A Run is a vendor at work. Its methods are safe for concurrent use.
type Run struct {
	req        *request
	plan       *adapter.LaunchPlan
	keeper     *keeper.Keeper
	world      world.World
	confined   *world.Confined // the same, unless it is the host
	vendor     *keeper.Process
	workFolder string // on this machine: the scratch workspace, or the mirror of the image's own
	mirror     *inside.Mirror
	// mirrorIsWhole says that it has all that the last agent left.
	mirrorIsWhole bool
	workspace     *workspace.Workspace // nil when the agent works in place
	bounds        bounds
	gate          *gate.Gate
	masker        record.Masker
	broker        *broker.Broker // nil without a sandbox or a tape
	listeners     []net.Listener // the broker's
	taping        taping
	probes        adapter.Probes
	instructions  map[string]string // the real path of each instruction file that was loaded

	folder        adapter.Scratch // as the world has it
	privates      int
	containerName string
	savedImages   []string
	before        before
	setupFailure  error
	lookout       *grade.Lookout // nil unless the agent could reach the hidden files
	agentsWork    string         // where its workspace lies while the check has another
	logged        map[string]bool
	cancelTask    context.CancelFunc
	artifacts     artifacts
	steps         steps // of a Harbor task

	record                     *record.Record
	events, transcript, stderr *record.File

	toVendor     *outbox
	hooks        *hookline.Listener // nil unless the plan asks for it
	feed         *feed
	watched      atomic.Bool // someone reads the feed
	killedVendor atomic.Bool
	commands     atomic.Int64
	started      chan struct{} // closed once the run has its session
	closed       chan struct{}
	result       Result

	// mu guards the rest. Lines, commands and timers each take it and do their
	// whole work, which spares a decision any handover between goroutines.
	mu       sync.Mutex
	session  adapter.Session
	sessions sessions // of a task that has steps
	seq      int64
	activity time.Time
	timers   []*time.Timer

	admits    admission
	kinds     admission                  // what is no longer asked about
	frames    map[string]*protocol.Frame // set for later turns, by digest
	inStep    *protocol.Frame
	turnEnded *adapter.Ending

	running map[string]journal.Entry // the outcome, so far, of each call that went on
	held    []*heldCall
	invoked map[string]invocation // by call
	decided recent.Set
	census  protocol.Census

	tokens          int64       // used so far; counted only under a limit
	background      []string    // the commands that the run waits for
	backgroundTimer *time.Timer // nil unless it waits for them

	begun       bool // the handshake has ended
	inputClosed bool
	done        bool            // the vendor's stdin is closed
	stopped     *adapter.Ending // why we ended the run, if we did
	refusal     error           // why the run was refused, or we failed
	recordLost  bool
	sealed      bool // stream.closed is out
}

// A Result is how a run ended.
type Result struct {
	protocol.StreamClosed

	RecordDir string
	Patch     string // the file of changes; empty when there are none
	Original  string // the folder that the patch applies to, if the workspace had one
	Workspace string // the scratch copy, if it was kept
	// LeftBehind says why the scratch folder could not be removed, which is tried after the record is sealed.
	LeftBehind error
}

// Start checks the options, runs the task's setup and starts the vendor. An error means
// that no run began. Cancelling ctx ends the run as a signal would.
func Start(ctx context.Context, a adapter.Adapter, options Options) (*Run, error) {
	req, holder, err := prepare(ctx, a, options)
	if err != nil {
		return nil, orCancelled(ctx, err)
	}
	r := &Run{
		req: req, keeper: holder, feed: newFeed(req.IdleTimeout), started: make(chan struct{}), closed: make(chan struct{}), activity: time.Now(),
		admits: req.admission(), frames: map[string]*protocol.Frame{}, running: map[string]journal.Entry{}, logged: map[string]bool{},
		invoked: map[string]invocation{},
		census:  protocol.Census{BySeam: map[protocol.Seam]int{}, ByDecider: map[protocol.Decider]int{}},
	}
	if req.Frame != nil {
		r.frames[req.Frame.Digest] = req.Frame
	}
	if err := r.launch(ctx); err != nil {
		return nil, orCancelled(ctx, err)
	}
	var task context.Context
	task, r.cancelTask = context.WithCancel(ctx)
	if r.vendor == nil {
		r.session, r.done = noSession{}, true
	} else {
		r.locked(r.openSession)
	}
	close(r.started)
	forget := context.AfterFunc(ctx, func() {
		r.endNow(killed(fmt.Sprintf("the run was cancelled: %v", context.Cause(ctx))))
	})
	go func() {
		r.carryOut(task)
		r.result.LeftBehind = r.cleanUp()
		r.result.Workspace, r.result.Original = r.keptWorkspace(), r.plan.Workdir.Source
		close(r.closed)
		go func() { r.feed.waitBelow(0); forget() }()
	}()
	return r, nil
}

// openSession begins to speak with a vendor that has started.
func (r *Run) openSession() {
	r.session, r.toVendor = r.req.adapter.NewSession(r.plan), &outbox{socket: r.vendor.Stdin}
	r.startClocks()
	r.apply(r.session.Start())
	r.sendTapedMessages()
	if session, ok := r.session.(adapter.HookSession); ok && r.hooks != nil {
		go r.serveHooks(r.hooks, session)
	}
}

// Events yields the run's events; the last is stream.closed. Range over it
// once. A run waits for a reader that falls behind, and ends if the reader
// leaves the loop early or stalls for the idle time-out.
func (r *Run) Events() iter.Seq[protocol.Event] {
	r.watched.Store(true)
	return func(yield func(protocol.Event) bool) {
		for entry, ok := r.feed.next(); ok; entry, ok = r.feed.next() {
			if !yield(entry.event) {
				r.readerGone("the embedder stopped reading events")
				return
			}
		}
	}
}

// RecordDir is the folder of the record, whose events grow as the run goes on.
func (r *Run) RecordDir() string { return r.record.Dir }

// Decide answers a held call. The error is a [*protocol.Refusal].
func (r *Run) Decide(callID string, decision protocol.Decision) error {
	return r.Send(protocol.Command{Payload: &protocol.ToolDecide{CallID: callID, Decision: decision}})
}

// Send carries out a command, numbering it if it has no ID. The error is a
// [*protocol.Refusal]. Its command.result is among the events, and that of a
// steer comes only once it has landed.
func (r *Run) Send(cmd protocol.Command) (err error) {
	if cmd.ID == "" {
		cmd.ID = r.nextCommandID()
	}
	err = refusal(protocol.TooLate, "the run is over")
	r.locked(func() { err = r.command(cmd, cmd.Validate()) })
	return err
}

func (r *Run) nextCommandID() string { return "go-" + strconv.FormatInt(r.commands.Add(1), 10) }

// CloseInput says that no more commands will come. When the embedder is
// asked and has no [Options.Decide], calls are denied from then on. A session ends after its queued turns.
func (r *Run) CloseInput() {
	r.locked(func() {
		r.inputClosed = true
		if r.req.Decisions == protocol.DecideByAsking && r.req.Decide == nil {
			r.denyHeld(inputClosed)
		}
		r.failInvocations(nobodyToAnswer, true)
		r.apply(r.session.Finish())
	})
}

// Wait returns once the run is over, its processes are dead and its record is
// on disk. If [Run.Events] was never called, the events go to the record alone.
func (r *Run) Wait() Result {
	if !r.watched.Load() {
		r.feed.abandon()
	}
	<-r.closed
	return r.result
}

// locked does one whole piece of work on the run, unless it is over.
func (r *Run) locked(work func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sealed {
		return
	}
	defer r.feed.wake()
	work()
	if r.refusal != nil {
		r.stop(adapter.Ending{Reason: protocol.Errored})
	}
}
