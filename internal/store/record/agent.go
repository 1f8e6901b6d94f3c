package record

import (
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/protocol"
)

// AgentFormat tags the file [Agent].
const AgentFormat = "metaharness.agent/1"

// An AgentEnd is how a run stood when its check began.
type AgentEnd struct {
	Format  string                 `json:"format"`
	Closed  *protocol.StreamClosed `json:"closed"` // as it would have been with no check
	Seconds float64                `json:"seconds"`
	Flags   []protocol.Flag        `json:"flags,omitzero"`
}

// ReadAgentEnd takes it from the record in dir, which may have been cut off since.
func ReadAgentEnd(dir string) (AgentEnd, error) {
	manifest, err := OpenToGrade(dir)
	if err != nil {
		return AgentEnd{}, err
	}
	return manifest.AgentEnd()
}

// AgentEnd fails as [Manifest.Read] does for a run that had no check.
func (m *Manifest) AgentEnd() (end AgentEnd, err error) {
	data, err := m.Read(Agent)
	if err != nil {
		return end, err
	}
	if json.Unmarshal(data, &end) != nil || end.Format != AgentFormat || end.Closed == nil {
		return end, fmt.Errorf("its %s is not in the format %s; upgrade metaharness", Agent, AgentFormat)
	}
	return end, nil
}
