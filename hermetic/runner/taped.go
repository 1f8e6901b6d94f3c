package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/store/drift"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/store/tape"
	"github.com/metaharness/metaharness/internal/world/container"
	"github.com/metaharness/metaharness/protocol"
)

// noModel is the endpoint in a rerun's plan. Nothing is sent there.
const noModel = "http://tape.invalid"

// A tapedRun is the one that a run repeats.
type tapedRun struct {
	plan    adapter.LaunchPlan
	tape    *tape.Tape
	course  drift.Course
	archive []byte
	patch   []byte // nil if it left none
	fork

	secrets  []string // of its credential, as that is now
	warnings []protocol.Warning
	// sameFiles says that the rerun is to start from the taped files, and not from others that the operator named.
	sameFiles bool
	// sendsMessages says that the rerun itself sends those of a session.
	sendsMessages bool
}

func (t *tapedRun) warn(code, message string) {
	t.warnings = append(t.warnings, protocol.Warning{Code: code, Message: message})
}

func (o *Options) tapeRules() []rule {
	return []rule{
		{o.Rerun == "" && o.ForkAt != "", "fork-at", "%w needs --rerun, which names the record of a taped run"},
		{o.ForkAt == "" && (o.ForkFrameFile != "" || o.ForkPolicy != nil), "fork-at", "--fork-frame and --fork-policy take over at a fork; add %w CALL"},
		{o.Rerun == "" && slices.Contains(o.FailOn, OnDivergence), "fail-on", "%w divergence is for a rerun; add --rerun RECORD"},
		{o.Rerun != "" && o.Resume+o.Regrade+o.Solution != "", "rerun", "%w repeats a run from its start; leave out --resume, --regrade and --solution"},
		{o.Rerun != "" && o.Cwd != "", "rerun", "%w works on a copy of the starting files; leave out --cwd, or name their folder with --workspace"},
		{o.Rerun != "" && len(o.PromptImages) > 0, "rerun", "%w takes the prompt's images from the record; leave out --prompt-image"},
		{o.Tape && o.agentless(), "tape", "%w keeps what a model is sent, and --solution and --regrade ask none; leave it out"},
	}
}

// loadTapedRun takes from a record all that shaped what the model was sent. What the agent may do is not
// inherited: it is decided anew.
func (req *request) loadTapedRun(ctx context.Context) error {
	if err := firstBroken(req.tapeRules()); err != nil || req.Rerun == "" {
		return err
	}
	manifest, err := record.OpenAsItIs(req.Rerun)
	if err == nil {
		req.taped, err = readTapedRun(manifest)
	}
	if err == nil {
		err = req.inheritTaped(ctx, manifest)
	}
	if err != nil {
		return fmt.Errorf("%w %s: %w", advice.Flag("rerun"), req.Rerun, err)
	}
	req.Rerun, req.Tape = realpath.AbsOrAsIs(req.Rerun), true
	return cmp.Or(req.readFork(), req.inheritPrompt())
}

func readTapedRun(manifest *record.Manifest) (*tapedRun, error) {
	stored, err := manifest.Read(record.Tape)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("that run has no tape; only one that was started with --tape can be repeated")
	}
	t := &tapedRun{}
	if err == nil {
		if t.tape, err = tape.Read(bytes.NewReader(stored)); err != nil {
			err = fmt.Errorf("%s: %w", record.Tape, err)
		}
	} else if problem, _ := manifest.Problem(); problem != "" { // which names the line
		err = errors.New(problem)
	}
	if err != nil {
		return nil, fmt.Errorf("its tape is damaged (%w); use an intact copy of the record", err)
	}
	if len(t.tape.Exchanges) == 0 {
		return nil, errors.New("its tape is empty, since that run ended before it asked a model; run it again")
	}
	if t.plan, err = readPlan(manifest); err != nil {
		return nil, err
	}
	if want := t.tape.Start.Files.Digest; want != "" {
		if t.archive, err = manifest.Read(record.StartFiles); err != nil || digest.Of(t.archive) != want {
			return nil, fmt.Errorf("its %s was changed or removed after the run; use an intact copy of the record", record.StartFiles)
		}
	}
	if manifest.CutOff {
		t.warn("TAPE_CUT_OFF", "the taped run was cut off, so its record can't be verified, and the rerun goes as far as the tape does")
	} else if t.patch, err = manifest.Read(record.Patch); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	events, err := manifest.Read(record.Events)
	// A kill may have torn the last.
	_, _ = record.ReadEvents(bytes.NewReader(events), func(event protocol.Event, _ int) { t.course.Add(event) })
	return t, err
}

