package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/world"
	"github.com/metaharness/metaharness/internal/world/container"
	"github.com/metaharness/metaharness/internal/world/harbor"
	"github.com/metaharness/metaharness/internal/world/keeper"
)

// verifyStep adds the step's reward. Unless the operator wants that, no process of the agent's shares the
// verifier's files: either none is left, or the verifier gets a copy of the container, or the task gives it another.
func (r *Run) verifyStep(ctx context.Context) error {
	if err := r.collect(ctx); err != nil {
		return err
	}
	switch {
	case r.req.harbor.step().Separate != nil:
		return r.verifyApart(ctx)
	case !r.confined.HasLeftovers():
		r.world.KillAll() // one that kept forking could have been missed
	case r.req.harbor.given.Grade == GradeWorld:
		r.steps.flag("PROCESSES_BESIDE_VERIFIER", "processes ran beside the verifier, and could have written the reward")
	default:
		return r.verifyInCopy(ctx)
	}
	b := r.agentsBox()
	err := r.verifyIn(ctx, b, true)
	// A later step's agent must not read them.
	return cmp.Or(err, b.Remove(harbor.TestsDir), b.renew(harbor.VerifierLogs))
}

// collect goes on after a command that fails: the verifier then finds what it finds.
func (r *Run) collect(ctx context.Context) error {
	step := r.req.harbor.step()
	if step.Collect == nil {
		return nil
	}
	_, err := r.onStage(r.agentsBox(), record.CheckLog, step.Agent.Hosts, func(s stage) error {
		for _, hook := range step.Collect {
			end, err := s.run(ctx, hook.User, script{name: "collect command", text: hook.Command, limit: hook.Timeout, distrusted: true})
			if err != nil {
				return err
			}
			if end.problem != "" {
				r.noteOfStep(end.problem)
			}
		}
		return nil
	})
	return err
}

// verifyInCopy lets the verifier reach the agent's servers by their TCP ports, and in no other way.
func (r *Run) verifyInCopy(ctx context.Context) error {
	agents := r.agentsBox()
	o := r.containerOptions(r.plan, nil)
	var err error
	if o.Image.ID, err = r.saveImage(ctx); err != nil {
		return err
	}
	r.noteOfStep("processes were left running, so the verifier had a copy of the container's files, and reached them only by their TCP ports; " +
		"--grade world would run it beside them")
	return r.inOtherBox(ctx, o, agents.workdir, func(copied box) error {
		for _, volume := range slices.Sorted(maps.Keys(agents.image.Config.Volumes)) { // a saved image lacks them
			if _, err := agents.CopyTo(ctx, copied.Client, volume, nil); err != nil {
				return err
			}
		}
		copied.original = agents.Confined
		return r.verifyIn(ctx, copied, true)
	})
}

// verifyApart gives a new container the artifacts, and nothing else of the agent's.
func (r *Run) verifyApart(ctx context.Context) error {
	task, agents := r.req.harbor, r.agentsBox()
	step, image := task.step(), task.verifiers[task.at]
	if err := r.keepStepArtifacts(agents); err != nil {
		return err
	}
	o := container.Options{Engine: image.Engine, Image: image.Image, Memory: step.Separate.Memory, CPUs: step.Separate.CPUs, Names: r.req.hostNames()}
	return r.inOtherBox(ctx, o, cmp.Or(step.Separate.Workdir, image.Config.Workdir, "/"), func(own box) error {
		if err := own.MakeFolder(own.workdir, 0o755); err != nil {
			return err
		}
		_, err := r.onStage(own, record.CheckLog, step.Verifier.Hosts, func(s stage) error { return s.start(ctx, *step.Separate, "") })
		if err != nil {
			return fmt.Errorf("the verifier's container did not start: %w", err)
		}
		if err := own.become(step.Verifier.User); err != nil {
			return err
		}
		if err := r.handOverArtifacts(ctx, own); err != nil {
			return err
		}
		return r.verifyIn(ctx, own, false)
	})
}

