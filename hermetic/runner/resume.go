package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/protocol"
)

// An earlierRun is the one that a run resumes or grades again.
type earlierRun struct {
	id      string
	workdir string
	work    agentsWork
	// lacksMessages says that its model was sent some that the vendor never had, as at a fork.
	lacksMessages bool
}

// loadEarlierRun takes the conversation, the folder, the hermetic mode, --stock, the
// sandbox or image, the ref and the setup from a record. What the agent may do is not inherited: it is decided anew.
func (req *request) loadEarlierRun() error {
	flag, dir, open := advice.Flag("resume"), &req.Resume, record.Open
	if req.Regrade != "" {
		flag, dir, open = "regrade", &req.Regrade, record.OpenToGrade
	}
	if *dir == "" {
		return nil
	}
	manifest, err := open(*dir)
	if err == nil {
		err = req.inherit(manifest)
	}
	if err != nil {
		return fmt.Errorf("%w %s: %w", flag, *dir, err)
	}
	*dir = realpath.AbsOrAsIs(*dir)
	return nil
}

func (req *request) inheritConversation(manifest *record.Manifest, kind string) error {
	if id := req.capabilities.Adapter.ID; kind != id {
		return fmt.Errorf("it is a run of %s, not of %s", kind, id)
	}
	conversation, err := manifest.Read(record.Session)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("that run saved no conversation: it ended too early, or --resume can't be honoured for its vendor; start a new one")
	}
	req.spec.Resume = &adapter.Document{Path: filepath.Join(req.Resume, record.Session), Content: conversation}
	return err
}

func readPlan(manifest *record.Manifest) (plan adapter.LaunchPlan, err error) {
	stored, err := manifest.Read(record.Plan)
	if err != nil {
		return plan, err
	}
	if err := json.Unmarshal(stored, &plan); err != nil || plan.Format != adapter.PlanFormat {
		return plan, fmt.Errorf("its %s is not in the format %s; upgrade metaharness", record.Plan, adapter.PlanFormat)
	}
	return plan, nil
}

func (req *request) inheritWorld(plan adapter.LaunchPlan) {
	req.Hermetic = cmp.Or(req.Hermetic, plan.Hermetic.Mode)
	req.Stock = req.Stock || plan.Stock
	if was := plan.Container; was == nil {
		req.Sandbox = req.Sandbox || plan.Sandbox != nil
	} else if req.Image == "" {
		req.Image, req.image.ID = was.Image, was.ID // its name may have moved on
		req.Engine, req.User = cmp.Or(req.Engine, was.Engine), cmp.Or(req.User, was.User)
		if was.OwnFiles || plan.Workdir.Source != "" {
			req.Workdir = cmp.Or(req.Workdir, plan.Workdir.Path)
		}
	}
}

func (req *request) inherit(manifest *record.Manifest) error {
	plan, err := readPlan(manifest)
	if err != nil {
		return err
	}
	if req.Regrade == "" {
		if err := req.inheritConversation(manifest, plan.Adapter); err != nil {
			return err
		}
	}
	hadTask, err := req.inheritTask(manifest)
	if err != nil {
		return err
	}
	req.earlier = &earlierRun{id: plan.Run, workdir: plan.Workdir.Path, lacksMessages: req.Regrade == "" && hasForksMessage(manifest)}
	req.inheritWorld(plan)
	if req.earlier.work, err = readWork(manifest, !plan.Workdir.Scratch); err != nil {
		return err
	}
	if !plan.Workdir.Scratch {
		if req.Workspace == "" {
			req.Cwd = cmp.Or(req.Cwd, plan.Workdir.Path)
		}
		return nil
	}
	// An earlier release ran a task's setup apart, in a folder that is gone.
	if hadTask || req.Setup == "" {
		req.Workspace = cmp.Or(req.Workspace, plan.Workdir.Source)
	}
	if req.Cwd != "" || req.Workspace == "" && req.Hermetic == protocol.HermeticOff {
		return errors.New("that run worked in a scratch folder, and its changes are not applied in place; use --workspace, or leave out --cwd and --hermetic off")
	}
	if len(req.earlier.work.patch) > 0 && !hadTask {
		req.Seeds = nil // the patch of a seeded folder brings them
	}
	return nil
}
