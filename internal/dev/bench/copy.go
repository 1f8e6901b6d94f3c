package main

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
	"github.com/metaharness/metaharness/internal/world/scratch"
)

var (
	copyFiles = flag.Int("files", 20_000, "how many files a tree of the copy part has")
	copyTrees = flag.String("trees", "loose,packed,plain,ignored", "the trees of the copy part")
)

const commitAll = "git init -q && git add -A && " +
	"git -c gc.auto=0 -c user.name=b -c user.email=b@example.invalid commit -qm all"

// treeKinds say what is done in a folder of files, all but one of which are in src.
var treeKinds = map[string]struct{ title, script string }{
	"loose":   {"a clean repository, loose objects", commitAll},
	"packed":  {"a clean repository, packed", commitAll + " && git -c pack.window=0 gc -q"},
	"plain":   {"no repository", "true"},
	"ignored": {"ignored files", "echo /src >.gitignore && " + commitAll},
}

const copyScript = "- call: {op: shell, command: 'echo changed >> one.txt'}\n- text: Done.\n"

// A copyRig is a tree, and a folder of one file that shows what a run costs without it.
type copyRig struct {
	metaharness, vendor string
	home                string
	env                 []string
	peak                float64 // the runner's largest
}

func (b *bench) copies(ctx context.Context) error {
	vendor, err := vendortest.Install(ctx, claude.Adapter{}, b.versions[len(b.versions)-1]) // the newest starts soonest, which adds the least noise
	if err != nil {
		return err
	}
	table(fmt.Sprintf("What `--workspace` adds to a run, for %d files of 4 KB", *copyFiles),
		"Tree", "`cp -a` and `rm -rf`", "Added", "Against them", "With `--sandbox`", "In processor time",
		"The runner's peak memory")
	for name := range strings.SplitSeq(*copyTrees, ",") {
		kind, known := treeKinds[name]
		if !known {
			return errors.New("-trees takes any of loose, packed, plain and ignored")
		}
		err := b.inHome(func(home string, env []string) error {
			rig := &copyRig{metaharness: b.metaharness, vendor: vendor, home: home, env: env}
			if err := rig.plant(ctx, kind.script); err != nil {
				return err
			}
			return rig.compare(ctx, kind.title, b.rounds)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *copyRig) plant(ctx context.Context, script string) error {
	random := rand.NewChaCha8([32]byte{})
	line := make([]byte, 32)
	for i := range *copyFiles - 1 {
		var content bytes.Buffer
		for content.Len() < 4000 {
			_, _ = random.Read(line) // it never fails
			content.WriteString(hex.EncodeToString(line) + "\n")
		}
		file := filepath.Join(r.home, fmt.Sprintf("tree/src/%d/%d/%d.txt", i/2000, i/100, i))
		err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, content.Bytes(), 0o644))
		if err != nil {
			return err
		}
	}
	if err := os.WriteFile(filepath.Join(r.home, "script.yaml"), []byte(copyScript), 0o600); err != nil {
		return err
	}
	// Git distrusts its index for files from the same second.
	return r.shell(ctx, "mkdir -p tree small && echo one >tree/one.txt && sleep 1 && cd tree && "+script+" && sync")
}

func (r *copyRig) shell(ctx context.Context, script string) error {
	return child.Run(child.Command(ctx, r.home, r.env, "sh", "-c", script))
}

func (r *copyRig) compare(ctx context.Context, title string, rounds int) error {
	const plainCopy, inPlace, copied, inPlaceSandboxed, copiedSandboxed = 0, 1, 2, 3, 4
	arms := []func() error{
		plainCopy:        func() error { return r.shell(ctx, "cp -a tree copy && rm -rf copy") },
		inPlace:          func() error { return r.run(ctx, "--cwd=small") },
		copied:           func() error { return r.run(ctx, "--workspace=tree") },
		inPlaceSandboxed: func() error { return r.run(ctx, "--cwd=small", "--sandbox") },
		copiedSandboxed:  func() error { return r.run(ctx, "--workspace=tree", "--sandbox") },
	}
	work := make([][]float64, len(arms)) // in processor time, from the warming round on
	for i, arm := range arms {
		arms[i] = func() error {
			before := childrensTime()
			err := arm()
			work[i] = append(work[i], childrensTime()-before)
			return err
		}
	}
	times, err := interleaveOnDisk(arms, rounds)
	if err != nil {
		return err
	}
	host, sandboxed := added(times[copied], times[inPlace]), added(times[copiedSandboxed], times[inPlaceSandboxed])
	fmt.Printf("| %s | %.0f ms | %.0f ms | %s | %s | %s | %s |\n", title, median(times[plainCopy]), median(host),
		ratio(host, times[plainCopy]), ratio(sandboxed, times[plainCopy]),
		ratio(added(work[copied], work[inPlace])[1:], work[plainCopy][1:]), megabytes([]float64{r.peak}))
	return nil
}

// childrensTime is the processor time of all that has ended below us, in seconds.
func childrensTime() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage) // its arguments are valid
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

// interleaveOnDisk lets no arm wait for the disk to take another's writes.
func interleaveOnDisk(arms []func() error, rounds int) ([][]float64, error) {
	var trials []trial
	for _, arm := range arms {
		trials = append(trials, func() (time.Duration, error) {
			syscall.Sync()
			return timed(arm)()
		})
	}
	return interleave(rounds, trials...)
}

func added(with, without []float64) []float64 {
	differences := slices.Clone(with)
	for i := range differences {
		differences[i] -= without[i]
	}
	return differences
}

// run lasts until the process has ended, and so takes in the clean-up.
func (r *copyRig) run(ctx context.Context, args ...string) error {
	record := filepath.Join(r.home, "record")
	cmd := child.Command(ctx, r.home, r.env, append([]string{
		r.metaharness, "run", "claude", "--hermetic", "--vendor-bin", r.vendor, "--model-script", "script.yaml",
		"--allow", "shell", "-p", "Change one file", "--retain-dir", record,
	}, args...)...)
	cmd.Stdout = writerFunc(func([]byte) {
		if now := peakRSS(cmd.Process.Pid); now > r.peak { // never so of a NaN
			r.peak = now
		}
	})
	if err := child.Run(cmd); err != nil {
		return err
	}
	if slices.Contains(args, "--workspace=tree") {
		patch, err := os.ReadFile(filepath.Join(record, "changes.patch"))
		if err != nil || bytes.Count(patch, []byte("diff --git")) != 1 {
			return errors.Join(err, errors.New("the patch does not hold just the one change"))
		}
	}
	return scratch.Remove(record)
}
