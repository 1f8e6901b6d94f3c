package batch

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/vendors"
	"github.com/metaharness/metaharness/internal/world/scratch"
	"github.com/metaharness/metaharness/protocol"
)

// This file reads what the first release left, and corrects what that got wrong.

// adoptFor reports whether a folder is of a run, as its task is now or once was.
// Attempts of the first release learn their run here, if its task is unchanged.
func (t trace) adoptFor(r *run) bool {
	if t.folder != r.ownFolder() {
		return t.last().Run == r.key() || t.last().Run == Key{}
	}
	for _, a := range t.attempts {
		if a.AgentDigest == "" {
			a.assignTo(r)
			a.adopted = true
			a.correctVerdict()
		}
	}
	return true
}

func (a *attempt) correctVerdict() {
	if a.Verdict == nil {
		return
	}
	r := &a.Verdict.Result
	was := r.Status
	r.correct(a.out)
	a.Verdict.Gradable = was.Judged() || r.Status.Judged()
	if a.Checks && was == APIFailed && r.Status == Failed {
		a.judgeWork(nil, recordName)
	}
}

var missingProgram = text.Pattern(`(?m)^check: (?:line )?\d+: (\S+): (?:command )?not found$`)

// correct counts what the model caused, and leaves out a check that named no program.
// Its paths start from dir. It changes no result of a later release, which has a cause.
func (r *Result) correct(dir string) {
	const noSuchProgram = 127
	switch {
	case r.Cause != "" || r.Record == "":
	case r.Status == APIFailed:
		if cause := recoverCause(filepath.Join(dir, r.Record)); isModels(cause) {
			r.Status, r.Cause = Failed, cause
		}
	case r.Status == Failed && optional.Value(r.CheckExitCode) == noSuchProgram:
		named := missingProgram().FindStringSubmatch(tailOf(filepath.Join(dir, r.CheckLog), 4<<10))
		if named != nil && !strings.Contains(named[1], "/") {
			r.Status, r.Detail = Errored, "the check calls "+named[1]+", which is not on its PATH"
		}
	}
}

// recoverCause reads a record's transcript anew. It is empty if that can't be done.
func recoverCause(dir string) protocol.Cause {
	var plan struct {
		Adapter string `json:"adapter"`
	}
	peek(filepath.Join(dir, record.Plan), &plan)
	vendor, known := vendors.Find(plan.Adapter)
	if !known {
		return ""
	}
	transcript, err := os.Open(filepath.Join(dir, record.Transcript))
	if err != nil {
		return ""
	}
	defer transcript.Close()
	closed, err := runner.Replay(vendor.Adapter, transcript, io.Discard)
	if err != nil {
		return ""
	}
	return closed.Cause
}

// dropScratch removes the folder that a killed batch of the first release left in TMPDIR.
func (a *attempt) dropScratch() {
	if strings.HasPrefix(filepath.Base(a.Scratch), "mh-batch-") && scratch.IsOwnFolder(a.Scratch) {
		_ = scratch.Remove(a.Scratch) // the next start tries again
	}
}
