package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
	"github.com/metaharness/metaharness/internal/selftest/rig"
)

func (b *bench) image(ctx context.Context) error {
	vendor, err := vendortest.Install(ctx, claude.Adapter{}, "")
	if err != nil {
		return err
	}
	podman, err := rig.NewPodman()
	if err != nil {
		return err
	}
	defer podman.Close()
	const name = "localhost/bench"
	image := rig.Image{Name: name, LibrariesOf: []string{vendor}, Files: map[string]string{"/app/one.txt": "one\n"}, Config: []string{"WORKDIR /app"}}
	if err := podman.Import(ctx, image); err != nil {
		return err
	}
	return b.inHome(func(home string, env []string) error {
		runs := &copyRig{metaharness: b.metaharness, vendor: vendor, home: home, env: append(env, "PATH="+podman.Bin+":"+os.Getenv("PATH"))}
		if err := os.WriteFile(filepath.Join(home, "script.yaml"), []byte(copyScript), 0o600); err != nil {
			return err
		}
		const engineAlone, onHost, inImage = 0, 1, 2
		times, err := interleaveOnDisk([]func() error{
			engineAlone: func() error { return child.Run(podman.Command(ctx, "run", "--rm", name, "/bin/sh", "-c", ":")) },
			onHost:      func() error { return runs.run(ctx) },
			inImage:     func() error { return runs.run(ctx, "--image="+name, "--engine=podman") },
		}, b.rounds)
		if err != nil {
			return err
		}
		cost := added(times[inImage], times[onHost])
		table("What `--image` adds to a run", "Podman's own start and end", "Added", "Against it")
		fmt.Printf("| %.0f ms | %.0f ms | %s |\n", median(times[engineAlone]), median(cost), ratio(cost, times[engineAlone]))
		return nil
	})
}
