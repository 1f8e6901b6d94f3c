package conformance_test

import (
	"bytes"
	"slices"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/protocol"
)

// A fault is one wrong behaviour, and what the vector must say about it.
type fault struct {
	does, complaint string

	spec         func(*adapter.Spec)
	plan         func(*adapter.LaunchPlan, adapter.Host)
	capabilities func(*adapter.Capabilities)
	decision     func(*protocol.Decision)
	step         func(*adapter.Step)
}

var claudeFaults = map[string]fault{
	"launch/strict-hermetic": {
		does: "passes on one of the operator's variables", complaint: "env is",
		plan: func(plan *adapter.LaunchPlan, host adapter.Host) {
			plan.Env = append(plan.Env, adapter.Var{Name: "NODE_OPTIONS", Value: host.Getenv("NODE_OPTIONS")})
		},
	},
	"launch/api-key-only-when-declared": {
		does: "prefers any API key that it finds", complaint: `the piped credential is "sk-key"`,
		plan: func(plan *adapter.LaunchPlan, host adapter.Host) {
			plan.Credential.Piped = host.Getenv("ANTHROPIC_API_KEY")
		},
	},
	"launch/ten-operations-offered": {
		does: "offers only what the frame admits", complaint: "declared.tools",
		spec: func(spec *adapter.Spec) {
			if spec.Frame != nil {
				spec.Offer = []protocol.Op{spec.Frame.Operations[0].Op}
			}
		},
	},
	"launch/declared-inputs": {
		does: "forgets --env", complaint: "STAGE=test",
		spec: func(spec *adapter.Spec) { spec.Env = nil },
	},
	"launch/refusals": {
		does: "drops an unknown effort in silence", complaint: "an unknown effort: it was not refused",
		spec: func(spec *adapter.Spec) { spec.Effort = "" },
	},

	"replay/session": {
		does: "makes up a time where the vendor gave none", complaint: "event 1: at is",
		step: eachEvent(func(e *protocol.Event) {
			if e.At == "" {
				e.At = "2030-01-01T00:00:00Z"
			}
		}),
	},
	"replay/denied-call": {
		does: "loses the vendor's denials", complaint: "permission_denials",
		step: eachEvent(func(e *protocol.Event) {
			if ended, ok := e.Payload.(*protocol.SessionEnded); ok {
				ended.PermissionDenials = []protocol.PermissionDenial{}
			}
		}),
	},
	"replay/subagent": {
		does: "credits a subagent's work to the main agent", complaint: "parent_call_id is absent",
		step: eachEvent(func(e *protocol.Event) { e.ParentCallID = "" }),
	},
	"replay/usage-counted-once": {
		does: "repeats the usage with each call", complaint: `event 7: event is "usage"`,
		step: func(step *adapter.Step) {
			if slices.ContainsFunc(step.Events, is[*protocol.ToolRequested]) {
				step.Events = slices.Insert(step.Events, 0, protocol.Event{Payload: &protocol.Usage{}})
			}
		},
	},
	"replay/unknown-records": {
		does: "drops what it can't map", complaint: "event 3:",
		step: func(step *adapter.Step) { step.Events = slices.DeleteFunc(step.Events, is[*protocol.Opaque]) },
	},
	"replay/auth-expired": {
		does: "takes a 401 for one more retry", complaint: "event 3:",
		step: eachEvent(func(e *protocol.Event) {
			if is[*protocol.AuthExpired](*e) {
				e.Payload = &protocol.Warning{Code: "API_RETRY"}
			}
		}),
	},
	"replay/cut-off": {
		does: "invents an ending after a fragment", complaint: "event 6:",
		step: func(step *adapter.Step) {
			if slices.ContainsFunc(step.Events, is[*protocol.Opaque]) {
				step.Events = append(step.Events, protocol.Event{Payload: &protocol.SessionEnded{}})
			}
		},
	},

	"control/allow": {
		does: "denies an allowed call at the permission prompt", complaint: `behavior is "deny"`,
		step: rewriting(`"behavior":"allow"`, `"behavior":"deny"`),
	},
	"control/deny": {
		does: "keeps a denial's reason from the model", complaint: "permissionDecisionReason",
		decision: func(d *protocol.Decision) { d.Reason = "denied" },
	},
	"control/replace": {
		does: "runs the original input", complaint: `is absent, want "allow"`,
		decision: func(d *protocol.Decision) { *d = protocol.Allow() },
	},
	"control/deadline": {
		does: "lets the call run when time is up", complaint: `permissionDecision is absent, want "deny"`,
		decision: func(d *protocol.Decision) { *d = protocol.Allow() },
	},
	"control/interrupt": {
		does: "does not tell the vendor to stop", complaint: `stdin ended before {"type":"control_request","request":{"subtype":"interrupt"}}`,
		step: func(step *adapter.Step) {
			step.Writes = slices.DeleteFunc(step.Writes, func(line []byte) bool { return bytes.Contains(line, []byte(`"subtype":"interrupt"`)) })
		},
	},
	"control/refused-commands": {
		does: "accepts a frame that no turn will have", complaint: "event 8: outcome.refused is absent",
		capabilities: func(c *adapter.Capabilities) { c.Commands["frame.set"] = adapter.Support{} },
	},
	"control/second-gate": {
		does: "passes whatever reaches the permission prompt", complaint: `behavior is "allow"`,
		step: rewriting(`"behavior":"deny"`, `"behavior":"allow"`),
	},
	"control/transcript-retained": {
		does: "does not name its credential as a secret", complaint: "the retained transcript",
		plan: func(plan *adapter.LaunchPlan, _ adapter.Host) { plan.Credential.Secrets = nil },
	},
}

