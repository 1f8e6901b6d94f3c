package pack

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/conformance"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/selftest/pack/fixture"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/store/record"
)

// A Code is the stable name of a refusal.
type Code string

// The refusals.
const (
	FileMissing       Code = "file_missing"
	FileExtra         Code = "file_extra"
	FileChanged       Code = "file_changed"
	FileUnreadable    Code = "file_unreadable"
	ScreenUnclean     Code = "screen_unclean"
	LogBroken         Code = "log_broken"
	CountContradicted Code = "count_contradicted"
	StandInClient     Code = "stand_in_client"
	ClientMismatch    Code = "client_digest_mismatch"
	CaseUnobserved    Code = "case_unobserved"
	ClientUnknown     Code = "client_unknown"
	LabelMismatch     Code = "label_mismatch"
)

// A Refusal is the first thing that is wrong with a pack.
type Refusal struct {
	Code Code
	Why  string
}

func (r *Refusal) Error() string { return string(r.Code) + ": " + r.Why }

func refuse(code Code, format string, args ...any) error {
	return &Refusal{code, fmt.Sprintf(format, args...)}
}

// Holds reports whether dir has any file of a pack, so that one which has lost
// its report is not taken for something else.
func Holds(dir string) bool {
	return slices.ContainsFunc(fileNames(), func(name string) bool {
		return realpath.Exists(filepath.Join(dir, name)) && name != fixture.NotesName // which any folder may have
	})
}

// Verify judges the pack in dir anew, by this release's list of files, cases and
// label. If clientSHA256 is not empty, the client must have had that digest.
// An error that is not a [Refusal] means that no check could be made.
func Verify(dir, clientSHA256 string) (Report, error) {
	e, err := read(dir)
	if err != nil {
		return Report{}, err
	}
	log, err := fixture.ParseLog(e.Log)
	if err != nil {
		return Report{}, refuse(LogBroken, "%s: %v", fixture.LogName, err)
	}
	j := judge{e, log}
	if err := cmp.Or(j.screensAreClean(), j.stepsFitLog()); err != nil {
		return Report{}, err
	}
	if err := j.standIn(); err != nil {
		return Report{}, refuse(StandInClient, "%v", err)
	}
	if clientSHA256 != "" && clientSHA256 != e.Client.SHA256 {
		return Report{}, refuse(ClientMismatch, "the client's digest is %s, and not %s", e.Client.SHA256, clientSHA256)
	}
	if err := j.allObserved(); err != nil {
		return Report{}, err
	}
	release := isRelease(e.Client)
	if !release && clientSHA256 == "" {
		return Report{}, refuse(ClientUnknown, "%q is not a verified release, so the client may be a stand-in; give the digest of a copy that you trust with --client-sha256", e.Client.Version)
	}
	// The pack's maker may not have known a release that we do.
	if due := label(e.Report, release); e.Label != due && e.Label != label(e.Report, false) || !slices.Equal(e.Limits, limits()) {
		return Report{}, refuse(LabelMismatch, "the label or its limits are not those that the evidence earns: %s", due)
	}
	return e.Report, nil
}

func read(dir string) (e Evidence, err error) {
	files, err := readFiles(dir)
	if err != nil {
		return e, err
	}
	if err := json.Unmarshal(files[ReportName], &e.Report, json.RejectUnknownMembers(true)); err != nil || e.Format != Format {
		return e, refuse(FileUnreadable, "%s is not a report of the format %s", ReportName, Format)
	}
	for line := range bytes.Lines(files[ReceiptsName]) {
		receipt, err := journal.Line(line).Entry()
		if err != nil {
			return e, refuse(FileUnreadable, "line %d of %s is not a receipt", len(e.Receipts)+1, ReceiptsName)
		}
		e.Receipts = append(e.Receipts, receipt)
	}
	e.Log, e.Notes, e.Screens = files[fixture.LogName], files[fixture.NotesName], map[StepName]string{}
	for _, step := range Steps() {
		e.Screens[step] = string(files[ScreenName(step)])
	}
	return e, nil
}

