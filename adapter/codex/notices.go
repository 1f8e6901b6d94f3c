package codex

import (
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/protocol"
)

// bookkeeping says nothing that another line doesn't, or nothing of the run.
var bookkeeping = strings.Fields(`thread/status/changed thread/readState/changed thread/name/updated thread/compacted
	thread/settings/updated serverRequest/resolved remoteControl/status/changed
	turn/diff/updated turn/plan/updated item/plan/delta
	item/commandExecution/outputDelta item/commandExecution/terminalInteraction item/fileChange/outputDelta
	item/fileChange/patchUpdated item/reasoning/summaryPartAdded item/mcpToolCall/progress
	account/updated account/login/completed mcpServer/startupStatus/updated model/safetyBuffering/updated`)

func (s *session) vendorWarning(params jsontext.Value) bool {
	var record struct {
		Message string `json:"message"`
		Summary string `json:"summary"`
		Details string `json:"details"`
	}
	if !decode(params, &record) {
		return false
	}
	words := strings.TrimSpace(record.Message + record.Summary + " " + record.Details)
	// One advises trusting the workspace, which a run never does. The other is about Codex's own sandbox, which is off.
	if !strings.HasPrefix(record.Summary, "Project-local config") && !strings.HasPrefix(words, "Codex could not find bubblewrap") {
		s.warn("VENDOR_NOTICE", text.Line(words, 1000))
	}
	return true
}

func (s *session) rerouted(params jsontext.Value) bool {
	var record struct {
		From   string `json:"fromModel"`
		To     string `json:"toModel"`
		Reason string `json:"reason"`
	}
	if !decode(params, &record) || record.To == "" {
		return false
	}
	s.standIns[s.speaker] = &record.To
	words := record.To + " answers in the place of " + record.From + " (" + record.Reason + ")"
	s.warn("MODEL_SWAPPED", text.Line(words, 500))
	return true
}

func (s *session) compaction(completed bool) {
	if s.speaker == nil {
		s.compacting = !completed
	}
	if completed {
		s.warn("CONTEXT_COMPACTED", "the vendor replaced the conversation so far with a summary")
	}
}

type limitWindow struct {
	Percent float64 `json:"usedPercent"`
	Minutes *int    `json:"windowDurationMins"`
	Resets  *int64  `json:"resetsAt"`
}

// rateLimits reports each window of the account's. An API key has none.
func (s *session) rateLimits(params jsontext.Value) bool {
	var record struct {
		Limits struct {
			Primary   *limitWindow `json:"primary"`
			Secondary *limitWindow `json:"secondary"`
		} `json:"rateLimits"`
	}
	if !decode(params, &record) {
		return false
	}
	for _, window := range []*limitWindow{record.Limits.Primary, record.Limits.Secondary} {
		if window == nil {
			continue
		}
		info := protocol.RateLimitInfo{Status: new("allowed"), ResetsAt: window.Resets}
		info.Utilization = new(window.Percent / 100)
		if window.Percent >= 100 {
			info.Status = new("rejected")
		}
		if window.Minutes != nil {
			info.Window = new(strconv.Itoa(*window.Minutes) + "m")
		}
		s.Emit(&protocol.RateLimit{Info: info})
	}
	return true
}