// handOverArtifacts leaves out each link that leads to the verifier's own files, among which are the answers.
func (r *Run) handOverArtifacts(ctx context.Context, verifiers box) error {
	var links, folders, outward []string
	for _, artifact := range r.stepArtifacts(harbor.ArtifactsDir) {
		copied, err := r.confined.CopyTo(ctx, verifiers.Client, artifact.Source, artifact.Excludes)
		if err != nil {
			return fmt.Errorf("giving the verifier %s: %w", artifact.Source, err)
		}
		links = append(links, copied...)
		folders = append(folders, artifact.Source)
	}
	for _, link := range links {
		if target, err := verifiers.Files().Resolve(link); err != nil || !realpath.WithinAny(folders, target) {
			outward = append(outward, link)
		}
	}
	for _, link := range outward {
		if err := verifiers.Remove(link); err != nil {
			return err
		}
	}
	if outward != nil {
		r.noteOfStep("the verifier did not get the links that lead out of the artifacts: " + text.Some(outward))
	}
	return nil
}

// inOtherBox opens a container beside the agent's, for as long as work takes.
func (r *Run) inOtherBox(ctx context.Context, o container.Options, workdir string, work func(box) error) (err error) {
	holder, err := keeper.Start()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, holder.Close()) }()
	o.Name, o.User = r.newContainerName(), rootUser
	confined, err := world.Container(ctx, holder, o)
	if err != nil {
		return fmt.Errorf("%s could not start the verifier's container (%w)", o.Engine.Name, err)
	}
	defer confined.Close()
	return work(box{Confined: confined, image: o.Image, workdir: workdir})
}

// verifyIn runs the tests. shared says that the box has the agent's files.
func (r *Run) verifyIn(ctx context.Context, b box, shared bool) error {
	step := r.req.harbor.step()
	var end scriptEnd
	printed, err := r.onStage(b, record.CheckLog, step.Verifier.Hosts, func(s stage) (err error) {
		if shared || !s.Files().Exists(harbor.TestScript) {
			err = s.Remove(harbor.TestsDir)
			for _, tests := range step.Tests {
				err = cmp.Or(err, s.upload(ctx, step.Verifier.User, tests, harbor.TestsDir))
			}
		}
		if err = cmp.Or(err, s.renew(harbor.VerifierLogs)); err != nil {
			return err
		}
		limit := cmp.Or(r.req.CheckTimeout, step.Verifier.Timeout)
		end, err = s.run(ctx, step.Verifier.User, script{name: "verifier", text: harbor.TestCommand, limit: limit, env: step.Verifier.Env, distrusted: true})
		return err
	})
	if err != nil {
		return fmt.Errorf("the verifier could not be run: %w", err)
	}
	r.steps.exitCode = end.code
	reward, disagree, missing := harbor.ReadReward(b.Files())
	if disagree {
		r.steps.flag("REWARDS_DISAGREE", "reward.json has more than reward.txt, so the agent's code may have written it; the lower one counts")
	}
	err = r.keepArtifactsOf(b, wholeFolder(harbor.VerifierLogs))
	if shared {
		err = cmp.Or(err, r.keepStepArtifacts(b))
	}
	switch {
	case end.code == nil:
		return errors.New(end.problem)
	case missing != nil:
		return errors.New(withReason(missing.Error(), lastLineOf(printed)))
	}
	r.steps.rewards = append(r.steps.rewards, reward)
	return err
}

func wholeFolder(dir string) harbor.Artifact {
	return harbor.Artifact{Source: dir, Destination: dir[1:]}
}

// stepArtifacts lists some folders and the declared artifacts, with absolute sources.
func (r *Run) stepArtifacts(folders ...string) (all []harbor.Artifact) {
	for _, dir := range folders {
		all = append(all, wholeFolder(dir))
	}
	for _, artifact := range r.req.harbor.step().Artifacts {
		if !path.IsAbs(artifact.Source) {
			artifact.Source = path.Join(r.req.containerWorkdir(), artifact.Source)
		}
		all = append(all, artifact)
	}
	return all
}

func (r *Run) keepStepArtifacts(b box) (err error) {
	for _, artifact := range r.stepArtifacts(harbor.AgentLogs, harbor.ArtifactsDir) {
		err = cmp.Or(err, r.keepArtifactsOf(b, artifact))
	}
	return err
}

func (r *Run) keepArtifactsOf(b box, artifact harbor.Artifact) error {
	name := r.req.harbor.ofStep(record.Artifacts, artifact.Destination)
	note, err := r.keepArtifacts(b.Files(), artifact.Source, name, artifact.Excludes)
	if note != "" {
		r.noteOfStep(note)
	}
	return err
}
