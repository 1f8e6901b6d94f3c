// Package audit reads what was recorded: it verifies a journal or a run's record,
// and selects and sums up the journal's entries.
package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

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
}

func (r Result) fails(format string, args ...any) (Result, error) {
	r.Detail, r.Limits = fmt.Sprintf(format, args...), nil
	return r, nil
}

// Verify checks the journal or run's record in the resolved folder path. A run is
// also looked up in the journal in journalDir. An error means that no check could be made.
func Verify(ctx context.Context, path, journalDir string, trust journal.Trust) (Result, error) {
	for _, name := range []string{record.ManifestName, record.Events, record.Plan} {
		if _, err := os.Stat(filepath.Join(path, name)); err == nil {
			return verifyRun(ctx, path, journalDir, trust)
		}
	}
	for _, dir := range []string{path, journal.Dir(path)} {
		if journal.Holds(dir) {
			return verifyJournal(dir, trust)
		}
	}
	return Result{}, fmt.Errorf("%s is not a journal, a run's record or an evidence pack; name the folder of one", path)
}

func verifyJournal(dir string, trust journal.Trust) (Result, error) {
	result := Result{Kind: "journal", Path: dir}
	audit, err := journal.Verify(dir, trust)
	if err != nil {
		return result, err
	}
	if audit.Problem != "" {
		return result.fails("%s", audit.Problem)
	}
	result.OK, result.Detail = true, fmt.Sprintf("%d entries, signed by %s", audit.Entries, audit.Key)
	if audit.Unfinished {
		result.Detail += "; a writer was killed before it acknowledged one more"
	}
	result.Limits = []string{"Whoever holds the private key can rewrite the journal."}
	if trust.Earlier == nil {
		result.Limits = append(result.Limits, "A rewrite, or a return to an older copy, shows only against a checkpoint kept elsewhere (--checkpoint).")
	}
	if trust.Key == "" {
		result.Limits = append(result.Limits, "The public key came from the same folder; give one that you trust with --key.")
	}
	return result, nil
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
	case closed == nil && (trust.Key != "" || trust.Earlier != nil):
		return result.fails("the journal has no entry for this run, so no key vouches for it; name its journal with --journal")
	case closed == nil:
		result.OK, result.Limits = true, []string{"The journal has no entry for this run, so anyone could have rewritten the manifest with the files; name its journal with --journal."}
		return result, nil
	}
	signed, err := verifyJournal(journalDir, trust)
	switch {
	case err != nil:
		return result, err
	case !signed.OK:
		return result.fails("the journal that would vouch for the manifest is damaged: %s", signed.Detail)
	case closed.Manifest != manifest.Digest:
		return result.fails("%s is not the one that entry %d of the journal recorded", record.ManifestName, closed.Seq)
	}
	result.OK, result.Limits = true, signed.Limits
	result.Detail += fmt.Sprintf(", and the manifest is signed in entry %d of the journal", closed.Seq)
	return result, nil
}

// findRun goes by the run's id, and failing that by the last run in its folder.
func findRun(ctx context.Context, journalDir, dir string, manifest *record.Manifest) (closed *journal.Entry, err error) {
	var plan struct {
		Run string `json:"run"`
	}
	data, _ := manifest.Read(record.Plan) // without an id, the folder is left
	_ = json.Unmarshal(data, &plan)
	if journalDir == "" {
		return nil, nil
	}
	found := errors.New("found")
	err = journal.Read(ctx, journalDir, func(line journal.Line) error {
		if !bytes.Contains(line, []byte(`"kind":"`+journal.Closed+`"`)) {
			return nil
		}
		entry, err := line.Entry()
		if err == nil && entry.Kind == journal.Closed && (entry.Run == plan.Run || entry.Record == dir) {
			if closed = &entry; entry.Run == plan.Run {
				return found
			}
		}
		return nil
	}, nil)
	if errors.Is(err, found) {
		err = nil
	}
	return closed, errors.Join(err, ctx.Err())
}
