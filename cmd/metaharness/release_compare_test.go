package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// reworded has the words for people that have changed since the release.
var reworded = strings.NewReplacer("through the gate", "through the proxy", "has no gate", "has no proxy")

// losses lists what the release printed and today's output lacks. Both are a mix of JSON values
// and lines of text. An object may gain fields; nothing else may differ.
func losses(released, today string) (lost []string) {
	was, is := splitOutput(reworded.Replace(released)), splitOutput(reworded.Replace(today))
	if len(was) != len(is) {
		return []string{fmt.Sprintf("%d values and lines, and the release printed %d:\n%s", len(is), len(was), today)}
	}
	for i := range was {
		lost = append(lost, lostFrom(fmt.Sprintf("item %d", i+1), was[i], is[i])...)
	}
	return lost
}

func splitOutput(rest string) (items []json.RawMessage) {
	for rest = strings.TrimSpace(rest); rest != ""; rest = strings.TrimSpace(rest) {
		var item json.RawMessage
		if (rest[0] == '{' || rest[0] == '[') && json.NewDecoder(strings.NewReader(rest)).Decode(&item) == nil {
			rest = rest[len(item):]
		} else {
			var line string
			line, rest, _ = strings.Cut(rest, "\n")
			item, _ = json.Marshal(line) // a string always can be
		}
		items = append(items, item)
	}
	return items
}

func lostFrom(at string, was, is json.RawMessage) (lost []string) {
	if wasFields, isFields, ok := bothAs[map[string]json.RawMessage](was, is); ok {
		for _, key := range slices.Sorted(maps.Keys(wasFields)) {
			lost = append(lost, lostFrom(at+"."+key, wasFields[key], isFields[key])...)
		}
		return lost
	}
	if wasList, isList, ok := bothAs[[]json.RawMessage](was, is); ok && len(wasList) == len(isList) {
		for i := range wasList {
			lost = append(lost, lostFrom(fmt.Sprintf("%s[%d]", at, i), wasList[i], isList[i])...)
		}
		return lost
	}
	if wasText, isText, ok := bothAs[string](was, is); ok && wasText == isText || string(was) == string(is) {
		return nil
	}
	if is == nil {
		return []string{fmt.Sprintf("%s is gone, and was %s", at, was)}
	}
	return []string{fmt.Sprintf("%s is %s, and was %s", at, is, was)}
}

// bothAs takes null for no kind of value.
func bothAs[T any](a, b json.RawMessage) (first, second T, ok bool) {
	if string(a) == "null" || string(b) == "null" {
		return first, second, false
	}
	ok = json.Unmarshal(a, &first) == nil && json.Unmarshal(b, &second) == nil
	return first, second, ok
}

func TestOnlyAddedFieldsAreNoLoss(t *testing.T) {
	const released = `{"a":[{"b":1}],"c":null,"d":[],"e":"<"}` + "\nexit 0\n"
	for _, c := range []struct {
		from, to string
		lost     bool
	}{
		{`"b":1`, `"new":2, "b": 1`, false},
		{`<`, `\u003c`, false},
		{`"b":1`, `"b":2`, true},
		{`"b":1`, `"b":"1"`, true},
		{`"b":1`, ``, true},
		{`"c":null,`, ``, true},
		{`[]`, `null`, true},
		{`[]`, `[1]`, true},
		{`exit 0`, `exit 1`, true},
		{`exit 0`, ``, true},
	} {
		today := strings.Replace(released, c.from, c.to, 1)
		if found := losses(released, today); (len(found) > 0) != c.lost {
			t.Errorf("%s: found %q", today, found)
		}
	}
}
