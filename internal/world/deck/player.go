package deck

import (
	"bytes"
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/metaharness/metaharness/internal/store/drift"
	"github.com/metaharness/metaharness/internal/store/modelapi"
	"github.com/metaharness/metaharness/internal/store/tape"
	"github.com/metaharness/metaharness/protocol"
)

// PlayOptions describe a rerun. Its functions are called with no lock held.
type PlayOptions struct {
	Tape        *tape.Tape
	Translation *drift.Translation
	// Joined are the messages that came within a turn. They are put into the conversation where they were.
	Joined []drift.Message
	// Stuck must end the run. The request that the tape can't answer waits for that.
	Stuck func(cause protocol.Cause, detail string)

	// Fork is the first exchange that a live model answers. Without one, no request goes on.
	Fork *tape.Exchange
	// ForkMessages join the conversation there.
	ForkMessages []string
	// Forked is called once, before the first request goes on.
	Forked func()
	// Told hears of each joined message, when it is put in.
	Told func(text string)
}

// A Player answers requests from a tape.
type Player struct {
	PlayOptions
	cues    []*cue
	threads []*thread
	fork    *cue

	mu       sync.Mutex
	changed  chan struct{} // closed, and replaced, whenever a wait may be over
	api      *modelapi.Reader
	bound    map[modelapi.Speaker]*thread
	ended    map[string]bool // the calls whose background work is not waited for
	diverged bool
	forked   bool
	played   int
	live     int
}

// NewPlayer starts nothing.
func NewPlayer(o PlayOptions) *Player {
	p := &Player{
		PlayOptions: o, changed: make(chan struct{}),
		api: modelapi.NewReader(), bound: map[modelapi.Speaker]*thread{}, ended: map[string]bool{},
	}
	p.cues, p.threads = layOut(o.Tape)
	for _, c := range p.cues {
		if c.Exchange == o.Fork {
			p.fork = c
		}
	}
	for _, message := range o.Joined {
		p.place(message)
	}
	return p
}

func (p *Player) place(message drift.Message) {
	holds := func(item modelapi.Item) bool { return strings.Contains(item.Text, message.Text) }
	before := p.Tape.Of(message.After)
	for _, c := range p.cues {
		if c.thread != nil && (before == nil || c.At > before.At) && slices.ContainsFunc(c.Sent.Fresh(), holds) {
			c.says = append(c.says, message.Text)
			return
		}
	}
}

func (p *Player) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	close(p.changed)
	p.changed = make(chan struct{})
}

// Ended says that a call has nothing running in the background, and never will.
func (p *Player) Ended(callID string) { p.update(func() { p.ended[callID] = true }) }

// Diverged says that what comes next on the tape may never come.
func (p *Player) Diverged() { p.update(func() { p.diverged = true }) }

// Counts are of the requests that the tape has answered, and that went on to a model.
func (p *Player) Counts() (played, live int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.played, p.live
}

// isFree reports whether a fork plays an answer with no tokens, so that the vendor's totals and limits
// cover only the live part. The vendor needs the true count only to know when to sum up.
func (p *Player) isFree(c *cue) bool {
	if p.fork == nil || c.thread == nil {
		return p.fork != nil
	}
	next := c.thread.after(c)
	return next == nil || next.Sent.Purpose != modelapi.Summary || p.isLive(next)
}

func (p *Player) isLive(c *cue) bool { return p.fork != nil && c.due >= p.fork.due }

// CountedTokens are those of a fork's taped part that the vendor will count all the same.
func (p *Player) CountedTokens() (tokens int64) {
	for _, c := range p.cues {
		if p.fork != nil && !p.isFree(c) && !p.isLive(c) {
			tokens += c.Said.Usage.Total()
		}
	}
	return tokens
}

// A play is what becomes of one request.
type play struct {
	*Player
	body    []byte // as the model gets it
	arrival time.Time
	request *modelapi.Request
	thread  *thread // nil outside a conversation
	cue     *cue
	repeats bool  // it has been played before
	miss    *miss // in the cue's place
	goesOn  bool  // with no wait
	told    []string
}

