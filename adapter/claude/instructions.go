package claude

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v4"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
	"github.com/metaharness/metaharness/protocol"
)

// instructionsCallback tells of each instruction file that the vendor loads from the handshake on.
const instructionsCallback = "instructions"

func (s *session) instructionsLoaded(requestID string, request theirRequest) bool {
	var input struct {
		File string `json:"file_path"`
	}
	readable := decode(request.Input, &input)
	s.Seen.Instructions = including(s.Seen.Instructions, cmp.Or(input.File, "one that it did not name"))
	s.reply(controlReply{RequestID: requestID, Response: &seamReply{}})
	return readable
}

// deeperInstructions stands in for a vendor that reads only the top folder's
// instruction files. As bare, an agent gets those of a subfolder, and the rules for
// a path, with the first file that it reads there (live: stock/instructions).
type deeperInstructions struct {
	wanted bool
	found  map[string][]byte  // for the call that is being held
	given  map[[2]string]bool // by agent and file
}

// wantInstructions asks the runner for the files that might go with a call.
func (s *session) wantInstructions(c *call) {
	root, file, ok := s.fileRead(c)
	if !ok {
		return
	}
	s.Step.Wanted = append(s.Step.Wanted, adapter.Lookup{Dir: root, Pattern: rulesPattern})
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		s.Step.Wanted = append(s.Step.Wanted, adapter.Lookup{Dir: path.Join(root, dir), Pattern: "{CLAUDE.md,.claude/CLAUDE.md,CLAUDE.local.md}"})
	}
}

// fileRead is the file, within its workspace, that a call reads.
func (s *session) fileRead(c *call) (root, file string, ok bool) {
	if !s.deeper.wanted || c.Operation.Op != protocol.FileRead || len(c.Paths) != 1 {
		return "", "", false
	}
	root = cmp.Or(c.Root, s.plan.Workdir.Path)
	file, ok = strings.CutPrefix(path.Clean(c.Paths[0].Path), root+"/")
	return root, file, ok
}

// Found implements [adapter.CuriousSession].
func (s *session) Found(files map[string][]byte) []adapter.Lookup {
	if s.start.searching {
		return s.foundAtStart(files)
	}
	for file, content := range files {
		if content != nil {
			s.deeper.found[file] = content
		}
	}
	return nil
}

// instructionsFor returns the text that goes with an allowed call.
func (s *session) instructionsFor(c *call) (texts []string) {
	root, file, ok := s.fileRead(c)
	if !ok {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(s.deeper.found)) {
		head, body := splitHeader(s.deeper.found[name])
		folder := strings.TrimSuffix(path.Dir(name), "/"+claudefiles.Folder)
		applies := folder != root && strings.HasPrefix(path.Join(root, file), folder+"/")
		if strings.HasPrefix(name, root+"/.claude/rules/") {
			applies = ruleCovers(head, file)
		}
		if key := [2]string{c.AgentID, name}; applies && !s.deeper.given[key] {
			s.deeper.given[key] = true
			s.Seen.Instructions = including(s.Seen.Instructions, name)
			texts = append(texts, instructionText(name, body))
		}
	}
	return texts
}

func instructionText(file string, content []byte) string {
	return "Contents of " + file + ":\n\n" + strings.TrimSpace(string(content))
}

// ruleCovers reads a rule's paths as git reads an ignore file.
func ruleCovers(head []byte, file string) bool {
	var rule struct {
		Paths yaml.Node `yaml:"paths"`
	}
	var patterns []string
	if yaml.Unmarshal(head, &rule) != nil {
		return false
	}
	if rule.Paths.Decode(&patterns) != nil {
		patterns = strings.Split(rule.Paths.Value, ", ")
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		pattern = strings.TrimSuffix(pattern, "/")
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		return doublestar.MatchUnvalidated(strings.TrimPrefix(pattern, "/")+"{,/**}", file)
	})
}
