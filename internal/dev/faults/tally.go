package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/metaharness/metaharness/internal/base/text"
)

// A tally says what the runs came to, and how much they put to the test.
type tally struct {
	mu                            sync.Mutex
	runs, struck, effects, flawed int
	endings                       map[string]map[string]int // by fault
}

func newTally() *tally { return &tally{endings: map[string]map[string]int{}} }

// add prints a finding at once.
func (r *tally) add(number int, t *trial) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.runs++
	r.effects += t.effectsSeen
	landed := t.landed
	if len(landed) > 0 {
		r.struck++
	} else {
		landed = []string{"none, or it came too early or too late"}
	}
	for _, name := range landed {
		if r.endings[name] == nil {
			r.endings[name] = map[string]int{}
		}
		r.endings[name][strings.Replace(t.cmd.ProcessState.String(), " status", "", 1)]++
	}
	if len(t.findings) > 0 {
		r.flawed++
		fmt.Printf("run %d on %s with %s, faults %v:\n  %s\n  stderr: %s\n", number, t.version, t.mode, t.strikes,
			strings.Join(t.findings, "\n  "), text.Line(t.stderr.String(), 400))
	}
}

func (r *tally) report(seed uint64) error {
	fmt.Print("\n| Fault | How its runs ended |\n|---|---|\n")
	for _, name := range slices.Sorted(maps.Keys(r.endings)) {
		var counts []string
		for _, ending := range slices.Sorted(maps.Keys(r.endings[name])) {
			counts = append(counts, fmt.Sprintf("%s (%d)", ending, r.endings[name][ending]))
		}
		fmt.Printf("| %s | %s |\n", name, text.List(counts))
	}
	fmt.Printf("\nSeed %d: %d runs, of which %d met a fault. %d calls had their effect. Runs with a finding: %d.\n",
		seed, r.runs, r.struck, r.effects, r.flawed)
	if r.flawed > 0 {
		return fmt.Errorf("to repeat a run, give -seed %d -runs 1 -first NUMBER -keep DIR", seed)
	}
	return nil
}
