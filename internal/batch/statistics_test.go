package batch

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/metaharness/metaharness/internal/dev/testkit"
)

// scored makes a variant's results from the scores of each task's runs. A half passes.
func scored(variant string, tasks ...[]float64) (results []Result) {
	for task, scores := range tasks {
		for i, score := range scores {
			r := Result{Key: Key{strconv.Itoa(task), variant, i + 1}, Status: Failed, Score: &score}
			if score >= 0.5 {
				r.Status = Passed
			}
			results = append(results, r)
		}
	}
	return results
}

// testdata/figures.py made the expected figures.
func TestTheStatisticsAgreeWithSciPy(t *testing.T) {
	f := fixture{t, "testdata"}
	var figures struct {
		Cases []struct {
			Name            string      `json:"name"`
			Baseline        [][]float64 `json:"baseline"`
			Variant         [][]float64 `json:"variant"`
			Wilson          []float64   `json:"wilson"`
			MeanScore       Estimate    `json:"mean_score"`
			Repeats         []PassK     `json:"repeats"`
			RateDifference  Estimate    `json:"rate_difference"`
			ScoreDifference Estimate    `json:"score_difference"`
		} `json:"cases"`
	}
	testkit.Must(f, json.Unmarshal([]byte(f.read("figures.json")), &figures))
	if len(figures.Cases) == 0 {
		t.Fatal("no cases")
	}
	for _, want := range figures.Cases {
		s := NewSummary(append(scored("a", want.Baseline...), scored("b", want.Variant...)...))
		row, got := s.Variants[1], want
		got.MeanScore, got.Repeats = *row.MeanScore, row.Repeats
		got.RateDifference, got.ScoreDifference = s.Differences[0].PassRate, *s.Differences[0].Score
		if want.Wilson != nil {
			got.Wilson = []float64{row.PassRate.Low, row.PassRate.High}
		}
		options := cmp.Options{cmpopts.EquateApprox(0, 1e-4), cmpopts.EquateEmpty(), cmpopts.IgnoreFields(PassK{}, "LeftOut")}
		if diff := cmp.Diff(want, got, options); diff != "" {
			t.Errorf("%s: %s", want.Name, diff)
		}
	}
}

func TestTheDifferencesIntervalCovers(t *testing.T) {
	const trials = 500
	random := rand.New(rand.NewPCG(3, 4))
	for _, population := range []struct {
		name       string
		difference float64
		chances    func(ease float64) (baseline, variant float64)
	}{
		{"alike", 0, func(ease float64) (float64, float64) { return ease, ease }},
		{"better throughout", 1.0 / 6, func(ease float64) (float64, float64) { return ease * ease, ease }},
		{"far better", 0.8, func(float64) (float64, float64) { return 0.1, 0.9 }},
		{"better on a few", 0.1, func(ease float64) (float64, float64) { return 0, math.Floor(ease + 0.1) }},
	} {
		for _, size := range [][2]int{{3, 1}, {10, 1}, {10, 5}, {50, 1}, {50, 5}} {
			covered := 0
			for range trials {
				gains := make([]float64, size[0])
				for task := range gains {
					baseline, variant := population.chances(random.Float64())
					for range size[1] {
						gain := math.Floor(random.Float64()+variant) - math.Floor(random.Float64()+baseline)
						gains[task] += gain / float64(size[1])
					}
				}
				if e := rateDifference(gains); *e.Low <= population.difference && population.difference <= *e.High {
					covered++
				}
			}
			if covered < trials*95/100 {
				t.Errorf("%s, tasks and repeats %v: %d of %d intervals hold it", population.name, size, covered, trials)
			}
		}
	}
}

func TestFiguresDependOnNoOrder(t *testing.T) {
	a := scored("a", []float64{0.1, 0.7, 0.2}, []float64{0.3, 0.9, 0.6}, []float64{0.4})
	b := scored("b", []float64{0.2, 0.1, 0.7}, []float64{0.8}, []float64{0.4, 0.4, 0.4})
	forward := NewSummary(slices.Concat(a, b))
	slices.Reverse(a)
	slices.Reverse(b)
	if diff := cmp.Diff(forward, NewSummary(slices.Concat(a, b)), cmpopts.IgnoreUnexported(VariantSummary{})); diff != "" {
		t.Error(diff)
	}
	if d := forward.Disagreements; len(d) != 1 || d[0].Task != "1" {
		t.Errorf("the same scores in another order or number are no disagreement: %+v", d)
	}
}

func TestAnyScoreGivesJSON(t *testing.T) {
	const huge = math.MaxFloat64
	a, b := scored("a", []float64{huge, huge}, []float64{-huge}), scored("b", []float64{-huge}, []float64{huge})
	if _, err := json.Marshal(NewSummary(append(a, b...))); err != nil {
		t.Error(err)
	}
}
