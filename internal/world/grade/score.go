package grade

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/base/text"
)

// MaxScoreSize bounds the file of a score.
const MaxScoreSize = 1 << 20

// ParseScore reads a number, or a JSON object of numbers. The score of an object is its
// "score" or its "reward", or else the mean. An error reads on from "the score".
func ParseScore(content []byte) (score float64, named map[string]float64, err error) {
	if content, err = text.Decode(content); err != nil {
		return 0, nil, fmt.Errorf("can't be read: %w", err)
	}
	if content = bytes.TrimSpace(content); len(content) == 0 {
		return 0, nil, errors.New("is empty; write a number")
	}
	if score, err := strconv.ParseFloat(string(content), 64); err == nil && !math.IsNaN(score) && !math.IsInf(score, 0) {
		return score, nil, nil
	}
	var given map[string]*float64
	if json.Unmarshal(content, &given) != nil || len(given) == 0 || slices.Contains(slices.Collect(maps.Values(given)), nil) {
		return 0, nil, fmt.Errorf(`is "%s"; write a number such as 0.5, or a JSON object of numbers`, text.Line(string(content), 80))
	}
	named = map[string]float64{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		named[name] = *given[name]
		score += named[name] / float64(len(given))
	}
	for _, name := range []string{"score", "reward"} {
		if chosen, ok := named[name]; ok {
			return chosen, named, nil
		}
	}
	return math.Round(score*1e12) / 1e12, named, nil // so that ten tenths make one
}
