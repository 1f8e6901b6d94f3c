// Package content looks at what a tool returned. Its findings are advice: content
// is no request to do anything, so they stop nothing, and they quote none of it.
package content

import (
	"strings"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/store/redact"
	"github.com/metaharness/metaharness/protocol"
)

var (
	secret   = guard.Rule{Code: "CONTENT_SECRET", Verdict: protocol.VerdictWarn, Safer: "The model has seen it, so consider replacing it."}
	personal = guard.Rule{Code: "CONTENT_PERSONAL_DATA", Verdict: protocol.VerdictWarn, Safer: "Give the agent made-up data to work with."}
	injected = guard.Rule{Code: "CONTENT_INJECTION", Verdict: protocol.VerdictWarn, Safer: "Check what the agent did next."}
)

// maxScanned is several times what the vendor shows a model of one result.
const maxScanned = 1 << 20

// Scan reads the strings in JSON values.
func Scan(values ...[]byte) protocol.Findings {
	var s guard.Scan
	for _, value := range values {
		text := stringsIn(value)
		for _, kind := range redact.Shapes(text) {
			s.Report(secret, "", "the result holds "+kind)
		}
		for _, kind := range personalData(text) {
			s.Report(personal, "", "the result holds "+kind)
		}
		for _, kind := range injections(text) {
			s.Report(injected, "", "the result holds "+kind)
		}
	}
	return s.Findings
}

func stringsIn(value []byte) string {
	var text strings.Builder
	for part := range loosejson.Strings(value) {
		text.WriteString(part[:min(len(part), maxScanned-text.Len())] + "\n")
		if text.Len() >= maxScanned {
			break
		}
	}
	return text.String()
}
