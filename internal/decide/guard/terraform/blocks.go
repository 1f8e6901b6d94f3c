package terraform

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
)

// emptied names an attribute in which an update leaves nothing of a list of blocks.
func (r resourceChange) emptied() (attribute string, found bool) {
	var before, after, unknown map[string]any
	if !slices.Contains(r.Change.Actions, "update") || json.Unmarshal(r.Change.Before, &before) != nil || json.Unmarshal(r.Change.After, &after) != nil {
		return "", false
	}
	_ = json.Unmarshal(r.Change.Unknown, &unknown) // without it every value is known
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if isEmptied(before[name], after[name], unknown[name]) {
			return name, true
		}
	}
	return "", false
}

// isEmptied takes a value before and after, and the marks of what only applying will tell.
func isEmptied(before, after, unknown any) bool {
	if unknown == true {
		return false
	}
	switch before := before.(type) {
	case map[string]any:
		left, kept := after.(map[string]any)
		marks, _ := unknown.(map[string]any)
		for name, value := range before {
			if kept && isEmptied(value, left[name], marks[name]) {
				return true
			}
		}
	case []any:
		left, _ := after.([]any)
		marks, _ := unknown.([]any)
		if len(before) > 0 && len(left) == 0 {
			_, isBlock := before[0].(map[string]any)
			return isBlock
		}
		// Only a lone block is surely the same one afterwards: a set has no order.
		if len(before) == 1 && len(left) == 1 {
			return isEmptied(before[0], left[0], append(marks, nil)[0])
		}
	}
	return false
}
