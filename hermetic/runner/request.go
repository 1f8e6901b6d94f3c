package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/hermetic"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/internal/store/history"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/world/broker"
	"github.com/metaharness/metaharness/internal/world/grade"
	"github.com/metaharness/metaharness/internal/world/hookline"
	"github.com/metaharness/metaharness/internal/world/install"
	"github.com/metaharness/metaharness/internal/world/scratch"
	"github.com/metaharness/metaharness/internal/world/survey"
	"github.com/metaharness/metaharness/internal/world/toolchain"
	"github.com/metaharness/metaharness/internal/world/workspace"
	"github.com/metaharness/metaharness/protocol"
)

// A request is a run whose every input has been read and found good. Nothing
// has been created or started for it yet.
type request struct {
	Options
	adapter      adapter.Adapter
	capabilities adapter.Capabilities
	spec         adapter.Spec
	host         adapter.Host
	pins         []hermetic.Pin
	ownTools     map[string]ownTool // the embedder's, by name
	earlier      *earlierRun
	taped        *tapedRun // nil unless it is a rerun
	hosts        broker.Hosts
	tools        *toolchain.Tools // nil for a run that has the operator's own home, or an image
	image        image
	taskHosts    broker.Hosts
	harbor       *harborTask      // nil for any other run
	commit       workspace.Commit // zero without a ref
	restorer     *grade.Restorer  // nil without a check
	source       string           // has the files that the agent will find, once that is not Workspace
	self         []string         // starts this program where the vendor runs
	inputs       string           // a digest of the prompt and the declared documents
}

// Plan returns the launch that [Start] would carry out, and starts no run. The
// scratch folder in it is a placeholder.
func Plan(ctx context.Context, a adapter.Adapter, options Options) (*adapter.LaunchPlan, error) {
	req, err := newRequest(ctx, a, options)
	if err != nil {
		return nil, err
	}
	return req.preview()
}

func newRequest(ctx context.Context, a adapter.Adapter, options Options) (*request, error) {
	req := &request{Options: options, adapter: a, capabilities: a.Capabilities(options.Session)}
	if req.Environ == nil {
		req.Environ = os.Environ()
	}
	if req.Decide != nil {
		req.Decisions = cmp.Or(req.Decisions, protocol.DecideByAsking)
	}
	if err := req.loadTapedRun(ctx); err != nil {
		return nil, err
	}
	if err := req.readHarbor(); err != nil {
		return nil, err
	}
	if err := req.loadEarlierRun(); err != nil {
		return nil, err
	}
	req.fillDefaults()
	if err := req.validate(); err != nil {
		return nil, err
	}
	var badHost error
	req.hosts, badHost = broker.ParseHosts(req.AllowHosts)
	badFolder := req.readFolders()
	_, badDocument := textfile.Until(ctx, func() (struct{}, error) { return struct{}{}, req.readDocuments() })
	if err := cmp.Or(badHost, badFolder, badDocument); err != nil {
		return nil, err
	}
	if err := req.readTask(ctx); err != nil {
		return nil, err
	}
	req.fillSpec()
	self, _ := os.Executable() // a hook then fails, which blocks every call
	req.self = []string{self}
	req.host = adapter.Host{Env: req.Environ}
	if !req.agentless() {
		req.host = req.survey(ctx)
	}
	req.host.Run = history.NewID()
	req.host.Placeholder = "metaharness-" + rand.Text()
	if err := req.placeRecord(); err != nil {
		return nil, err
	}
	if err := req.checkServersReached(); err != nil {
		return nil, err
	}
	req.findTools()
	req.findTapedSecrets(ctx)
	// A bad flag or a missing credential should not wait for a download.
	if _, err := req.preview(); err != nil || req.agentless() {
		return req, err
	}
	return req, req.findVendor(ctx)
}

func (req *request) survey(ctx context.Context) adapter.Host {
	workdir := adapter.Workdir{Path: req.Cwd, Scratch: req.Cwd == "", Source: cmp.Or(req.source, req.Workspace)}
	return survey.Host(ctx, req.adapter, req.spec, req.Environ, workdir)
}

func (req *request) preview() (*adapter.LaunchPlan, error) {
	placeholder := scratch.Placeholder()
	return req.plan(placeholder, filepath.Join(placeholder.Root, "work"))
}

