// Package jsonmatch checks JSON against the part of it that a vector cares about.
package jsonmatch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/text"
)

// Match reports how got differs from want. An object may have more keys than
// are wanted, and a list must have just the wanted items. A wanted string that
// begins with ~ is a part of the string; "(absent)" is a key that is left out.
func Match(want, got []byte) error { return match("", want, got) }

func match(path string, want, got jsontext.Value) error {
	var wanted, found string
	isText := want.Kind() == '"' && json.Unmarshal(want, &wanted) == nil
	same := false
	switch kind := want.Kind(); {
	case wanted == "(absent)":
		same = got == nil
	case kind != got.Kind():
	case kind == '{':
		return matchObject(path, want, got)
	case kind == '[':
		return matchList(path, want, got)
	case isText && json.Unmarshal(got, &found, jsontext.AllowInvalidUTF8(true)) == nil:
		part, partly := strings.CutPrefix(wanted, "~")
		same = found == wanted || partly && strings.Contains(found, part)
	default:
		same = loosejson.Same(want, got)
	}
	if same {
		return nil
	}
	return differ(path, want, got)
}

func differ(path string, want, got jsontext.Value) error {
	if got == nil {
		got = jsontext.Value("absent")
	}
	return fmt.Errorf("%s is %s, want %s", cmp.Or(strings.TrimPrefix(path, "."), "the value"), text.Line(string(got), 400), text.Line(string(want), 400))
}

func matchObject(path string, want, got jsontext.Value) error {
	var wanted, found map[string]jsontext.Value
	if json.Unmarshal(want, &wanted) != nil || json.Unmarshal(got, &found, jsontext.AllowInvalidUTF8(true)) != nil {
		return differ(path, want, got)
	}
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		if err := match(path+"."+key, wanted[key], found[key]); err != nil {
			return err
		}
	}
	return nil
}

func matchList(path string, want, got jsontext.Value) error {
	var wanted, found []jsontext.Value
	if json.Unmarshal(want, &wanted) != nil || json.Unmarshal(got, &found, jsontext.AllowInvalidUTF8(true)) != nil || len(wanted) != len(found) {
		return differ(path, want, got)
	}
	for i := range wanted {
		if err := match(fmt.Sprintf("%s[%d]", path, i), wanted[i], found[i]); err != nil {
			return err
		}
	}
	return nil
}
