package batch

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/metaharness/metaharness/internal/base/filelock"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/protocol"
)

func wantTable(t *testing.T, results []Result, want string) {
	t.Helper()
	var table strings.Builder
	if err := PrintTable(&table, results); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(strings.TrimPrefix(want, "\n"), table.String()); diff != "" {
		t.Errorf("%s\n%s", &table, diff)
	}
}

func TestThePlainTableStaysPlain(t *testing.T) {
	results := scored("a", []float64{1}, []float64{0})
	results[0].Tags, results[1].Tags = []string{"all"}, []string{"all", "all"}
	wantTable(t, results, `
variant  pass rate (95%)  passed  failed  cost   time/run  denials  floor
a        50.0% (9-91)     1       1       $0.00  0s        0        -
`)
}

func eventfulResults() []Result {
	results := scored("a", []float64{1, 0.25}, []float64{0, 0})
	results = append(results, scored("b", []float64{1, 0.75}, []float64{1, 0})...)
	results[0].Cause, results[0].SupersededUSD = protocol.CauseTimeout, 2
	results[4].Flags = []protocol.Flag{{Code: "PLANTED", Detail: "conftest.py"}}
	results[7].Status, results[7].Score, results[7].Detail = APIFailed, nil, "429"
	for _, i := range []int{2, 3, 6, 7} {
		results[i].Tags = []string{"hard"}
	}
	return results
}

func TestTheTableSaysAllThatQualifiesARate(t *testing.T) {
	wantTable(t, eventfulResults(), `
variant  pass rate (95%)                  mean score (95%)          passed            failed  api_failed  flagged  cost   superseded  time/run  denials  floor
a        25.0% (3-80)                     0.3125 (-3.658 to 4.283)  1 (1 unfinished)  3       0           0        $0.00  $2.00       0s        0        -
b        100.0% (34-100), 1 run left out  0.9375 (0.1434 to 1.732)  3                 0       1           1        $0.00  $0.00       0s        0        -

variant  k  pass@k  pass^k  tasks
a        2  50.0%   0.0%    2
b        2  100.0%  100.0%  1, 2 runs left out

variant  against  pass rate difference (95%)                      score difference (95%)   tasks  better  worse
b        a        +75.0 points (-42.8 to +100.0), 1 run left out  +0.625 (-4.14 to +5.39)  2      2       0

tag   variant  pass rate (95%)                  mean score (95%)  tasks
hard  a        0.0% (0-79)                      0                 1
hard  b        100.0% (21-100), 1 run left out  1                 1

tasks have unequal numbers of judged runs; each task counts once, by its share of passes
first api_failed: 1 #2 (b): 429
first unfinished pass: 0 (a): the agent was ended by limit.time
first flagged: 0 (b) [PLANTED: conftest.py]
`)
}

func TestRunsWithNoGradeDueAreCountedBesideTheRate(t *testing.T) {
	results := scored("a", []float64{1})
	results = append(results,
		Result{Key: Key{"patch", "a", 1}, Status: Ungraded, Seconds: 4},
		Result{Key: Key{"gpu", "a", 1}, Status: Unsupported, Detail: "it needs a GPU"})
	wantTable(t, results, `
variant  pass rate (95%)                   passed  failed  ungraded  unsupported  cost   time/run  denials  floor
a        100.0% (21-100), 2 runs left out  1       0       1         1            $0.00  2s        0        -

first unsupported: gpu (a): it needs a GPU
`)
	if !Whole(results[:2]) || Whole(results) {
		t.Error("an ungraded run is carried out, and an unsupported one is not")
	}
}

func TestEveryStatusHasAColumn(t *testing.T) {
	for _, status := range Statuses() {
		if !slices.Contains(States(), State(status)) {
			t.Errorf("States lacks %s", status)
		}
	}
}

func TestManyVariantsAreSetAgainstTheFirst(t *testing.T) {
	var results []Result
	for _, variant := range "abcde" {
		results = append(results, scored(string(variant), []float64{1})...)
	}
	table := NewSummary(results).differencesTable()
	if strings.Count(table, " points ") != 4 || !strings.HasSuffix(table, "have 6 pairs more\n") {
		t.Error(table)
	}
}

func TestJUnitSaysAllThatQualifiesARate(t *testing.T) {
	f := newFixture(t, "")
	testkit.Must(f, WriteJUnit(f.path(junitName), eventfulResults()))
	for _, property := range []string{
		`"left_out" value="1"`, `"pass_rate" value="1.0000"`, `"score" value="0.25"`,
		`"unfinished" value="limit.time"`, `"flag" value="PLANTED: conftest.py"`,
	} {
		if xml := f.read(junitName); strings.Count(xml, "<property name="+property) != 1 {
			t.Errorf("want %s once in\n%s", property, xml)
		}
	}
}

func TestAGoingBatchIsToldFromAKilledOne(t *testing.T) {
	f := newFixture(t, "")
	line := func(task string, status Status, record string) Result {
		return Result{Format: ResultFormat, Key: Key{task, "v", 1}, Status: status, Record: record}
	}
	done, earlier, again := line("a", Passed, "a"), line("b", APIFailed, "b"), line("b", NotRun, "b2")
	done.CostUSD, earlier.Ended, again.CostUSD = new(1.0), time.Now(), new(0.5)
	testkit.Must(f, writeResults(f.dir, []Result{done, earlier, line("c", NotRun, ""), again}))
	lock, err := filelock.Open(f.path(lockName), os.O_RDWR|os.O_CREATE, filelock.Exclusive.Try)
	testkit.Must(f, err)
	defer lock.Close()
	results, err := Read(f.dir)
	testkit.Must(f, err)
	wantTable(t, results, `
variant  pass rate (95%)                   passed  failed  running  waiting  cost    time/run  denials  floor
v        100.0% (21-100), 2 runs left out  1       0       1        1        $1.50+  0s        0        -

the batch is still going, so these figures will change
`)
	filelock.Unlock(lock)
	results, err = Read(f.dir)
	testkit.Must(f, err)
	wantTable(t, results, `
variant  pass rate (95%)                   passed  failed  interrupted  not_run  cost    time/run  denials  floor
v        100.0% (21-100), 2 runs left out  1       0       1            1        $1.50+  0s        0        -

first interrupted: b (v)
first not_run: c (v)
`)
}

func TestAReaderNeverKeepsABatchFromItsLock(t *testing.T) {
	f := newFixture(t, "")
	lock, err := os.Create(f.path(lockName))
	testkit.Must(f, err)
	defer lock.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		for range 20 {
			isLive(f.dir)
		}
	}()
	for {
		select {
		case <-done:
			return
		default:
			testkit.Must(f, filelock.Exclusive.Try(lock))
			filelock.Unlock(lock)
		}
	}
}

func TestARunWithNoAgentLeavesTheCostExact(t *testing.T) {
	failedSetup := Result{Status: Errored, Record: "record", ExitCode: new(protocol.ExitRefused)}
	if row := Summarize([]Result{failedSetup})[0]; row.costCell() != "$0.00" {
		t.Errorf("got %s", row.costCell())
	}
}
