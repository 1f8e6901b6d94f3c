package batch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/world/harbor"
)

// An obstacle keeps one task from running, and no other.
type obstacle struct {
	status Status
	detail string
}

func obstacleOf(err error) *obstacle {
	status := Errored
	if _, lacking := errors.AsType[*harbor.UnsupportedError](err); lacking {
		status = Unsupported
	}
	return &obstacle{status, text.Line(err.Error(), 1000)}
}

// readHarbor adds the tasks that an entry's path holds. Each gets the entry's other keys.
func (r suiteReader) readHarbor(listed *entry) error {
	named := listed.settings["harbor"]
	root, err := filepath.Abs(r.path(listed.settings.text("harbor")))
	if err != nil {
		return err
	}
	dirs, err := harbor.Find(root)
	if err != nil {
		return named.errorf("harbor %v", err)
	}
	if listed.name != "" && len(dirs) > 1 {
		return named.errorf("this folder holds %d tasks, which go by their own names; leave out the id", len(dirs))
	}
	tasks := make([]*entry, len(dirs))
	inParallel(len(dirs), func(i int) { tasks[i] = harborEntry(listed, root, dirs[i]) })
	for _, task := range tasks {
		r.add(task)
	}
	return listed.err()
}

func harborEntry(listed *entry, root, dir string) *entry {
	e := listed.named(filepath.Base(dir))
	if listed.name != "" {
		e.name = listed.name
	} else if realpath.Within(root, dir) && dir != root {
		e.name = dir[len(root)+1:]
	}
	e.setPath("harbor", dir)
	task, err := harbor.Load(dir)
	if task != nil {
		e.label(task.Tags, task.Metadata)
	}
	if err == nil {
		_, err = task.FillVariables(os.LookupEnv, false)
	}
	if err != nil {
		e.obstacle = obstacleOf(err)
		return e
	}
	e.harbor = task
	if task.HasSolution() && !e.settings.has("solution") {
		e.setFlag("solution", harbor.SolutionCommand)
	}
	return e
}

// ignoredKeys tells once of each key that some tasks have in vain.
func ignoredKeys(runs []*run) (lines []string) {
	tasks := map[string][]string{}
	var keys []string
	for _, r := range runs {
		if r.task.harbor == nil || r.step.Action != RunAgent {
			continue
		}
		for _, key := range r.task.harbor.Ignored {
			if tasks[key] == nil {
				keys = append(keys, key)
			}
			if !slices.Contains(tasks[key], r.task.name) {
				tasks[key] = append(tasks[key], r.task.name)
			}
		}
	}
	for _, key := range keys {
		lines = append(lines, text.Line(fmt.Sprintf("the key %s changes nothing, in %s", key, text.Some(tasks[key])), 400))
	}
	return lines
}
