package runner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/protocol"
)

// A Policy reads what a call would do. It can only narrow what a frame admits.
// Package hermetic/policy loads metaharness's own.
//
// If it also has a method Files() []string, those files are pinned for row h10.
type Policy interface {
	// Judge is called with the run's lock held, so it must not use the run.
	Judge(adapter.Call, Site) protocol.Findings
}

// A Site is where calls run.
type Site struct {
	Workspace   string
	Folders     []string // further ones that the work may change
	Ours        []string // files and folders of the controls, such as the record
	Env         []string // that of the agent's shell
	OperatorEnv []string
	// Visible are the folders of a sandboxed agent, and nil without a sandbox. A
	// finding reaches the model, so a policy must quote no file from elsewhere.
	Visible []string
}

func newSite(req *request, plan *adapter.LaunchPlan) Site {
	site := Site{Workspace: plan.Workdir.Path, Folders: req.AddDirs, Ours: []string{req.RetainDir}, OperatorEnv: req.Environ}
	for _, v := range plan.Env {
		site.Env = append(site.Env, v.Name+"="+v.Value)
	}
	if box := plan.Sandbox; box != nil {
		site.Visible = box.Writable
	}
	return site
}

func filesOf(policy Policy) []string {
	if read, ok := policy.(interface{ Files() []string }); ok {
		return read.Files()
	}
	return nil
}

func (r *Run) examine(call adapter.Call) protocol.Findings {
	if r.req.Policy == nil {
		return nil
	}
	return r.req.Policy.Judge(call, r.site)
}

// enforced is the policy's verdict, as far as it has any effect.
func (r *Run) enforced(findings protocol.Findings) protocol.PolicyVerdict {
	if !r.req.Enforce {
		return protocol.VerdictAllow
	}
	return findings.Verdict()
}

func byPolicy(findings protocol.Findings, lead string) ruling {
	deciding := findings.Deciding()
	return ruling{protocol.Deny(lead + " " + deciding.Explain()), protocol.ByPolicy, deciding.Codes()}
}

const (
	blockedLead    = "The policy blocks this call, so it was not run."
	unapprovedLead = "This call needs an approval that it does not have, so it was not run."
)

// covers reports whether whoever approved the call was shown these findings.
func (h *heldCall) covers(findings protocol.Findings) bool {
	return h.approvalID != "" && !slices.ContainsFunc(findings.Deciding(), func(f protocol.Finding) bool { return !slices.Contains(h.findings, f) })
}

// awaitApproval lets `metaharness approve` answer a held call too.
func (r *Run) awaitApproval(held *heldCall) error {
	entry := r.entryOf(held)
	entry.Kind, entry.Approval = journal.Approval, &journal.Receipt{ID: held.approvalID, State: journal.Requested}
	if err := r.journal.Append(entry); err != nil {
		return err
	}
	whole := entry.Asked
	whole.Input, _ = r.masker.Mask(held.Input)
	whole.Command, whole.Paths = "", nil
	ticket, err := approval.Open(r.journal.State, approval.Request{
		ID: held.approvalID, Expires: time.Now().Add(r.req.ApprovalTimeout), Surface: journal.Run, Run: r.plan.Run, Asked: whole, Findings: held.findings,
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	held.withdraw = func() { cancel(); ticket.Close() }
	r.say(&protocol.Warning{Code: "APPROVAL_WAITING", Message: fmt.Sprintf("a %s call waits %s for approval (%s); `metaharness approve %s` answers from another terminal",
		held.Name, r.req.ApprovalTimeout, held.findings.Deciding().Codes(), held.approvalID)})
	go func() {
		answer := ticket.Wait(ctx)
		r.locked(func() {
			if !slices.Contains(r.held, held) {
				return
			}
			asked := ruling{protocol.Deny(answer.Refusal()), protocol.ByPerson, answer.By}
			if answer.Approved() {
				asked.decision = protocol.Allow()
			} else if answer.State != journal.Declined {
				asked.by = protocol.ByDeadline
			}
			r.answer(r.takeHeld(held.ID), asked)
		})
	}()
	return nil
}