// take finds a request's answer, and waits for nothing.
func (p *Player) take(request tape.Request, raw []byte) *play {
	body, _ := modelapi.Split(raw) // any other is a lookup
	y := &play{Player: p, body: raw, arrival: time.Now()}
	p.update(func() {
		y.request = p.api.Read(request.Path, body)
		if y.request.Purpose.InConversation() {
			y.takeTurn(request.Speaker)
		} else if y.goesOn = p.forked; !y.goesOn {
			y.cue, y.miss = p.matchAside(request.Path, y.request)
		}
		if y.cue != nil {
			y.cue.arrived = true
		}
		if y.cue != nil && y.cue.Answer == nil {
			y.miss = ranOut("the taped run ended before request %d was answered", y.cue.Number)
		}
	})
	for _, words := range y.told {
		p.Told(words)
	}
	return y
}

func (y *play) takeTurn(speaker modelapi.Speaker) {
	t := y.threadOf(speaker, y.request)
	y.thread, y.goesOn, t.astray = t, t.live, t.live
	if t.summed && y.request.Purpose == modelapi.Turn {
		t.told = nil
	}
	t.summed = y.request.Purpose == modelapi.Summary
	if !t.live {
		y.learn(y.request)
		y.cue, y.miss = y.match(t, y.request)
	}
	if c := y.cue; c != nil {
		if y.repeats, t.last = c == t.last, c; !y.repeats {
			y.told = c.says
			y.tell(c.says)
		}
		if c == y.fork {
			y.tell(y.ForkMessages)
		}
	}
	if t.told != nil {
		y.body = y.request.With(t.told)
	}
}

func (y *play) tell(messages []string) {
	for _, words := range messages {
		y.thread.told = append(y.thread.told, modelapi.Message{Text: words, At: y.request.End()})
	}
}

// await returns when it is this request's turn, and reports whether a live model is to be asked.
func (y *play) await(ctx context.Context) (goesOn bool) {
	if y.cue != nil {
		defer y.update(func() { y.cue.released = true })
	}
	if y.miss != nil && y.request.Purpose == modelapi.Lookup {
		return false
	}
	isLost := y.miss != nil && y.miss.cause == protocol.CauseTapeNoAnswer && y.fork == nil
	if !y.goesOn && !y.repeats && !isLost {
		y.keepOrder(ctx)
	}
	if ctx.Err() != nil {
		return false
	}
	if y.cue != nil && y.cue == y.fork {
		y.Forked()
		y.update(func() { y.forked = true })
	}
	y.update(func() {
		isPast := y.goesOn || y.miss != nil || y.isLive(y.cue)
		switch goesOn = isPast && y.forked; {
		case goesOn && y.thread != nil:
			y.thread.live, y.thread.astray = true, true
			y.live++
		case goesOn:
			y.live++
		case isPast && y.miss == nil:
			y.miss = noAnswer("request %d comes after the fork, which the rerun has not reached", y.cue.Number)
		case !isPast:
			y.played++
		}
	})
	return goesOn
}

// write gives the taped answer, or has the run ended.
func (y *play) write(ctx context.Context, w http.ResponseWriter) {
	switch {
	case ctx.Err() != nil:
		return
	case y.miss != nil && y.request.Purpose == modelapi.Lookup:
		http.Error(w, "metaharness's tape does not have this", http.StatusNotFound) // a vendor then does without
		return
	case y.miss != nil:
		y.Stuck(y.miss.cause, y.miss.detail)
		<-ctx.Done() // an error would be retried, and then blamed on the API
		return
	}
	kind, body := y.translated()
	w.Header().Set("Content-Type", kind)
	w.WriteHeader(y.cue.Answer.Status)
	_, _ = w.Write(body) // a vendor that hung up needs no answer
	if y.cue.Answer.Cut {
		_ = http.NewResponseController(w).Flush() // as above
		panic(http.ErrAbortHandler)               // net/http's way to drop a connection
	}
}

func (y *play) translated() (contentType string, body []byte) {
	y.mu.Lock()
	defer y.mu.Unlock()
	answer, edit := y.cue.Answer, modelapi.Edit{Words: y.Translation.Apply, Free: y.repeats || y.isFree(y.cue)}
	switch {
	case answer.Stream != nil:
		var stream modelapi.Stream
		for _, event := range answer.Stream {
			stream = append(stream, edit.Apply(event))
		}
		contentType, body = "text/event-stream", stream.Bytes()
	case answer.Body != nil:
		contentType, body = "application/json", edit.Apply(answer.Body)
	default:
		contentType, body = "text/plain", []byte(answer.Text)
	}
	if id := y.cue.Said.ID; y.repeats && id != "" { // a vendor joins the messages that have one id
		body = bytes.ReplaceAll(body, []byte(id), []byte(id+"_"+strconv.Itoa(y.played)))
	}
	return contentType, body
}
