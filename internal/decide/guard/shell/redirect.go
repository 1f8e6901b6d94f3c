package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/metaharness/metaharness/internal/decide/guard"
)

// An input is a command's stdin.
type input struct {
	given    bool
	content  word
	path     string // of a file, which is read only if the content is needed
	onDisk   bool   // the content is a file's
	producer *guard.Command
}

// A sink is where a statement's stdout is redirected.
type sink struct {
	diverted bool
	path     string // empty for a device, a descriptor or an unknown file
	appends  bool
}

// redirect shows the guards a statement's redirections, and sets its stdin.
func (w *walker) redirect(st *state, redirects []*syntax.Redirect) (out sink) {
	var opened []guard.Redirect
	stdin := w.stdin
	for _, r := range redirects {
		on := func(descriptor string) bool { return r.N == nil || r.N.Value == descriptor }
		if r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc || r.Op == syntax.WordHdoc {
			if content := w.heredoc(st, r); on("0") {
				stdin = input{given: true, content: content}
			}
			continue
		}
		for _, target := range w.fields(st, r.Word) {
			_, err := strconv.Atoi(strings.TrimSuffix(target.Text, "-"))
			descriptor := (r.Op == syntax.DplIn || r.Op == syntax.DplOut) && (err == nil || target.Text == "-")
			reads := r.Op == syntax.RdrIn || r.Op == syntax.DplIn
			keeps := r.Op == syntax.AppOut || r.Op == syntax.AppAll || r.Op == syntax.RdrInOut
			if !descriptor {
				opened = append(opened, guard.Redirect{Path: target, Write: !reads, Append: keeps})
			}
			path := w.locate(*st, target)
			switch {
			case reads && on("0"):
				stdin = input{given: true, content: unknown("")}
				if !descriptor {
					stdin.path = path
				}
			case reads || r.Op == syntax.RdrInOut || !on("1") || descriptor && target.Text == "1" || path == "/dev/stdout":
			case descriptor || strings.HasPrefix(path, "/dev/"):
				out = sink{diverted: true}
			default:
				out = sink{true, path, keeps}
			}
		}
	}
	if len(opened) > 0 {
		w.show(*st, guard.Command{Redirects: opened})
	}
	w.stdin = stdin
	return out
}

func (w *walker) heredoc(st *state, r *syntax.Redirect) word {
	if r.Op == syntax.WordHdoc {
		return concat(w.value(st, r.Word), literal("\n"))
	}
	if r.Hdoc == nil {
		return word{}
	}
	var body word
	if strings.ContainsAny(w.spelling(r.Word), `'"\`) {
		body = literal(r.Hdoc.Lit())
		w.spend(0, len(body.Text))
	} else {
		body = w.valueIn(st, r.Hdoc, inHeredoc)
	}
	if r.Op == syntax.DashHdoc {
		var stripped strings.Builder
		for line := range strings.Lines(body.Text) {
			stripped.WriteString(strings.TrimLeft(line, "\t"))
		}
		known := max(body.Known-strings.Count(body.Text[:body.Known], "\t"), 0)
		body = retext(body, stripped.String())
		body.Known = known
	}
	return body
}

// read returns what a command would get from its stdin.
func (w *walker) read(in input) word {
	switch {
	case in.path != "":
		return w.content(in.path)
	case !in.given:
		return unknown("")
	}
	return in.content
}

// processFile follows <(…) or >(…), and returns the path that stands for it.
func (w *walker) processFile(st state, subst *syntax.ProcSubst) word {
	defer w.scoped()()
	if subst.Op == syntax.CmdOut {
		w.stdin = input{given: true, content: unknown("")}
	}
	w.serial++
	path := "/dev/fd/" + strconv.Itoa(62+w.serial)
	w.written[path] = file{content: w.capture(st, subst.Stmts...), origin: w.spelling(subst)}
	return literal(path)
}
