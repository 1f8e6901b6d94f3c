// Faults runs the real Claude Code under --stock, with background work, while it kills,
// stalls and starves the run at random. It then checks by effects that no call ran
// undecided, that nothing outlived the run, and that the run has one exit code.
//
//	go run ./internal/dev/faults [-seed N] [-runs N] [-first N] [-jobs N]
//
// A seed fixes each run's work and faults, though not how the machine schedules them. It uses
// no model and no credential. It needs Linux, and mounts only in a namespace of its own.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
	"github.com/metaharness/metaharness/internal/world/scratch"
)

// inNamespace is set once this program has started itself again in a private mount namespace.
const inNamespace = "METAHARNESS_FAULTS_IN_NAMESPACE"

type campaign struct {
	seed              uint64
	first, runs, jobs int
	keep              string // where the folder of a run with a finding is copied
}

func main() {
	var c campaign
	flag.Uint64Var(&c.seed, "seed", 1, "fixes the work and the faults of every run")
	flag.IntVar(&c.runs, "runs", 300, "how many runs to make")
	flag.IntVar(&c.first, "first", 1, "the number of the first run, to repeat one that had a finding")
	flag.IntVar(&c.jobs, "jobs", runtime.NumCPU(), "how many runs go on at once")
	flag.StringVar(&c.keep, "keep", "", "copy the folder of each run that has a finding into this `DIR`")
	flag.Parse()
	if c.runs < 1 || c.first < 1 || c.jobs < 1 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "faults: -runs, -first and -jobs take a number from 1, and there are no arguments")
		os.Exit(2)
	}
	if err := c.run(); err != nil {
		fmt.Fprintln(os.Stderr, "faults:", err)
		os.Exit(1)
	}
}

func enterNamespace() error {
	unshare, noUnshare := exec.LookPath("unshare")
	self, noSelf := os.Executable()
	if err := errors.Join(noUnshare, noSelf); err != nil {
		return fmt.Errorf("a disk to fill takes Linux and a private mount namespace: %w", err)
	}
	argv := []string{unshare, "--mount", "--propagation=private"}
	if os.Geteuid() != 0 {
		argv = append(argv, "--map-root-user")
	}
	return syscall.Exec(unshare, append(append(argv, self), os.Args[1:]...), append(os.Environ(), inNamespace+"=1"))
}

func (c campaign) run() (err error) {
	if os.Getenv(inNamespace) == "" {
		return enterNamespace()
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := scratch.Temp("metaharness-faults-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, scratch.Remove(dir)) }()
	targets, err := prepare(ctx, dir)
	if err != nil {
		return err
	}
	results := newTally()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(c.jobs)
	for number := c.first; number < c.first+c.runs && ctx.Err() == nil; number++ {
		group.Go(func() error {
			t := &trial{
				target: targets[number%len(targets)], scenario: draw(c.seed, number),
				dir: filepath.Join(dir, fmt.Sprintf("run-%d.d", number)), keep: c.keep,
			}
			if err := t.run(ctx); err != nil {
				return fmt.Errorf("staging run %d: %w", number, err)
			}
			results.add(number, t)
			return nil
		})
	}
	return errors.Join(group.Wait(), results.report(c.seed))
}

// prepare builds this checkout, and fetches each verified version of the vendor.
func prepare(ctx context.Context, dir string) (targets []target, err error) {
	program := filepath.Join(dir, "metaharness")
	if err := vendortest.Build(ctx, program); err != nil {
		return nil, err
	}
	for _, release := range (claude.Adapter{}).Distribution().Releases {
		vendor, err := vendortest.Install(ctx, claude.Adapter{}, release.Version)
		if err != nil {
			return nil, err
		}
		targets = append(targets, target{[]string{program}, vendor, release.Version})
	}
	return targets, nil
}
