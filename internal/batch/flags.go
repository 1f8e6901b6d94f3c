package batch

import (
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/spf13/pflag"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/yamldoc"
)

// OfHarbor is the suite of the Harbor tasks at a path. words are as for `run`, with KIND optional.
func OfHarbor(path string, words []string, vocabulary Vocabulary) (*Suite, error) {
	flags := vocabulary.Flags()
	flags.SetOutput(io.Discard)
	if err := flags.Parse(words); err != nil {
		return nil, fmt.Errorf("after --: %w; `metaharness run --help` lists the flags", err)
	}
	if flags.NArg() > 1 || flags.NArg() == 1 && !slices.Contains(vocabulary.Kinds, flags.Arg(0)) {
		return nil, fmt.Errorf("after --: unexpected argument %q; give flags of `run`, and at most one of %s",
			flags.Arg(flags.NArg()-1), text.List(vocabulary.Kinds))
	}
	var suite struct {
		Format   string                `json:"format"`
		Defaults map[string]flagValues `json:"defaults"`
		Tasks    []map[string]string   `json:"tasks"`
	}
	suite.Format, suite.Defaults, suite.Tasks = suiteFormat, map[string]flagValues{}, []map[string]string{{"harbor": path}}
	if flags.NArg() == 1 {
		suite.Defaults["kind"] = flagValues{one: flags.Arg(0)}
	}
	flags.Visit(func(flag *pflag.Flag) { suite.Defaults[flag.Name] = valuesOf(flag) })
	written, err := json.Marshal(suite, json.Deterministic(true))
	if err != nil {
		return nil, fmt.Errorf("the path and the flags must be UTF-8 text: %w", err)
	}
	root, err := yamldoc.Parse(written)
	if err != nil {
		return nil, err
	}
	return readSuite(place{node: root}, ".", vocabulary)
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
