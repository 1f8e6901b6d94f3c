package main

import (
	"context"
	"os/exec"

	"github.com/metaharness/metaharness/internal/base/child"
)

const (
	bareArm = iota
	stockArm
	sdkArm
	seamsArm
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
	bareArm:    {"the bare CLI", (*cell).bare},
	stockArm:   {"--stock", (*cell).stock},
	sdkArm:     {"the Agent SDK", (*cell).throughSDK},
	seamsArm:   {"the seams alone", (*cell).seamsAlone},
	sandboxArm: {"--stock --sandbox", (*cell).sandboxed},
	defaultArm: {"a run without --stock", (*cell).notStock},
	clientArm:  {"the TypeScript client", (*cell).throughClient},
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
