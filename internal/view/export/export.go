// Package export writes runs and batches in the formats that other tools read. It knows no vendor.
package export

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/view/export/otlp"
	"github.com/metaharness/metaharness/internal/view/recorded"
)

// A Format is what --as takes.
type Format string

// The formats.
const (
	ATIF     Format = "atif"
	SWEBench Format = "swebench"
	OTLP     Format = "otlp"
	CSV      Format = "csv"
)

// Formats lists them all.
func Formats() []Format { return []Format{ATIF, SWEBench, OTLP, CSV} }

// Options are the flags of `metaharness export`.
type Options struct {
	Format     Format
	Out        string // "-" is Stdout
	Stdout     io.Writer
	Variant    string
	Repeat     int
	Content    bool
	InstanceID string
}

// An Outcome is what went into an export.
type Outcome struct {
	Runs    int      `json:"runs"`
	LeftOut []Remark `json:"left_out"`
	Notes   []Remark `json:"notes"`
	// Damaged counts the records that were changed or are missing.
	Damaged int    `json:"damaged"`
	Lacking string `json:"lacking,omitzero"` // says which shard
}

// A Remark is about one run.
type Remark struct {
	Run string `json:"run"` // TASK/VARIANT/REPEAT, or a record's folder
	Why string `json:"why"`
}

type exporter struct {
	Options
	runs    *recorded.Runs
	trials  []trial
	outcome Outcome
}

// Write exports the runs that [recorded.Find] finds in dirs. The same records give the same bytes.
func Write(dirs []string, options Options) (_ Outcome, err error) {
	if err := options.check(); err != nil {
		return Outcome{}, err
	}
	e := &exporter{Options: options}
	if e.runs, err = recorded.Find(dirs...); err != nil {
		return Outcome{}, err
	}
	if e.trials, err = e.choose(); err != nil {
		return Outcome{}, err
	}
	e.outcome.Lacking = e.runs.Lacking
	switch e.Format {
	case ATIF:
		err = e.writeTrials()
	case SWEBench:
		err = e.writeFile(e.writePredictions)
	case OTLP:
		err = e.writeFile(e.writeSpans)
	case CSV:
		err = e.writeFile(e.writeRows)
	}
	return e.outcome, err
}

func (o Options) check() error {
	switch {
	case o.Format == "":
		return fmt.Errorf("say which format with %w: %s", advice.Flag("as"), text.List(Formats()))
	case !slices.Contains(Formats(), o.Format):
		return fmt.Errorf("unknown format %q; %w takes %s", o.Format, advice.Flag("as"), text.List(Formats()))
	case o.Out == "":
		return errors.New("say where the export goes, with -o")
	case o.Out == "-" && o.Format == ATIF:
		return errors.New("atif is a folder with a trial for each run; give -o a folder's name")
	case o.Content && o.Format != OTLP:
		return fmt.Errorf("%w is for --as otlp; the other formats always have theirs", advice.Flag("content"))
	case o.InstanceID != "" && o.Format != SWEBench:
		return fmt.Errorf("%w is for --as swebench", advice.Flag("instance-id"))
	}
	return nil
}

func (e *exporter) writeFile(write func(io.Writer) error) error {
	if e.Out == "-" {
		return write(e.Stdout)
	}
	return e.runs.WriteFile(e.Out, write)
}

func (e *exporter) writeSpans(w io.Writer) error {
	file := otlp.NewFile(w, filepath.Ext(e.Out) == ".pb", e.Content)
	for _, t := range e.trials {
		file.Add(func(tracer *otlp.Tracer) bool {
			if !e.readOrLeaveOut(&t, tracer) {
				return false
			}
			tracer.Finish(t.run, t.Result)
			e.outcome.Runs++
			return true
		})
	}
	return file.Close()
}
