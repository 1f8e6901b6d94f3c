package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/metaharness/metaharness/internal/base/child"
)

// An mcpArm is a way to reach a server that answers each call at once.
type mcpArm struct {
	name  string
	cmd   *exec.Cmd
	in    io.WriteCloser
	out   *bufio.Reader
	times []float64
}

// proxy times an allowed call that has SQL to parse, on each arm in turn. A sync
// costs nothing on tmpfs, so a journal there shows all but the disk.
func (b *bench) proxy(ctx context.Context) error {
	inMemory, err := os.MkdirTemp("/dev/shm", "metaharness-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(inMemory)
	return b.inHome(func(home string, env []string) (err error) {
		server := []string{"sed", "-u", `s/"method".*/"result":{"content":[]}}/`}
		proxied := append([]string{b.metaharness, "proxy", "mcp", "--enforce", "--"}, server...)
		command := func(argv []string, more ...string) *exec.Cmd {
			cmd := child.Command(ctx, home, slices.Concat(env, more), argv...)
			cmd.Stderr = os.Stderr
			return cmd
		}
		arms := []*mcpArm{
			{name: "direct", cmd: command(server)},
			{name: "proxied, without the sync", cmd: command(proxied, "XDG_STATE_HOME="+inMemory)},
			{name: "proxied, with the sync", cmd: command(proxied)},
		}
		for _, arm := range arms {
			if err := arm.start(); err != nil {
				return err
			}
			defer func() { err = errors.Join(err, arm.in.Close(), arm.cmd.Wait()) }()
		}
		for id := range 100 * b.rounds {
			for _, arm := range arms {
				if err := arm.call(id); err != nil {
					return fmt.Errorf("%s: %w", arm.name, err)
				}
			}
		}
		table("An allowed MCP call, there and back", "Path", "Median", "Added", "99th percentile")
		for _, arm := range arms {
			fmt.Printf("| %s | %.2f ms | %.2f ms | %.2f ms |\n", arm.name, median(arm.times), median(arm.times)-median(arms[0].times), percentile(arm.times, 99))
		}
		return nil
	})
}

func (a *mcpArm) start() (err error) {
	if a.in, err = a.cmd.StdinPipe(); err != nil {
		return err
	}
	out, err := a.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	a.out = bufio.NewReader(out)
	return a.cmd.Start()
}

func (a *mcpArm) call(id int) error {
	const call = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"query","arguments":{"sql":"SELECT name FROM users WHERE id = %[1]d"}}}` + "\n"
	began := time.Now()
	if _, err := fmt.Fprintf(a.in, call, id); err != nil {
		return err
	}
	answer, err := a.out.ReadString('\n')
	a.times = append(a.times, milliseconds(time.Since(began)))
	if err == nil && !strings.Contains(answer, `"result"`) {
		return fmt.Errorf("the call was not allowed: %s", answer)
	}
	return err
}
