package redact

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
)

// Cut hides the secrets of at most limit bytes of text, and says how long it was.
func (r Redactor) Cut(text string, limit int) string {
	if len(text) <= limit {
		return r.Text(text)
	}
	// A secret that straddles the limit is found whole first.
	const overlap = 4 << 10
	kept := r.Text(text[:min(len(text), limit+overlap)])
	return fmt.Sprintf("%s… [%d"+cutEnd, strings.ToValidUTF8(kept[:min(len(kept), limit)], ""), len(text))
}

const cutEnd = " bytes in all]"

// WasCut reports whether text holds something that Cut has shortened.
func WasCut(text string) bool { return strings.Contains(text, cutEnd) }

// JSON hides the secrets in each string, and every value under a secret's name.
// What is not JSON, or is longer than limit even with its strings cut, comes
// back as one string.
func (r Redactor) JSON(data []byte, limit int) []byte {
	var out bytes.Buffer
	in, enc := loosejson.NewDecoder(data), jsontext.NewEncoder(&out, loosejson.Options)
	for written := 0; written <= 2*limit; {
		token, err := in.ReadToken()
		if errors.Is(err, io.EOF) && out.Len() > 0 {
			return bytes.TrimSpace(out.Bytes())
		}
		if err != nil {
			break
		}
		var name string
		if token.Kind() == '"' {
			if kind, index := in.StackIndex(in.StackDepth()); kind == '{' && index%2 == 1 {
				name = token.String()
			}
			token = jsontext.String(r.Cut(token.String(), limit))
		}
		written += len(token.String()) + 1
		err = enc.WriteToken(token)
		if kind := in.PeekKind(); isSecretName(name) && (kind == '"' || kind == '0' || kind == '[' || kind == '{') {
			err = errors.Join(err, in.SkipValue(), enc.WriteToken(jsontext.String(Mark)))
		}
		if err != nil || in.StackDepth() == 0 && in.PeekKind() != 0 {
			break
		}
	}
	quoted, _ := jsontext.AppendQuote(nil, r.Cut(string(data), limit)) // invalid UTF-8 is replaced
	return quoted
}
