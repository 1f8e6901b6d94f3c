// Bench measures what metaharness costs, and prints Markdown tables.
//
//	go run ./internal/dev/bench [-parts process,memory,…] [-rounds N]
//
// It builds the command from this checkout, and fetches the vendor's binaries
// and SDK into the user's cache with npm. It uses no model and no credential.
// It needs Linux, for /proc, and a quiet machine.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
	"github.com/metaharness/metaharness/internal/world/scratch"
)

var parts = map[string]func(*bench, context.Context) error{
	"process":       (*bench).wholeProcess,
	"memory":        (*bench).memory,
	"decision":      (*bench).decisions,
	"replay":        (*bench).replay,
	"guard":         (*bench).guards,
	"journal":       (*bench).journal,
	"log":           (*bench).log,
	"proxy":         (*bench).proxy,
	"batch":         (*bench).batch,
	"client":        (*bench).client,
	"client-memory": (*bench).clientMemory,
	"copy":          (*bench).copies,
	"image":         (*bench).image,
	"console":       (*bench).console,
	"hook":          (*bench).hookBeside,
	"tape":          (*bench).tapes,
}

type bench struct {
	rounds   int
	versions []string
	calls    []int

	dir         string // removed at the end
	metaharness string
}

func main() {
	const usualParts = "process,memory,decision,replay,guard,journal,proxy"
	var verified []string
	for _, release := range (claude.Adapter{}).Distribution().Releases {
		verified = append(verified, release.Version)
	}
	chosen := flag.String("parts", usualParts, "what to measure")
	rounds := flag.Int("rounds", 15, "how many runs each median is taken over")
	versions := flag.String("versions", strings.Join(verified, ","), "the vendor's versions, for the process and client parts")
	calls := flag.Int("calls", 0, "the calls in a run, for those parts (default: 1, and then 50)")
	flag.Parse()
	names := strings.Split(*chosen, ",")
	if *rounds < 1 || *calls < 0 || flag.NArg() > 0 || slices.ContainsFunc(names, func(name string) bool { return parts[name] == nil }) {
		fmt.Fprintf(os.Stderr, "bench: -rounds and -calls take a number from 1, and -parts any of %s\n", text.List(slices.Sorted(maps.Keys(parts))))
		os.Exit(2)
	}
	b := &bench{rounds: *rounds, versions: strings.Split(*versions, ","), calls: []int{1, 50}}
	if *calls > 0 {
		b.calls = []int{*calls}
	}
	if err := b.run(names); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(names []string) (err error) {
	if runtime.GOOS != "linux" {
		return errors.New("memory is read from /proc, so this needs Linux")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if b.dir, err = scratch.Temp("metaharness-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, scratch.Remove(b.dir)) }()
	b.metaharness = filepath.Join(b.dir, "metaharness")
	if err := vendortest.Build(ctx, b.metaharness); err != nil {
		return err
	}
	// A file that was just written may be cached in huge pieces, each of which then counts as resident.
	forget := child.Command(ctx, "", nil, "dd", "of="+b.metaharness, "oflag=nocache", "conv=notrunc,fdatasync", "count=0")
	if err := child.Run(forget); err != nil {
		return err
	}
	fmt.Printf("%s/%s, %d cores, %s. Rounds: %d. Figures are medians.\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version(), b.rounds)
	for _, name := range names {
		if err := parts[name](b, ctx); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// inHome gives one run a home that nothing has used, and an environment with
// nothing of the operator's but PATH.
func (b *bench) inHome(run func(home string, env []string) error) error {
	home, err := os.MkdirTemp(b.dir, "home-")
	if err != nil {
		return err
	}
	folder := scratch.Layout(home)
	if err = errors.Join(os.Mkdir(folder.Home, 0o700), os.Mkdir(folder.Tmp, 0o700)); err == nil {
		err = run(folder.Home, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + folder.Home, "TMPDIR=" + folder.Tmp})
	}
	return errors.Join(err, scratch.Remove(home))
}
