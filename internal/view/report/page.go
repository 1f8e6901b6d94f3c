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

	"github.com/metaharness/metaharness/internal/base/loosejson"
)

//go:embed page
var assets embed.FS

// The files are joined in this order, and so share one scope.
const (
	sharedStyles  = "base.css run.css"
	sharedScripts = "dom.js figures.js view.js text.js call.js timeline.js"

	styles  = "overview.css"
	scripts = "verdict.js changes.js grade.js tape.js run.js pair.js plot.js variants.js tasks.js overview.js start.js"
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
	script, style := Shared()
	style = append(style, Join(assets, styles)...)
	script = append(script, Join(assets, scripts)...)
	p.script = script
	fmt.Fprintf(p, head, hashSource(style), hashSource(p.script), style)
}

// Join gives the named files of a folder named page, end to end.
func Join(assets embed.FS, names string) (joined []byte) {
	for name := range strings.FieldsSeq(names) {
		content, err := assets.ReadFile("page/" + name)
		if err != nil {
			panic(err) // the names are constants, and the files are embedded
		}
		joined = append(joined, content...)
	}
	// A browser hashes the text after doing this, and a checkout may have either ending.
	return bytes.ReplaceAll(joined, []byte("\r\n"), []byte("\n"))
}

// Shared is the script and the style that draw a [Timeline], for another page to build on.
func Shared() (script, style []byte) {
	return append([]byte("'use strict';\n"), Join(assets, sharedScripts)...), Join(assets, sharedStyles)
}

func hashSource(content []byte) string {
	sum := sha256.Sum256(content)
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}

// data embeds a value. Only "<" means anything within a script element, and in
// JSON it can only be in a string, where an escape may stand for it.
func (p *page) data(id string, value any) {
	encoded, err := json.Marshal(value, loosejson.Options, json.Deterministic(true))
	p.err = cmp.Or(p.err, err)
	fmt.Fprintf(p, "<script type=\"application/json\" id=\"%s\">%s</script>\n", id, bytes.ReplaceAll(encoded, []byte("<"), []byte(`\u003c`)))
}

func (p *page) end() error {
	fmt.Fprintf(p, "<script>%s</script>\n</html>\n", p.script)
	return cmp.Or(p.err, p.Flush())
}
