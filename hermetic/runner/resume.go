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
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/protocol"
)

// An earlierRun is the one that a run resumes.
type earlierRun struct {
	id    string
	patch []byte
}

// loadEarlierRun takes the conversation, the folder, the hermetic mode, --stock and the
// sandbox or image from a record. What the agent may do is not inherited: it is decided anew.
func (req *request) loadEarlierRun() error {
	if req.Resume == "" {
		return nil
	}
	if err := req.inherit(); err != nil {
		return fmt.Errorf("%w %s: %w", advice.Flag("resume"), req.Resume, err)
	}
	return nil
}

func (req *request) inherit() error {
	manifest, err := record.Open(req.Resume)
	if err != nil {
		return err
	}
	stored, err := manifest.Read(record.Plan)
	if err != nil {
		return err
	}
	var plan adapter.LaunchPlan
	if err := json.Unmarshal(stored, &plan); err != nil || plan.Format != adapter.PlanFormat {
		return fmt.Errorf("its %s is not in the format %s; upgrade metaharness", record.Plan, adapter.PlanFormat)
	}
	if id := req.capabilities.Adapter.ID; plan.Adapter != id {
		return fmt.Errorf("it is a run of %s, not of %s", plan.Adapter, id)
	}
	conversation, err := manifest.Read(record.Session)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("that run saved no conversation: it ended too early, or --resume can't be honoured for its vendor; start a new one")
	}
	if err != nil {
		return err
	}
	req.spec.Resume = &adapter.Document{Path: filepath.Join(req.Resume, record.Session), Content: conversation}
	req.earlier = &earlierRun{id: plan.Run}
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
	if !plan.Workdir.Scratch {
		if req.Workspace == "" {
			req.Cwd = cmp.Or(req.Cwd, plan.Workdir.Path)
		}
		return nil
	}
	req.Workspace = cmp.Or(req.Workspace, plan.Workdir.Source)
	if req.Cwd != "" || req.Workspace == "" && req.Hermetic == protocol.HermeticOff {
		return errors.New("that run worked in a scratch folder, and its changes are not applied in place; use --workspace, or leave out --cwd and --hermetic off")
	}
	if req.earlier.patch, err = manifest.Read(record.Patch); len(req.earlier.patch) > 0 {
		req.Seeds = nil // the patch of a seeded folder brings them
	}
	return err
}
