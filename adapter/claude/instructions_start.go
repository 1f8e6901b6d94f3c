package claude

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
)

// startInstructions finds the files that the vendor loads as it starts. It may have
// loaded them before the handshake registers our callback, and then never names
// them, so we look by its rules (live: stock/instructions).
type startInstructions struct {
	listed    map[string]bool
	searching bool
	depth     int // of the imports that were asked for last
}

const rulesPattern = ".claude/rules/**/*.md"

// wantStartInstructions is for a hermetic stock run, the only kind whose floor lists them.
func (s *session) wantStartInstructions() {
	dirs := s.plan.Declared.InstructionDirs
	if len(dirs) == 0 {
		return
	}
	above := foldersAbove(s.plan.Workdir.Path, true)
	s.start = startInstructions{listed: map[string]bool{}, searching: true}
	for _, dir := range above[:slices.Index(above, dirs[0])+1] {
		for _, pattern := range []string{"{,.claude/}{CLAUDE,AGENTS}.md", "CLAUDE.local.md", rulesPattern} {
			s.Step.Wanted = append(s.Step.Wanted, adapter.Lookup{Dir: dir, Pattern: pattern})
		}
	}
}

// foundAtStart notes one round of files, and asks for their imports.
func (s *session) foundAtStart(files map[string][]byte) (imports []adapter.Lookup) {
	names := slices.Sorted(maps.Keys(files))
	hasClaudeMD := slices.ContainsFunc(names, func(file string) bool {
		return !isRule(file) && path.Base(file) != "AGENTS.md"
	})
	for _, file := range names {
		content := files[file]
		isBlank := content != nil && len(bytes.TrimSpace(content)) == 0
		if isBlank || !s.loadsAtStart(file, content, hasClaudeMD) || s.start.listed[file] {
			continue
		}
		s.start.listed[file] = true
		s.Seen.Instructions = including(s.Seen.Instructions, file)
		if s.start.depth < claudefiles.MaxImportDepth && !s.handedOver(file) {
			imports = append(imports, s.importsOf(file, content)...)
		}
	}
	s.start.depth++
	s.start.searching = len(imports) > 0
	return imports
}

func isRule(file string) bool { return strings.Contains(file, "/.claude/rules/") }

// loadsAtStart takes no content for a link that leads out of the repository.
func (s *session) loadsAtStart(file string, content []byte, hasClaudeMD bool) bool {
	switch {
	case s.start.depth > 0:
		return content != nil
	case isRule(file):
		return content != nil && !namesPaths().Match(header(content))
	case path.Base(file) == "AGENTS.md":
		return !s.deeper.wanted && !hasClaudeMD
	case path.Base(file) == "CLAUDE.local.md":
		return !s.deeper.wanted || s.handedOver(file)
	}
	return true
}

var namesPaths = text.Pattern(`(?m)^["']?paths["']? *:`)

// handedOver reports whether the launch put a file in the system prompt.
func (s *session) handedOver(file string) bool {
	return strings.Contains(s.plan.Instructions, instructionText(file, nil))
}

// importsOf leaves out those from outside the working folder, which the vendor loads only once a person approves.
func (s *session) importsOf(file string, content []byte) (imports []adapter.Lookup) {
	for _, target := range claudefiles.Imports(string(content)) {
		spellings := []string{target}
		if !s.deeper.wanted { // the newer version also reads a path that punctuation follows
			spellings = append(spellings, strings.TrimRight(target, claudefiles.AfterImport))
		}
		for _, name := range slices.Compact(spellings) {
			if !path.IsAbs(name) {
				name = path.Join(path.Dir(file), name)
			}
			if name = path.Clean(name); strings.HasPrefix(name, s.plan.Workdir.Path+"/") && claudefiles.IsImportable(name) {
				imports = append(imports, adapter.Lookup{Dir: path.Dir(name), Pattern: globSyntax().ReplaceAllString(path.Base(name), `\$0`)})
			}
		}
	}
	return imports
}
