package record

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
)

// A Masker hides a run's credential.
type Masker [][]byte

// NewMasker looks for each secret as it is and as JSON escapes it.
func NewMasker(secrets []string) Masker {
	var m Masker
	for _, secret := range secrets {
		if len(secret) < adapter.ShortestSecret {
			continue
		}
		quoted, _ := jsontext.AppendQuote(nil, secret) // invalid UTF-8 is replaced, as the vendor would
		m = append(m, quoted[1:len(quoted)-1], []byte(secret))
	}
	// One secret may hold another, and must not be left half masked.
	slices.SortStableFunc(m, func(a, b []byte) int { return len(b) - len(a) })
	return slices.CompactFunc(m, bytes.Equal)
}

// Mask returns line itself when there is nothing to hide.
func (m Masker) Mask(line []byte) (masked []byte, changed bool) {
	for _, secret := range m {
		if bytes.Contains(line, secret) {
			line, changed = bytes.ReplaceAll(line, secret, []byte(adapter.Mask)), true
		}
	}
	return line, changed
}

// Copy masks a stream, in bounded memory. It leaves alone the lines for which
// spare, if there is one, is true.
func (m Masker) Copy(w io.Writer, r io.Reader, spare func(lineStart []byte) bool) error {
	overlap := 0
	for _, secret := range m {
		overlap = max(overlap, len(secret)-1)
	}
	in, out := bufio.NewReaderSize(r, 64<<10), bufio.NewWriter(w)
	var pending []byte
	for atStart, spared := true, false; ; {
		part, err := in.ReadSlice('\n')
		if atStart {
			spared = spare != nil && spare(part)
		}
		if pending = append(pending, part...); !spared {
			pending, _ = m.Mask(pending)
		}
		// The end of a part may be the start of a secret.
		ready := len(pending)
		if atStart = !errors.Is(err, bufio.ErrBufferFull); !atStart {
			ready = max(0, ready-overlap)
		}
		if _, err := out.Write(pending[:ready]); err != nil {
			return err
		}
		pending = append(pending[:0], pending[ready:]...)
		if in.Buffered() == 0 {
			if err := out.Flush(); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil && atStart {
			return err
		}
	}
}
