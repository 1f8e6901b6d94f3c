// Package audit reads what was recorded: it verifies a journal or a run's record,
// and selects and sums up the journal's entries.
package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/store/record"
)

// A Result is what verifying showed.
type Result struct {
	OK   bool   `json:"ok"`
	Kind string `json:"kind"` // "journal", "run" or "pack"
	Path string `json:"path"`
	// Detail is the first problem, or else what was shown.
	Detail string `json:"detail"`
	// Refusal is the stable name of a pack's problem.
	Refusal string `json:"refusal,omitempty"`
	// Limits are what was not shown.
	Limits []string `json:"limits"`
	// Losses are the journal's damage that is on record, which fails no check.
	Losses []journal.Loss `json:"losses,omitempty"`
	// Fix is what the journal's owner can do about the problem.
	Fix string `json:"fix,omitempty"`
}

func (r Result) fails(format string, args ...any) (Result, error) {
	r.Detail, r.Limits = fmt.Sprintf(format, args...), nil
	return r, nil
}

// WithFault fails a journal's result if there is a reason why no entry can be added.
func (r Result) WithFault(fault *advice.Error) Result {
	if fault == nil {
		return r
	}
	if r.OK {
		r.Detail = "no call can be recorded: " + fault.Problem + ". What is there verifies: " + r.Detail
	} else {
		r.Detail += "; no call can be recorded: " + fault.Problem
	}
	r.OK, r.Fix, r.Limits = false, fault.Fix, nil
	return r
}

// Verify checks the journal or run's record in the resolved folder path. A run is
// also looked up in the journal in journalDir. An error means that no check could be made.
func Verify(ctx context.Context, path, journalDir string, trust journal.Trust) (Result, error) {
	for _, name := range []string{record.ManifestName, record.Events, record.Plan} {
		if realpath.Leads(filepath.Join(path, name)) {
			return verifyRun(ctx, path, journalDir, trust)
		}
	}
	for _, dir := range []string{path, journal.Dir(path)} {
		if journal.Holds(dir) {
			audit, err := journal.Verify(dir, trust)
			return journalResult(dir, audit, trust), err
		}
	}
	return Result{}, fmt.Errorf("%s is not a journal, a run's record or an evidence pack; name the folder of one", path)
}

func journalResult(dir string, audit journal.Audit, trust journal.Trust) Result {
	result := Result{Kind: "journal", Path: dir, Losses: audit.Losses}
	if audit.Problem != "" {
		result.Detail, result.Fix = audit.Problem, audit.Fix
		return result
	}
	result.OK, result.Detail, result.Limits = true, summary(audit), limits(audit, trust)
	if trust.Witnessed != nil {
		result.Detail += fmt.Sprintf("; it agrees with the witness, which saw %d entries", witnessed(trust))
	}
	return result
}

func witnessed(trust journal.Trust) (entries int64) {
	for _, seen := range trust.Witnessed {
		tree, _ := seen.Open() // verifying has opened each
		entries += tree.N
	}
	return entries
}

func summary(audit journal.Audit) string {
	words := fmt.Sprintf("%d entries", audit.Entries)
	if audit.Segments > 1 {
		words += fmt.Sprintf(" in %d segments", audit.Segments)
	}
	words += ", signed by " + audit.Key
	if audit.Pruned > 0 {
		words += fmt.Sprintf("; segments pruned: %d", audit.Pruned)
	}
	if len(audit.Losses) > 0 {
		words += fmt.Sprintf("; losses on record: %d", len(audit.Losses))
	}
	if audit.Unfinished {
		words += "; a writer was killed before it acknowledged one more"
	}
	return words
}

func limits(audit journal.Audit, trust journal.Trust) []string {
	limits := []string{"Whoever holds the private key can rewrite the journal."}
	if trust.Witnessed != nil {
		limits = []string{"Whoever holds the private key can rewrite the entries that the witness has not seen yet."}
	} else if trust.Earlier == nil {
		limits = append(limits,
			"A rewrite, or a return to an older copy, shows only against a checkpoint kept elsewhere (--checkpoint).")
	}
	if trust.Key == "" && trust.Witnessed == nil {
		limits = append(limits, "The public key came from the same folder; give one that you trust with --key.")
	}
	if audit.Alone {
		limits = append(limits, "This is one closed segment; name the journal's folder to check them all.")
	}
	return limits
}

func verifyRun(ctx context.Context, dir, journalDir string, trust journal.Trust) (Result, error) {
	result := Result{Kind: "run", Path: dir}
	manifest, err := record.Open(dir)
	if err != nil {
		return result.fails("%v", err)
	}
	if problem, err := manifest.Problem(); err != nil {
		return result, err
	} else if problem != "" {
		return result.fails("%s", problem)
	}
	result.Detail = fmt.Sprintf("%d files are as the manifest lists them", len(manifest.Files))
	closed, err := findRun(ctx, journalDir, dir, manifest)
	switch {
	case err != nil:
		return result, err
	case closed == nil && (trust.Key != "" || trust.Earlier != nil || trust.Witnessed != nil):
		return result.fails("the journal has no entry for this run, so no key vouches for it; name its journal with --journal")
	case closed == nil:
		result.OK, result.Limits = true, []string{"The journal has no entry for this run, so anyone could have rewritten the manifest with the files; name its journal with --journal."}
		return result, nil
	}
	audit, err := journal.Verify(journalDir, trust)
	switch {
	case err != nil:
		return result, err
	case audit.Problem != "":
		return result.fails("the journal that would vouch for the manifest is damaged: %s", audit.Problem)
	case !audit.Proves(closed.place):
		return result.fails("%s is not proven to be a signed one; verifying the journal names the loss", closed)
	case closed.Manifest != manifest.Digest:
		return result.fails("%s is not the one that %s recorded", record.ManifestName, closed)
	}
	result.OK, result.Limits = true, limits(audit, trust)
	result.Detail += fmt.Sprintf(", and the manifest is signed in %s", closed)
	return result, nil
}

// A closedRun is the entry that ends a run.
type closedRun struct {
	journal.Entry
	place journal.Place
}

func (c *closedRun) String() string {
	if c.place.Segment == 1 {
		return fmt.Sprintf("entry %d of the journal", c.Seq)
	}
	return fmt.Sprintf("entry %d of the journal's segment %d", c.Seq, c.place.Segment)
}

// findRun goes by the run's id, and failing that by the last run in its folder.
func findRun(ctx context.Context, journalDir, dir string, manifest *record.Manifest) (closed *closedRun, err error) {
	var plan struct {
		Run string `json:"run"`
	}
	data, _ := manifest.Read(record.Plan) // without an id, the folder is left
	_ = json.Unmarshal(data, &plan)
	if journalDir == "" {
		return nil, nil
	}
	found := errors.New("found")
	visit := func(place journal.Place, line journal.Line) error {
		if !bytes.Contains(line, []byte(`"kind":"`+journal.Closed+`"`)) {
			return nil
		}
		entry, err := line.Entry()
		if err == nil && entry.Kind == journal.Closed && (entry.Run == plan.Run || entry.Record == dir) {
			closed = &closedRun{entry, place}
			if entry.Run == plan.Run {
				return found
			}
		}
		return nil
	}
	err = journal.Reader{Dir: journalDir, Visit: visit}.Run(ctx)
	if errors.Is(err, found) {
		err = nil
	}
	return closed, errors.Join(err, ctx.Err())
}
