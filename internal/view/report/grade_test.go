package report

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/batch"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/view/recorded"
	"github.com/metaharness/metaharness/protocol"
)

// failedItsCheck is a run whose check wrote scores, and kept a file.
func failedItsCheck() (*story, *protocol.Grade) {
	grade := &protocol.Grade{
		Status: protocol.GradeFailed, Detail: "the check exited with 1", CheckExitCode: new(1), Score: new(0.5),
		Scores: map[string]float64{"style": 0.25, "tests": 0.75},
		Flags:  []protocol.Flag{{Code: "TEST_RUNNER_CHANGED", Detail: "the patch adds conftest.py"}},
	}
	s := &story{files: map[string]string{
		record.SetupLog: "installed 3 packages", record.CheckLog: "1 of 4 failed", "artifacts/shots/home.png": "12345",
	}}
	closed := &protocol.StreamClosed{ExitCode: 5, Detail: &grade.Detail, Grade: grade}
	return s.add(&protocol.SessionStarted{}, closed), grade
}

func showsAGrade(t *testing.T, tab *tab) {
	s, grade := failedItsCheck()
	dir, r := t.TempDir(), resultOf("a", "v", batch.Failed, nil)
	s.write(t, filepath.Join(dir, "run"))
	r.Record, r.CheckLog, r.SetupLog, r.Detail = "run", "run/check.log", "run/setup.log", grade.Detail
	r.Score, r.Scores, r.Flags, r.CheckExitCode = grade.Score, grade.Scores, grade.Flags, grade.CheckExitCode
	r.Tags, r.Metadata = []string{"python"}, []byte(`{"id":12345678901234567890,"source":"tracker"}`)
	tab.OpenFile(writePage(t, writeResults(t, dir, r)), "")
	tab.WantText(".verdict", "The grade of 1 run is flagged.")
	tab.Visit("a.cell.flagged")
	tab.WantText(".verdict", "Failed run exit 5 The check exited with 1. flagged")
	tab.WantText("#grade", "Score 0.5 Scores style 0.25 tests 0.75 Flags TEST_RUNNER_CHANGED the patch adds conftest.py",
		"Artifacts shots/home.png 5 bytes", "Tags python Metadata id 12345678901234567890 source tracker")
	tab.WantText("#check", "exit 1 1 of 4 failed")
	tab.Unfold()
	tab.WantText("#setup", "installed 3 packages")
}

func showsALoneRunsGrade(t *testing.T, tab *tab) {
	s, _ := failedItsCheck()
	tab.OpenFile(writePage(t, s.write(t, t.TempDir())), "")
	tab.WantText(".verdict.bad", "Failed exit 5", "the check exited with 1", "flagged")
	tab.WantText("#grade", "Score 0.5", "TEST_RUNNER_CHANGED", "shots/home.png")
	tab.WantText("#check", "1 of 4 failed")
}

func showsALaterGrade(t *testing.T, tab *tab) {
	first, _ := failedItsCheck()
	later := &story{files: map[string]string{record.CheckLog: "4 passed", "artifacts/later.xml": ""}}
	dir, r := t.TempDir(), resultOf("a", "v", batch.Passed, nil)
	first.write(t, filepath.Join(dir, "run"))
	later.finish("").write(t, filepath.Join(dir, "regrade-1"))
	r.Record, r.CheckLog, r.CheckExitCode = "run", "regrade-1/check.log", new(0)
	tab.OpenFile(writePage(t, writeResults(t, dir, r)), "#run=a/v/1")
	tab.WantText(".verdict", "Passed The check passed. The work was checked again")
	tab.WantText("#grade, #check", "later.xml", "4 passed")
	tab.Want(`/exit 5|exited with 1|home.png|conftest|flagged/.test(document.body.innerText)`, "false")

	testkit.Must(t, os.WriteFile(filepath.Join(dir, r.CheckLog), []byte("5 passed"), 0o600))
	tab.OpenFile(writePage(t, dir), "#run=a/v/1")
	tab.WantText(".verdict", "Record changed", "regrade-1, check.log")
}

