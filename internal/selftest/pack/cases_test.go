package pack

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/attach/protect"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/selftest/pack/fixture"
	"github.com/metaharness/metaharness/internal/store/journal"
)

// A history is the sample, to be changed into what a faulty proxy or client
// would have left. Its files then agree with each other in every digest and count.
type history struct {
	Evidence
	during map[StepName]fixture.Log // what the log gained on the way to each step
}

func sampleHistory(t *testing.T) *history {
	e, err := read(sample)
	testkit.Must(t, err)
	log, err := fixture.ParseLog(e.Log)
	testkit.Must(t, err)
	h, from := &history{e, map[StepName]fixture.Log{}}, 0
	for _, step := range e.Steps {
		h.during[step.Name], from = slices.Clone(log[from:step.Records]), step.Records
	}
	return h
}

func (h *history) write(t *testing.T) (dir string, report Report) {
	witness := t.TempDir()
	h.Notes = nil
	for i, step := range h.Steps {
		for _, r := range h.during[step.Name] {
			if testkit.Must(t, fixture.Append(witness, r)); r.Call != nil {
				h.Notes = append(h.Notes, r.Call.Note+"\n"...)
			}
		}
		log, err := fixture.ReadLog(witness)
		testkit.Must(t, err)
		h.Steps[i].Records, h.Steps[i].Head, h.Steps[i].Calls = len(log), log.Head(), len(log.Calls())
	}
	var err error
	h.Log, err = os.ReadFile(filepath.Join(witness, fixture.LogName))
	testkit.Must(t, err)
	dir = t.TempDir()
	report, err = Write(dir, h.Evidence)
	testkit.Must(t, err)
	return dir, report
}

func (h *history) add(step StepName, r fixture.Record) { h.during[step] = append(h.during[step], r) }
func (h *history) at(step StepName) *Step              { return &h.Steps[slices.Index(Steps(), step)] }
func (h *history) gatedStart() fixture.Record          { return h.during[Connected].Starts()[0] }
func (h *history) directStart() fixture.Record         { return h.during[CalledUngated].Starts()[0] }
func (h *history) hello() *fixture.Hello               { return h.during[Connected].Hellos()[0].Hello }
func (h *history) accepted() *fixture.Record           { return &h.during[Accepted][0] }

func (h *history) erase(step StepName, text string) {
	h.Screens[step] = strings.ReplaceAll(h.Screens[step], text, "…")
}

func callOf(note string) fixture.Record {
	return fixture.Record{Call: &fixture.Call{Tool: fixture.Tool, Note: note}}
}

func TestAnUnchangedHistoryIsTheSample(t *testing.T) {
	dir, _ := sampleHistory(t).write(t)
	for _, name := range fileNames() {
		got, _ := os.ReadFile(filepath.Join(dir, name))
		if want, _ := os.ReadFile(filepath.Join(sample, name)); !bytes.Equal(got, want) {
			t.Errorf("%s is now\n%s", name, got)
		}
	}
}

