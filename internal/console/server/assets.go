package server

import (
	"embed"
	"net/http"

	"github.com/metaharness/metaharness/internal/view/report"
)

//go:embed page
var files embed.FS

// They follow the report's, in this order, and share one scope with them.
const scripts = "api.js parts.js exact.js approvals.js activity.js rules.js session.js machines.js people.js start.js"

// assets hold no data, so anyone may have them.
func assets() (page, script, style http.HandlerFunc) {
	serve := func(kind string, content []byte) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", kind+"; charset=utf-8")
			_, _ = w.Write(content) // nobody is left to tell
		}
	}
	sharedScript, sharedStyle := report.Shared()
	return serve("text/html", report.Join(files, "index.html")),
		serve("text/javascript", append(sharedScript, report.Join(files, scripts)...)),
		serve("text/css", append(sharedStyle, report.Join(files, "console.css")...))
}
