package runner

import (
	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/decide/gate"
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
type Site = adapter.Site

func newSite(req *request, plan *adapter.LaunchPlan) Site {
	site := Site{
		Workspace: plan.Workdir.Path, Original: plan.Workdir.Source, Folders: req.AddDirs,
		Ours: []string{req.RetainDir}, OperatorEnv: req.Environ,
	}
	for _, v := range plan.Env {
		site.Env = append(site.Env, v.Name+"="+v.Value)
	}
	if box := plan.Sandbox; box != nil && plan.Container == nil {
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

// policyWarnings tell of rules that do nothing, if the policy can find those.
func policyWarnings(policy Policy, dir string) (warnings []protocol.Warning) {
	if linted, ok := policy.(interface{ Warnings(dir string) []string }); ok {
		for _, message := range linted.Warnings(dir) {
			warnings = append(warnings, protocol.Warning{Code: "POLICY_RULE_IDLE", Message: message})
		}
	}
	return warnings
}

// gatePolicy is a run's policy as the gate takes it.
type gatePolicy struct{ Policy }

func (p gatePolicy) Examine(call gate.Call, site Site) protocol.Findings {
	return p.Judge(call.Call, site)
}