var codexFaults = map[string]fault{
	"launch/strict-hermetic": {
		does: "writes no configuration", complaint: "onFailure",
		plan: func(plan *adapter.LaunchPlan, _ adapter.Host) { plan.Copies = nil },
	},
	"launch/login": {
		does: "copies the login", complaint: "canary",
		plan: func(plan *adapter.LaunchPlan, host adapter.Host) {
			plan.Copies = append(plan.Copies, adapter.Copy{Content: host.Found["/home/op/.codex/auth.json"]})
		},
	},
	"launch/refusals": claudeFaults["launch/refusals"],
	"replay/session":  claudeFaults["replay/session"],
	"replay/patch": {
		does: "names a patch's first file alone", complaint: "subjects",
		step: eachEvent(func(e *protocol.Event) {
			if call, ok := e.Payload.(*protocol.ToolRequested); ok {
				call.Subjects = call.Subjects[:1]
			}
		}),
	},
	"replay/unknown-records": claudeFaults["replay/unknown-records"],
	"control/allow":          {does: "declines an allowed call", complaint: `"decline"`, step: rewriting("accept", "decline")},
	"control/deny":           {does: "hides a denial's reason", complaint: "failure is", decision: claudeFaults["control/deny"].decision},
	"control/replace":        {does: "runs the original input", complaint: "output is", decision: claudeFaults["control/replace"].decision},
	"control/deadline":       {does: "lets the call run when time is up", complaint: "failure is", decision: claudeFaults["control/deadline"].decision},
	"control/input-changed":  {does: "accepts any command", complaint: `"accept"`, step: rewriting("decline", "accept")},
	"control/second-gate":    {does: "accepts any call", complaint: `"accept"`, step: rewriting("decline", "accept")},
}

func is[P protocol.EventPayload](e protocol.Event) bool {
	_, ok := e.Payload.(P)
	return ok
}

func eachEvent(change func(*protocol.Event)) func(*adapter.Step) {
	return func(step *adapter.Step) {
		for i := range step.Events {
			change(&step.Events[i])
		}
	}
}

func rewriting(right, wrong string) func(*adapter.Step) {
	return func(step *adapter.Step) {
		for i, line := range step.Writes {
			step.Writes[i] = bytes.ReplaceAll(line, []byte(right), []byte(wrong))
		}
	}
}

// faulty is an adapter with one fault.
type faulty struct {
	adapter.Adapter
	fault
}

func spoil[T any](value T, change func(*T)) T {
	if change != nil {
		change(&value)
	}
	return value
}

func (a faulty) Capabilities(session bool) adapter.Capabilities {
	return spoil(a.Adapter.Capabilities(session), a.capabilities)
}

func (a faulty) PlanLaunch(spec adapter.Spec, host adapter.Host) (*adapter.LaunchPlan, error) {
	plan, err := a.Adapter.PlanLaunch(spoil(spec, a.spec), host)
	if err == nil && a.plan != nil {
		a.plan(plan, host)
	}
	return plan, err
}

func (a faulty) NewSession(plan *adapter.LaunchPlan) adapter.Session {
	return faultySession{a.Adapter.NewSession(plan), a.fault}
}

type faultySession struct {
	adapter.Session
	fault
}

func (s faultySession) Line(line []byte) adapter.Step { return spoil(s.Session.Line(line), s.step) }
func (s faultySession) Stop() adapter.Step            { return spoil(s.Session.Stop(), s.step) }
func (s faultySession) Close() adapter.Step           { return spoil(s.Session.Close(), s.step) }

func (s faultySession) Decide(callID string, decision protocol.Decision) adapter.Step {
	return spoil(s.Session.Decide(callID, spoil(decision, s.decision)), s.step)
}

func (s faultySession) HookLine(connection int, line []byte) adapter.Step {
	return s.Session.(adapter.HookSession).HookLine(connection, line)
}

func (s faultySession) HookClosed(connection int) adapter.Step {
	return s.Session.(adapter.HookSession).HookClosed(connection)
}
