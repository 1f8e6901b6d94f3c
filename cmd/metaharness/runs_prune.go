package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/store/history"
)

type runsPruneFlags struct {
	before, maxSize string
	dryRun, json    bool
}

func runsPruneCommand() *cobra.Command {
	f := &runsPruneFlags{}
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Remove old runs by age or size, and never one in use",
		Long: `Remove old runs, the oldest first, with their patches. One that is running, or that
another command is reading, stays. So does every run with --retain-dir.`,
		Example: `  metaharness runs prune --before 30d
  metaharness runs prune --max-size 2GB --dry-run`,
		Args: exactly(0),
		RunE: f.prune,
	}
	cmd.Flags().StringVar(&f.before, "before", "", "remove those that started before a `DATE`, an RFC 3339 time, or how long ago (30d)")
	cmd.Flags().StringVar(&f.maxSize, "max-size", "", "remove the oldest until the rest fit in `SIZE`, such as 500MB or 2GiB")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "say what would go, and remove nothing")
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
	return withRole(userOnlyUnlessDryRun, cmd)
}

func (f *runsPruneFlags) limits() (limits history.Limits, err error) {
	if f.before+f.maxSize == "" {
		return limits, errors.New("say what is old, such as --before 30d or --max-size 2GB")
	}
	limits.DryRun = f.dryRun
	if limits.Before, err = parseTime("--before", f.before); err != nil || f.maxSize == "" {
		return limits, err
	}
	size, ok := parseSize(f.maxSize)
	if !ok {
		return limits, fmt.Errorf("--max-size %q is not a size; give a number and its unit, such as 500MB or 2GiB", f.maxSize)
	}
	limits.MaxSize = &size
	return limits, nil
}

func (f *runsPruneFlags) prune(cmd *cobra.Command, _ []string) error {
	limits, badLimit := f.limits()
	dir, noDir := history.Dir(os.Getenv)
	if err := cmp.Or(refuseEmpty(cmd.Flags()), badLimit, noDir); err != nil {
		return err
	}
	pruning, err := history.Prune(dir, limits)
	if err != nil && len(pruning.Removed) == 0 {
		return err
	}
	if f.json {
		return errors.Join(err, printJSON(os.Stdout, pruning))
	}
	did := "removed"
	if f.dryRun {
		did = "would remove"
	}
	var freed int64
	for _, run := range pruning.Removed {
		fmt.Println(did, run.ID)
		freed += run.Bytes
	}
	for _, run := range pruning.InUse {
		fmt.Printf("kept %s, which is in use\n", run.ID)
	}
	fmt.Printf("%s %d (%.1f MB), leaving %d (%.1f MB)\n",
		did, len(pruning.Removed), float64(freed)/1e6, pruning.Kept, float64(pruning.KeptBytes)/1e6)
	return err
}

var sizePattern = text.Pattern(`^(\d{1,12}(?:\.\d+)?) ?([a-z]*)$`)

// parseSize wants a unit, since a bare 500 that was meant as megabytes would remove every run.
func parseSize(size string) (bytes int64, ok bool) {
	parts := sizePattern().FindStringSubmatch(strings.ToLower(size))
	if parts == nil {
		return 0, false
	}
	number, _ := strconv.ParseFloat(parts[1], 64) // the pattern has checked it
	unit, known := map[string]float64{
		"b": 1, "k": 1e3, "kb": 1e3, "m": 1e6, "mb": 1e6, "g": 1e9, "gb": 1e9, "t": 1e12, "tb": 1e12,
		"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
	}[parts[2]]
	return int64(min(number*unit, 1<<62)), known || size == "0"
}
