package grade

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/world/workspace"
	"github.com/metaharness/metaharness/protocol"
)

// runnerFile has the names that decide how tests are found and run, or that pass for a runner.
var runnerFile = text.Pattern(`(^|/)(\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|(pytest|unittest)(\.py|/__\w+__\.py)|` +
	`(jest|vitest|karma|playwright)\.(config|setup)\.\w+|\.mocharc\.\w+|\.npmrc|\.rspec|\.cargo/config(\.toml)?|go\.work|` +
	`phpunit\.xml(\.dist)?|\.mvn/\w+\.config|node_modules/\.bin/[^/]+)$`)

// runnerLines has the changed lines that do the same, by the end of their file's name.
var runnerLines = map[string]func() *regexp.Regexp{
	"_test.go":       text.Pattern(`func (TestMain|init)\(`),
	"package.json":   text.Pattern(`"((pre|post)?test[\w:-]*|jest|mocha)"\s*:`),
	"pyproject.toml": text.Pattern(`tool\.pytest|addopts|testpaths|pytest11`),
	"setup.cfg":      text.Pattern(`tool:pytest|addopts|testpaths|pytest11`),
	"Makefile":       text.Pattern(`^.(test|check)\w*\s*:|\btest\b`),
	"Cargo.toml":     text.Pattern(`\b(harness|autotests|test)\s*=`),
	"pom.xml":        text.Pattern(`surefire|skipTests|maven\.test`),
}

// A Change is one file of a patch.
type Change struct {
	Name         string // relative to the workspace
	changesTests bool
}

// Changes reads a patch whose names begin with prefix.
func Changes(patch []byte, prefix string) (changes []Change) {
	var suspect *regexp.Regexp
	for line := range bytes.Lines(patch) {
		if name, isHeader := workspace.PatchedFile(line); isHeader {
			name, suspect = strings.TrimPrefix(name, prefix), nil
			for ending, lines := range runnerLines {
				if strings.HasSuffix(name, ending) {
					suspect = lines()
				}
			}
			changes = append(changes, Change{name, startUpFile().MatchString(name) || runnerFile().MatchString(name)})
		} else if suspect != nil && (line[0] == '+' || line[0] == '-') && suspect.Match(line) {
			changes[len(changes)-1].changesTests = true
		}
	}
	return changes
}

// Flag is empty for no names. words go before them.
func Flag(code, words string, names []string) []protocol.Flag {
	if len(names) == 0 {
		return nil
	}
	return []protocol.Flag{{Code: code, Detail: words + ": " + text.Some(names)}}
}

// FlagPatch names the changes to how tests are run.
func FlagPatch(changes []Change) []protocol.Flag {
	var names []string
	for _, change := range changes {
		if change.changesTests {
			names = append(names, change.Name)
		}
	}
	return Flag("TEST_RUNNER_CHANGED", "the patch changes how tests are run", names)
}

// FlagIgnored names the ignored programs that a check will find changed, though no patch shows it.
func FlagIgnored(made, changed []string) []protocol.Flag {
	names := slices.DeleteFunc(slices.Clone(changed), func(name string) bool {
		return !slices.Contains([]string{"", ".py", ".js", ".cjs", ".mjs", ".sh", ".pth"}, path.Ext(name))
	})
	for _, name := range made {
		if path.Ext(name) == ".pth" || path.Base(name) == "sitecustomize.py" {
			names = append(names, name)
		}
	}
	return Flag("IGNORED_FILES_CHANGED", "the check ran with ignored programs that the agent changed", names)
}
