package runner_test

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/protocol"
)

func TestBadOptionsStartNothing(t *testing.T) {
	t.Parallel()
	dir := tempDir(t)
	file, absent := filepath.Join(dir, "file"), filepath.Join(dir, "absent")
	testkit.Must(t, os.WriteFile(file, []byte("[]"), 0o600))
	shell := []protocol.Operation{{Op: protocol.Shell}}
	type options = runner.Options
	for want, change := range map[string]func(*options){
		"there is no prompt":                func(o *options) { o.Prompt = " \n" },
		"over the limit of 16 MiB":          func(o *options) { o.Prompt = strings.Repeat("x", 16<<20+1) },
		`"yes"; use one of off, on, strict`: func(o *options) { o.Hermetic = "yes" },
		"--decisions: unknown value":        func(o *options) { o.Decisions = "auto" },
		"--credentials: unknown value":      func(o *options) { o.Credentials = "password" },
		"--offer: unknown value":            func(o *options) { o.Offer = []protocol.Op{"Bash"} },
		"--allow ":                          func(o *options) { o.Allow = []protocol.Operation{{Op: "Bash"}} },
		"--cwd works in place":              func(o *options) { o.Workspace, o.Cwd = dir, dir },
		"add --workspace DIR":               func(o *options) { o.KeepWorkspace, o.Cwd = true, dir },
		"Frame and FrameFile":               func(o *options) { o.Frame, o.FrameFile = &protocol.Frame{}, file },
		"would widen the sealed --frame":    func(o *options) { o.FrameFile, o.Allow = file, shell },
		"would go unenforced":               func(o *options) { o.Decisions, o.Allow = protocol.DecideByObserve, shell },
		"needs an explicit --credentials":   func(o *options) { o.ModelEndpoint, o.Credentials = "http://127.0.0.1:1", "" },
		"must be an http or https URL":      func(o *options) { o.ModelEndpoint = "127.0.0.1:1" },
		"holds a user or password":          func(o *options) { o.ModelEndpoint = "http://me:word@127.0.0.1:1" },
		"--install fetches the pinned":      func(o *options) { o.Install = true },
		"--max-turns must be":               func(o *options) { o.MaxTurns = -1 },
		"--max-budget-usd must be":          func(o *options) { o.MaxBudgetUSD = math.NaN() },
		"such as 90s":                       func(o *options) { o.IdleTimeout = -time.Second },
		"at most 24h":                       func(o *options) { o.DecisionTimeout = 25 * time.Hour },
		"--workspace " + absent:             func(o *options) { o.Workspace = absent },
		"--cwd " + file + ": not a folder":  func(o *options) { o.Cwd = file },
		"is empty; name a folder":           func(o *options) { o.AddDirs = []string{""} },
		"--context " + absent:               func(o *options) { o.Context = []string{absent} },
		"--frame " + file:                   func(o *options) { o.FrameFile = file },
		"must hold a JSON Schema":           func(o *options) { o.OutputSchema = file },
		"name a new or empty folder":        func(o *options) { o.RetainDir = dir },
		"it has no manifest.json":           func(o *options) { o.Resume = dir },
		"strict can't hold: h7":             func(o *options) { o.Hermetic, o.Cwd = protocol.HermeticStrict, dir },
		"ANTHROPIC_API_KEY":                 func(o *options) { o.Environ = o.Environ[:1] },
		"can't be run":                      func(o *options) { o.Vendor = []string{absent} },
		"metaharness install claude":        func(o *options) { o.Vendor = nil },
	} {
		o := fake(t, "")
		home := strings.TrimPrefix(o.Environ[0], "HOME=")
		change(&o)
		run, err := runner.Start(t.Context(), claude.Adapter{}, o)
		if err == nil {
			run.Wait()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		if left, _ := os.ReadDir(home); len(left) != 1 {
			t.Errorf("%s: the home holds %v, want just the vendor's script", want, left)
		}
	}
}