func showsAFailedSetup(t *testing.T, tab *tab) {
	const said, problem = "ERROR: no package named left-pad", "the setup exited with 1; see "
	dir := t.TempDir()
	released, recorded := resultOf("a", "v", batch.Errored, nil), resultOf("b", "v", batch.Errored, nil)
	released.Detail = problem + "runs/a/setup.log" // the first release made no record
	testkit.Must(t, os.MkdirAll(filepath.Join(dir, "runs/a"), 0o700))
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "runs/a/setup.log"), []byte(said), 0o600))
	recorded.Record, recorded.SetupLog, recorded.Detail = "b", "b/setup.log", problem+"b/setup.log"
	s := &story{files: map[string]string{record.SetupLog: said}}
	s.add(&protocol.StreamClosed{ExitCode: protocol.ExitRefused, Detail: new(problem + dir + "/b/setup.log")})
	s.write(t, filepath.Join(dir, "b"))
	inBatch, alone := writePage(t, writeResults(t, dir, released, recorded)), writePage(t, filepath.Join(dir, "b"))
	for place, page := range map[string]string{"#run=a/v/1": inBatch, "#run=b/v/1": inBatch, "": alone} {
		tab.OpenFile(page, place)
		tab.WantText("#setup", said)
		tab.WantText(".verdict", "he setup exited with 1")
		tab.Want(`/setup.log|refused/i.test(all('.verdict')[0].innerText)`, "false")
	}
	tab.OpenFile(alone, "")
	tab.WantText(".verdict", "Setup failed exit 2 No agent was started.")
}

func saysThatALogIsLost(t *testing.T, tab *tab) {
	dir := writeBatch(t, t.TempDir(), new(story).finish(""), resultOf("a", "v", batch.Failed, nil))
	testkit.Must(t, os.Remove(filepath.Join(dir, "check0")))
	tab.OpenFile(writePage(t, dir), "#run=a/v/1")
	tab.WantText("#check", "can't be shown", "check0 is missing")

	s, _ := failedItsCheck()
	dir = s.write(t, t.TempDir())
	testkit.Must(t, os.Remove(filepath.Join(dir, record.SetupLog)))
	tab.OpenFile(writePage(t, dir), "")
	tab.Unfold()
	tab.WantText("#setup", "setup.log is missing")
}

func opensAnOutputAtItsEnd(t *testing.T, tab *tab) {
	var lines strings.Builder
	for n := range 300 {
		fmt.Fprintf(&lines, "test_%d passed\n", n)
	}
	long := lines.String() + "Traceback: it broke"
	s := &story{stderr: strings.Repeat("noise\n", 10_000) + long, files: map[string]string{record.CheckLog: long}}
	s.add(&protocol.StreamClosed{Grade: &protocol.Grade{Status: protocol.GradeFailed}},
		shellCall("a", "pytest"), &protocol.ToolResult{CallID: "a", Content: encode(long), IsError: new(true)})
	tab.OpenFile(writePage(t, s.allow("b", "pytest", long).write(t, t.TempDir())), "")
	tab.Unfold()
	tab.WantText("#check", "Show 281 earlier lines test_281 passed", "Traceback: it broke")
	tab.WantText("#line-2", "Show 281 earlier lines", "Traceback: it broke")
	tab.WantText("#line-4", "test_19 passed… Show 281 more lines")
	tab.WantText("#launch", "The last 32 KiB of", "Traceback: it broke")
	tab.Want(`all('pre').some(e => e.scrollHeight > e.clientHeight)`, "false")
	tab.Click("#check button")
	tab.WantText("#check", "test_0 passed", "Traceback: it broke")
}

func TestManyArtifactsAreCountedAndTheFirstAreNamed(t *testing.T) {
	manifest := &record.Manifest{Files: []record.Entry{{Name: record.CheckLog}}}
	for n := range 10_000 {
		manifest.Files = append(manifest.Files, record.Entry{Name: fmt.Sprintf("artifacts/%06d", n)})
	}
	kept := listArtifacts(recorded.Folder{Dir: "run", Files: manifest.Files}, 64<<10)
	if kept.Count != 10_000 || len(kept.Listed) != 512 || kept.Listed[0].Name != "000000" {
		t.Errorf("%d of %d are listed", len(kept.Listed), kept.Count)
	}
}
