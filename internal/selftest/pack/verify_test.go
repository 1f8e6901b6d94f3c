package pack

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/selftest/pack/fixture"
	"github.com/metaharness/metaharness/internal/store/record"
)

// sample is a pack of 2.1.358, as it was made. Every release that reads its format must pass it.
const sample = "testdata/sample"

var otherDigest = digest.Of([]byte("another program"))

func copySample(t *testing.T) string {
	dir := t.TempDir()
	testkit.Must(t, os.CopyFS(dir, os.DirFS(sample)))
	return dir
}

// reseal rewrites the manifest to fit whatever the folder has.
func reseal(t *testing.T, dir string) string {
	folder, err := record.Create(t.TempDir())
	testkit.Must(t, err)
	there, err := os.ReadDir(dir)
	testkit.Must(t, err)
	for _, f := range there {
		if f.Name() != record.ManifestName {
			data, err := os.ReadFile(filepath.Join(dir, f.Name()))
			testkit.Must(t, err)
			file, err := folder.Add(f.Name())
			testkit.Must(t, err)
			_, err = file.Write(data)
			testkit.Must(t, err)
		}
	}
	_, err = folder.Seal()
	testkit.Must(t, err)
	return folder.Dir
}

func wantRefusal(t *testing.T, dir, client string, code Code, naming string) {
	t.Helper()
	_, err := Verify(dir, client)
	if refusal, ok := errors.AsType[*Refusal](err); !ok || refusal.Code != code || !strings.Contains(refusal.Why, naming) {
		t.Errorf("got %v, want %s naming %q", err, code, naming)
	}
}

func TestTheSamplePasses(t *testing.T) {
	report, err := Verify(sample, "")
	testkit.Must(t, err)
	for _, want := range []string{"PASS", "the real Claude Code 2.1.358", "a scripted model", "keys pressed by a program", "against mistakes, not against forgery"} {
		if !strings.Contains(report.Label, want) {
			t.Errorf("the label lacks %q: %s", want, report.Label)
		}
	}
	_, err = Verify(sample, report.Client.SHA256)
	testkit.Must(t, err)
	wantRefusal(t, sample, otherDigest, ClientMismatch, otherDigest)
}

func TestEachFileIsMissedAndEachChangeFound(t *testing.T) {
	for _, name := range fileNames() {
		dir := copySample(t)
		path := filepath.Join(dir, name)
		data, err := os.ReadFile(path)
		testkit.Must(t, err)
		data[len(data)/2] ^= 1
		testkit.Must(t, os.WriteFile(path, data, 0o600))
		wantRefusal(t, dir, "", FileChanged, name)

		testkit.Must(t, os.Remove(path))
		if !Holds(dir) {
			t.Errorf("without %s it is not taken for a pack", name)
		}
		wantRefusal(t, dir, "", FileMissing, name)
		wantRefusal(t, reseal(t, dir), "", FileMissing, name)

		original, err := filepath.Abs(filepath.Join(sample, name))
		testkit.Must(t, errors.Join(err, os.Symlink(original, path)))
		wantRefusal(t, dir, "", FileMissing, name)
	}
}

func TestTheManifestAndTheFolderAgree(t *testing.T) {
	dir := copySample(t)
	testkit.Must(t, os.WriteFile(filepath.Join(dir, ".extra"), nil, 0o600))
	wantRefusal(t, dir, "", FileExtra, ".extra")
	dir = reseal(t, dir)
	wantRefusal(t, dir, "", FileExtra, ".extra")
	testkit.Must(t, os.Remove(filepath.Join(dir, ".extra")))
	wantRefusal(t, dir, "", FileMissing, ".extra")

	testkit.Must(t, os.Remove(filepath.Join(dir, fixture.NotesName)))
	dir = reseal(t, dir)
	testkit.Must(t, os.WriteFile(filepath.Join(dir, fixture.NotesName), nil, 0o600))
	wantRefusal(t, dir, "", FileExtra, "notes.txt has no digest")

	testkit.Must(t, os.WriteFile(filepath.Join(dir, record.ManifestName), []byte("{"), 0o600))
	wantRefusal(t, dir, "", FileUnreadable, record.ManifestName)
	testkit.Must(t, os.Remove(filepath.Join(dir, record.ManifestName)))
	wantRefusal(t, dir, "", FileMissing, record.ManifestName)
}

func TestALaterFormatIsNotJudged(t *testing.T) {
	dir := t.TempDir()
	testkit.Must(t, os.WriteFile(filepath.Join(dir, ReportName), []byte(`{"format": "metaharness.pack/2"}`), 0o600))
	_, err := Verify(dir, "")
	if _, refused := errors.AsType[*Refusal](err); refused || err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}

