package main

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/dev/clients"
)

//go:embed client.mjs
var clientHost []byte

// client times an embedder on our TypeScript client beside one on the Agent SDK.
func (b *bench) client(ctx context.Context) error {
	host, err := b.installClient(ctx)
	if err != nil {
		return err
	}
	table("The TypeScript client", "Version", "Calls", "Our client", "Agent SDK", "Against the SDK",
		"Our embedder's memory", "The SDK's")
	return b.eachCell(ctx, func(c *cell) error {
		c.client = host
		if err := b.timeArms(ctx, c, clientArm, sdkArm); err != nil {
			return err
		}
		ours, theirs := c.times[clientArm], c.times[sdkArm]
		fmt.Printf("| %s | %d | %.0f ms | %.0f ms | %s | %s | %s |\n", c.version, c.calls, median(ours), median(theirs),
			ratio(ours, theirs), megabytes(c.peaks[clientArm]), megabytes(c.peaks[sdkArm]))
		return nil
	})
}

// installClient returns the host's script.
func (b *bench) installClient(ctx context.Context) (string, error) {
	built, err := clients.TypeScript(ctx)
	if err != nil {
		return "", err
	}
	modules, script := filepath.Join(b.dir, "node_modules"), filepath.Join(b.dir, "client.mjs")
	return script, errors.Join(os.Mkdir(modules, 0o700), os.Symlink(built, filepath.Join(modules, "metaharness")),
		os.WriteFile(script, clientHost, 0o600))
}

func (c *cell) throughClient(ctx context.Context, _ string, env []string) (*exec.Cmd, error) {
	env = append(env, "METAHARNESS_BIN="+c.metaharness)
	return child.Command(ctx, "", env, "node", c.client, c.vendor, prompt, c.modelURL), nil
}

// clientMemory has each client decide the calls of the fake vendor, each of which makes five events.
func (b *bench) clientMemory(ctx context.Context) error {
	const calls = 10_000
	drivers, err := clients.Drivers(ctx)
	if err != nil {
		return err
	}
	marks := []int{1, 10, 50} // in thousands of events
	table("An embedder's memory", "Client", "Measure", "At 1,000 events", "At 10,000", "At 50,000")
	for _, driver := range drivers {
		notes, err := b.playFake(ctx, driver, calls)
		if err != nil {
			return fmt.Errorf("%s: %w", driver.Name, err)
		}
		if last := notes[len(notes)-1]; len(notes) < slices.Max(marks)+2 || last.Note != "result" || last.ExitCode != 0 {
			return fmt.Errorf("%s ended after %d notes with %+v", driver.Name, len(notes), last)
		}
		resident, held := "", ""
		for _, mark := range marks {
			resident += " " + megabytes([]float64{notes[mark].Resident}) + " |"
			held += " " + megabytes([]float64{notes[mark].Held}) + " |"
		}
		fmt.Printf("| %s | resident |%s\n", driver.Name, resident)
		if held != resident {
			fmt.Printf("| %s | held after a collection |%s\n", driver.Name, held)
		}
	}
	return nil
}

func (b *bench) playFake(ctx context.Context, driver clients.Driver, calls int) (notes []clients.Note, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	err = b.inHome(func(home string, env []string) error {
		scenario, err := json.Marshal(clients.Scenario{Kind: "claude", Decides: true, Quiet: true, Options: map[string]any{
			"prompt": prompt, "hermetic": true, "credentials": "none", "model_endpoint": "http://127.0.0.1:1",
			"vendor_cmd": fmt.Sprintf("%q %s %d 0s %q", self, vendorRole, calls, filepath.Join(home, "report.json")),
		}})
		file := filepath.Join(home, "scenario.json")
		if err = errors.Join(err, os.WriteFile(file, scenario, 0o600)); err != nil {
			return err
		}
		env = slices.Concat(env, driver.Env, []string{"METAHARNESS_BIN=" + b.metaharness})
		printed, err := child.Output(child.Command(ctx, "", env, append(driver.Argv, file)...))
		for line := range bytes.Lines(printed) {
			var note clients.Note
			err = errors.Join(err, json.Unmarshal(line, &note))
			notes = append(notes, note)
		}
		return err
	})
	return notes, err
}
