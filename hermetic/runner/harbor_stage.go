package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/shell"
	"github.com/metaharness/metaharness/internal/world"
	"github.com/metaharness/metaharness/internal/world/broker"
	"github.com/metaharness/metaharness/internal/world/container"
	"github.com/metaharness/metaharness/internal/world/harbor"
	"github.com/metaharness/metaharness/internal/world/keeper"
)

// rootUser starts each container of a Harbor task.
const rootUser = "0:0"

// A box is one of a Harbor task's containers. Its first process is root's, so that each command can have its own user.
type box struct {
	*world.Confined
	image   container.Image
	workdir string
	// original is the container that this one is a copy of, if it is. Its servers can be reached on a stage.
	original *world.Confined
}

func (r *Run) agentsBox() box {
	return box{Confined: r.confined, image: r.req.image.Image, workdir: r.req.containerWorkdir()}
}

// become takes the image's user for an empty one.
func (b box) become(user string) error { return b.Become(cmp.Or(user, b.image.Config.User, "0")) }

// A stage is a time in which a box is awake, has the network of one phase, and runs commands into one log.
type stage struct {
	box
	req    *request
	plan   *adapter.LaunchPlan
	output *world.Output
}

// onStage adds what work's commands print to the log of that name, and returns it.
func (r *Run) onStage(b box, log string, hosts []string, work func(stage) error) (printed []byte, err error) {
	req := r.req
	if req.taskHosts, err = broker.ParseHosts(slices.Concat(hosts, req.harbor.given.AllowHosts, req.TaskAllowHosts)); err != nil {
		return nil, err
	}
	s := stage{box: b, req: req}
	if s.plan, err = req.planScripts(req.hostAt(r.folder, r.workFolder), nil); err != nil {
		return nil, err
	}
	if s.output, err = world.NewOutput(); err != nil {
		return nil, err
	}
	defer func() {
		printed = s.output.Text(b.HasLeftovers())
		r.steps.log(log, req.harbor.step().Name, printed)
	}()
	if err := r.connect(b.Confined, s.plan, req.taskHosts, refusalsTo(s.output)); err != nil {
		return nil, err
	}
	defer r.disconnect()
	if b.original != nil {
		reaching, stop := context.WithCancel(context.Background())
		defer stop()
		if err := b.ReachServersOf(reaching, b.original); err != nil {
			return nil, err
		}
		b.original.Resume()
		defer b.original.TakeBack() //nolint:errcheck // a lost container shows at its next command
	}
	b.Lend()
	defer b.TakeBack() //nolint:errcheck // a lost world shows in how its command ended
	return nil, work(s)
}

// run gives a command the image's variables and the user's home, as the engine would.
func (s stage) run(ctx context.Context, user string, command script) (scriptEnd, error) {
	if err := s.become(user); err != nil {
		return scriptEnd{}, err
	}
	planned := slices.DeleteFunc(slices.Clone(s.plan.Env), func(variable adapter.Var) bool {
		return adapter.IsScratchVar(variable.Name) || strings.HasPrefix(variable.Name, "GIT_AUTHOR_") || strings.HasPrefix(variable.Name, "GIT_COMMITTER_")
	})
	settled := inImage(s.image, planned, cmp.Or(s.Home, "/"))
	inWorkdir := "cd " + shell.Quote(s.workdir) + "\n" + command.text // an agent that has removed it is still verified
	process, err := s.Launch(keeper.Command{
		Argv: []string{"/bin/sh", "-c", inWorkdir, command.name}, Env: s.req.scriptEnv(settled, s.image, command), Dir: "/",
		Output: s.output.Pipe, Lasting: command.lasting,
	})
	if err != nil {
		return scriptEnd{}, fmt.Errorf("starting the %s with /bin/sh: %w", command.name, err)
	}
	return command.await(ctx, process)
}

// must makes a [setupError] of a command that fails.
func (s stage) must(ctx context.Context, user string, command script) error {
	end, err := s.run(ctx, user, command)
	if err == nil && end.problem != "" {
		return setupError{errors.New(end.problem)}
	}
	return err
}

// entrypointPatience is how long an entrypoint gets before it is taken for a server, and left to run.
const entrypointPatience = 3 * time.Second

// start does what the engine would have done for a container whose first process was not ours.
func (s stage) start(ctx context.Context, environment harbor.Environment, user string) error {
	if entrypoint := s.image.Config.Entrypoint; len(entrypoint) > 0 {
		command := shell.Join(slices.Concat(entrypoint, []string{"sh", "-c", ":"})) + " & wait $!"
		end, err := s.run(ctx, "", script{name: "image's entrypoint", text: command, limit: entrypointPatience, lasting: true})
		if err != nil {
			return err
		}
		if end.problem != "" { // it may want another command than ours, so only the health check can tell
			fmt.Fprintln(s.output, "metaharness:", end.problem)
		}
	}
	if err := s.upload(ctx, user, environment.Upload, s.workdir); err != nil {
		return err
	}
	return s.awaitHealth(ctx, environment.Health)
}

// upload gives the files to a user. It does nothing without a folder.
func (s stage) upload(ctx context.Context, user, ours, theirs string) error {
	if ours == "" {
		return nil
	}
	if err := s.become(user); err != nil {
		return err
	}
	if err := s.Upload(ctx, ours, theirs); err != nil {
		return fmt.Errorf("copying %s to the container's %s: %w", ours, theirs, err)
	}
	return nil
}

// awaitHealth counts no failure within the start period.
func (s stage) awaitHealth(ctx context.Context, health *harbor.Health) error {
	if health == nil {
		return nil
	}
	counting := time.Now().Add(health.StartPeriod)
	for failures := 0; ; {
		end, err := s.run(ctx, "", script{name: "health check", text: health.Command, limit: health.Timeout})
		if err != nil || end.problem == "" {
			return err
		}
		pause := health.StartInterval
		if time.Now().After(counting) {
			pause = health.Interval
			failures++
		}
		if failures >= max(health.Retries, 1) {
			return setupError{fmt.Errorf("%s, at try %d of %[2]d", end.problem, failures)}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// renew leaves an empty folder that every user can write, whatever was at its path.
func (b box) renew(dir string) error {
	if parent := path.Dir(dir); !b.Files().IsFolder(parent) {
		if err := b.Remove(parent); err != nil {
			return err
		}
	}
	return cmp.Or(b.Remove(dir), b.MakeFolder(dir, 0o777))
}
