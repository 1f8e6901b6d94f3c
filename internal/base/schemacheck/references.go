package schemacheck

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// checkReferences refuses a schema that leads back to itself without going into the
// value, since the validator would follow it until the stack overflows.
func checkReferences(root any) error {
	return (&referenceWalk{root, map[string]bool{}}).everywhere(root)
}

type table = map[string]any

type referenceWalk struct {
	root any
	open map[string]bool // by reference: true while it is being followed, and false once it is known to end
}

func (w *referenceWalk) everywhere(node any) error {
	if err := w.follow(node); err != nil {
		return err
	}
	for _, child := range children(node) {
		if err := w.everywhere(child); err != nil {
			return err
		}
	}
	return nil
}

// follow visits the schemas that apply to the same value as this one.
func (w *referenceWalk) follow(node any) error {
	schema, _ := node.(table)
	next := []any{}
	for _, keyword := range []string{"not", "if", "then", "else"} {
		if part, found := schema[keyword]; found {
			next = append(next, part)
		}
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf", "dependentSchemas", "dependencies"} {
		next = append(next, children(schema[keyword])...)
	}
	for _, part := range next {
		if err := w.follow(part); err != nil {
			return err
		}
	}
	for _, keyword := range []string{"$ref", "$dynamicRef"} {
		if reference, found := schema[keyword].(string); found {
			if err := w.enter(reference); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *referenceWalk) enter(reference string) error {
	if open, seen := w.open[reference]; open {
		return fmt.Errorf("%q refers to itself with no property or item in between; break the circle", reference)
	} else if seen {
		return nil
	}
	target := w.resolve(reference)
	if target == nil {
		return fmt.Errorf(`%q is not a place in this file; write it as "#/$defs/NAME"`, reference)
	}
	w.open[reference] = true
	err := w.follow(target)
	w.open[reference] = false
	return err
}

// resolve is nil for all but a JSON pointer into the schema itself.
func (w *referenceWalk) resolve(reference string) any {
	fragment, local := strings.CutPrefix(reference, "#")
	pointer, err := url.PathUnescape(fragment)
	if !local || err != nil || !jsontext.Pointer(pointer).IsValid() {
		return nil
	}
	node := w.root
	for token := range jsontext.Pointer(pointer).Tokens() {
		list, _ := node.([]any)
		object, _ := node.(table)
		node = object[token]
		if i, err := strconv.Atoi(token); err == nil && 0 <= i && i < len(list) {
			node = list[i]
		}
	}
	return node
}

func children(node any) (all []any) {
	object, isObject := node.(table)
	if !isObject {
		all, _ = node.([]any)
	}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		all = append(all, object[key])
	}
	return all
}
