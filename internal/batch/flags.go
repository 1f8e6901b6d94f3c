package batch

import (
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/spf13/pflag"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/yamldoc"
)

// OfHarbor is the suite of the Harbor tasks at a path. words are as for `run`, with KIND optional.
func OfHarbor(path string, words []string, vocabulary Vocabulary) (*Suite, error) {
	defaults, err := parseFlags(words, vocabulary)
	if err != nil {
		return nil, err
	}
	top, err := asDocument(struct {
		Format   string                `json:"format"`
		Defaults map[string]flagValues `json:"defaults"`
		Tasks    []map[string]string   `json:"tasks"`
	}{suiteFormat, defaults, []map[string]string{{"harbor": path}}})
	if err != nil {
		return nil, err
	}
	suite, err := readSuite(top, ".", vocabulary)
	if err != nil {
		return nil, err
	}
	suite.source = realpath.AbsOrAsIs(path)
	return suite, nil
}

// parseFlags gives the words after -- as a suite's keys.
func parseFlags(words []string, vocabulary Vocabulary) (map[string]flagValues, error) {
	flags := vocabulary.Flags()
	flags.SetOutput(io.Discard)
	if err := flags.Parse(words); err != nil {
		return nil, fmt.Errorf("after --: %w; `metaharness run --help` lists the flags", err)
	}
	if flags.NArg() > 1 || flags.NArg() == 1 && !slices.Contains(vocabulary.Kinds, flags.Arg(0)) {
		return nil, fmt.Errorf("after --: unexpected argument %q; give flags of `run`, and at most one of %s",
			flags.Arg(flags.NArg()-1), text.List(vocabulary.Kinds))
	}
	keys := map[string]flagValues{}
	if flags.NArg() == 1 {
		keys["kind"] = flagValues{one: flags.Arg(0)}
	}
	flags.Visit(func(flag *pflag.Flag) { keys[flag.Name] = valuesOf(flag) })
	return keys, nil
}

func asDocument(value any) (place, error) {
	written, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return place{}, fmt.Errorf("the path and the flags must be UTF-8 text: %w", err)
	}
	root, err := yamldoc.Parse(written)
	return place{node: root}, err
}

// flagValues are written as a suite has them.
type flagValues struct {
	one    string
	list   []string
	isList bool
	isBool bool
}

func valuesOf(flag *pflag.Flag) flagValues {
	if list, is := flag.Value.(pflag.SliceValue); is {
		return flagValues{list: list.GetSlice(), isList: true}
	}
	return flagValues{one: flag.Value.String(), isBool: flag.Value.Type() == "bool"}
}

func (v flagValues) MarshalJSON() ([]byte, error) {
	switch {
	case v.isList:
		return json.Marshal(v.list)
	case v.isBool:
		return []byte(v.one), nil
	}
	return json.Marshal(v.one)
}
