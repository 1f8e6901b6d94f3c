package redact

import (
	"github.com/metaharness/metaharness/internal/base/text"
	"regexp"
	"slices"
	"strings"
)

// A pattern is compiled and tried only on the lines that hold one of its hints,
// so ordinary text costs a few substring searches. Its last group is the secret.
type pattern struct {
	kind  string
	hints string // in lower case, with spaces between them
	expr  func() *regexp.Regexp
}

func newPattern(kind, hints, expr string) pattern {
	return pattern{kind, hints, text.Pattern(expr)}
}

const privateKey = "a private key"

var shapes = []pattern{
	newPattern(privateKey, "-----begin", `(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]*-----|$))`),
	newPattern("a model provider's key", "sk-", `\b(sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{8,}|[A-Za-z0-9]{20,}))`),
	newPattern("a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", `\b((?:gh[pousr]|github_pat)_\w{16,})`),
	newPattern("a GitLab token", "glpat-", `\b(glpat-[\w.-]{16,})`),
	newPattern("a Slack token", "xox hooks.slack.com", `\b(xox[abeprs]-[\w-]{10,}|hooks\.slack\.com/services/[\w/]{20,})`),
	newPattern("an AWS access key", "akia asia", `\b(A[KS]IA[A-Z0-9]{16})\b`),
	newPattern("a Google key", "aiza ya29.", `\b(AIza[\w-]{30,}|ya29\.[\w.-]{20,})`),
	newPattern("a Stripe key", "k_live_ k_test_ whsec_", `\b((?:[sr]k_(?:live|test)|whsec)_\w{12,})`),
	newPattern("a package registry's token", "npm_ pypi- hf_", `\b(npm_[A-Za-z0-9]{30,}|pypi-[\w-]{40,}|hf_[A-Za-z0-9]{30,})`),
	newPattern("a JSON web token", "eyj", `\b(eyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)?)`),
	newPattern("a password in a URL", "://", `://[^\s:/@"']*:([^\s/"'$<{*][^\s/"']*|\d*[^\s/"'$<{*\d][^\s"'@]*)@`),
}

const (
	secretWords = `(?:passw(?:or)?d|passphrase|(?:\b|[_.-]|db|pg|ssh|store|key)pass|[_;-]pwd|\b(?-i:[Pp]wd)|_pw|secret|token|(?:[_?&-]|api|access|private|account|secret|license|master)key|credentials?|[_-]auth|signature)`
	secretHints = "pass pw secret token key credential auth signature"
	// A value that is only a variable or a substitution gives nothing away.
	value = `(?:\\?"([^"$][^"]*?)\\?(?:"|$)|'([^']+)(?:'|$)|([^\s"'$=\\][^\s"'&;]*))`
)

var contexts = []pattern{
	newPattern("", secretHints, `(?i)`+secretWords+`(?:_\w+)?\\?["']?(?: += +| ?=|: *)`+value),
	newPattern("", secretHints, `(?i)(?:(?:^|\s)-[\w-]*?|\b(?:aws|npm)_\w*?|:_auth)`+secretWords+` +(?:"([^"$][^"]*)"|'([^']+)'|([^\s"'$-][^\s;]*))`),
	newPattern("", "authorization cookie", `(?i)(?:authorization|cookie)\\?["']?: *\\?["']?(?:(?:bearer|basic|token) +)?([^\s"'$\\](?:[^\s"'\\;]|; ?)*)`),
	newPattern("", "bearer", `(?i)\bbearer +([\w.~+/=-]{8,})`),
	newPattern("", "password identified", `(?i)(?:\bpassword|\bidentified (?:with \w+ )?by) +(?:\\?'((?:[^']|'')+)|\$\$(.+?)\$\$)`),
	newPattern("", "://", `https?://([\w.~%+=-]{16,}):?@`),
	newPattern("", "sqlcmd bcp", `\b(?:sqlcmd|bcp)(?: [^|;&]*?)? -P *`+value),
	newPattern("", "--password-stdin --with-token", `\b(?:echo|printf)(?: -n| '?"?%s\S*)? +`+value+` *\|[^|;&]*--(?:password-stdin|with-token)`),
	newPattern("", "secret", `\bsecret (?:set|create)(?: [^|;&]*?)? (?:--body[ =]|-b |--from-literal[ =][\w.-]+=)`+value),
	newPattern("", "mysql mariadb", `\b(?:mysql|mariadb)[\w-]*(?: [^|;&]*?)? -p`+value),
	newPattern("", "sshpass login mongo", `\b(?:sshpass|login|mongo\w*)(?: [^|;&]*?)? -p *`+value),
	newPattern("", "redis-cli", `\bredis-cli(?: [^|;&]*?)? -a +`+value),
	newPattern("", "curl", `\bcurl(?: [^|;&]*?)? (?:-[a-zA-Z]*u|--user|--proxy-user)[ =]?["']?(?:[^\s:"']*:([^\s"'$][^\s"']*)|([^\s:"'$]+):(?:["'\s]|$))`),
}

var secretName = text.Pattern(`(?i)(?:` + secretWords + `(?:_\w+)?|^authorization|^cookie)$`)

func isSecretName(name string) bool {
	return holdsAny(strings.ToLower(name), secretHints+" cookie") && secretName().MatchString(name)
}

func holdsAny(lower, hints string) bool {
	for hint := range strings.SplitSeq(hints, " ") {
		if strings.Contains(lower, hint) {
			return true
		}
	}
	return false
}

func (p pattern) find(text, lower string) (found []span) {
	if !holdsAny(lower, p.hints) {
		return nil
	}
	pieces := strings.Lines(text)
	if p.kind == privateKey {
		pieces = slices.Values([]string{text})
	}
	at := 0
	for piece := range pieces {
		if holdsAny(lower[at:at+len(piece)], p.hints) {
			for _, groups := range p.expr().FindAllStringSubmatchIndex(strings.TrimSuffix(piece, "\n"), -1) {
				for groups[len(groups)-1] < 0 {
					groups = groups[:len(groups)-2]
				}
				found = append(found, span{at + groups[len(groups)-2], at + groups[len(groups)-1]})
			}
		}
		at += len(piece)
	}
	return found
}
