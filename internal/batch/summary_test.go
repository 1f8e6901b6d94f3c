package batch

import (
	"encoding/xml"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/dev/testkit"
)

func rateOf(tasks, repeats int, passes func(task int) bool) *PassRate {
	var results []*Result
	for task := range tasks {
		for range repeats {
			r := &Result{Key: Key{Task: strconv.Itoa(task)}, Status: Failed}
			if results = append(results, r); passes(task) {
				r.Status = Passed
			}
		}
	}
	return passRate(results)
}

func TestRepeatsThatAgreeNarrowNothing(t *testing.T) {
	// Wilson's interval for 8 of 10 is from 0.4902 to 0.9433.
	for _, repeats := range []int{1, 50} {
		rate := rateOf(10, repeats, func(task int) bool { return task < 8 })
		if math.Abs(rate.Low-0.4902) > 1e-4 || math.Abs(rate.High-0.9433) > 1e-4 {
			t.Errorf("with %d repeats: %+v", repeats, rate)
		}
	}
}

func TestTheIntervalCovers(t *testing.T) {
	const trials = 500
	random := rand.New(rand.NewPCG(1, 2))
	for _, population := range []struct {
		name   string
		mean   float64
		chance func() float64 // that a task drawn from it is passed
	}{
		{"alike", 0.5, func() float64 { return 0.5 }},
		{"spread", 0.5, random.Float64},
		{"mostly hard", 0.2, func() float64 { return math.Pow(random.Float64(), 4) }},
		{"all or nothing", 0.3, func() float64 { return math.Floor(random.Float64() + 0.3) }},
	} {
		for _, tasks := range []int{3, 10, 50} {
			covered := 0
			for range trials {
				chances := make([]float64, tasks)
				for i := range chances {
					chances[i] = population.chance()
				}
				rate := rateOf(tasks, 5, func(task int) bool { return random.Float64() < chances[task] })
				if rate.Low <= population.mean && population.mean <= rate.High {
					covered++
				}
			}
			if covered < trials*91/100 { // with ten independent runs at 0.3, Wilson's own holds 92.4%
				t.Errorf("%d tasks, %s: %d of %d intervals hold the true rate", tasks, population.name, covered, trials)
			}
		}
	}
}

func TestTheSampleFolderIsStillRead(t *testing.T) {
	f := fixture{t, "testdata/batch"}
	results, err := Read(f.dir)
	testkit.Must(f, err)
	var table strings.Builder
	testkit.Must(f, PrintTable(&table, results))
	if want := f.read("../table.txt"); table.String() != want {
		t.Errorf("got\n%swant\n%s", &table, want)
	}
	folders, _ := runFolders(f.dir)
	attempts, err := readAttempts(f.dir, folders[0])
	if err != nil || len(attempts) != 1 || !attempts[0].Verdict.Result.Status.Judged() {
		t.Errorf("attempts %+v: %v", attempts, err)
	}
}

func TestReadStaysInItsFolder(t *testing.T) {
	f := newFixture(t, "")
	f.write(ResultsName, `{"format":"metaharness.result/1","status":"passed","record":"../elsewhere"}`+"\n")
	if _, err := Read(f.dir); err == nil || !strings.Contains(err.Error(), "line 1") {
		t.Errorf("got %v", err)
	}
}

func TestJUnitIsValidWhateverWasPrinted(t *testing.T) {
	const hostile = "]]></failure>&\x00\x1b[31m\xff\uFFFE\"<"
	f := newFixture(t, "")
	f.write("log", hostile)
	var results []Result
	for _, status := range Statuses() {
		results = append(results, Result{Key: Key{hostile, hostile, 2}, Status: status, Detail: hostile, CheckLog: f.path("log")})
	}
	testkit.Must(f, WriteJUnit(f.path(junitName), results))
	var read struct {
		Suite struct {
			Errors int         `xml:"errors,attr"`
			Cases  []junitCase `xml:"testcase"`
		} `xml:"testsuite"`
	}
	testkit.Must(f, xml.Unmarshal([]byte(f.read(junitName)), &read))
	if cases := read.Suite.Cases; len(cases) != len(results) {
		t.Fatalf("read %+v", read)
	}
	errors := 0
	for i, c := range read.Suite.Cases {
		if c.Error != nil {
			errors++
		}
		status := results[i].Status
		quoted := strings.HasPrefix(optional.Value(c.Failure).Text, "]]></failure>&")
		if quoted != (status == Failed) || status == NotRun && c.Skipped == nil || status == Errored && c.Error == nil {
			t.Errorf("%s: %+v", status, c)
		}
	}
	if read.Suite.Errors != errors {
		t.Errorf("the suite counts %d errors, and has %d", read.Suite.Errors, errors)
	}
}

func TestTheBarFitsAndIsTakenAway(t *testing.T) {
	for _, width := range []int{1, 20, 80} {
		var screen strings.Builder
		p := NewProgress(&screen, func() int { return width }, 2, 2)
		p.Ended(Result{Status: Passed})
		p.Ended(Result{Status: Errored, Detail: "\x1b[2J"})
		p.Close()
		p.mu.Lock()
		shown := screen.String()
		p.mu.Unlock()
		for frame := range strings.SplitSeq(shown, "\r\x1b[K") {
			if bar := frame[strings.LastIndex(frame, "\n")+1:]; len(bar) >= width || strings.Contains(frame, "\x1b") {
				t.Errorf("in %d columns: %q", width, frame)
			}
		}
		if !strings.HasSuffix(shown, "\r\x1b[K") || width == 80 && !strings.Contains(shown, "] 2/2  1 passed of 1, 1 run left out  $0.00") {
			t.Errorf("shown: %q", shown)
		}
	}
}

func TestBackoffDoublesToItsLimit(t *testing.T) {
	b := backoff{first: 30 * time.Second}
	for retry, want := range map[int]time.Duration{0: 30 * time.Second, 2: 2 * time.Minute, 100: longestBackoff} {
		if got := b.extend(retry, time.Time{}); got != want {
			t.Errorf("retry %d: %s, want %s", retry, got, want)
		}
	}
	if soon, late := b.extend(0, time.Now().Add(5*time.Hour)), b.extend(0, time.Now().Add(99*time.Hour)); soon < time.Hour || late != b.first {
		t.Errorf("with a reset time: %s and %s", soon, late)
	}
}
