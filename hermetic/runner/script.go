package runner

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/world"
	"github.com/metaharness/metaharness/internal/world/container"
	"github.com/metaharness/metaharness/internal/world/keeper"
	"github.com/metaharness/metaharness/protocol"
)

// A script is one of a task's commands: its setup, its solution or its check.
type script struct {
	name, text string
	limit      time.Duration
	env        []string
	// distrusted runs the agent's code, so it gets nothing of the operator's that could be a credential.
	distrusted bool
	lasting    bool // its processes live on
}

// A scriptEnd is how a script ended.
type scriptEnd struct {
	code    *int
	problem string // empty for exit 0
	output  []byte
	left    bool     // processes
	env     []string // that it had
}

// planScripts is the launch that a task's commands share. It has no vendor and no credential.
func (req *request) planScripts(host adapter.Host, folders []string) (*adapter.LaunchPlan, error) {
	host.Vendor, host.Version = nil, ""
	plan := adapter.NewPlan(req.capabilities.Adapter.ID, nil, adapter.Spec{}, host)
	env := adapter.HermeticEnv(host)
	if req.Hermetic == protocol.HermeticOff {
		env["HOME"] = adapter.Var{Name: "HOME", Value: host.Getenv("HOME")}
	}
	if err := adapter.DeclareEnv(env, slices.Concat(req.Env, req.TaskEnv), host, func(string) string { return "" }); err != nil {
		return nil, err
	}
	plan.Env, plan.Hermetic.Mode, plan.Workdir.Source = adapter.SortedEnv(env), req.Hermetic, req.Workspace
	req.bringTools(plan, true)
	for _, variable := range plan.Env {
		if variable.Secret {
			plan.Masked = append(plan.Masked, variable.Value)
		}
	}
	req.tellOfHarbor(plan)
	if !req.confined() {
		return plan, nil
	}
	plan.Broker = &adapter.Broker{Endpoint: adapter.BrokerModel} // with no path, so it carries nothing there
	return plan, req.confine(plan, req.taskHosts, folders)
}

func (req *request) scriptEnv(planned []adapter.Var, image container.Image, s script) (env []string) {
	for _, variable := range planned {
		isWritten := slices.Contains(slices.Concat(req.Env, req.TaskEnv, image.Config.Env), variable.Name+"="+variable.Value)
		if !s.distrusted || isWritten || !variable.Secret && !slices.Contains(req.Env, variable.Name) {
			env = append(env, variable.Name+"="+variable.Value)
		}
	}
	return append(env, s.env...)
}

// runScript keeps the output in the record. An error means that the script came to no end of its own.
func (r *Run) runScript(ctx context.Context, s script) (end scriptEnd, err error) {
	plan, err := r.planScripts(nil)
	if err != nil {
		return end, err
	}
	output, err := world.NewOutput()
	if err != nil {
		return end, err
	}
	defer func() {
		end.output = output.Text(end.left)
		err = cmp.Or(err, r.keepLog(s.name+".log", end.output))
	}()
	if err := r.connect(r.confined, plan, r.req.taskHosts, refusalsTo(output)); err != nil {
		return end, err
	}
	defer r.disconnect()
	r.world.Lend()
	defer r.world.TakeBack() //nolint:errcheck // a lost world shows in how the script ended
	env := r.req.scriptEnv(plan.Env, r.req.image.Image, s)
	process, err := r.world.Launch(keeper.Command{
		Argv: []string{"/bin/sh", "-ec", s.text, s.name}, Env: env, Dir: plan.Workdir.Path,
		Output: output.Pipe, Lasting: s.lasting,
	})
	if err != nil {
		return end, fmt.Errorf("starting the %s with /bin/sh: %w", s.name, err)
	}
	end, err = s.await(ctx, process)
	end.env = env
	return end, err
}

func refusalsTo(output io.Writer) func(target, why string) {
	return func(target, why string) {
		fmt.Fprintf(output, "metaharness: the sandbox refused %s: %s\n", target, why)
	}
}

func (s script) await(ctx context.Context, process *keeper.Process) (scriptEnd, error) {
	limit := cmp.Or(s.limit, DefaultCommandTimeout)
	limited, stop := context.WithTimeout(ctx, limit)
	defer stop()
	select {
	case <-process.Gone():
	case <-limited.Done():
		process.Kill()
		return scriptEnd{problem: fmt.Sprintf("the %s took longer than %s", s.name, limit), left: process.Left()}, ctx.Err()
	}
	ended := process.Wait()
	end := scriptEnd{code: ended.Code, left: process.Left()}
	if ended.Code == nil || *ended.Code > 128 {
		// A scheduler signals all of a job's processes, and ours may be a moment late.
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
	switch {
	case ended.Code != nil && *ended.Code == 0:
		return end, nil
	case ended.Code != nil:
		end.problem = fmt.Sprintf("the %s exited with %d", s.name, *ended.Code)
	case ended.Signal != nil:
		end.problem = fmt.Sprintf("the %s was killed by signal %d", s.name, *ended.Signal)
	default:
		return end, fmt.Errorf("the %s was lost with its keeper", s.name)
	}
	return end, ctx.Err()
}

// keepLog numbers the log of a setup that has to run a second time.
func (r *Run) keepLog(name string, content []byte) error {
	if r.logged[name] {
		name = strings.Replace(name, ".", "-again.", 1)
	}
	r.logged[name] = true
	return r.keepFile(name, content)
}

func (r *Run) keepFile(name string, content []byte) error {
	return r.record.Put(name, func(file io.Writer) error {
		_, err := file.Write(r.mask(content))
		return err
	})
}

func (r *Run) mask(content []byte) []byte {
	masked, _ := r.masker.Mask(content)
	return masked
}
