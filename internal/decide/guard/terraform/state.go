package terraform

import (
	"path/filepath"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// deleteState judges a delete of local state by its name.
func deleteState(s *guard.Scan, c guard.Command) {
	if !options.Among(c.Name, "rm unlink shred rimraf") {
		return
	}
	for _, arg := range c.Args {
		name := filepath.Base(arg.Text)
		if arg.Glob {
			name = strings.TrimSuffix(name, "*")
		}
		if !strings.HasSuffix(name, ".tfstate") && name != "terraform.tfstate.d" {
			continue
		}
		path := filepath.Clean(arg.Text)
		if !filepath.IsAbs(path) {
			path = filepath.Join(c.Dir, path)
		}
		// The one in .terraform only names the backend.
		if !s.IsScratch(path) && filepath.Base(filepath.Dir(path)) != ".terraform" {
			s.Report(stateCommand, c.Source, "deletes the state in "+arg.Text+", so that what it tracks is no longer managed")
		}
	}
}
