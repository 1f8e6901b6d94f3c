package export

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"

	"github.com/metaharness/metaharness/internal/batch"
	"github.com/metaharness/metaharness/internal/view/export/atif"
	"github.com/metaharness/metaharness/protocol"
)

// trialFormat tags our part of a trial's result.json, and so a folder that an export may replace.
const trialFormat = "metaharness.trial/1"

const trialResultName = "result.json"

// A trialResult has those of Harbor's keys that a record can fill.
type trialResult struct {
	ID        string `json:"id"`
	TrialName string `json:"trial_name"`
	TaskName  string `json:"task_name"`
	AgentInfo struct {
		Name      string `json:"name"`
		Version   string `json:"version"`
		ModelInfo struct {
			Name string `json:"name"`
		} `json:"model_info,omitzero"`
	} `json:"agent_info"`
	AgentResult struct {
		InputTokens  *int64   `json:"n_input_tokens"`
		CacheTokens  *int64   `json:"n_cache_tokens"`
		OutputTokens *int64   `json:"n_output_tokens"`
		CostUSD      *float64 `json:"cost_usd"`
	} `json:"agent_result"`
	VerifierResult *verifierResult `json:"verifier_result"`
	ExceptionInfo  *exceptionInfo  `json:"exception_info"`
	StartedAt      string          `json:"started_at"`
	FinishedAt     string          `json:"finished_at"`
	Ours           trialExtra      `json:"metaharness"`
}

type verifierResult struct {
	Rewards map[string]float64 `json:"rewards"`
}

type exceptionInfo struct {
	Type       string `json:"exception_type"`
	Message    string `json:"exception_message"`
	Traceback  string `json:"exception_traceback"`
	OccurredAt string `json:"occurred_at"`
}

type trialExtra struct {
	Format string `json:"format"`
	Run    string `json:"run"`
	batch.Key
	Status batch.Status    `json:"status"`
	Detail string          `json:"detail,omitzero"`
	Flags  []protocol.Flag `json:"flags,omitzero"`
}

type trialConfig struct {
	TrialName string `json:"trial_name"`
	Task      struct {
		Path string `json:"path"`
	} `json:"task"`
	Agent struct {
		Name      string `json:"name"`
		ModelName string `json:"model_name,omitzero"`
	} `json:"agent"`
}

func (t *trial) harborResult(name string) trialResult {
	run := t.run
	start, end := run.Span()
	r := trialResult{
		ID: uuidOf(run.ID), TrialName: name, TaskName: cmp.Or(t.Task, run.ID),
		StartedAt: atif.Timestamp(start), FinishedAt: atif.Timestamp(end),
		Ours: trialExtra{Format: trialFormat, Run: run.ID, Key: t.Key, Status: t.Status, Detail: t.Detail, Flags: t.Flags},
	}
	r.AgentInfo.Name, r.AgentInfo.Version, r.AgentInfo.ModelInfo.Name = run.Vendor(), run.Version(), run.Model()
	r.AgentResult.CostUSD = run.CostUSD
	if run.Reported != nil {
		tokens := run.Tokens()
		r.AgentResult.InputTokens, r.AgentResult.OutputTokens = &tokens.Input, &tokens.Output
		r.AgentResult.CacheTokens = &tokens.CacheRead
	}
	failure := run.Failure()
	if t.Status.Judged() {
		r.VerifierResult = &verifierResult{Rewards: map[string]float64{}}
		maps.Copy(r.VerifierResult.Rewards, t.Scores)
		r.VerifierResult.Rewards["reward"] = t.Points()
	} else if t.Status != batch.Ungraded {
		failure = string(t.Status)
	}
	if failure != "" {
		r.ExceptionInfo = &exceptionInfo{Type: failure, Message: t.Detail, OccurredAt: r.FinishedAt}
	}
	return r
}

// uuidOf is of version 8, the one for ids that are made by a rule of one's own.
func uuidOf(runID string) string {
	b := sha256.Sum256([]byte(runID))
	b[6], b[8] = b[6]&0x0f|0x80, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:16])
}