func TestEditsWithTheManifestRewrittenToFit(t *testing.T) {
	replace := func(data *[]byte, from, to string) { *data = bytes.Replace(*data, []byte(from), []byte(to), 1) }
	lines := func(e *Evidence) [][]byte { return slices.Collect(bytes.Lines(e.Log)) }
	for name, test := range map[string]struct {
		edit   func(*Evidence)
		code   Code
		naming string
	}{
		"a line of the log":    {func(e *Evidence) { replace(&e.Log, AcceptedNote, DeclinedNote) }, LogBroken, "does not follow"},
		"its last line":        {func(e *Evidence) { replace(&e.Log, UngatedNote, DeclinedNote) }, LogBroken, string(CalledUngated)},
		"a line dropped":       {func(e *Evidence) { e.Log = slices.Concat(slices.Delete(lines(e), 3, 4)...) }, LogBroken, "line 4"},
		"the log cut":          {func(e *Evidence) { e.Log = slices.Concat(lines(e)[:5]...) }, LogBroken, string(Connected)},
		"a step before zero":   {func(e *Evidence) { e.Steps[0].Records = -1 }, LogBroken, string(Protected)},
		"a count":              {func(e *Evidence) { e.Steps[5].Calls = 2 }, CountContradicted, `2 calls at the step "accepted"`},
		"a call after the end": {func(e *Evidence) { e.Steps[9] = e.Steps[8]; e.Steps[9].Name = CalledUngated }, CountContradicted, "at the end"},
		"the effect":           {func(e *Evidence) { replace(&e.Notes, AcceptedNote, DeclinedNote) }, CountContradicted, fixture.NotesName},
		"no steps":             {func(e *Evidence) { e.Steps = nil }, CaseUnobserved, "activation"},
		"the last step":        {func(e *Evidence) { e.Steps = e.Steps[:9] }, CaseUnobserved, "unprotect"},
		"a step between":       {func(e *Evidence) { e.Steps = slices.Delete(e.Steps, 2, 3) }, CaseUnobserved, "step 3"},
		"a step too many":      {func(e *Evidence) { e.Steps = append(e.Steps, e.Steps[9]) }, CaseUnobserved, "step 11"},
		"a case dropped":       {func(e *Evidence) { e.Cases = slices.Delete(e.Cases, 5, 6) }, CaseUnobserved, "decline"},
		"a case failed":        {func(e *Evidence) { e.Cases[4].Passed = false }, CaseUnobserved, "accept"},
		"no receipts":          {func(e *Evidence) { e.Receipts = nil }, CaseUnobserved, "negotiation"},
		"a case reworded":      {func(e *Evidence) { e.Cases[0].Detail = "Nothing gets past." }, LabelMismatch, "cases"},
		"the label":            {func(e *Evidence) { e.Label = strings.Replace(e.Label, "a program", "a person", 1) }, LabelMismatch, "pressed by a program"},
		"the limits":           {func(e *Evidence) { e.Limits = nil }, LabelMismatch, "limits"},
		"the format":           {func(e *Evidence) { e.Format = "" }, FileUnreadable, ReportName},
		"a control byte":       {func(e *Evidence) { e.Screens[Accepted] += "\x1b[2J" }, ScreenUnclean, ScreenName(Accepted)},
		"a session's id":       {func(e *Evidence) { e.Screens[Accepted] += "session_01AbC" }, ScreenUnclean, "identifier"},
		"the client's digest":  {func(e *Evidence) { e.Client.SHA256 = otherDigest }, StandInClient, "not that of the release"},
		"another release": {
			func(e *Evidence) { e.Client = Program{Version: "2.1.240", SHA256: releaseDigests("2.1.240")[0]} }, StandInClient, "has the server under",
		},
	} {
		t.Run(name, func(t *testing.T) {
			e, err := read(sample)
			testkit.Must(t, err)
			test.edit(&e)
			dir := t.TempDir()
			testkit.Must(t, e.save(dir))
			wantRefusal(t, dir, "", test.code, test.naming)
		})
	}
}

func TestEachVerifiedReleaseHasItsDigests(t *testing.T) {
	for _, release := range (claude.Adapter{}).Distribution().Releases {
		linux := 0
		for platform := range release.Packages {
			if strings.HasPrefix(platform, "linux") {
				linux++
			}
		}
		if got := len(releaseDigests(release.Version)); got != linux {
			t.Errorf("%s has %d packages for Linux, and %d digests", release.Version, linux, got)
		}
	}
}
