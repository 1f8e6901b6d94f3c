package otlp

import (
	"bufio"
	"cmp"
	"io"
	"slices"
	"sync"
)

// A File is one request to a collector, with the spans of any number of runs.
type File struct {
	out      *bufio.Writer
	protobuf bool
	content  bool

	begun bool // a span has been written as JSON
	err   error
}

// NewFile writes JSON unless protobuf is asked for. Text from a person, a model or a tool needs content.
func NewFile(w io.Writer, protobuf, content bool) *File {
	f := &File{out: bufio.NewWriterSize(w, 256<<10), protobuf: protobuf, content: content}
	if !protobuf {
		f.write([]byte(jsonStart))
	}
	return f
}

// Add takes one run's spans, which read makes with the tracer. They are kept only if it returns true.
func (f *File) Add(read func(*Tracer) bool) {
	var encoded []message // a span each, since one buffer would be copied whenever it grew
	spans := make(chan *span, 1024)
	var encoding sync.WaitGroup
	encoding.Go(func() { // beside the reading, which takes about as long
		for s := range spans {
			encoded = append(encoded, f.encode(s))
		}
	})
	keep := read(newTracer(f.content, func(s *span) { spans <- s }))
	close(spans)
	encoding.Wait()
	if !keep {
		return
	}
	if f.protobuf {
		f.write(request(slices.Concat(encoded...)))
		return
	}
	for _, data := range encoded {
		if f.begun {
			f.write([]byte(","))
		}
		f.write(data)
		f.begun = true
	}
}

func (f *File) encode(s *span) message {
	if f.protobuf {
		return message{}.span(s)
	}
	data, err := s.json()
	f.err = cmp.Or(f.err, err)
	return data
}

// Close returns the first error.
func (f *File) Close() error {
	if !f.protobuf {
		f.write([]byte(jsonEnd))
	}
	return cmp.Or(f.err, f.out.Flush())
}

func (f *File) write(data []byte) {
	_, _ = f.out.Write(data) // Flush returns the error
}
