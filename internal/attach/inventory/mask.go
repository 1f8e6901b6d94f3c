package inventory

import (
	"regexp"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/store/redact"
)

// A masker hides more than a journal's redactor: in configuration, the value of
// any variable, header or query parameter may be a credential.
type masker struct {
	redactor                      redact.Redactor
	url, query, opaque, reference *regexp.Regexp
	header                        *regexp.Regexp
}

func newMasker(environ []string) masker {
	return masker{
		redactor:  redact.New(environ),
		url:       regexp.MustCompile(`[a-zA-Z][a-zA-Z0-9+.-]*://[^\s"']+`),
		query:     regexp.MustCompile(`([?&#](?:[^=&#]*=)?)[^&#]+`),
		opaque:    regexp.MustCompile(`[A-Za-z0-9_=+-]{20,}`),
		reference: regexp.MustCompile(`^(Bearer )?\$\{\w+\}$`),
		header:    regexp.MustCompile(`((?:^|\s)(?:-H|--header)[ =]*(?:"[\w-]+: *|'[\w-]+: *))[^"']+`),
	}
}

func (m masker) text(s string) string {
	s = m.header.ReplaceAllString(m.url.ReplaceAllStringFunc(s, m.address), "${1}"+redact.Mark)
	return m.redactor.Text(s)
}

// address works on the text, since a URL with ${NAME} in it doesn't parse.
func (m masker) address(url string) string {
	scheme, rest := "", url
	if at := strings.Index(url, "://"); at >= 0 {
		scheme, rest = url[:at+3], url[at+3:]
	}
	query := ""
	if at := strings.IndexAny(rest, "?#"); at >= 0 && (strings.Contains(rest[:at], "/") || !strings.Contains(rest[:at], ":") || !strings.Contains(rest[at:], "@")) {
		rest, query = rest[:at], m.query.ReplaceAllString(rest[at:], "${1}"+redact.Mark)
	}
	if at := strings.LastIndex(rest, "@"); at >= 0 && !strings.HasSuffix(rest[:at], "/") {
		scheme, rest = scheme+redact.Mark, rest[at:]
	}
	if at := strings.Index(rest, "/"); at >= 0 {
		rest = rest[:at] + m.opaque.ReplaceAllStringFunc(rest[at:], func(word string) string {
			if strings.ContainsAny(word, "0123456789") { // as in a webhook's path
				return redact.Mark
			}
			return word
		})
	}
	return scheme + rest + query
}

func (m masker) argv(argv []string) []string {
	masked := slices.Clone(argv)
	for i, word := range argv {
		masked[i] = m.text(word)
		if i > 0 && (argv[i-1] == "-k" || argv[i-1] == "-t" && m.opaque.MatchString(word)) {
			masked[i] = m.value(word)
		}
		if i > 0 && slices.Contains([]string{"-H", "--header", "--headers", "-e", "--env"}, argv[i-1]) {
			if at := strings.IndexAny(word, ":="); at >= 0 {
				masked[i] = m.text(word[:at+1]) + m.value(strings.TrimSpace(word[at+1:]))
			}
		}
	}
	return m.redactor.Argv(masked)
}

// value shows only a reference to a variable.
func (m masker) value(value string) string {
	if value == "" || m.reference.MatchString(value) {
		return value
	}
	return redact.Mark
}

func (m masker) values(values map[string]string) map[string]string {
	masked := make(map[string]string, len(values))
	for name, value := range values {
		masked[name] = m.value(value)
	}
	return masked
}
