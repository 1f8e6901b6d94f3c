package toolchain

import (
	"slices"
	"strings"

	"github.com/metaharness/metaharness/adapter"
)

// JavaOptions is the variable that every Java program reads.
const JavaOptions = "JAVA_TOOL_OPTIONS"

// AddJavaOptions puts them before those that the launch has, which then win.
func AddJavaOptions(plan *adapter.LaunchPlan, options ...string) {
	var words []string
	for _, option := range options {
		switch {
		case strings.Contains(option, `"`):
			option = "'" + option + "'"
		case strings.ContainsAny(option, " \t'"):
			option = `"` + option + `"`
		}
		words = append(words, option)
	}
	i, found := slices.BinarySearchFunc(plan.Env, JavaOptions, func(v adapter.Var, name string) int {
		return strings.Compare(v.Name, name)
	})
	if !found {
		plan.Env = slices.Insert(plan.Env, i, adapter.Var{Name: JavaOptions})
	}
	plan.Env[i].Value = strings.TrimSpace(strings.Join(append(words, plan.Env[i].Value), " "))
}