func (req *request) workdir(scratchWorkdir string) adapter.Workdir {
	workdir := adapter.Workdir{Path: scratchWorkdir, Scratch: true, Source: cmp.Or(req.source, req.Workspace)}
	switch {
	case req.Image != "":
		workdir.Path = req.containerWorkdir()
	case req.Cwd != "":
		return adapter.Workdir{Path: req.Cwd}
	}
	return workdir
}

func (req *request) hostAt(folder adapter.Scratch, scratchWorkdir string) adapter.Host {
	host := req.host
	host.Scratch, host.HookCommand = folder, hookline.Command(req.self, folder.Root)
	host.Workdir = req.workdir(scratchWorkdir)
	if req.Image != "" {
		host.Env = forContainer(host.Env)
	}
	return host
}

// plan refuses a launch that is certain to break the floor.
func (req *request) plan(folder adapter.Scratch, scratchWorkdir string) (*adapter.LaunchPlan, error) {
	host := req.hostAt(folder, scratchWorkdir)
	if req.given() {
		// A folder that they can't be shown should not wait for the agent's end.
		plan, err := req.planScripts(host, req.foldersFor(req.Setup, req.Solution, req.Check))
		if err != nil || req.agentless() {
			return plan, err
		}
	}
	plan, err := req.adapter.PlanLaunch(req.spec, host)
	if err != nil {
		return nil, err
	}
	plan.Workdir.Source = req.Workspace // a checkout or a mirror is no original
	req.bringTools(plan, req.spec.MayRunShell)
	if req.confined() {
		if err := req.confine(plan, req.hosts, nil); err != nil {
			return nil, err
		}
	}
	// Until the engine is asked, an image may name a workdir of its own.
	mayWorkOnImage := req.worksOnImage() || req.Image != "" && req.image.ID == ""
	if req.Cwd == "" && req.Workspace == "" && req.earlier == nil && req.Setup+req.Harbor == "" && !mayWorkOnImage {
		holding := "an empty scratch folder"
		if len(req.Seeds) > 0 {
			holding = "a scratch folder that is empty but for the script's files"
		}
		plan.Warnings = append(plan.Warnings, protocol.Warning{Code: "EMPTY_WORKSPACE", Message: "the agent works in " + holding + "; --workspace DIR gives it a copy of yours"})
	}
	req.warnOfFilesAbove(plan)
	req.warnOfDisabledOperations(plan)
	req.tellOfHarbor(plan)
	req.tellOfRerun(plan)
	req.maskTapedSecrets(plan)
	req.warnOfForksMessage(plan)
	plan.Warnings = append(plan.Warnings, frameWarnings(req.Frame)...)
	plan.Warnings = append(plan.Warnings, policyWarnings(req.Policy, cmp.Or(req.Cwd, req.Workspace))...)
	if len(filesOf(req.Policy)) > 0 && !req.Enforce {
		plan.Warnings = append(plan.Warnings, protocol.Warning{Code: "POLICY_NOT_ENFORCED", Message: "the policy's verdicts are recorded and stop nothing; add --enforce"})
	}
	if gaps := requiredRows(hermetic.Judge(plan, adapter.Evidence{}, nil), protocol.Gap); gaps != "" {
		return nil, fmt.Errorf("%w %s can't hold: %s", advice.Flag("hermetic"), req.Hermetic, gaps)
	}
	return plan, nil
}

func requiredRows(floor *protocol.Floor, verdict protocol.Verdict) string {
	var rows []string
	for _, row := range floor.Rows {
		if row.Gating && row.Verdict == verdict {
			rows = append(rows, row.Row+": "+row.Detail)
		}
	}
	return strings.Join(rows, "; ")
}

func (req *request) readFolders() error {
	if req.Workspace == "" && req.Cwd == "" && req.Hermetic == protocol.HermeticOff {
		req.Cwd = "."
	}
	req.AddDirs, req.PluginDirs = slices.Clone(req.AddDirs), slices.Clone(req.PluginDirs)
	problems := []error{resolveFolder("workspace", &req.Workspace), resolveFolder("cwd", &req.Cwd)}
	for i := range req.AddDirs {
		problems = append(problems, resolveFolder("add-dir", &req.AddDirs[i]))
	}
	for i := range req.PluginDirs {
		problems = append(problems, resolveFolder("plugin-dir", &req.PluginDirs[i]))
	}
	req.Mounts = slices.Clone(req.Mounts)
	for i, path := range req.Mounts {
		_, err := os.Stat(path)
		if err == nil {
			req.Mounts[i], err = filepath.Abs(path)
		}
		if err != nil {
			problems = append(problems, flagError("mount", textfile.Explain(path, err)))
		} else if real := realpath.AbsOrAsIs(path); real != req.Mounts[i] {
			req.Mounts = append(req.Mounts, real) // the link that PATH names, and what its files name
		}
	}
	if slices.Contains(req.AddDirs, "") || slices.Contains(req.PluginDirs, "") {
		problems = append(problems, errors.New("--add-dir or --plugin-dir is empty; name a folder"))
	}
	return cmp.Or(problems...)
}

