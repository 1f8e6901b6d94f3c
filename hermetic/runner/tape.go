package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/store/drift"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/store/tape"
	"github.com/metaharness/metaharness/internal/world/deck"
	"github.com/metaharness/metaharness/protocol"
)

// taping is what a run has for its tape, and for the one that it plays.
type taping struct {
	deck     *deck.Deck   // nil without a tape
	listener net.Listener // the broker's, for a vendor that is not confined

	// The run's lock guards these.
	watcher       *drift.Watcher // nil unless it is a rerun
	rerun         protocol.Rerun
	replacedFrame string // the digest of the frame that a fork's has taken the place of
	bypassed      bool   // the vendor has reached a model some other way

	secretsMu sync.Mutex
	secrets   []string
	masker    record.Masker
}

// hide adds secrets, such as a login's token that was renewed during the run.
func (t *taping) hide(secrets ...string) {
	t.secretsMu.Lock()
	defer t.secretsMu.Unlock()
	for _, secret := range secrets {
		if !slices.Contains(t.secrets, secret) {
			t.secrets = append(t.secrets, secret)
			t.masker = record.NewMasker(t.secrets)
		}
	}
}

func (t *taping) mask(content []byte) []byte {
	t.secretsMu.Lock()
	masker := t.masker
	t.secretsMu.Unlock()
	masked, _ := masker.Mask(content)
	return masked
}

func (t *taping) stopListening() {
	if t.listener != nil {
		_ = t.listener.Close() // the broker may have
	}
}

func (t *taping) drain() {
	if t.deck != nil {
		t.deck.Drain()
	}
}

// readyTape comes before the plan, which needs the broker's address and a rerun's files.
func (r *Run) readyTape(ctx context.Context) (err error) {
	if !r.req.Tape {
		return nil
	}
	if !r.req.confined() {
		if r.taping.listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return fmt.Errorf("%w needs a port on loopback: %w", advice.Flag("tape"), err)
		}
		r.req.host.BrokerURL = "http://" + r.taping.listener.Addr().String()
	}
	return r.restoreStart(ctx)
}

func (r *Run) startTape(ctx context.Context) error {
	if !r.req.Tape {
		return nil
	}
	if r.plan.Broker == nil {
		return advice.With(fmt.Errorf("%w is not available for %s", advice.Flag("tape"), r.plan.Adapter), "leave it out")
	}
	t, start := &r.taping, r.req.tapeStart()
	t.hide(append(r.plan.Secrets(), r.req.host.Placeholder)...)
	var archive []byte
	start.Files, archive = r.noteStart(ctx)
	start.Began = time.Now()

	file, err := r.record.Add(record.Tape)
	var writer *tape.Writer
	if err == nil {
		writer, err = tape.NewWriter(file, start, t.mask)
	}
	if err == nil && archive != nil {
		err = r.record.Put(record.StartFiles, func(to io.Writer) error {
			_, err := to.Write(archive)
			return err
		})
	}
	if err != nil {
		return unwritten("starting the tape", err)
	}
	t.deck = &deck.Deck{Tape: writer, Began: start.Began, Mask: t.mask, Lost: r.tapeLost}
	if r.req.taped != nil {
		r.startPlayer()
	}
	return nil
}

func (req *request) tapeStart() tape.Start {
	spec := req.spec
	start := tape.Start{
		Resumes: req.Resume, Model: req.Model, Effort: req.Effort, MaxTurns: req.MaxTurns, Offer: req.Offer, Seeds: req.Seeds,
		Images: spec.Images, SystemPrompt: tape.DocumentOf(spec.SystemPrompt), Agents: tape.DocumentOf(spec.Agents),
	}
	for _, document := range spec.Context {
		start.Context = append(start.Context, *tape.DocumentOf(&document))
	}
	if taped := req.taped; taped != nil {
		start.Parent = tape.Parent{Run: taped.plan.Run, Record: req.Rerun, ForkAt: taped.forkCall}
		start.Masks = taped.credentialKind()
	}
	return start
}

// connectOnHost gives a taped vendor that is not confined its broker.
func (r *Run) connectOnHost() (err error) {
	if r.taping.listener == nil {
		return nil
	}
	refused := func(target, why string) {
		<-r.started
		r.locked(func() {
			r.say(&protocol.Warning{Code: "EGRESS_REFUSED", Message: text.Line(fmt.Sprintf("the tape's broker refused %s: %s", target, why), 1000)})
		})
		r.feed.waitBelow(eventBacklog)
	}
	if r.broker, err = r.newBroker(r.plan, nil, refused); err == nil {
		r.broker.ServeModel(r.taping.listener)
	}
	return err
}

func (r *Run) tapeLost(cause error) {
	<-r.started
	r.locked(func() { r.loseTape(cause) })
}

func (r *Run) loseTape(cause error) {
	r.refuse(fmt.Errorf("the tape could not be written: %w", cause))
}

var errPastTape = errors.New("the vendor reached a model past the tape; managed settings that name an endpoint can cause that, and --sandbox shuts them out")

// watchForBypass needs the vendor's own count, which a rerun then takes out.
func (r *Run) watchForBypass(payload protocol.EventPayload) {
	t := &r.taping
	if e, ok := payload.(*protocol.Usage); ok && t.deck != nil && e.Usage.Total() > 0 && t.deck.Requests() == 0 {
		t.bypassed = true
		r.refuse(errPastTape)
	}
}

// showTape takes each event, once it is in the record.
func (r *Run) showTape(event protocol.Event) {
	t := &r.taping
	if t.deck == nil {
		return
	}
	if e, ok := event.Payload.(*protocol.ToolRequested); ok {
		if err := t.deck.NoteCall(e.CallID, event.AgentID); err != nil {
			r.loseTape(err)
		}
	}
	if t.watcher != nil {
		r.compareWithTape(event)
	}
}
