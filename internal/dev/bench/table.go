package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// table prints a heading and a table's head. Rows follow as they are measured.
func table(title string, columns ...string) {
	fmt.Printf("\n### %s\n\n| %s |\n|%s\n", title, strings.Join(columns, " | "), strings.Repeat("---|", len(columns)))
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// percentile goes by the nearest rank.
func percentile(values []float64, p float64) float64 {
	return slices.Sorted(slices.Values(values))[int(math.Ceil(p*float64(len(values))/100))-1]
}

// ratio compares the medians of two arms, with the range that holds 95% of the
// ratios when the rounds are drawn again with replacement.
func ratio(ours, theirs []float64) string {
	random := rand.New(rand.NewPCG(1, 1))
	ratios, a, b := make([]float64, 2000), make([]float64, len(ours)), make([]float64, len(ours))
	for i := range ratios {
		for j := range ours {
			round := random.IntN(len(ours))
			a[j], b[j] = ours[round], theirs[round]
		}
		ratios[i] = median(a) / median(b)
	}
	return fmt.Sprintf("%.2fx (%.2f to %.2f)", median(ours)/median(theirs), percentile(ratios, 2.5), percentile(ratios, 97.5))
}

// megabytes is the median of sizes in bytes, of which NaN is one that could not be read.
func megabytes(sizes []float64) string {
	if slices.ContainsFunc(sizes, math.IsNaN) {
		return "not readable"
	}
	return fmt.Sprintf("%.1f MB", median(sizes)/1e6)
}
