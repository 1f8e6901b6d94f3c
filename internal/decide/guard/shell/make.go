package shell

import (
	"path/filepath"
	"strings"
	"time"

	"github.com/metaharness/metaharness/internal/decide/guard/options"
	"github.com/metaharness/metaharness/internal/decide/guard/shell/makefile"
)

// make follows the recipes that GNU make would run for its goals.
func (w *walker) make(st state, args []word) state {
	line := options.Of("make").Parse(args)
	if line.Has("help", "version") {
		return st
	}
	return w.indirectly(st, func() {
		st := st
		w.zsh = false
		for _, folder := range line.Values("directory") {
			st = w.enter(st, folder)
		}
		if st.dir == "" || w.remote {
			return
		}
		run := makefile.Run{Dir: st.dir, Always: line.Has("always-make"), Dry: line.Has("dry-run", "question", "touch")}
		for _, file := range line.Values("file") {
			run.Files = append(run.Files, holed(file))
		}
		for _, operand := range line.Operands {
			if strings.Trim(operand.Text, "0123456789") == "" { // the count after -j
				continue
			}
			w.export(&st, operand) // which is how a make within a recipe learns of it
			run.Operands = append(run.Operands, holed(operand))
		}
		run.Follow(makeHost{w, st})
	})
}

// A makeHost is the script around a run of make.
type makeHost struct {
	*walker
	st state
}

func (h makeHost) Spend(steps, bytes int) bool { return h.spend(steps, bytes) }

func (h makeHost) Getenv(name string) (string, bool) { return h.getenv(h.st, name) }

func (h makeHost) ReadFile(name string) (string, bool) {
	content := h.content(h.locate(h.st, withHoles(name)))
	return content.Text, !content.Unknown
}

func (h makeHost) Modified(name string) (time.Time, bool) {
	path := h.locate(h.st, withHoles(name))
	if path == "" || !h.spend(1, 0) || !h.scan.Sees(filepath.Dir(path)) {
		return time.Time{}, false
	}
	info, err := h.scan.Files.Stat(path)
	if err != nil {
		return time.Time{}, false
	}
	return info.ModTime(), true
}

func (h makeHost) Shell(script string, exported []string) {
	for _, assignment := range exported {
		h.export(&h.st, withHoles(assignment))
	}
	h.child(h.st, withHoles(script), nil)
}

func (h makeHost) Output(script string) string {
	defer h.scoped()()
	h.captured, h.piped, h.st.out = true, true, word{}
	return strings.ReplaceAll(holed(chomp(h.child(h.st, withHoles(script), nil).out)), "\n", " ")
}
