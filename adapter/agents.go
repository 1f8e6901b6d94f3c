package adapter

import (
	stdjson "encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/text"
)

// An Agent is one subagent of --agents.
type Agent struct {
	Description string `json:"description"`
	Prompt      string `json:"prompt"`
	Model       string `json:"model,omitempty"`
	// More are its other keys, which an adapter honours or refuses.
	More map[string]stdjson.RawMessage `json:",embed"`
}

// ReadAgents returns the subagents of a file, by name. A nil file has none.
func ReadAgents(file *Document) (agents map[string]Agent, err error) {
	if file == nil {
		return nil, nil
	}
	const shape = `want {"NAME":{"description":"…","prompt":"…"}}`
	if err := json.Unmarshal(file.Content, &agents); err != nil {
		return nil, fmt.Errorf("%w %s: %w; %s", advice.Flag("agents"), file.Path, text.ExplainJSON(file.Content, err), shape)
	}
	if len(agents) == 0 {
		return nil, fmt.Errorf("%w %s: it has no agent; %s", advice.Flag("agents"), file.Path, shape)
	}
	for _, name := range slices.Sorted(maps.Keys(agents)) {
		agent := agents[name]
		if slices.ContainsFunc([]string{name, agent.Description, agent.Prompt}, isBlank) {
			return nil, fmt.Errorf("%w %s: the agent %q needs a name, a description and a prompt", advice.Flag("agents"), file.Path, name)
		}
	}
	return agents, nil
}

func isBlank(s string) bool { return strings.TrimSpace(s) == "" }
