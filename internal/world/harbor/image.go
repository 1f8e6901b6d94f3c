package harbor

import (
	"context"
	"fmt"
	"slices"

	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/world/container"
)

// Ref names the image: the prebuilt one, or else the one that is built from these very files.
func (e Environment) Ref() (string, error) {
	if e.Image != "" {
		return e.Image, nil
	}
	return e.builtRef()
}

func (e Environment) builtRef() (string, error) {
	sum, err := digest.OfTree(e.Context, nil)
	if err != nil {
		return "", err
	}
	return "localhost/metaharness-task:" + sum[:16], nil
}

// ready finds, pulls or builds the image. A prebuilt one that can't be pulled is built, if the task has its Dockerfile.
func (e Environment) ready(ctx context.Context, source container.Source) (container.Found, error) {
	if e.Context == "" {
		return source.Find(ctx, e.Image)
	}
	built, err := e.builtRef()
	if err != nil {
		return container.Found{}, err
	}
	if e.Image != "" {
		if found, isHere := source.Local(ctx, e.Image, built); isHere {
			return found, found.CheckPlatform()
		}
		found, err := source.Find(ctx, e.Image)
		if err == nil || ctx.Err() != nil {
			return found, err
		}
		fmt.Fprintf(source.Progress, "building the task's Dockerfile instead of %q\n", e.Image)
	}
	return source.Build(ctx, built, e.Context, e.BuildTimeout)
}

// Images readies the agent's image, or the one that is named instead, and those of the separate
// verifiers by step. So no agent is paid for work that can't be graded.
func (t *Task) Images(ctx context.Context, source container.Source, instead string) (agents container.Found, verifiers map[int]container.Found, err error) {
	if instead != "" {
		agents, err = source.Find(ctx, instead)
	} else {
		agents, err = t.Environment.ready(ctx, source)
	}
	agents.Config.Env = slices.Concat(agents.Config.Env, t.Environment.Env)
	source.Engine, verifiers = agents.Engine.Name, map[int]container.Found{}
	for i, step := range t.Steps {
		if step.Separate != nil && err == nil {
			var own container.Found
			own, err = step.Separate.ready(ctx, source)
			own.Config.Env = slices.Concat(own.Config.Env, step.Separate.Env)
			verifiers[i] = own
		}
	}
	return agents, verifiers, err
}
