package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/metaharness/metaharness/internal/attach"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/surface/hook"
)

const peer = "cc-safety-net@2.4.5"

// A guardArm is one whole process that judges a command. None runs it.
type guardArm struct {
	argv  func(command string) []string
	stops string // what it prints when it would stop the command
}

// guards times our processes beside the peer's hook, on the same commands.
func (b *bench) guards(ctx context.Context) error {
	dir, err := npmInstall(ctx, peer)
	if err != nil {
		return err
	}
	arms := []guardArm{
		{func(string) []string {
			return []string{"node", filepath.Join(dir, "node_modules/cc-safety-net/dist/bin/cc-safety-net.js"), "hook", "--claude-code"}
		}, `"deny"`},
		{func(command string) []string { return []string{b.metaharness, "check", "--shell", command} }, "BLOCK"},
		{func(string) []string { return []string{b.metaharness, "hook", "claude", "--enforce"} }, `"deny"`},
		{func(string) []string {
			return []string{"sh", "-c", attach.Mode{Binary: b.metaharness, Enforce: true}.Hook(hook.PreToolUse).Command}
		}, `"deny"`},
	}
	table("A whole process that judges one command, beside "+peer+"'s hook", "Command", "Peer", "`check`", "Ratio", "`hook`, with its journal sync", "Ratio", "The same in setup's shell line", "Ratio")
	for _, c := range []struct {
		command string
		stopped [2]bool // by the peer, and by us
	}{
		{"go test ./... && git status", [2]bool{false, false}},
		{"git reset --hard", [2]bool{true, true}},
		{"psql -c 'DELETE FROM t'", [2]bool{false, true}},
		{"docker compose ps && kubectl get pods && aws s3 ls", [2]bool{false, false}}, // four packs are parsed
	} {
		times, err := b.timeGuards(ctx, arms, c.command, c.stopped)
		if err != nil {
			return fmt.Errorf("%s: %w", c.command, err)
		}
		fmt.Printf("| `%s` | %.1f ms |", c.command, median(times[0]))
		for _, ours := range times[1:] {
			fmt.Printf(" %.1f ms | %.2fx |", median(ours), median(ours)/median(times[0]))
		}
		fmt.Println()
	}
	return nil
}

func (b *bench) timeGuards(ctx context.Context, arms []guardArm, shell string, stopped [2]bool) (times [][]float64, err error) {
	err = b.inHome(func(home string, env []string) error {
		work := filepath.Join(home, "work")
		if err := os.Mkdir(work, 0o700); err != nil {
			return err
		}
		var trials []trial
		for i, arm := range arms {
			trials = append(trials, timed(func() error {
				cmd := child.Command(ctx, work, env, arm.argv(shell)...)
				cmd.Stdin = hookEvent("PreToolUse", work, shell)
				output, _ := cmd.CombinedOutput() // the verdict is in what it prints
				if stops := stopped[min(i, 1)]; strings.Contains(string(output), arm.stops) != stops || !stops && !cmd.ProcessState.Success() {
					return fmt.Errorf("%s gave another verdict: %s", cmd.Args[0], output)
				}
				return nil
			}))
		}
		times, err = interleave(3*b.rounds, trials...) // these are short, so there are more rounds
		return err
	})
	return times, err
}

func hookEvent(name, dir, command string) io.Reader {
	const event = `{"session_id":"s","cwd":%q,"hook_event_name":%q,"tool_name":"Bash","tool_input":{"command":%q},"tool_use_id":"t"}`
	return strings.NewReader(fmt.Sprintf(event, dir, name, command))
}
