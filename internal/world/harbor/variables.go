package harbor

import (
	"fmt"
	"github.com/metaharness/metaharness/internal/base/text"
	"slices"
	"strings"
)

// Variables are NAME=VALUE. A value that is wholly ${NAME} or ${NAME:-fallback} is the operator's.
type Variables []string

var fromOperator = text.Pattern(`(?s)\A\$\{([^}:]+)(:-(.*))?\}\z`)

// FillVariables puts the operator's values in, and returns those that it took, as NAME=VALUE.
// The solution's are needed only by a run that solves.
func (t *Task) FillVariables(lookup func(string) (string, bool), solves bool) (taken []string, err error) {
	all := []Variables{t.Environment.Env}
	if solves {
		all = append(all, t.SolutionEnv)
	}
	for _, step := range t.Steps {
		all = append(all, step.Verifier.Env)
		if step.Separate != nil {
			all = append(all, step.Separate.Env)
		}
	}
	for _, variables := range all {
		for i, entry := range variables {
			name, value, _ := strings.Cut(entry, "=")
			wanted := fromOperator().FindStringSubmatch(value)
			if wanted == nil {
				continue
			}
			source, hasFallback, fallback := wanted[1], wanted[2] != "", wanted[3]
			switch value, isSet := lookup(source); {
			case isSet:
				variables[i], taken = name+"="+value, append(taken, source+"="+value)
			case hasFallback:
				variables[i] = name + "=" + fallback
			default:
				return nil, fmt.Errorf("the task takes %s from your environment, where it is not set; set it", source)
			}
		}
	}
	slices.Sort(taken)
	return slices.Compact(taken), nil
}
