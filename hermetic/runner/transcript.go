package runner

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/textfile"
)

// A transcript gives a vendor's records, each as one line that is valid until the next.
type transcript struct {
	unit string // what its user would count
	next func() ([]byte, error)
}

var errLongRecord = fmt.Errorf("it is over the limit of %d MiB", maxVendorLine>>20)

// packings are known by how a file begins.
var packings = map[string]string{
	"\x1f\x8b": "gzip", "PK\x03\x04": "zip", "\x28\xb5\x2f\xfd": "zstd", "\xfd7zXZ": "xz", "BZh9": "bzip2",
}

// openTranscript tells the forms apart by their start: JSON Lines, as the vendor writes them;
// one array, as a CI job saves them; and indented objects, as jq prints them.
func openTranscript(source io.Reader) (transcript, error) {
	in := bufio.NewReader(source)
	mark, _ := in.Peek(3) // an error comes again with the first record
	if text.IsUTF16(mark) {
		in = bufio.NewReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	} else {
		_, _ = in.Discard(len(mark) - len(text.TrimBOM(mark))) // they have been peeked
	}
	start := peekStart(in)
	for magic, name := range packings {
		if bytes.HasPrefix(start, []byte(magic)) {
			return transcript{}, fmt.Errorf("the transcript is packed with %s; unpack it first", name)
		}
	}
	switch squeezed := strings.NewReplacer(" ", "", "\t", "", "\r", "").Replace(string(start)); {
	case strings.HasPrefix(squeezed, "{\n"), strings.HasPrefix(squeezed, "[\n"),
		strings.HasPrefix(squeezed, "[{"), strings.HasPrefix(squeezed, "[]"):
		return transcript{"record", newValues(in).next}, nil
	}
	lines := textfile.NewLines(in, maxVendorLine)
	return transcript{"line", func() ([]byte, error) {
		line, err := lines.Next()
		if errors.Is(err, textfile.ErrLongLine) {
			err = errLongRecord
		}
		return bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r")), err
	}}, nil
}

// peekStart returns a few bytes from the first that is not blank. It waits for no
// more than one line, since the transcript may be a live pipe.
func peekStart(in *bufio.Reader) []byte {
	for size := 1; ; size++ {
		start, err := in.Peek(size)
		start = bytes.TrimLeft(start, " \t\r\n")
		if err != nil || len(start) >= 16 || bytes.HasSuffix(start, []byte("\n")) {
			return start
		}
	}
}

// values reads JSON values, and those in an array, one at a time.
type values struct {
	source  io.LimitedReader
	decoder *jsontext.Decoder
	line    jsontext.Value
}

func newValues(source io.Reader) *values {
	v := &values{source: io.LimitedReader{R: source}}
	v.decoder = jsontext.NewDecoder(&v.source, loosejson.Options)
	return v
}

func (v *values) next() ([]byte, error) {
	v.source.N = maxVendorLine
	for v.atBracket() {
		if _, err := v.decoder.ReadToken(); err != nil {
			return nil, v.explain(err)
		}
	}
	value, err := v.decoder.ReadValue()
	if err != nil {
		return nil, v.explain(err)
	}
	v.line = append(v.line[:0], value...)
	err = v.line.Compact(loosejson.Options)
	return v.line, err
}

// atBracket reports whether the array that holds the records opens or closes next.
func (v *values) atBracket() bool {
	kind := v.decoder.PeekKind()
	return kind == ']' || kind == '[' && v.decoder.StackDepth() == 0
}

func (v *values) explain(err error) error {
	syntax, malformed := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case v.source.N == 0:
		return errLongRecord
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the JSON is cut off there")
	case malformed:
		return fmt.Errorf("not valid JSON at byte %d: %w", syntax.ByteOffset, syntax.Err)
	}
	return err
}
