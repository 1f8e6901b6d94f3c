package batch

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/metaharness/metaharness/internal/world/harbor"
)

// An entry is a task or a variant.
type entry struct {
	place
	name     string
	settings settings

	// These are for a task of a published benchmark.
	harbor   *harbor.Task
	instance *instance
	obstacle *obstacle
}

const nameRule = "one line of at most 200 bytes, with no space around it"

func isName(name string) bool {
	return name != "" && name == strings.TrimSpace(name) && len(name) <= 200 && !strings.ContainsFunc(name, unicode.IsControl)
}

// named makes one of the tasks that an entry stands for.
func (e *entry) named(name string) *entry {
	return &entry{place: e.place, name: name, settings: maps.Clone(e.settings)}
}

func (e *entry) setFlag(key, value string) { e.settings[key] = flagAt(e.place, value) }

func (e *entry) setPath(key, path string) {
	e.settings[key] = setting{place: e.place, values: []string{path}, isFlag: true, isPath: true}
}

// label adds a task's own tags to the suite's. The suite's metadata replaces the task's.
func (e *entry) label(tags []string, metadata []byte) {
	if tags = slices.Concat(e.settings["tags"].values, tags); tags != nil {
		slices.Sort(tags)
		e.settings["tags"] = setting{place: e.place, values: slices.Compact(tags)}
	}
	if metadata != nil && !e.settings.has("metadata") {
		e.settings["metadata"] = setting{place: e.place, values: []string{string(metadata)}}
	}
}

func flagAt(p place, value string) setting {
	return setting{place: p, values: []string{value}, isFlag: true}
}
