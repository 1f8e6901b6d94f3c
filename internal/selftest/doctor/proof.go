package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/conformance/model"
	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/world/scratch"
	"github.com/metaharness/metaharness/protocol"
)

// A trial is a run in which the model asks for two marker files, and only the
// second is allowed.
type trial struct {
	runner.Result
	decided               int
	deniedRan, allowedRan bool
}

func (e examination) prove(ctx context.Context, vendor []string) []Check {
	reinstall := fmt.Sprintf("`metaharness install %s` fetches the pinned binary; `metaharness conformance %[1]s --live` shows what else this one gets wrong", e.kind)
	t, err := e.try(ctx, vendor, protocol.HermeticOn, false)
	if err != nil {
		return []Check{{"gates", Fail, err.Error(), reinstall}}
	}
	floor := Check{"floor", OK, "a hermetic run held every required check", ""}
	if t.ExitCode != protocol.ExitOK {
		floor = Check{"floor", Fail, "a hermetic run did not hold: " + optional.Value(t.Detail), reinstall}
	}
	for _, row := range t.Floor.Rows {
		if row.Row == "h2" && row.Verdict == protocol.Gap {
			floor.Fix, reinstall = managedFix, managedFix
			// Decisions may still hold for runs that are not hermetic.
			if t, err = e.try(ctx, vendor, protocol.HermeticOff, false); err != nil {
				return []Check{floor, {"gates", Fail, err.Error(), reinstall}}
			}
		}
	}
	gates := Check{"gates", Fail, "", reinstall}
	switch {
	case t.deniedRan:
		gates.Detail = "a denied call ran; do not use this binary"
	case t.decided != 2:
		gates.Detail = "not shown, since the calls were never decided: " + *cmp.Or(t.Detail, new("the vendor asked for none"))
	case !t.allowedRan:
		gates.Detail = "an allowed call did not run"
	default:
		gates = Check{"gates", OK, "on this binary, a denied call did not run and an allowed one did", ""}
	}
	return []Check{floor, gates}
}

// sandbox only warns, since a machine without one is fit for other runs.
func (e examination) sandbox(ctx context.Context, vendor []string) Check {
	t, err := e.try(ctx, vendor, protocol.HermeticOn, true)
	switch {
	case err != nil:
		return warning("sandbox", err)
	case t.ExitCode != protocol.ExitOK || t.deniedRan || !t.allowedRan:
		return Check{"sandbox", Warn, "a run with --sandbox did not hold: " + *cmp.Or(t.Detail, new("its calls did not go as decided")), "leave out --sandbox, or --mount what the vendor needs"}
	}
	return Check{"sandbox", OK, "a run with --sandbox held its probes of files, network and credential", ""}
}

func (e examination) try(ctx context.Context, vendor []string, mode protocol.HermeticMode, sandbox bool) (t trial, err error) {
	dir, err := scratch.Temp("metaharness-doctor-")
	if err != nil {
		return t, err
	}
	defer os.RemoveAll(dir)
	home, markers := filepath.Join(dir, "home"), filepath.Join(dir, "markers")
	if err := errors.Join(os.Mkdir(home, 0o700), os.Mkdir(markers, 0o700)); err != nil {
		return t, err
	}
	touch := func(name string) model.Turn {
		return model.Turn{Calls: []model.Call{{Op: protocol.Shell, Command: `: > "$MARKERS/` + name + `"`}}}
	}
	server, err := model.Serve(&model.Script{Turns: []model.Turn{touch("denied"), touch("allowed"), {Text: "done"}}}, nil)
	if err != nil {
		return t, err
	}
	defer server.Close()
	options := runner.Options{
		Prompt: "Make the two markers.", Hermetic: mode, Decisions: protocol.DecideByAsking, Vendor: vendor,
		Credentials: adapter.NoCredential, ModelEndpoint: server.URL, Env: []string{"MARKERS=" + markers}, AddDirs: []string{markers}, Sandbox: sandbox,
		RetainDir: filepath.Join(dir, "record"), Timeout: time.Minute,
		Environ: []string{"HOME=" + home, "TMPDIR=" + dir, "PATH=" + adapter.Host{Env: e.env}.Getenv("PATH")},
	}
	if mode == protocol.HermeticOff {
		options.Cwd = home
	}
	run, err := runner.Start(ctx, e.adapter, options)
	if err != nil {
		return t, err
	}
	answers := []protocol.Decision{protocol.Deny("This one is the test of a denial."), protocol.Allow()}
	for event := range run.Events() {
		if call, ok := event.Payload.(*protocol.ToolRequested); ok && call.DecisionRequired && run.Decide(call.CallID, answers[min(t.decided, 1)]) == nil {
			t.decided++
		}
	}
	exists := func(name string) bool { return realpath.Exists(filepath.Join(markers, name)) }
	t.Result = run.Wait()
	t.deniedRan, t.allowedRan = exists("denied"), exists("allowed")
	return t, nil
}
