package main

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/world/scratch"
	"github.com/metaharness/metaharness/internal/world/survey"
)

const (
	bareArm = iota
	stockArm
	sdkArm
	uncontrolledArm
	sandboxArm
	defaultArm
	clientArm
	armCount
)

// An arm is one way to have the vendor make the same calls.
var arms = [armCount]struct {
	name    string
	command func(c *cell, ctx context.Context, home string, env []string) (*exec.Cmd, error)
}{
	bareArm:         {"the bare CLI", (*cell).bare},
	stockArm:        {"--stock", (*cell).stock},
	sdkArm:          {"the Agent SDK", (*cell).throughSDK},
	uncontrolledArm: {"our launch, uncontrolled", (*cell).uncontrolled},
	sandboxArm:      {"--stock --sandbox", (*cell).sandboxed},
	defaultArm:      {"a run without --stock", (*cell).notStock},
	clientArm:       {"the TypeScript client", (*cell).throughClient},
}

// vendorEnv keeps the vendor on loopback. That also spares the other arms the
// update checks and telemetry that a user's would wait for.
func (c *cell) vendorEnv(env []string) []string {
	return append(env, "ANTHROPIC_API_KEY=sk-bench-placeholder", "ANTHROPIC_BASE_URL="+c.modelURL, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
}

// bare is the CLI at its best, with -p after an option's value. With -p first, 2.1.240 compiles and
// collects garbage on its main thread alone. With text output it would ask the model for less.
func (c *cell) bare(ctx context.Context, _ string, env []string) (*exec.Cmd, error) {
	argv := []string{c.vendor, "--output-format", "stream-json", "--verbose", "-p", prompt}
	return child.Command(ctx, "", c.vendorEnv(env), argv...), nil
}

func (c *cell) ours(ctx context.Context, env []string, flags ...string) *exec.Cmd {
	return child.Command(ctx, "", env, append([]string{
		c.metaharness, "run", "claude", "--hermetic", "--cwd", c.work, "--vendor-bin", c.vendor,
		"--credentials", "none", "--model-endpoint", c.modelURL, "-p", prompt,
	}, flags...)...)
}

func (c *cell) stock(ctx context.Context, _ string, env []string) (*exec.Cmd, error) {
	return c.ours(ctx, env, "--stock"), nil
}

func (c *cell) sandboxed(ctx context.Context, _ string, env []string) (*exec.Cmd, error) {
	return c.ours(ctx, env, "--stock", "--sandbox"), nil
}

func (c *cell) notStock(ctx context.Context, _ string, env []string) (*exec.Cmd, error) {
	return c.ours(ctx, env), nil
}

func (c *cell) throughSDK(ctx context.Context, _ string, env []string) (*exec.Cmd, error) {
	return child.Command(ctx, "", c.vendorEnv(env), "node", c.sdk, c.vendor, prompt), nil
}

// uncontrolled is the adapter's own plan for --stock less the two seams, with nothing of ours
// running beside it.
func (c *cell) uncontrolled(ctx context.Context, home string, env []string) (*exec.Cmd, error) {
	spec := adapter.Spec{
		Prompt: prompt, Stock: true, Hermetic: "on", Credentials: adapter.NoCredential, ModelEndpoint: c.modelURL,
	}
	host := survey.Host(ctx, claude.Adapter{}, spec, env, adapter.Workdir{Path: c.work})
	host.Vendor, host.Version, host.Scratch = []string{c.vendor}, c.version, scratch.Layout(filepath.Dir(home))
	plan, err := claude.Adapter{}.PlanLaunch(spec, host)
	if err != nil {
		return nil, err
	}
	var settings map[string]jsontext.Value
	if err := json.Unmarshal(plan.Settings, &settings); err != nil {
		return nil, err
	}
	delete(settings, "permissions")
	uncontrolled, err := json.Marshal(settings)
	for _, file := range plan.Copies {
		if bytes.Equal(file.Content, plan.Settings) {
			file.Content = uncontrolled
		}
		err = errors.Join(err, os.MkdirAll(filepath.Dir(file.To), 0o700), os.WriteFile(file.To, file.Content, 0o600))
	}
	seam := slices.Index(plan.Argv, "--permission-prompt-tool")
	cmd := child.Command(ctx, "", nil, slices.Delete(plan.Argv, seam, seam+2)...)
	for _, v := range plan.Env {
		cmd.Env = append(cmd.Env, v.Name+"="+v.Value)
	}
	cmd.Stdin = bytes.NewBufferString(`{"type":"user","message":{"role":"user","content":"` + prompt + `"}}` + "\n")
	key, into, noPipe := os.Pipe()
	if noPipe != nil {
		return nil, noPipe
	}
	_, unwritten := into.WriteString(plan.Credential.Piped)
	cmd.ExtraFiles = []*os.File{key}
	return cmd, errors.Join(err, unwritten, into.Close())
}