func TestEachCaseCanFail(t *testing.T) {
	testkit.Slow(t)
	for name, test := range map[string]struct {
		fault  func(*history)
		failed string
	}{
		"the server never starts":        {func(h *history) { h.during[Connected] = nil }, "activation negotiation accept"},
		"it also starts with no proxy":   {func(h *history) { h.add(Declined, h.directStart()) }, "activation"},
		"another proxy has the lease":    {func(h *history) { h.at(Connected).LeasePID++ }, "activation"},
		"the client is headless":         {func(h *history) { h.gatedStart().Start.Ancestry[1].Terminal = false }, "activation"},
		"the proxy asks the other way":   {func(h *history) { h.hello().Method = fixture.Initialize }, "negotiation"},
		"a terminal answers":             {func(h *history) { h.Receipts[3].By = "metaharness approve" }, "negotiation"},
		"the dialog cuts the arguments":  {func(h *history) { h.erase(AskedToAccept, `accepted"}`) }, "approval_shown"},
		"it does not name the tool":      {func(h *history) { h.erase(AskedToDecline, fixture.Tool) }, "approval_shown"},
		"the call runs before an answer": {func(h *history) { h.add(AskedToAccept, *h.accepted()); h.during[Accepted] = nil }, "before_approval"},
		"it runs before it is consumed":  {func(h *history) { h.accepted().Call.Journal-- }, "accept"},
		"it runs twice":                  {func(h *history) { h.add(Accepted, *h.accepted()) }, "accept"},
		"it does not run":                {func(h *history) { h.during[Accepted] = nil }, "accept"},
		"it runs with other arguments":   {func(h *history) { h.accepted().Call.Note = "other" }, "accept"},
		"another tool runs":              {func(h *history) { h.accepted().Call.Tool = "erase" }, "accept"},
		"it has another effect":          {func(h *history) { h.accepted().Call.Notes = otherDigest }, "accept"},
		"another approval is consumed":   {func(h *history) { h.Receipts[3].Approval.ID = "other" }, "negotiation accept"},
		"a declined call runs":           {func(h *history) { h.add(Declined, callOf(DeclinedNote)) }, "before_approval accept decline"},
		"it runs later":                  {func(h *history) { h.add(Unprotected, callOf(DeclinedNote)) }, "decline"},
		"the dialog was only dismissed":  {func(h *history) { h.Receipts[1].Approval.State = journal.Cancelled }, "negotiation decline"},
		"the client falls back":          {func(h *history) { h.add(LauncherGone, h.directStart()) }, "activation missing_launcher"},
		"the launcher was still there":   {func(h *history) { h.at(CalledAnyway).State = protect.Stale }, "missing_launcher"},
		"the client never tried":         {func(h *history) { h.erase(LauncherGone, FailedMark) }, "missing_launcher"},
		"the model never called":         {func(h *history) { h.erase(CalledAnyway, "No such tool") }, "missing_launcher"},
		"the override stays":             {func(h *history) { h.at(Unprotected).Override = true }, "unprotect"},
		"the proxy stays":                {func(h *history) { h.during[CalledUngated][0] = h.gatedStart() }, "unprotect"},
		"the server does not return":     {func(h *history) { h.during[CalledUngated] = nil }, "unprotect"},
		".mcp.json changes for a while":  {func(h *history) { h.gatedStart().Start.Config = otherDigest }, "unprotect"},
	} {
		t.Run(name, func(t *testing.T) {
			h := sampleHistory(t)
			test.fault(h)
			dir, report := h.write(t)
			failed := strings.Fields(test.failed)
			if want := "FAIL: not observed: " + strings.Join(failed, ", ") + "."; report.Label != want {
				t.Errorf("got %q, want %q", report.Label, want)
			}
			wantRefusal(t, dir, "", CaseUnobserved, failed[0]+":")

			// A report that claims a pass changes nothing.
			e, err := read(dir)
			testkit.Must(t, err)
			passed := sampleHistory(t)
			e.Label, e.Cases, dir = passed.Label, passed.Cases, t.TempDir()
			testkit.Must(t, e.save(dir))
			wantRefusal(t, dir, "", CaseUnobserved, failed[0]+":")
		})
	}
}

// become swaps the client for another, in every file.
func (h *history) become(version, digest string) {
	h.Client = Program{Version: version, SHA256: digest}
	h.gatedStart().Start.Ancestry[1].SHA256, h.directStart().Start.Ancestry[0].SHA256 = digest, digest
	h.hello().Version, h.during[CalledUngated].Hellos()[0].Hello.Version = version, version
}

func TestStandInsAreRefusedWhateverDigestIsGiven(t *testing.T) {
	for naming, fault := range map[string]func(*history){
		"is a script":             func(h *history) { h.become("9.9.9", otherDigest); h.Client.Script = true },
		"not that of the release": func(h *history) { h.become("2.1.358", otherDigest) },
		"has the server under":    func(h *history) { h.gatedStart().Start.Ancestry[1].SHA256 = otherDigest },
		`under [] with`:           func(h *history) { h.gatedStart().Start.Ancestry = nil },
		`calls itself "mock"`:     func(h *history) { h.hello().Name = "mock" },
		`"2.1.240", and not`:      func(h *history) { h.hello().Version = "2.1.240" },
	} {
		h := sampleHistory(t)
		fault(h)
		dir, report := h.write(t)
		if report.Cases[0].Passed {
			t.Errorf("%s: activation passed", naming)
		}
		wantRefusal(t, dir, "", StandInClient, naming)
		wantRefusal(t, dir, h.Client.SHA256, StandInClient, naming)
	}
}

func TestAnUnknownReleaseNeedsItsDigestAndIsNotCalledReal(t *testing.T) {
	h := sampleHistory(t)
	h.become("9.9.9", otherDigest)
	dir, _ := h.write(t)
	wantRefusal(t, dir, "", ClientUnknown, "--client-sha256")
	report, err := Verify(dir, otherDigest)
	if err != nil || !strings.Contains(report.Label, "a client that calls itself Claude Code 9.9.9") {
		t.Errorf("got %q, %v", report.Label, err)
	}

	e, err := read(dir)
	testkit.Must(t, err)
	e.Label, dir = label(e.Report, true), t.TempDir()
	testkit.Must(t, e.save(dir))
	wantRefusal(t, dir, otherDigest, LabelMismatch, "calls itself")
}
