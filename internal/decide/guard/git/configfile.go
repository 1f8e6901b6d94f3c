package git

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/metaharness/metaharness/internal/base/gitdir"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// maxConfigFiles bounds the files read for one command, includes and all.
const maxConfigFiles = 64

func (g *call) read(dir, name string) (string, bool) {
	if dir == "" {
		return "", false
	}
	text, err := g.ReadFile(guard.Word{Text: filepath.Join(dir, name)})
	return text, err == nil
}

func (g *call) variable(name string) string {
	if value, ok := g.Getenv(name); ok && !value.Unknown {
		return value.Text
	}
	return ""
}

// repository is empty when none was found.
func (g *call) repository() gitdir.Repository {
	named := g.gitDir
	if dir := g.variable("GIT_DIR"); named == "" && dir != "" {
		named = g.path(guard.Word{Text: dir})
	}
	if named != "" {
		return g.disk().At(named)
	}
	found, _ := g.disk().Find(g.Dir)
	return found
}

// disk has what the script has written so far too.
func (g *call) disk() gitdir.Disk {
	return gitdir.Disk{
		Exists: func(dotGit string) bool {
			if g.scan.Files.Exists(dotGit) {
				return true
			}
			_, isFolder := g.read(dotGit, "config")
			_, isFile := g.read("/", dotGit)
			return isFolder || isFile
		},
		Read: func(path string) string {
			text, _ := g.read("/", path)
			return text
		},
		Resolve: g.scan.Files.Resolve,
	}
}

func relativeTo(dir, path string) string {
	if path = strings.TrimSpace(path); filepath.IsAbs(path) || dir == "" {
		return path
	}
	return filepath.Join(dir, path)
}

// A loader gathers settings in git's order, where the last wins.
type loader struct {
	*call
	home     string
	files    int
	gathered []setting
}

func (g *call) load() []setting {
	l := loader{call: g, home: cmp.Or(g.variable("HOME"), g.scan.Home)}
	if isFalse(guard.Word{Text: g.variable("GIT_CONFIG_NOSYSTEM")}) {
		l.file(g.Dir, cmp.Or(g.variable("GIT_CONFIG_SYSTEM"), "/etc/gitconfig"))
	}
	if global := g.variable("GIT_CONFIG_GLOBAL"); global != "" {
		l.file(g.Dir, global)
	} else {
		l.file(cmp.Or(g.variable("XDG_CONFIG_HOME"), relativeTo(l.home, ".config")), "git/config")
		l.file(l.home, ".gitconfig")
	}
	repo := g.repository()
	l.file(repo.Common, "config")
	l.file(repo.Own, "config.worktree")

	count, _ := strconv.Atoi(g.variable("GIT_CONFIG_COUNT"))
	for i := 0; i < count && g.variable("GIT_CONFIG_KEY_"+strconv.Itoa(i)) != ""; i++ {
		n := strconv.Itoa(i)
		l.add(g.Dir, g.fromVariable(newSetting(g.variable("GIT_CONFIG_KEY_"+n), guard.Word{Text: "GIT_CONFIG_VALUE_" + n})))
	}
	for _, word := range options.Split(g.variable("GIT_CONFIG_PARAMETERS")) {
		l.add(g.Dir, assignment(word))
	}
	for _, s := range g.given {
		l.include(g.Dir, s)
	}
	return l.gathered
}

func (l *loader) add(dir string, s setting) {
	l.gathered = append(l.gathered, s)
	l.include(dir, s)
}

// include follows an includeIf as well, whatever its condition.
func (l *loader) include(dir string, s setting) {
	if section, _, name := splitKey(s.key); name != "path" || section != "include" && section != "includeif" {
		return
	}
	if path, ok := strings.CutPrefix(s.value.Text, "~/"); ok {
		l.file(l.home, path)
	} else {
		l.file(dir, s.value.Text)
	}
}

func (l *loader) file(dir, name string) {
	path := relativeTo(dir, name)
	if !filepath.IsAbs(path) {
		return
	}
	if l.files++; l.files > maxConfigFiles {
		l.report(guard.TooLarge, "git's configuration includes too many files")
		return
	}
	text, _ := l.read("/", path)
	for _, s := range parseConfig(text) {
		l.add(filepath.Dir(path), s)
	}
}

// parseConfig reads a configuration file, and skips what it can't.
func parseConfig(text string) (settings []setting) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	section := ""
	for {
		switch text = strings.TrimLeft(text, " \t\n"); {
		case text == "":
			return settings
		case text[0] == '#' || text[0] == ';':
			_, text, _ = strings.Cut(text, "\n")
		case text[0] == '[':
			section, text, _ = strings.Cut(text[1:], "]")
			if words := options.Split(section); len(words) == 2 {
				section = words[0].Text + "." + words[1].Text
			} else {
				section = strings.ToLower(section)
			}
		default:
			end := strings.IndexAny(text, "=\n#;")
			if end < 0 {
				end = len(text)
			}
			name, value := strings.TrimSpace(text[:end]), "true"
			if text = text[end:]; strings.HasPrefix(text, "=") {
				value, text = cutValue(text[1:])
			}
			settings = append(settings, newSetting(section+"."+name, guard.Word{Text: value}))
		}
	}
}

// cutValue reads a value up to its line's end or a comment.
func cutValue(text string) (value, rest string) {
	var out []byte
	quoted, i := false, 0
	for ; i < len(text) && text[i] != '\n' && (quoted || text[i] != '#' && text[i] != ';'); i++ {
		switch {
		case text[i] == '"':
			quoted = !quoted
		case text[i] == '\\' && i+1 < len(text):
			i++
			if at := strings.IndexByte("ntb", text[i]); at >= 0 {
				out = append(out, "\n\t\b"[at])
			} else if text[i] != '\n' {
				out = append(out, text[i])
			}
		default:
			out = append(out, text[i])
		}
	}
	return strings.TrimSpace(string(out)), text[i:]
}
