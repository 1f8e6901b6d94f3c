package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/metaharness/metaharness/conformance/model"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/world/scratch"
	"github.com/metaharness/metaharness/protocol"
)

// A target is the programs under test.
type target struct {
	metaharness     []string
	vendor, version string
}

// The folders of a trial.
const (
	stateFolder   = "state" // has the record and the journal
	tmpFolder     = "tmp"
	effectsFolder = "effects"
)

const (
	blockedCommand = "echo blocked"
	policy         = "commands:\n- {match: " + blockedCommand + ", verdict: BLOCK}\n"
	hangsAfter     = 2 * time.Minute
)

// A trial is one run of a scenario.
type trial struct {
	target
	scenario
	dir, keep string

	model                     *model.Server
	cmd                       *exec.Cmd
	stdin                     io.WriteCloser
	stdout                    *os.File
	stderr                    bytes.Buffer
	modelStalls, readerStalls atomic.Bool
	over                      chan struct{}
	streamed                  *protocol.StreamClosed

	striking sync.WaitGroup
	mu       sync.Mutex
	landed   []string // the faults that found something to break

	effectsSeen int
	findings    []string
}

func (t *trial) path(parts ...string) string { return filepath.Join(t.dir, filepath.Join(parts...)) }

// run fails only if the trial could not be staged.
func (t *trial) run(ctx context.Context) (err error) {
	t.over = make(chan struct{})
	var mounted []string
	defer func() {
		for _, disk := range mounted {
			err = errors.Join(err, child.Run(child.Command(context.Background(), "", nil, "umount", "--lazy", disk)))
		}
		err = errors.Join(err, scratch.Remove(t.dir))
	}()
	if err := t.layOut(); err != nil {
		return err
	}
	for _, next := range t.strikes {
		if disk := t.path(next.disk); next.disk != "" && !slices.Contains(mounted, disk) {
			size := fmt.Sprintf("size=%d", diskSize)
			if err := child.Run(child.Command(ctx, "", nil, "mount", "-t", "tmpfs", "-o", size, "tmpfs", disk)); err != nil {
				return err
			}
			mounted = append(mounted, disk)
		}
	}
	if err := t.serveModel(); err != nil {
		return err
	}
	defer t.model.Close()
	if err := t.play(ctx); err != nil {
		return err
	}
	t.check(ctx)
	if len(t.findings) > 0 && t.keep != "" {
		err = errors.Join(os.MkdirAll(t.keep, 0o700), child.Run(child.Command(ctx, "", nil, "cp", "-a", t.dir, t.keep)))
	}
	return errors.Join(err, ctx.Err())
}

func (t *trial) layOut() (err error) {
	for _, folder := range []string{"home", "work", stateFolder, tmpFolder, effectsFolder} {
		err = errors.Join(err, os.MkdirAll(t.path(folder), 0o700))
	}
	return errors.Join(err,
		os.WriteFile(t.path("policy.yaml"), []byte(policy), 0o600),
		os.WriteFile(t.path("work", "CLAUDE.md"), []byte("Keep it short.\n"), 0o600))
}

func (t *trial) serveModel() error {
	turns := strings.ReplaceAll("- "+strings.Join(t.turns, "\n- "), "$EFFECTS", t.path(effectsFolder))
	script, err := model.Parse([]byte(turns))
	if err != nil {
		return err
	}
	t.model, err = model.Serve(script, func(model.Request) {
		if t.modelStalls.Load() {
			<-t.over
		}
	})
	return err
}

func (t *trial) command(ctx context.Context, args ...string) *exec.Cmd {
	env := []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.path("home"), "TMPDIR=" + t.path(tmpFolder),
		"XDG_STATE_HOME=" + t.path(stateFolder),
	}
	common := []string{
		"run", "claude", "--hermetic=on", "--credentials=none", "--model-endpoint=" + t.model.URL, "-p", "go",
	}
	return child.Command(ctx, t.path("work"), env, slices.Concat(t.metaharness, common, args)...)
}

func (t *trial) flags() []string {
	flags := []string{
		"--stock", t.mode, "--vendor-bin=" + t.vendor, "--retain-dir=" + t.path(stateFolder, "record"),
		"--allow=shell,subagent.spawn", "--add-dir=" + t.path(effectsFolder),
		"--policy=" + t.path("policy.yaml"), "--enforce", "--env=CLAUDE_CODE_MAX_RETRIES=1",
	}
	if t.asks {
		flags = append(flags, "--decisions=ask")
	}
	if t.has(func(f fault) bool { return f.stalls }) {
		flags = append(flags, "--idle-timeout=5s", "--decision-timeout=1s", "--background-timeout=5s")
	} else if t.endless {
		flags = append(flags, "--background-timeout=2s")
	}
	return flags
}

// play returns when the process has ended, and every fault has come or been missed.
func (t *trial) play(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, hangsAfter)
	defer cancel()
	t.cmd = t.command(ctx, t.flags()...)
	var theirs *os.File
	if t.stdout, theirs, err = os.Pipe(); err != nil {
		return err
	}
	defer t.stdout.Close()
	shrinkPipe(theirs)
	t.cmd.Stdout, t.cmd.Stderr, t.cmd.SysProcAttr = theirs, &t.stderr, &syscall.SysProcAttr{Setpgid: true}
	if t.stdin, err = t.cmd.StdinPipe(); err == nil {
		err = t.cmd.Start()
	}
	if err := errors.Join(err, theirs.Close()); err != nil {
		return err
	}
	t.strikeAt("", 0)
	var reading sync.WaitGroup
	reading.Go(t.embed)
	_ = t.cmd.Wait() // the checks read its state
	close(t.over)
	reading.Wait()
	t.striking.Wait()
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		t.found("hang", "the run did not end in %s", hangsAfter)
	}
	return nil
}

// embed reads the events, sets off the faults that wait for them, and decides the calls that wait for us.
func (t *trial) embed() {
	seen := map[string]int{}
	for lines := bufio.NewReader(t.stdout); ; {
		if t.readerStalls.Load() {
			<-t.over
		}
		line, err := lines.ReadBytes('\n')
		var event protocol.Event
		if err != nil || event.UnmarshalJSON(line) != nil {
			return
		}
		name := event.Payload.EventName()
		seen[name]++
		t.strikeAt(name, seen[name])
		switch payload := event.Payload.(type) {
		case *protocol.StreamClosed:
			t.streamed = payload
		case *protocol.ToolRequested:
			if payload.DecisionRequired {
				t.decide(payload)
			}
		}
	}
}

func (t *trial) decide(call *protocol.ToolRequested) {
	decision := protocol.Allow()
	if effect := effectName.Find(call.Input); effect != nil && !t.effects[string(effect)] {
		decision = protocol.Deny("Not this one.")
	}
	command := protocol.Command{ID: call.CallID, Payload: &protocol.ToolDecide{CallID: call.CallID, Decision: decision}}
	line, _ := command.MarshalJSON()         // it has a payload
	_, _ = t.stdin.Write(append(line, '\n')) // a fault may have closed it
}

func (t *trial) strikeAt(event string, nth int) {
	for _, next := range t.strikes {
		if next.event != event || next.nth != nth {
			continue
		}
		t.striking.Go(func() {
			select {
			case <-t.over:
				return
			case <-time.After(next.delay):
			}
			if next.inject(t) {
				t.mu.Lock()
				defer t.mu.Unlock()
				t.landed = append(t.landed, next.name)
			}
		})
	}
}
