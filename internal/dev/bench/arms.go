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
)

const (
	bareArm = iota
	ourArm
	sdkArm
	uncontrolledArm
	sandboxArm
)

// An arm is one way to have the vendor make the same calls.
var arms = [...]struct {
	name    string
	command func(c *cell, ctx context.Context, home string, env []string) (*exec.Cmd, error)
}{
	bareArm:         {"the bare CLI", (*cell).bare},
	ourArm:          {"metaharness", (*cell).ours},
	sdkArm:          {"the Agent SDK", (*cell).throughSDK},
	uncontrolledArm: {"our launch, uncontrolled", (*cell).uncontrolled},
	sandboxArm:      {"metaharness --sandbox", (*cell).sandboxed},
}

// vendorEnv keeps the vendor on loopback. That also spares the other arms the
// update checks and telemetry that a user's would wait for.
func (c *cell) vendorEnv(env []string) []string {
	return append(env, "ANTHROPIC_API_KEY=sk-bench-placeholder", "ANTHROPIC_BASE_URL="+c.modelURL, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
}

func (c *cell) bare(ctx context.Context, _ string, env []string) (*exec.Cmd, error) {
	return child.Command(ctx, "", c.vendorEnv(env), c.vendor, "-p", prompt), nil
}

func (c *cell) ours(ctx context.Context, _ string, env []string) (*exec.Cmd, error) {
	return child.Command(ctx, "", env, c.metaharness, "run", "claude", "--hermetic", "--cwd", c.work, "--vendor-bin", c.vendor,
		"--credentials", "none", "--model-endpoint", c.modelURL, "-p", prompt), nil
}

func (c *cell) sandboxed(ctx context.Context, home string, env []string) (*exec.Cmd, error) {
	cmd, err := c.ours(ctx, home, env)
	cmd.Args = append(cmd.Args, "--sandbox")
	return cmd, err
}

func (c *cell) throughSDK(ctx context.Context, _ string, env []string) (*exec.Cmd, error) {
	return child.Command(ctx, "", c.vendorEnv(env), "node", c.sdk, c.vendor, prompt), nil
}

// uncontrolled is the adapter's own plan less the two seams, with nothing of ours
// running beside it.
func (c *cell) uncontrolled(ctx context.Context, home string, env []string) (*exec.Cmd, error) {
	folder := scratch.Layout(home)
	plan, err := claude.Adapter{}.PlanLaunch(
		adapter.Spec{Prompt: prompt, Hermetic: "on", Credentials: adapter.NoCredential, ModelEndpoint: c.modelURL},
		adapter.Host{OS: "linux", Env: env, Vendor: []string{c.vendor}, Scratch: folder, Workdir: adapter.Workdir{Path: c.work}},
	)
	if err != nil {
		return nil, err
	}
	var settings map[string]jsontext.Value
	if err := json.Unmarshal(plan.Settings, &settings); err != nil {
		return nil, err
	}
	delete(settings, "permissions")
	uncontrolled, err := json.Marshal(settings)
	err = errors.Join(err, os.Mkdir(folder.Home, 0o700), os.Mkdir(folder.Tmp, 0o700))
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
