package harbor

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/base/realpath"
)

// defaultTimeout is that of a build, and of a verifier.
const defaultTimeout = 10 * time.Minute

// A loader keeps the first thing that is wrong with a task.
type loader struct {
	settings
	dir, file string
	content   []byte
	ignored   []string
	err       error
}

// Load reads the task in a folder. Its error is an [*UnsupportedError], or names the file and line.
func Load(dir string) (*Task, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	l := &loader{dir: dir, file: filepath.Join(dir, settingsName)}
	var unknown []string
	if l.settings, l.content, unknown, err = readSettings(l.file); err != nil {
		return nil, err
	}
	for _, key := range unknown {
		l.ignore(key, "unknown")
	}
	t := &Task{Dir: dir, FinalOnly: l.oneOf("multi_step_reward_strategy", l.Strategy, "mean", "final") == "final"}
	t.Environment = l.environment(l.Environment, l.path("environment"))
	t.SolutionEnv = l.variables(l.Solution.Env)
	t.Tags, t.Metadata = l.labels()
	for i, table := range l.Steps {
		if !filepath.IsLocal(table.Name) || strings.Contains(table.Name, "/") || table.Name == "." {
			l.fail("steps", "step %d needs a name, which is its folder's under steps/", i+1)
		} else if slices.ContainsFunc(t.Steps, func(s Step) bool { return s.Name == table.Name }) {
			l.fail("steps", "two steps have the name %q; give each its own", table.Name)
		}
		t.Steps = append(t.Steps, l.step(table, l.path("steps", table.Name), t.Environment))
	}
	if t.Steps == nil {
		only := stepTable{Verifier: verifierTable{phaseTable: phaseTable{Timeout: l.Verifier.Timeout}}}
		t.Steps = []Step{l.step(only, dir, t.Environment)}
	}
	t.Ignored = l.ignored
	return t, l.err
}

func (l *loader) path(names ...string) string {
	return filepath.Join(append([]string{l.dir}, names...)...)
}

func (l *loader) refuse(err error) { l.err = cmp.Or(l.err, err) }

// fail names the lines that set a key, or open a table of that name.
func (l *loader) fail(key, format string, args ...any) { l.failFor(key, "", format, args...) }

// failFor names those whose value begins as a pattern says, if there are any. The decoder keeps no positions.
func (l *loader) failFor(key, value, format string, args ...any) {
	sets := `(^|[\[{,.])[ \t]*"?` + regexp.QuoteMeta(key) + `"?[ \t]*`
	lines := l.linesWith(sets + `=[ \t]*` + value)
	if lines == nil {
		lines = l.linesWith(sets + `[=\]]`)
	}
	at := l.file
	if lines != nil {
		at += ": line " + strings.Join(lines, " or ")
	}
	l.refuse(fmt.Errorf("%s: %s", at, fmt.Sprintf(format, args...)))
}

func (l *loader) linesWith(pattern string) (numbers []string) {
	wanted := regexp.MustCompile(pattern)
	for i, line := range strings.Split(string(l.content), "\n") {
		if wanted.MatchString(line) {
			numbers = append(numbers, strconv.Itoa(i+1))
		}
	}
	return numbers
}

func (l *loader) ignore(key, why string) {
	if entry := key + " (" + why + ")"; !slices.Contains(l.ignored, entry) {
		l.ignored = append(l.ignored, entry)
	}
}

// oneOf takes the first of the known values for the default.
func (l *loader) oneOf(key, value string, known ...string) string {
	if value != "" && !slices.Contains(known, value) {
		l.failFor(key, `["']`+regexp.QuoteMeta(value)+`["']`, "unknown %s %q; use %s", key, value, strings.Join(known, " or "))
	}
	return cmp.Or(value, known[0])
}

func (l *loader) seconds(key string, given *float64, otherwise time.Duration) time.Duration {
	const longest = 365 * 24 * time.Hour
	if given == nil {
		return otherwise
	}
	if !(*given > 0 || *given == 0 && !strings.Contains(key, "timeout")) {
		l.failFor(key, `(-|nan|0(\.0+)?([^.0-9]|$))`, "%s must be a positive number of seconds", key)
	}
	return time.Duration(min(*given, longest.Seconds()) * float64(time.Second))
}

// word is the text of a string, a number or a boolean.
func (l *loader) word(key string, value any) string {
	switch value.(type) {
	case nil:
		return ""
	case string, int64, float64, bool:
		return fmt.Sprint(value)
	}
	l.failFor(key, `[\[{]`, "%s must be text or a number", key)
	return ""
}

func (l *loader) number(key string, value any) float64 {
	switch number := value.(type) {
	case int64:
		return float64(number)
	case float64:
		if !math.IsNaN(number) {
			return number
		}
	}
	l.fail(key, "%s must be a number, or a table of numbers", key)
	return 0
}

func (l *loader) variables(table map[string]any) (all Variables) {
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			l.fail(name, "%q can't be a variable's name", name)
		}
		all = append(all, name+"="+l.word(name, table[name]))
	}
	return all
}

// labels makes tags of the keywords, and of the metadata's tags, category and difficulty.
func (l *loader) labels() (tags []string, metadata []byte) {
	tags = slices.Clone(l.Task.Keywords)
	table, isTable := l.Metadata.(map[string]any)
	if l.Metadata != nil && !isTable {
		l.fail("metadata", "metadata must be a table")
	}
	listed, _ := table["tags"].([]any)
	for _, value := range append(listed, table["category"], table["difficulty"]) {
		if tag, isText := value.(string); isText && tag != "" {
			tags = append(tags, tag)
		}
	}
	slices.Sort(tags)
	if len(table) > 0 {
		var err error
		if metadata, err = json.Marshal(table, json.Deterministic(true)); err != nil {
			l.ignore("metadata", "JSON can't hold it")
			metadata = nil
		}
	}
	return slices.Compact(tags), metadata
}

func folderIfThere(path string) string {
	if !realpath.IsFolder(path) {
		return ""
	}
	return path
}
