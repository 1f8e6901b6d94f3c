package batch

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/yamldoc"
	"github.com/metaharness/metaharness/internal/vendors"
)

// A Vocabulary is what `run` takes, and so what a suite may say.
type Vocabulary struct {
	Kinds []string
	Flags func() *pflag.FlagSet // a new set each time
}

// keys returns the flags of `run` that a suite may set, and the suite's own keys in the same form.
func (v Vocabulary) keys() *pflag.FlagSet {
	keys := pflag.NewFlagSet("", pflag.ContinueOnError)
	keys.String("kind", "", "the vendor, by default "+vendors.All[0].Kind())
	keys.StringSlice("tags", nil, "names by which tasks are selected, and their results grouped")
	keys.String("metadata", "", "anything about a task, as a map, for its results")
	v.Flags().VisitAll(func(flag *pflag.Flag) {
		if !isBatchs(flag.Name) {
			keys.AddFlag(flag)
		}
	})
	return keys
}

func isList(flag *pflag.Flag) bool {
	_, is := flag.Value.(pflag.SliceValue)
	return is
}

// A place is where something was written.
type place struct {
	file string // empty for the command line
	line int    // of a file whose lines are read one by one
	node yamldoc.Node
}

func (p place) at(node yamldoc.Node) place { return place{p.file, p.line, node} }

func (p place) errorf(format string, args ...any) error {
	p.node.Fail(format, args...)
	return p.err()
}

// err returns the first error in the place's document.
func (p place) err() error {
	err := p.node.Err()
	if err == nil {
		return nil
	}
	at, isPlaced := errors.AsType[yamldoc.Error](err)
	if isPlaced && p.file == "" {
		return errors.New(at.Message)
	}
	if isPlaced && p.line > 0 {
		at.Line = p.line // the line was read as a document of its own
		err = at
	}
	return fmt.Errorf("%s: %w", p.file, err)
}

// A setting is one key's value.
type setting struct {
	place
	values []string // nil takes back what an earlier layer gave
	isFlag bool     // of `run`
	isPath bool
}

// settings are one layer of a suite, or all the layers of one run.
type settings map[string]setting

func (s settings) text(key string) string { return strings.Join(s[key].values, ",") }
func (s settings) has(key string) bool    { return s[key].values != nil }

func merge(layers ...settings) settings {
	all := settings{}
	for _, layer := range layers {
		if layer.has("prompt") || layer.has("prompt-file") {
			delete(all, "prompt")
			delete(all, "prompt-file")
		}
		maps.Copy(all, layer)
	}
	maps.DeleteFunc(all, func(_ string, s setting) bool { return s.values == nil })
	return all
}

// A keyReader reads settings by the rules of the flags themselves.
type keyReader struct {
	kinds      []string
	keys, runs *pflag.FlagSet
}

func (r keyReader) layer(p place) settings {
	layer := settings{}
	p.node.Each(func(key, value yamldoc.Node) {
		if name := key.String(); name == "harbor" || name == "swebench" || name == "repos" {
			key.Fail("%s says which tasks there are; put it in an entry of tasks", name)
		}
		r.read(layer, key, p.at(value))
	})
	return layer
}

func (r keyReader) read(layer settings, key yamldoc.Node, p place) {
	name, n := key.String(), p.node
	flag := r.keys.Lookup(name)
	if flag == nil {
		key.Fail("%s", r.explainUnknown(name))
		return
	}
	holds, _ := pflag.UnquoteUsage(flag)
	s := setting{place: p, isFlag: r.runs.Lookup(name) != nil, isPath: holds == "FILE" || holds == "DIR" || holds == "PATH"}
	switch {
	case n.IsNull() && p.line > 0:
		return // how a data frame's export says that this task has no such value
	case n.IsNull():
	case name == "metadata" && !n.IsMap():
		n.Fail("want a map here, such as {source: upstream, year: 2024}")
	case name == "metadata":
		s.values = []string{string(n.JSON())}
	case name == "tags" && !n.IsList():
		for tag := range strings.SplitSeq(r.value(flag, n), ",") {
			s.values = append(s.values, strings.TrimSpace(tag))
		}
	case n.IsList() && isList(flag):
		s.values = yamldoc.List(n, func(item yamldoc.Node) string { return r.value(flag, item) })
	default:
		s.values = []string{r.value(flag, n)}
	}
	layer[name] = s
}

func (r keyReader) explainUnknown(name string) string {
	if isBatchs(name) {
		return fmt.Sprintf("the batch itself sets %s; leave it out", name)
	}
	if meant := strings.ReplaceAll(strings.ToLower(strings.Trim(name, "- ")), "_", "-"); r.keys.Lookup(meant) != nil {
		return fmt.Sprintf("unknown key %q; write %s", name, meant)
	}
	return fmt.Sprintf("unknown key %q; use kind, tags, metadata, or a flag that `metaharness run --help` lists", name)
}

func (r keyReader) value(flag *pflag.Flag, n yamldoc.Node) string {
	name, value, kind := flag.Name, n.String(), flag.Value.Type()
	switch {
	case strings.TrimSpace(value) == "":
		n.Fail("%s is empty; give it a value, or leave it out", name)
	case strings.ContainsRune(value, 0):
		n.Fail("%s holds a NUL character; take it out", name)
	case kind == "bool":
		return fmt.Sprint(n.Bool())
	case kind == "duration":
		if n.Duration() == 0 && name != "timeout" {
			n.Fail("%s must be more than zero; leave it out for the default", name)
		}
	case name == "hermetic" && strings.EqualFold(value, "true"):
		return "on"
	case name == "hermetic" && strings.EqualFold(value, "false"):
		return "off"
	case name == "kind" && !slices.Contains(r.kinds, value):
		n.Fail("unknown kind %q; use %s", value, text.List(r.kinds))
	case name == "grade" && !slices.Contains([]string{"patch", "files", "world"}, value):
		n.Fail("unknown grade %q; use patch, files or world", value)
	case name == "decisions" && value == "ask":
		n.Fail("nobody answers calls in a batch; use frame or observe")
	case name == "tools":
		n.Fail("nobody answers calls in a batch; serve the tools with mcp-config")
	case name == "prompt-file" && value == "-":
		n.Fail("a batch has no stdin for its runs; name a file")
	case kind == "int":
		if whole, err := strconv.Atoi(strings.TrimSuffix(value, ".0")); err == nil && whole > 0 {
			return strconv.Itoa(whole) // pflag would take 010 for octal
		}
		n.Int(1, 1<<30)
	case kind == "float64" && flag.Value.Set(value) != nil:
		n.Fail("want a number here, such as 2.50")
	}
	return value
}
