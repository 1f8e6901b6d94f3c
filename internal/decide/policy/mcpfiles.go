package policy

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/files"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// maxPaths is how many paths one MCP call may name.
const maxPaths = 4096

// A pathArgument is a value that, by its argument's name, is a path.
type pathArgument struct {
	text          string
	isDestination bool
}

// mcpFiles gathers the paths of one call. What would be done to them is told by its tool's name.
type mcpFiles struct {
	tool      []string // its words
	paths     []pathArgument
	elsewhere bool // another argument names a repository or a bucket, which its relative paths are in
}

func says(words []string, list string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return options.Among(word, list) })
}

func lastSays(words []string, list string) bool { return says(words[max(len(words)-1, 0):], list) }

const destinations = "destination dest dst target to new output out"

// wants takes the words of an argument's name.
func (m *mcpFiles) wants(name []string) bool {
	const paths = "path paths pathname file files filename filenames filepath filepaths dir dirs directory directories folder uri url"
	return lastSays(name, paths) || lastSays(name, "source sources src from "+destinations) && says(m.tool, "file files directory folder move copy rename")
}

func (m *mcpFiles) notice(name []string) {
	m.elsewhere = m.elsewhere || options.Among(strings.Join(name, ""), "owner repo repository bucket bucketname projectid")
}

func (m *mcpFiles) add(name, texts []string) {
	for _, text := range texts {
		if address, err := url.Parse(text); err == nil && address.Scheme == "file" {
			text = address.Path
		} else if lastSays(name, "uri url") || strings.Contains(text, "://") {
			continue
		}
		m.paths = append(m.paths, pathArgument{text, says(name, destinations)})
	}
}

// judge puts each path to the files guard.
func (m *mcpFiles) judge(s *guard.Scan) {
	if len(m.paths) > maxPaths {
		s.Report(guard.TooLarge, "", "its arguments name too many paths")
		return
	}
	for _, argument := range m.paths {
		path := argument.text
		switch {
		case (path == "~" || strings.HasPrefix(path, "~/")) && s.Home != "":
			path = s.Home + path[1:]
		case filepath.IsAbs(path):
		case path == "" || m.elsewhere || s.Dir == "":
			continue
		default:
			path = s.Dir + "/" + path
		}
		m.use(s, path, argument.isDestination)
	}
}

func (m *mcpFiles) use(s *guard.Scan, path string, isDestination bool) {
	switch {
	case says(m.tool[:min(len(m.tool), 1)], "read get list search find view") && !isDestination:
		files.Access(s, path, false)
	case says(m.tool, "write") && says(m.tool, "file"):
		files.Replace(s, path)
	case isDestination && says(m.tool, "move rename copy download export save"):
		files.Access(s, path, true)
	case says(m.tool, "move rename"):
		files.MoveAway(s, path)
	case says(m.tool, "delete remove rm rmdir unlink trash") && !says(m.tool, "line lines text symbol"):
		files.Delete(s, path)
	default:
		const changes = "write edit create update replace insert append patch modify save touch mkdir chmod delete remove"
		files.Access(s, path, says(m.tool, changes))
	}
}
