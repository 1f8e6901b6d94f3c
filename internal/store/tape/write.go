package tape

import (
	"io"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/store/modelapi"
)

// recentRequests is how many a new one is compared with. Any older one's parts are still found, one by one.
const recentRequests = 64

// A Writer is safe for concurrent use. It writes each line in one piece, and none after one has failed.
type Writer struct {
	mu      sync.Mutex
	out     io.Writer
	err     error
	numbers map[string]int // of the parts, as they were sent
	parts   []string       // as they are stored
	recent  []outline
}

// An outline is a body by the numbers of its parts.
type outline struct {
	request int
	fields  map[string][]int
}

// NewWriter writes the first line, through mask. The caller masks all that it hands over later.
func NewWriter(out io.Writer, start Start, mask func([]byte) []byte) (*Writer, error) {
	first, err := json.Marshal(line{Format: Format, Start: &start}, modelapi.AsWritten, json.Deterministic(true))
	if err == nil {
		_, err = out.Write(append(mask(first), '\n'))
	}
	return &Writer{out: out, numbers: map[string]int{}}, err
}

func (w *Writer) write(l line) error {
	if w.err != nil {
		return w.err
	}
	var data []byte
	if data, w.err = json.Marshal(l, modelapi.AsWritten); w.err == nil {
		_, w.err = w.out.Write(append(data, '\n'))
	}
	return w.err
}

// Answer must follow its request.
func (w *Writer) Answer(answer Answer) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.write(line{Answer: &answer})
}

// Call notes the request whose answer led to a call.
func (w *Writer) Call(id string, request int) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.write(line{Call: &callLine{id, request}})
}

// Request stores what is new in the body.
func (w *Writer) Request(request Request, raw []byte) error {
	body, notJSON := modelapi.Split(raw)
	w.mu.Lock()
	defer w.mu.Unlock()
	stored := &requestLine{Request: request}
	if notJSON != nil {
		stored.Text = string(raw)
		return w.write(line{Request: stored})
	}
	known := make([][]int, len(body))
	for i, field := range body {
		known[i] = w.lookUp(field.Parts)
	}
	like, own := w.likest(body, known), outline{request.Number, map[string][]int{}}
	stored.Like = like.request
	for i, field := range body {
		stored.Body = append(stored.Body, w.store(field, known[i], like.fields[field.Name]))
		if _, repeated := own.fields[field.Name]; !repeated {
			own.fields[field.Name] = known[i]
		}
	}
	w.recent = append(w.recent[max(0, len(w.recent)+1-recentRequests):], own)
	return w.write(line{Request: stored})
}

const unknown = -1

func (w *Writer) lookUp(parts []jsontext.Value) []int {
	numbers := make([]int, len(parts))
	for i, part := range parts {
		var found bool
		if numbers[i], found = w.numbers[string(part)]; !found {
			numbers[i] = unknown
		}
	}
	return numbers
}

// likest prefers the latest of those that share the most.
func (w *Writer) likest(body modelapi.Body, known [][]int) (like outline) {
	most := 0
	for _, earlier := range w.recent {
		shared := 0
		for i, field := range body {
			shared += commonStart(known[i], earlier.fields[field.Name])
		}
		if shared >= max(most, 1) {
			like, most = earlier, shared
		}
	}
	return like
}

func commonStart[T comparable](a, b []T) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// store fills in the numbers of the parts that had none.
func (w *Writer) store(field modelapi.Field, numbers, like []int) fieldLine {
	stored := fieldLine{Name: field.Name, List: field.List, Keep: commonStart(numbers, like)}
	for i := stored.Keep; i < len(numbers); i++ {
		sent := field.Parts[i]
		if number, found := w.numbers[string(sent)]; found {
			numbers[i] = number
			stored.Parts = append(stored.Parts, partLine{Old: &number})
			continue
		}
		compact := sent.Clone()
		_ = compact.Compact(modelapi.AsWritten) // it has been read as JSON
		part := partLine{New: compact}
		if i < len(like) {
			part = w.asEdit(compact, like[i])
		}
		key := string(sent)
		numbers[i], w.numbers[key] = len(w.parts), len(w.parts)
		if len(compact) != len(sent) {
			key = string(compact)
		}
		w.parts, stored.Parts = append(w.parts, key), append(stored.Parts, part)
	}
	return stored
}

// asEdit gives the part whole unless most of it is the old one.
func (w *Writer) asEdit(part jsontext.Value, number int) partLine {
	old := []byte(w.parts[number])
	head := commonStart(part, old)
	rest, oldRest := slices.Clone(part[head:]), old[head:]
	slices.Reverse(rest)
	slices.Reverse(oldRest)
	tail := commonStart(rest, oldRest)
	put := part[head : len(part)-tail]
	const worthwhile = 64
	if head+tail < max(len(put), worthwhile) || !utf8.Valid(put) {
		return partLine{New: part}
	}
	return partLine{Old: &number, Head: head, Put: string(put), Tail: tail}
}
