package report

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/view/calltext"
)

//go:embed page
var assets embed.FS

// The files are joined in this order, and so share one scope.
const (
	styles  = "base.css run.css overview.css"
	scripts = `dom.js figures.js view.js text.js verdict.js call.js timeline.js changes.js grade.js tape.js run.js pair.js
		plot.js variants.js tasks.js overview.js start.js`
)

// Trusted Types make the browser refuse any string as HTML, even from our own script.
const head = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src '%s'; script-src '%s'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>metaharness report</title>
<style>%s</style>
<main><noscript>This report is drawn by the script within it. Allow JavaScript to read it; it uses no network.</noscript></main>
`

// A page is being written. Its first error comes from end.
type page struct {
	*bufio.Writer
	script []byte
	err    error
}

func (p *page) begin() {
	style := p.join("", styles)
	p.script = p.join("'use strict';\n", scripts)
	fmt.Fprintf(p, head, hashSource(style), hashSource(p.script), style)
}

func (p *page) join(start, names string) []byte {
	joined := []byte(start)
	for name := range strings.FieldsSeq(names) {
		content, err := assets.ReadFile("page/" + name)
		joined, p.err = append(joined, content...), cmp.Or(p.err, err)
	}
	// A browser hashes the text after doing this, and a checkout may have either ending.
	return bytes.ReplaceAll(joined, []byte("\r\n"), []byte("\n"))
}

func hashSource(content []byte) string {
	sum := sha256.Sum256(content)
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}

// data embeds a value. Only "<" means anything within a script element, and in
// JSON it can only be in a string, where an escape may stand for it.
func (p *page) data(id string, value any) {
	encoded, err := json.Marshal(value, calltext.Lenient, json.Deterministic(true))
	p.err = cmp.Or(p.err, err)
	fmt.Fprintf(p, "<script type=\"application/json\" id=\"%s\">%s</script>\n", id, bytes.ReplaceAll(encoded, []byte("<"), []byte(`\u003c`)))
}

func (p *page) end() error {
	fmt.Fprintf(p, "<script>%s</script>\n</html>\n", p.script)
	return cmp.Or(p.err, p.Flush())
}
