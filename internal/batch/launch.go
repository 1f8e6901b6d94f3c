package batch

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/vendors"
)

// runCommand builds a `metaharness run` in the suite's folder. The prompt goes
// on stdin: it may be too long for an argument, and others can read those.
func runCommand(ctx context.Context, program string, r run, s settings, g grant, more ...string) *exec.Cmd {
	args := []string{"run", cmp.Or(s.text("kind"), vendors.All[0].Kind()), "--output=jsonl"}
	if !s.has("hermetic") {
		args = append(args, "--hermetic=on")
	}
	for _, key := range slices.Sorted(maps.Keys(s)) {
		switch values := s[key].values; {
		case !s[key].isFlag:
		case key == "prompt":
			args = append(args, "--prompt-file=-")
		case key == "offer" && len(values) == 0:
			args = append(args, "--offer=")
		default:
			for _, value := range values {
				args = append(args, "--"+key+"="+value)
			}
		}
	}
	if g.Rationed {
		args = append(args, "--max-budget-usd="+strconv.FormatFloat(g.USD, 'f', -1, 64))
	}
	cmd := exec.CommandContext(ctx, cmp.Or(program, child.Self()), append(args, more...)...) // of a repeated flag, the last counts
	cmd.Args[0], cmd.Dir, cmd.Stdin = "metaharness", r.suite.dir, strings.NewReader(s.text("prompt"))
	cmd.SysProcAttr = child.TiedGroup(syscall.SIGTERM)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // it then seals its record
	return cmd
}

// runAgent's error matters only if the record was not sealed.
func (w work) runAgent(ctx context.Context, source string) error {
	more := []string{"--retain-dir=" + w.path(recordName)}
	if source != "" {
		more = append(more, "--workspace="+source)
	}
	env := os.Environ()
	if s := w.settings; s.has("check") && !s.has("cwd") && s.text("keep-workspace") != "true" {
		more, env = append(more, "--keep-workspace"), append(env, "TMPDIR="+w.Scratch)
	}
	log, err := w.lockRunLog(ctx)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := runCommand(ctx, w.program, w.run, w.settings, w.Grant, more...)
	// Through a pipe, whose closing ends the run where there is no parent-death signal.
	cmd.Env, cmd.Stdout, cmd.Stderr = env, io.Discard, log
	if err := child.Run(cmd); err != nil {
		failure := &child.Failure{Err: err, Said: text.Inert(strings.TrimSpace(tailOf(w.path(runLog), 2<<10)))}
		return fmt.Errorf("the run ended with no record: %w", failure)
	}
	return nil
}

// rehearse has `run --dry-run` look at each different set of flags, so that a
// bad one, or a missing credential or binary, stops the batch before it starts.
// Sets that differ only in their prompts and files count as one.
func (b *Batch) rehearse(ctx context.Context) error {
	seen := map[string]bool{}
	for _, r := range b.runs {
		s := r.settings()
		shape := s.shape()
		if seen[shape] || b.isFinal(r) {
			continue
		}
		seen[shape] = true
		more := []string{"--dry-run"}
		if s.wouldWorkInSuite() {
			more = append(more, "--workspace=.")
		}
		limit := b.options.MaxBudgetUSD
		cmd := runCommand(ctx, b.options.Program, r, s, grant{limit, limit > 0 && !s.has("max-budget-usd")}, more...)
		stdout, err := child.Output(cmd)
		if err == nil {
			continue
		}
		var refusal advice.Refusal
		if json.Unmarshal(stdout, &refusal) != nil || refusal.Message == "" {
			refusal.Message = err.Error()
		}
		at := r.task.place
		if blamed, ok := s[string(refusal.Flag)]; ok {
			at = blamed.place
		}
		err = at.errorf("the task %q can't run as %q: %s", r.task.name, r.variant.name, refusal.Message)
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}

func (b *Batch) isFinal(r run) bool {
	attempts, _ := readAttempts(b.options.Out, r.folder()) // takeUp reports a damaged one
	return resultOf(r, attempts).Status.final()
}

func (s settings) shape() string {
	words := []string{s.text("kind")}
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if s[key].isPath || key == "prompt" {
			words = append(words, key)
		} else if s[key].isFlag {
			words = append(words, key+"="+s.text(key))
		}
	}
	return strings.Join(words, "\x00")
}

// tailOf returns the end of a file, or nothing if it can't be read.
func tailOf(path string, size int64) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	_, _ = f.Seek(-size, io.SeekEnd) // a shorter file stays at its start
	tail, _ := io.ReadAll(io.LimitReader(f, size))
	return string(tail)
}
