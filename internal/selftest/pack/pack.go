// Package pack is the evidence that the MCP proxy works in the real, interactive
// Claude Code: a folder's format, the eight cases that are judged from it, and
// its verification.
//
// Package walk makes a pack, and package fixture is its witness. The report says
// where each step ended in the fixture's log; what happened by then is read from
// the log. This is an instrument against mistakes, not against forgery.
package pack

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/conformance"
	"github.com/metaharness/metaharness/internal/attach/protect"
	"github.com/metaharness/metaharness/internal/selftest/pack/fixture"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/store/record"
)

// Format tags a pack's report, and stands for its files, steps, cases and label.
const Format = "metaharness.pack/1"

// The files of a pack, beside its manifest, the fixture's two, and a screen for each step.
const (
	ReportName   = "pack.json"
	ReceiptsName = "receipts.jsonl"
)

// The notes that the scripted model asks to have appended.
const (
	DeclinedNote = "to-be-declined"
	AcceptedNote = "to-be-accepted"
	FallbackNote = "with-no-launcher"
	UngatedNote  = "after-unprotect"
)

// A StepName is a point at which the walk looked at the screen and the log.
type StepName string

// The steps.
const (
	Protected      StepName = "protected"        // protect has run
	Connected      StepName = "connected"        // the first session lists the server
	AskedToDecline StepName = "asked-to-decline" // the first dialog waits, with its box ticked
	Declined       StepName = "declined"
	AskedToAccept  StepName = "asked-to-accept" // so does the second
	Accepted       StepName = "accepted"
	LauncherGone   StepName = "launcher-gone" // the second session lists the server as failed
	CalledAnyway   StepName = "called-anyway"
	Unprotected    StepName = "unprotected" // unprotect has run
	CalledUngated  StepName = "called-ungated"
)

// Steps are in the order of the walk.
func Steps() []StepName {
	return []StepName{Protected, Connected, AskedToDecline, Declined, AskedToAccept, Accepted, LauncherGone, CalledAnyway, Unprotected, CalledUngated}
}

// ScreenName is the file of a step's screen, which is empty if the walk did not get there.
func ScreenName(step StepName) string {
	return fmt.Sprintf("screen-%02d-%s.txt", slices.Index(Steps(), step)+1, step)
}

func fileNames() []string {
	names := []string{ReportName, ReceiptsName, fixture.LogName, fixture.NotesName}
	for _, step := range Steps() {
		names = append(names, ScreenName(step))
	}
	return names
}

// A Report is the walk's own word. Verify believes none of Label, Cases and Calls.
type Report struct {
	Format      string               `json:"format"`
	Label       string               `json:"label"`
	Limits      []string             `json:"limits"`
	Platform    string               `json:"platform"`
	Metaharness Program              `json:"metaharness"`
	Client      Program              `json:"client"`
	Config      string               `json:"mcp_json_sha256"` // as the walk wrote it
	Cases       []conformance.Result `json:"cases"`
	Steps       []Step               `json:"steps"`
	Stopped     string               `json:"stopped,omitempty"` // why there are no more steps
}

// A Program is a file that the walk started.
type Program struct {
	Version string `json:"version"`
	SHA256  string `json:"sha256"`
	Script  bool   `json:"script,omitzero"`
}

// A Step is how things stood at one point.
type Step struct {
	Name StepName `json:"name"`

	Records int    `json:"log_records"`
	Head    string `json:"log_head"`
	Calls   int    `json:"calls"`

	State    protect.State `json:"state"`
	LeasePID int           `json:"lease_pid,omitzero"`
	Override bool          `json:"override"` // the client's state has a local entry for the server
	Config   string        `json:"mcp_json_sha256"`
}

// Evidence is all that a pack holds.
type Evidence struct {
	Report
	Log, Notes []byte // as the fixture wrote them
	Receipts   []journal.Entry
	Screens    map[StepName]string
}

// Write judges the evidence, and makes a pack of it in dir whatever the verdict.
func Write(dir string, e Evidence) (Report, error) {
	log, err := fixture.ParseLog(e.Log)
	if err != nil {
		return Report{}, fmt.Errorf("%s: %w", fixture.LogName, err)
	}
	j := judge{e, log}
	e.Format, e.Limits, e.Cases = Format, limits(), j.results()
	e.Label = label(e.Report, isRelease(e.Client))
	return e.Report, e.save(dir)
}

func (e Evidence) save(dir string) error {
	report, err := json.Marshal(e.Report, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	var receipts bytes.Buffer
	lines := jsontext.NewEncoder(&receipts)
	for _, receipt := range e.Receipts {
		err = errors.Join(err, json.MarshalEncode(lines, receipt))
	}
	if err != nil {
		return err
	}
	files := map[string][]byte{ReportName: append(report, '\n'), ReceiptsName: receipts.Bytes(), fixture.LogName: e.Log, fixture.NotesName: e.Notes}
	for step, text := range e.Screens {
		files[ScreenName(step)] = []byte(text)
	}
	folder, err := record.Create(dir)
	if err != nil {
		return err
	}
	for _, name := range fileNames() {
		file, err := folder.Add(name)
		if err == nil {
			_, err = file.Write(files[name])
		}
		if err != nil {
			folder.Discard()
			return err
		}
	}
	_, err = folder.Seal()
	return err
}
