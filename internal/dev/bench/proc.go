package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// procField reads a number from a file of /proc/PID, or gives NaN.
func procField(pid int, file, name string) float64 {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file)) // the field is then missing
	_, rest, _ := strings.Cut(string(content), "\n"+name+":")
	var value float64
	if _, err := fmt.Sscan(rest, &value); err != nil {
		return math.NaN()
	}
	return value
}

// peakRSS is read while the process lives. What wait4 reports instead takes in
// its children, and the memory of the process that it was forked from.
func peakRSS(pid int) float64 { return 1024 * procField(pid, "status", "VmHWM") }

// pss counts a shared page once. Only root can read it of a process that is not dumpable.
func pss(pid int) float64 { return 1024 * procField(pid, "smaps_rollup", "Pss") }

// private is what no other process maps. The keeper is the runner's own program,
// so the rest of its pages are counted in the runner's.
func private(pid int) float64 {
	return 1024 * (procField(pid, "smaps_rollup", "Private_Clean") + procField(pid, "smaps_rollup", "Private_Dirty"))
}

func onlyChild(parent int) (int, error) {
	var children []int
	processes, _ := filepath.Glob("/proc/[0-9]*") // the pattern is well formed
	for _, dir := range processes {
		if pid, err := strconv.Atoi(filepath.Base(dir)); err == nil && procField(pid, "status", "PPid") == float64(parent) {
			children = append(children, pid)
		}
	}
	if len(children) != 1 {
		return 0, fmt.Errorf("metaharness has %d children, want its keeper alone", len(children))
	}
	return children[0], nil
}
