package text

import (
	"regexp"
	"sync"
)

// Pattern compiles a regular expression at its first use. The program starts once for
// each call that a hook decides, so none is compiled before main.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
