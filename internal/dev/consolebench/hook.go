package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// timeHook sets whole processes of two binaries side by side, in shuffled order in each round.
func (b *bench) timeHook(other string) error {
	home, err := os.MkdirTemp("", "consolebench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	// How a binary was written to disk changes its start by several percent, so both are written alike.
	programs := []string{filepath.Join(home, "other"), filepath.Join(home, "ours")}
	for i, original := range []string{other, b.program} {
		content, err := os.ReadFile(original)
		if err != nil {
			return err
		}
		if err := os.WriteFile(programs[i], content, 0o700); err != nil {
			return err
		}
	}
	for _, event := range []string{"MessageDisplay", "PreToolUse"} { // the first does nothing but start
		input := fmt.Sprintf(`{"session_id":"s","cwd":%q,"hook_event_name":%q,"tool_name":"Bash","tool_input":{"command":"git status"}}`, home, event)
		var times [2][]time.Duration
		for range 25 * b.rounds {
			for _, i := range rand.Perm(len(programs)) {
				cmd := exec.Command(programs[i], "hook", "claude", "--enforce")
				cmd.Env, cmd.Stdin = []string{"HOME=" + home}, strings.NewReader(input)
				began := time.Now()
				if out, err := cmd.CombinedOutput(); err != nil || len(out) > 0 {
					return fmt.Errorf("%s printed %q, and ended as %s", programs[i], out, cmd.ProcessState)
				}
				times[i] = append(times[i], time.Since(began))
			}
		}
		before, now := median(times[0]), median(times[1])
		fmt.Printf("the hook, for %s: %.2f ms beside %.2f ms, which is %.3fx\n", event, now, before, now/before)
	}
	return nil
}

// median is in milliseconds.
func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
}
