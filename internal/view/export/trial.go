package export

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/batch"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/view/export/conversation"
	"github.com/metaharness/metaharness/internal/view/recorded"
)

// A trial is one run, of a batch or by itself. The formats read a copy, one at a time.
type trial struct {
	batch.Result // of a run by itself, only Record until it is read
	inBatch      bool

	folder recorded.Folder
	run    *conversation.Run
}

func (t *trial) name() string {
	if t.inBatch {
		return t.Path()
	}
	return t.Record
}

// choose lists the runs in an order that does not depend on when each ended.
func (e *exporter) choose() (trials []trial, _ error) {
	var variants []string
	inBatch := map[string]bool{}
	for _, result := range e.runs.Results {
		if !slices.Contains(variants, result.Variant) {
			variants = append(variants, result.Variant)
		}
		if len(e.runs.Records) > 0 && result.Record != "" {
			inBatch[realpath.AbsOrAsIs(result.Record)] = true
		}
		if (e.Variant == "" || e.Variant == result.Variant) && (e.Repeat == 0 || e.Repeat == result.Repeat) {
			trials = append(trials, trial{Result: result, inBatch: true})
		}
	}
	slices.SortFunc(trials, func(a, b trial) int {
		return cmp.Or(cmp.Compare(a.Task, b.Task), cmp.Compare(a.Variant, b.Variant), cmp.Compare(a.Repeat, b.Repeat))
	})
	if len(trials) == 0 && (e.Variant != "" || e.Repeat != 0) {
		return nil, fmt.Errorf("no run of a batch has that --variant and --repeat; repeats count from 1, and the variants are: %s",
			cmp.Or(text.List(variants), "none"))
	}
	for _, dir := range e.runs.Records {
		if !inBatch[realpath.AbsOrAsIs(dir)] {
			trials = append(trials, trial{Result: batch.Result{Record: dir}})
		}
	}
	return trials, nil
}

// read reports whether the record can be believed. If not, the trial's run is empty.
func (e *exporter) read(t *trial, listener conversation.Listener) bool {
	t.folder, t.run = recorded.Folder{Condition: recorded.Unstarted}, &conversation.Run{}
	if t.inBatch && !recorded.Started(t.Result) {
		return false
	}
	t.folder = recorded.Open(t.Record)
	t.folder.OpenRegrade(t.CheckLog)
	var run *conversation.Run
	if !t.isDamaged() {
		reader := conversation.NewReader(optional.Value(t.folder.Plan()), t.folder.Tape(), listener)
		t.folder.Events(reader.Add)
		run = reader.Close()
	}
	if t.isDamaged() {
		e.outcome.Damaged++
		return false
	}
	if slices.ContainsFunc(t.folder.Files, func(f record.Entry) bool { return f.Name == record.SolutionLog }) {
		run.Plan.Adapter = "solution" // no vendor did this work
	}
	t.run = run
	if !t.inBatch {
		t.Result = run.Result()
		t.Record = t.folder.Dir
	}
	return true
}

func (t *trial) isDamaged() bool {
	return t.folder.Condition == recorded.Changed || t.folder.Condition == recorded.Missing
}

func (t *trial) damage() string {
	return "its record is " + recorded.Damage(t.folder.Condition, t.folder.Problems)
}

func (t *trial) verdict() string {
	if t.Detail == "" {
		return "its status is " + string(t.Status)
	}
	return fmt.Sprintf("its status is %s (%s)", t.Status, text.Line(t.Detail, 200))
}

// readOrLeaveOut is for the formats whose readers would not show that a record is not to be trusted.
func (e *exporter) readOrLeaveOut(t *trial, listener conversation.Listener) bool {
	believed := e.read(t, listener)
	switch {
	case t.isDamaged():
		e.leaveOut(t, t.damage())
	case !believed:
		e.leaveOut(t, "it has no record, and "+t.verdict())
	case t.folder.Condition == recorded.CutOff && e.Format != SWEBench:
		e.note(t, t.damage())
	}
	return believed
}

func (e *exporter) leaveOut(t *trial, why string) {
	e.outcome.LeftOut = append(e.outcome.LeftOut, Remark{t.name(), why})
}

func (e *exporter) note(t *trial, what string) {
	e.outcome.Notes = append(e.outcome.Notes, Remark{t.name(), what})
}