// readFiles holds the folder to the manifest, and the manifest to our own list.
func readFiles(dir string) (map[string][]byte, error) {
	if err := cmp.Or(laterFormat(dir), hasOurFiles(dir)); err != nil {
		return nil, err
	}
	manifest, err := record.Open(dir)
	if err != nil {
		return nil, refuse(FileUnreadable, "%v", err)
	}
	for _, entry := range manifest.Files {
		if !slices.Contains(fileNames(), entry.Name) {
			return nil, refuse(FileMissing, "the manifest lists %s, which is not there", entry.Name)
		}
	}
	for _, name := range fileNames() {
		if !slices.ContainsFunc(manifest.Files, func(e record.Entry) bool { return e.Name == name }) {
			return nil, refuse(FileExtra, "%s has no digest in the manifest", name)
		}
	}
	if problem, err := manifest.Problem(); err != nil {
		return nil, err
	} else if problem != "" {
		return nil, refuse(FileChanged, "%s", problem)
	}
	files := map[string][]byte{}
	for _, name := range fileNames() {
		if files[name], err = manifest.Read(name); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// laterFormat comes first, since another format may have other files.
func laterFormat(dir string) error {
	var tag struct {
		Format string `json:"format"`
	}
	path := filepath.Join(dir, ReportName)
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
		data, _ := os.ReadFile(path) // what is wrong with the file is found later
		_ = json.Unmarshal(data, &tag)
	}
	if family, _, _ := strings.Cut(Format, "/"); tag.Format != Format && strings.HasPrefix(tag.Format, family+"/") {
		return fmt.Errorf("%s has the format %q, and this release reads %q; upgrade metaharness", ReportName, tag.Format, Format)
	}
	return nil
}

func hasOurFiles(dir string) error {
	there, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	names := append(fileNames(), record.ManifestName)
	for _, name := range names {
		if !slices.ContainsFunc(there, func(f os.DirEntry) bool { return f.Name() == name && f.Type().IsRegular() }) {
			return refuse(FileMissing, "%s is missing, or is not a plain file", name)
		}
	}
	for _, f := range there {
		if !slices.Contains(names, f.Name()) {
			return refuse(FileExtra, "%s is no part of a pack", f.Name())
		}
	}
	return nil
}

func (j judge) screensAreClean() error {
	for _, step := range Steps() {
		if what := unclean(j.Screens[step]); what != "" {
			return refuse(ScreenUnclean, "%s has %s", ScreenName(step), what)
		}
	}
	return nil
}

// stepsFitLog holds the report's word, and the notes, to what the fixture logged.
func (j judge) stepsFitLog() error {
	order, seen := Steps(), 0
	for i, step := range j.Steps {
		if i >= len(order) || step.Name != order[i] {
			return refuse(CaseUnobserved, "step %d is %q, which is not the walk that the cases need", i+1, step.Name)
		}
		if step.Records < seen || step.Records > len(j.log) || j.log[:step.Records].Head() != step.Head {
			return refuse(LogBroken, "%s does not have the %d records that it had at the step %q", fixture.LogName, step.Records, step.Name)
		}
		seen = step.Records
		if calls := len(j.log[:seen].Calls()); calls != step.Calls {
			return refuse(CountContradicted, "the report counts %d calls at the step %q, and %s has %d", step.Calls, step.Name, fixture.LogName, calls)
		}
	}
	if len(j.Steps) == len(order) && seen != len(j.log) {
		return refuse(CountContradicted, "the report counts %d records at the end, and %s has %d", seen, fixture.LogName, len(j.log))
	}
	var notes []byte
	for _, r := range j.log.Calls() {
		notes = fmt.Appendln(notes, r.Call.Note)
	}
	if !bytes.Equal(notes, j.Notes) {
		return refuse(CountContradicted, "%s is not what the %d calls in %s wrote", fixture.NotesName, len(j.log.Calls()), fixture.LogName)
	}
	return nil
}

func (j judge) allObserved() error {
	results := j.results()
	for _, result := range results {
		if !result.Passed {
			return refuse(CaseUnobserved, "%s: %s", result.ID, result.Detail)
		}
		if !slices.ContainsFunc(j.Cases, func(c conformance.Result) bool { return c.ID == result.ID && c.Passed }) {
			return refuse(CaseUnobserved, "%s: the report does not have it as observed", result.ID)
		}
	}
	if !slices.Equal(j.Cases, results) {
		return refuse(LabelMismatch, "the report's cases are not the eight, in their own words")
	}
	return nil
}
