package tape

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/internal/store/modelapi"
)

// MaxBody bounds a request, and an answer. The APIs' own limits are far lower.
const MaxBody = 256 << 20

// A Tape is one that has been read.
type Tape struct {
	Start     Start
	Exchanges []*Exchange // in the order of their requests
	// Results are what the model was told of each call.
	Results map[string]string
	// Torn says that its last line was not whole, and is left out.
	Torn bool

	byCall map[string]*Exchange
	shown  map[string]bool
	told   map[string]Moment // when each result was sent
}

// An Exchange is a request, and its answer if one came.
type Exchange struct {
	Request
	Body modelapi.Body // nil unless it is a JSON object
	Sent *modelapi.Request
	// Before is the last request of the same conversation, or nil.
	Before *Exchange

	Answer *Answer
	Said   *modelapi.Answer // empty without an answer
}

// Answered reports whether the model gave a whole answer.
func (e *Exchange) Answered() bool {
	return e.Answer != nil && e.Answer.Status/100 == 2 && !e.Answer.Cut && e.Said.Error == ""
}

// New lists what the request added to its conversation, but for the model's own last answer.
func (e *Exchange) New() []modelapi.Item {
	if e.Before == nil {
		return e.Sent.Since(nil)
	}
	return slices.DeleteFunc(e.Sent.Since(e.Before.Sent), func(item modelapi.Item) bool { return item.Role == modelapi.Model })
}

// Of is the exchange whose answer made a call, or nil.
func (t *Tape) Of(callID string) *Exchange { return t.byCall[callID] }

// Shows reports whether the run's events have a call. They lack a script, whose own calls are each decided.
func (t *Tape) Shows(callID string) bool { return t.shown[callID] }

// EndedBy reports whether a model had been sent a call's result by the time of a request.
func (t *Tape) EndedBy(e *Exchange, callID string) bool {
	at, told := t.told[callID]
	return told && at <= e.At
}

type reader struct {
	Tape
	api       *modelapi.Reader
	parts     []jsontext.Value
	exchanges map[int]*Exchange
	calls     []callLine
}

// Read gives what came before a damaged line too, with the error.
func Read(in io.Reader) (*Tape, error) {
	r := &reader{api: modelapi.NewReader(), exchanges: map[int]*Exchange{}}
	defer r.link()
	lines := textfile.NewLines(in, 4*MaxBody)
	for number := 1; ; number++ {
		data, err := lines.Next()
		r.Torn = err == nil && !bytes.HasSuffix(data, []byte("\n"))
		isOver := r.Torn || errors.Is(err, io.EOF)
		switch {
		case isOver && number == 1:
			return &r.Tape, errors.New("it ends within its first line")
		case isOver:
			return &r.Tape, nil
		case err == nil:
			err = r.take(data, number == 1)
		}
		if err != nil {
			return &r.Tape, fmt.Errorf("line %d: %w", number, err)
		}
	}
}

func (r *reader) take(data []byte, isFirst bool) error {
	var l line
	err := json.Unmarshal(data, &l, modelapi.AsWritten)
	switch {
	case isFirst && l.Format != Format && l.Format != "":
		return fmt.Errorf("its format is %q, and this release reads %s; upgrade metaharness", l.Format, Format)
	case err != nil:
		return errors.New("it is not a line of a tape")
	case isFirst && (l.Format == "" || l.Start == nil):
		return errors.New("it is not the start of a tape")
	case isFirst:
		r.Start = *l.Start
	case l.Request != nil:
		return r.takeRequest(l.Request)
	case l.Answer != nil:
		return r.takeAnswer(l.Answer)
	case l.Call != nil:
		r.calls = append(r.calls, *l.Call)
	default:
		return errors.New("it has no request, answer or call")
	}
	return nil
}

var errLacking = errors.New("it builds on a part that the tape lacks")

func (r *reader) takeRequest(stored *requestLine) error {
	if stored.Number < 1 || r.exchanges[stored.Number] != nil {
		return fmt.Errorf("a request can't have the number %d here", stored.Number)
	}
	var like modelapi.Body
	if earlier := r.exchanges[stored.Like]; earlier != nil {
		like = earlier.Body
	}
	e := &Exchange{Request: stored.Request, Said: &modelapi.Answer{}}
	for _, field := range stored.Body {
		kept := like.Parts(field.Name)
		if field.Keep < 0 || field.Keep > len(kept) || !field.List && field.Keep+len(field.Parts) != 1 {
			return errLacking
		}
		parts := slices.Clip(kept[:field.Keep])
		for _, part := range field.Parts {
			value, err := r.part(part)
			if err != nil {
				return err
			}
			parts = append(parts, value)
		}
		e.Body = append(e.Body, modelapi.Field{Name: field.Name, List: field.List, Parts: parts})
	}
	e.Sent, r.exchanges[e.Number] = r.api.Read(e.Path, e.Body), e
	return nil
}

func (r *reader) part(stored partLine) (jsontext.Value, error) {
	value := stored.New
	if value == nil {
		if stored.Old == nil || *stored.Old < 0 || *stored.Old >= len(r.parts) {
			return nil, errLacking
		}
		old := r.parts[*stored.Old]
		if stored.Head == 0 && stored.Tail == 0 {
			return old, nil
		}
		if min(stored.Head, stored.Tail) < 0 || max(stored.Head, stored.Tail) > len(old) {
			return nil, errLacking
		}
		value = slices.Concat(old[:stored.Head], []byte(stored.Put), old[len(old)-stored.Tail:])
		if !value.IsValid(modelapi.AsWritten) {
			return nil, errLacking
		}
	}
	r.parts = append(r.parts, value)
	return value, nil
}

func (r *reader) takeAnswer(answer *Answer) error {
	e := r.exchanges[answer.Number]
	switch {
	case e == nil || e.Answer != nil:
		return fmt.Errorf("no request %d waits for this answer", answer.Number)
	case answer.Status < 200 || answer.Status > 599:
		return fmt.Errorf("%d is no status of an answer", answer.Status)
	}
	e.Answer, e.Said = answer, answer.Stream.Answer()
	if answer.Body != nil {
		e.Said = modelapi.ReadAnswer(answer.Body)
	}
	return nil
}

func (r *reader) link() {
	r.Exchanges = slices.SortedFunc(maps.Values(r.exchanges), func(a, b *Exchange) int { return cmp.Compare(a.Number, b.Number) })
	r.byCall, r.shown, r.Results = map[string]*Exchange{}, map[string]bool{}, map[string]string{}
	r.told = map[string]Moment{}
	for _, call := range r.calls {
		r.byCall[call.ID], r.shown[call.ID] = r.exchanges[call.Request], true
	}
	last := map[modelapi.Speaker]*Exchange{}
	for _, e := range r.Exchanges {
		if e.Sent.Purpose.InConversation() {
			e.Before, last[e.Speaker] = last[e.Speaker], e
		}
		for _, item := range e.Sent.Fresh() {
			// A subagent may inherit its parent's calls, with a stand-in for their results.
			if made := r.byCall[item.CallID]; item.Kind == modelapi.Result && made != nil && made.Speaker == e.Speaker {
				r.Results[item.CallID] = item.Text
				r.told[item.CallID] = cmp.Or(r.told[item.CallID], e.At)
			}
		}
		for _, id := range e.Said.Calls() {
			r.byCall[id] = e
		}
	}
}

// Names reports whether an answer has a call of that id. The vendor makes up the ids of any others.
func (t *Tape) Names(callID string) bool {
	e := t.byCall[callID]
	return e != nil && slices.Contains(e.Said.Calls(), callID)
}
