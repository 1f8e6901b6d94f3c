package runner

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/world/grade"
	"github.com/metaharness/metaharness/protocol"
)

// maxIgnoredSize bounds the ignored files that a record keeps for --grade files.
const maxIgnoredSize = 64 << 20

// agentsWork is all that a check needs of the agent.
type agentsWork struct {
	record.AgentEnd
	patch, ignored []byte
}

// isGradable is false for a run that says nothing about its agent.
func isGradable(closed *protocol.StreamClosed) bool {
	unheld := closed.Floor != nil && closed.Floor.Verdict != protocol.OK
	byModel := strings.HasPrefix(string(closed.Cause), "model.")
	return !unheld && closed.Reason != protocol.Killed && (closed.Reason != protocol.Errored || byModel) &&
		closed.ExitCode != protocol.ExitRefused && closed.ExitCode != protocol.ExitUnknown
}

// noteWork puts the agent's part on disk, so that no kill during the check can lose it.
func (r *Run) noteWork(ctx context.Context, closed *protocol.StreamClosed, took time.Duration) (work agentsWork, err error) {
	if r.req.Regrade != "" {
		return r.req.earlier.work, nil
	}
	work.AgentEnd = record.AgentEnd{Format: record.AgentFormat, Closed: closed, Seconds: took.Round(time.Millisecond).Seconds(), Flags: r.lookout.Flags()}
	if r.result.Patch != "" {
		if work.patch, err = os.ReadFile(r.result.Patch); err != nil {
			return work, err
		}
		work.Flags = append(work.Flags, grade.FlagPatch(grade.Changes(work.patch, r.workspace.Prefix()))...)
	}
	if r.workspace != nil && r.req.Grade == GradePatch {
		work.Flags = append(work.Flags, grade.Flag("PATCH_INCOMPLETE", "the check ran without", r.omitted())...)
	} else if r.workspace != nil {
		flags, err := r.keepIgnored(ctx)
		if work.Flags = append(work.Flags, flags...); err != nil {
			return work, err
		}
	}
	if err := r.keepJSON(record.Agent, work.AgentEnd); err != nil {
		return work, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return work, r.record.Checkpoint()
}

func (r *Run) keepIgnored(ctx context.Context) ([]protocol.Flag, error) {
	made, changed, err := r.workspace.IgnoredChanges(ctx)
	flags, names := grade.FlagIgnored(made, changed), slices.Concat(made, changed)
	if err != nil || r.req.Grade != GradeFiles || r.workspace.SizeOf(names) > maxIgnoredSize {
		return flags, err
	}
	return flags, r.record.Put(record.Ignored, func(file io.Writer) error { return r.workspace.Archive(file, names, r.mask) })
}

func (r *Run) keepJSON(name string, value any) error {
	data, err := json.Marshal(value, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true), durationsAsText)
	if err != nil {
		return err
	}
	return r.keepFile(name, append(data, '\n'))
}

// readWork takes it from a record, which may be of a run that had no check.
func readWork(manifest *record.Manifest, inPlace bool) (work agentsWork, err error) {
	if !inPlace {
		work.patch, err = manifest.Read(record.Patch)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return work, errors.New("that run left no patch, since its agent never started")
	} else if err != nil {
		return work, err
	}
	if work.ignored, err = manifest.Read(record.Ignored); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return work, err
	}
	if work.AgentEnd, err = manifest.AgentEnd(); errors.Is(err, fs.ErrNotExist) {
		work.Flags, err = grade.FlagPatch(grade.Changes(work.patch, "")), nil
	}
	return work, err
}

// watchForHidden shows the lookout each call and result, if there is one.
func (r *Run) watchForHidden(event protocol.EventPayload) {
	if r.lookout == nil {
		return
	}
	switch payload := event.(type) {
	case *protocol.ToolRequested:
		r.lookout.Asked(stringsIn(payload.Input))
	case *protocol.ToolResult:
		r.lookout.Got(stringsIn(payload.Content))
	}
}

func stringsIn(value []byte) string {
	return strings.Join(slices.Collect(loosejson.Strings(value)), "\n") + "\n"
}