func resolveFolder(flag advice.Flag, path *string) error {
	if *path == "" {
		return nil
	}
	info, err := os.Stat(*path)
	if err != nil {
		return flagError(flag, textfile.Explain(*path, err))
	}
	if !info.IsDir() {
		return fmt.Errorf("%w %s: not a folder; check the path", flag, *path)
	}
	*path, err = realpath.Abs(*path)
	return flagError(flag, err)
}

func (req *request) fillSpec() {
	s := &req.spec
	s.Prompt, s.Hermetic, s.Decisions, s.Credentials = req.Prompt, req.Hermetic, req.Decisions, req.Credentials
	s.Frame, s.Offer, s.AddDirs, s.PluginDirs, s.Env = req.Frame, req.Offer, req.AddDirs, req.PluginDirs, req.Env
	s.Model, s.Effort, s.MaxTurns, s.MaxBudgetUSD, s.ModelEndpoint = req.Model, req.Effort, req.MaxTurns, req.MaxBudgetUSD, req.ModelEndpoint
	s.Session, s.Partial, s.Sandbox = req.Session, req.Partial, req.confined()
	s.Stock, s.VendorArgs, s.CountTokens = req.Stock, req.VendorArgs, req.MaxTokensTotal > 0
	admits := req.admission()
	s.MayRunShell = req.Session || len(admits.tools) > 0 || admits.covers(protocol.Operation{Op: protocol.Shell}) || req.Decisions != protocol.DecideByFrame && !admits.given
	req.fillSpecOfTape()

	parts := []string{digest.Of([]byte(s.Prompt)), admits.String(), digest.Of(s.OutputSchema)}
	if s.Frame != nil {
		parts = append(parts, s.Frame.Digest)
	}
	for _, document := range slices.Concat(s.Context, s.MCPConfigs) {
		parts = append(parts, digest.Of(document.Content))
	}
	for _, document := range []*adapter.Document{s.SystemPrompt, s.Agents} {
		if document != nil {
			parts = append(parts, digest.Of(document.Content))
		}
	}
	for _, tool := range s.Tools {
		parts = append(parts, tool.Name, digest.Of([]byte(tool.Description)), digest.Of(tool.InputSchema))
	}
	for _, image := range s.Images {
		parts = append(parts, digest.Of(image.Data))
	}
	req.inputs = digest.Of([]byte(strings.Join(parts, "\n")))
}

func (req *request) placeRecord() (err error) {
	named := req.RetainDir != ""
	if !named {
		runs, err := history.Dir(req.host.Getenv)
		if err != nil {
			return fmt.Errorf("finding a place for the record: %w, or give --retain-dir", err)
		}
		req.RetainDir = filepath.Join(runs, req.host.Run)
	}
	if req.RetainDir, err = realpath.Abs(req.RetainDir); err == nil {
		err = record.CheckFree(req.RetainDir)
	}
	switch {
	case err != nil && !named:
		return fmt.Errorf("finding a place for the record: %w; set XDG_STATE_HOME to a folder that you can write, or give --retain-dir", err)
	case err != nil:
		return fmt.Errorf("%w: %w; name a new or empty folder", advice.Flag("retain-dir"), err)
	case realpath.Within(req.RetainDir, req.Cwd) || realpath.Within(req.RetainDir, req.Workspace):
		return fmt.Errorf("%w is the agent's own folder; name another", advice.Flag("retain-dir"))
	}
	return nil
}

func (req *request) findVendor(ctx context.Context) error {
	store := install.NewStore(req.adapter.Distribution(), req.Environ)
	if req.Install {
		if _, err := store.Install(ctx, store.Pin(), req.Progress); err != nil {
			return err
		}
	}
	vendor, err := store.Locate(ctx, req.Vendor)
	req.host.Vendor, req.host.Version = vendor.Command, vendor.Version
	if err == nil {
		_, err = req.preview()
	}
	return err
}
