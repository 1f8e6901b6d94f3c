// Package doctor says whether a machine is fit to run a vendor, and what to do
// if it is not. It starts the vendor only in a scratch home, against the
// scripted model.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/vendors"
	"github.com/metaharness/metaharness/internal/world/container"
	"github.com/metaharness/metaharness/internal/world/install"
	"github.com/metaharness/metaharness/internal/world/scratch"
	"github.com/metaharness/metaharness/internal/world/survey"
	"github.com/metaharness/metaharness/protocol"
)

// A Report is fit when no check failed.
type Report struct {
	Fit    bool    `json:"fit"`
	Checks []Check `json:"checks"`
}

// A Check is one finding, with its fix unless it is ok.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// A Status is how much a finding matters.
type Status string

// Only a failure makes a machine unfit.
const (
	OK   Status = "ok"
	Warn Status = "warn"
	Fail Status = "fail"
)

type examination struct {
	adapter adapter.Adapter
	kind    string
	env     []string
}

// Examine checks the vendor that command starts, or else the one a run would find.
func Examine(ctx context.Context, a adapter.Adapter, command, env []string) Report {
	e := examination{a, a.Capabilities(false).Adapter.ID, env}
	vendor, missing := install.NewStore(a.Distribution(), env).Locate(ctx, command)
	var checks []Check
	if missing != nil {
		checks = append(checks, Check{"binary", Fail, missing.Error(), "metaharness install " + e.kind})
	} else {
		checks = append(checks, Check{"binary", OK, strings.Join(vendor.Command, " "), ""}, e.version(vendor.Version))
	}
	checks = append(checks, e.credentials(ctx), e.ambient(ctx), git(), e.journal())
	if slices.Contains(vendors.Attachable(), e.kind) {
		checks = append(checks, e.elicitation(vendor.Version))
	}
	if missing == nil {
		checks = append(checks, e.prove(ctx, vendor.Command)...)
		checks = append(checks, e.sandbox(ctx, vendor.Command))
	}
	checks = append(checks, e.engine(ctx))
	return Report{!slices.ContainsFunc(checks, func(c Check) bool { return c.Status == Fail }), checks}
}

func (e examination) version(version string) Check {
	verified := e.adapter.Capabilities(false).VersionsPinned
	if slices.Contains(verified, version) {
		return Check{"version", OK, fmt.Sprintf("%s is verified (the pin is %s)", version, verified[0]), ""}
	}
	return Check{
		"version", Warn, fmt.Sprintf("%s is not among the verified versions (%s), so --hermetic strict refuses it", cmp.Or(version, "its unknown version"), text.List(verified)),
		fmt.Sprintf("`metaharness install %s` fetches the pin, and `metaharness conformance %[1]s --live` tests this one", e.kind),
	}
}

// plan asks the adapter what a hermetic run with this credential would be.
func (e examination) plan(ctx context.Context, kind adapter.CredentialKind) (*adapter.LaunchPlan, error) {
	spec := adapter.Spec{Hermetic: protocol.HermeticOn, Credentials: kind, ModelEndpoint: "http://127.0.0.1"}
	host := survey.Host(ctx, e.adapter, spec, e.env, adapter.Workdir{})
	host.Scratch = scratch.Placeholder()
	return e.adapter.PlanLaunch(spec, host)
}

func (e examination) credentials(ctx context.Context) Check {
	var usable []adapter.CredentialKind
	var firstProblem error
	for _, kind := range adapter.CredentialKinds() {
		if _, err := e.plan(ctx, kind); err != nil {
			firstProblem = cmp.Or(firstProblem, err)
		} else if kind != adapter.NoCredential {
			usable = append(usable, kind)
		}
	}
	if len(usable) == 0 {
		return Check{"credential", Warn, "none is usable, so only --model-script runs will work", firstProblem.Error()}
	}
	return Check{"credential", OK, fmt.Sprintf("found, and not tried: %s; run with --credentials %s", text.List(usable), usable[0]), ""}
}

func (e examination) ambient(ctx context.Context) Check {
	plan, err := e.plan(ctx, adapter.NoCredential)
	if err != nil {
		return Check{"settings", Fail, err.Error(), "report this as a bug"}
	}
	for _, row := range plan.Hermetic.Unavailable {
		if row.Row == "h2" {
			return Check{"settings", Warn, row.Why, managedFix}
		}
	}
	detail := "no managed settings"
	if inputs := plan.Hermetic.AmbientInputs; len(inputs) > 0 {
		detail += fmt.Sprintf("; %d machine-wide files can reach a shell, and each run lists them in ambient_inputs", len(inputs))
	}
	return Check{"settings", OK, detail, ""}
}

const managedFix = "have the machine's administrator remove the managed settings, or run in a container or mount namespace without them"

// engine only warns, since a machine without one is fit for other runs.
func (e examination) engine(ctx context.Context) Check {
	engine, err := container.Answering(ctx, "", e.env)
	if err != nil {
		return warning("engine", err)
	}
	return Check{"engine", OK, engine.Path + " answers, for --image", ""}
}

func warning(name string, err error) Check {
	if advised, ok := errors.AsType[*advice.Error](err); ok {
		return Check{name, Warn, advised.Problem, advised.Fix}
	}
	return Check{name, Warn, err.Error(), ""}
}

func git() Check {
	path, err := exec.LookPath("git")
	if err != nil {
		return Check{"git", Warn, "git is not on PATH, and --workspace needs it", "install git"}
	}
	return Check{"git", OK, path, ""}
}
