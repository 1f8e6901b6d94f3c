// Package deck sits in the broker, between a vendor and its model. It puts all that passes on a tape,
// and with a [Player] it answers from an earlier one.
package deck

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/store/modelapi"
	"github.com/metaharness/metaharness/internal/store/tape"
)

// A Deck serves one run. It writes the tape beside the traffic, so that neither waits for the other.
type Deck struct {
	Tape  *tape.Writer
	Began time.Time
	Mask  func([]byte) []byte
	// Lost hears that something could not be taped.
	Lost   func(error)
	Player *Player // nil unless it is a rerun

	mu       sync.Mutex
	requests int
	latest   map[string]int // each agent's last request
	unkept   sync.WaitGroup
	draining bool
}

func (d *Deck) now() tape.Moment { return tape.MomentOf(time.Since(d.Began)) }

// Requests counts those that have come.
func (d *Deck) Requests() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.requests
}

// NoteCall ties a call to its agent's last request.
func (d *Deck) NoteCall(id, agent string) error {
	d.mu.Lock()
	request := d.latest[agent]
	d.mu.Unlock()
	return d.Tape.Call(id, request)
}

// Drain waits until all that has come is on the tape, and takes no more until the next [Deck.Through].
// The broker must have been closed, which ends the requests that are under way.
func (d *Deck) Drain() {
	d.mu.Lock()
	d.draining = true
	d.mu.Unlock()
	d.unkept.Wait()
}

// Through puts the deck in front of the way to the model.
func (d *Deck) Through(model http.Handler) http.Handler {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.draining = false
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { d.serve(w, r, model) })
}

func (d *Deck) admit(r *http.Request) (request tape.Request, admitted bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.draining {
		return request, false
	}
	d.unkept.Add(1)
	d.requests++
	request = tape.Request{Number: d.requests, At: d.now(), Method: r.Method, Path: r.URL.Path, Speaker: modelapi.SpeakerOf(r.Header)}
	if d.latest == nil {
		d.latest = map[string]int{}
	}
	if modelapi.Converses(request.Path) {
		d.latest[request.Agent] = request.Number
	}
	return request, true
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if err := checkPlain(r.Header); err != nil {
		return nil, err
	}
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), tape.MaxBody)+bytes.MinRead))
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, tape.MaxBody))
	return body.Bytes(), err
}

var errPacked = errors.New("a credential in it could not be masked")

func checkPlain(header http.Header) error {
	if packing := header.Get("Content-Encoding"); packing != "" && packing != "identity" {
		return fmt.Errorf("it is packed with %.20q, so %w", packing, errPacked)
	}
	return nil
}

func (d *Deck) serve(w http.ResponseWriter, r *http.Request, model http.Handler) {
	body, err := readBody(w, r)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge || errors.Is(err, errPacked) {
		d.Lost(fmt.Errorf("a request to the model can't be taped: %w", err))
	}
	var request tape.Request
	admitted := err == nil
	if admitted {
		request, admitted = d.admit(r)
	}
	if !admitted {
		http.Error(w, "metaharness did not send the request, since it could not tape it", http.StatusBadRequest)
		return
	}
	var played *play
	if d.Player != nil {
		played = d.Player.take(request, body)
		body = played.body
	}
	answer := &capture{ResponseWriter: w, now: d.now, answer: tape.Answer{Number: request.Number, Cut: true}}
	answered := make(chan struct{})
	go d.keep(request, body, answer, answered)
	defer close(answered) // also when the relay aborts, by a panic

	if played == nil || played.await(r.Context()) {
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		r.Header.Set("Accept-Encoding", "identity")
		model.ServeHTTP(answer, r)
		if r.Context().Err() != nil && answer.answer.Status == http.StatusBadGateway {
			answer.answer.Status = 0 // the relay's word on a vendor that has hung up
		}
	} else {
		answer.answer.Played = true
		played.write(r.Context(), answer)
	}
	answer.answer.Cut = false
}

func (d *Deck) keep(request tape.Request, body []byte, c *capture, answered <-chan struct{}) {
	defer d.unkept.Done()
	if err := d.Tape.Request(request, d.Mask(body)); err != nil {
		d.Lost(err)
		return
	}
	<-answered
	err := c.err
	if err == nil && c.answer.Status != 0 {
		err = d.Tape.Answer(c.finish(d.Mask))
	}
	if err != nil {
		d.Lost(err)
	}
}

// A capture keeps a copy of an answer as it passes.
type capture struct {
	http.ResponseWriter
	now    func() tape.Moment
	answer tape.Answer
	body   []byte
	err    error
}

// Unwrap lets the relay flush each piece.
func (c *capture) Unwrap() http.ResponseWriter { return c.ResponseWriter }

func (c *capture) WriteHeader(status int) {
	if status >= http.StatusOK {
		c.answer.Status, c.answer.First = status, c.now()
		c.answer.End = c.answer.First
		if err := checkPlain(c.Header()); err != nil {
			c.err = fmt.Errorf("an answer of the model's can't be taped: %w", err)
		}
	}
	c.ResponseWriter.WriteHeader(status)
}

func (c *capture) Write(piece []byte) (int, error) {
	if c.answer.End = c.now(); c.body == nil {
		c.answer.First = c.answer.End
	}
	if len(c.body)+len(piece) > tape.MaxBody {
		c.err = fmt.Errorf("an answer of the model's is over the tape's limit of %d MiB", tape.MaxBody>>20)
		return 0, c.err
	}
	c.body = append(c.body, piece...)
	return c.ResponseWriter.Write(piece)
}

// finish masks a stream once its pieces are joined, since a secret may lie across two.
func (c *capture) finish(mask func([]byte) []byte) tape.Answer {
	answer := c.answer
	if body := jsontext.Value(mask(c.body)); body.IsValid(modelapi.AsWritten) {
		answer.Body, answer.Cut = body, false
		return answer
	}
	for _, event := range modelapi.ReadStream(c.body) {
		answer.Stream = append(answer.Stream, mask(event))
	}
	if answer.Stream == nil {
		answer.Text = strings.ToValidUTF8(string(mask(c.body)), "\ufffd")
	} else {
		answer.Cut = !answer.Stream.Answer().Ended // a vendor may hang up as soon as it has the last event
	}
	return answer
}