func (req *request) inheritTaped(ctx context.Context, manifest *record.Manifest) error {
	t, given := req.taped, req.Options
	start := t.tape.Start
	if id := req.capabilities.Adapter.ID; t.plan.Adapter != id {
		return fmt.Errorf("it is a run of %s, not of %s", t.plan.Adapter, id)
	}
	if _, err := req.inheritTask(manifest); err != nil {
		return err
	}
	if req.confined() && t.plan.Hermetic.Mode == protocol.HermeticOff {
		req.Hermetic = cmp.Or(req.Hermetic, protocol.HermeticOn)
	}
	req.inheritWorld(t.plan)
	if was := t.plan.Container; was != nil && was.OwnFiles {
		req.Workdir = cmp.Or(req.Workdir, t.plan.Workdir.Path) // in a new image too
	}
	if req.Harbor != "" && req.image.ID != "" {
		req.Image = req.image.ID // or the task would build its own anew
	}
	req.Model, req.Effort = cmp.Or(req.Model, start.Model), cmp.Or(req.Effort, start.Effort)
	if req.Offer == nil && !req.Stock {
		req.Offer = start.Offer
	}
	if req.Seeds, req.Resume = start.Seeds, start.Resumes; req.Resume != "" && !realpath.Exists(req.Resume) {
		return fmt.Errorf("it goes on from the record %s, which is gone; put that back", req.Resume)
	}
	if req.ForkAt == "" {
		req.doWithoutModel()
	}
	if t.plan.Session && !req.Session {
		req.Session, t.sendsMessages = true, true
		req.capabilities = req.adapter.Capabilities(true)
	}
	return cmp.Or(req.checkTapedImage(ctx), req.findTapedFiles(ctx, given))
}

func (req *request) doWithoutModel() {
	t := req.taped
	if req.ModelEndpoint != "" || req.Credentials != "" && req.Credentials != adapter.NoCredential {
		t.warn("MODEL_UNUSED", "a rerun asks no model, so the one that was named is not used; --fork-at CALL asks it from that call on")
	}
	req.Credentials, req.ModelEndpoint = adapter.NoCredential, noModel
	req.Model = cmp.Or(req.Model, t.course.Model) // the default depends on the credential and on the vendor's version
	req.MaxTurns = cmp.Or(req.MaxTurns, t.tape.Start.MaxTurns)
}

func (req *request) inheritPrompt() error {
	prompt := req.taped.plan.Prompt
	switch {
	case req.Prompt == "" || req.Prompt == prompt:
	case req.ForkAt != "":
		req.taped.message = req.Prompt
	default:
		return fmt.Errorf("%w takes the prompt from the record, since the tape answers no other; leave it out, or add --fork-at CALL to give it there as a message",
			advice.Flag("rerun"))
	}
	if req.Prompt = prompt; req.Harbor != "" {
		req.Prompt = "" // the task brings it
	}
	return nil
}

func (req *request) checkTapedImage(ctx context.Context) error {
	if req.image.ID == "" {
		return nil
	}
	if _, found := (container.Source{Engine: req.Engine, Env: req.Environ}).Local(ctx, req.image.ID); found {
		return nil
	}
	was := req.taped.plan.Container
	return fmt.Errorf("its image %s (%s) is gone, or %s does not answer; bring it back, or name another with --image",
		was.Image, cmp.Or(text.List(was.Digests), was.ID), req.Engine)
}

// fillSpecOfTape gives a rerun the taped run's documents, where the operator has named none.
func (req *request) fillSpecOfTape() {
	spec, t := &req.spec, req.taped
	if spec.Tape = req.Tape; t == nil {
		return
	}
	start := t.tape.Start
	spec.Images = start.Images
	spec.SystemPrompt = cmp.Or(spec.SystemPrompt, start.SystemPrompt.File())
	spec.Agents = cmp.Or(spec.Agents, start.Agents.File())
	if spec.Context == nil {
		for _, document := range start.Context {
			spec.Context = append(spec.Context, *document.File())
		}
	}
	if schema := t.plan.OutputSchema; spec.OutputSchema == nil && len(schema) > 0 && string(schema) != "null" {
		spec.OutputSchema = schema
	}
	if t.frame != nil && (admission{operations: t.frame.Operations}).covers(protocol.Operation{Op: protocol.Shell}) {
		spec.MayRunShell = true
	}
}

// tellOfRerun also names what the taped run was given and this one lacks.
func (req *request) tellOfRerun(plan *adapter.LaunchPlan) {
	t := req.taped
	if t == nil {
		return
	}
	plan.Warnings = append(plan.Warnings, t.warnings...)
	var lacking []string
	if t.course.HadPolicy && !req.Enforce {
		lacking = append(lacking, "a policy that denied calls (--policy, --enforce)")
	}
	for _, name := range t.plan.Declared.MCPServers {
		isEmbedders := name == protocol.EmbedderServer && len(t.plan.Tools) > 0
		if !isEmbedders && !slices.Contains(plan.Declared.MCPServers, name) {
			lacking = append(lacking, "the MCP server "+name+" (--mcp-config)")
		}
	}
	for _, tool := range t.plan.Tools {
		if _, given := req.ownTools[tool.Name]; !given {
			lacking = append(lacking, "the tool "+tool.Name+" (--tools)")
		}
	}
	if len(plan.Declared.Plugins) < len(t.plan.Declared.Plugins) {
		lacking = append(lacking, "plugins (--plugin-dir)")
	}
	if was := t.plan.Sandbox; was != nil && len(was.AllowHosts) > 0 && len(req.AllowHosts) == 0 {
		lacking = append(lacking, "the hosts "+text.List(was.AllowHosts)+" (--allow-host)")
	}
	if lacking != nil {
		plan.Warnings = append(plan.Warnings, protocol.Warning{
			Code: "RERUN_LACKS", Message: "a rerun takes no rights from the record, and the taped run had " + text.Some(lacking),
		})
	}
}

// ownPatch is nil unless the run has made one.
func (r *Run) ownPatch() []byte {
	patch, _ := os.ReadFile(filepath.Join(r.record.Dir, record.Patch)) // then there is nothing to compare
	return patch
}
