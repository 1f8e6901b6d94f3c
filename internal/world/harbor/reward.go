package harbor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"path"
	"slices"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/world/grade"
)

// mainReward names the number of a reward.txt.
const mainReward = "reward"

// A Reward is what a verifier wrote.
type Reward struct {
	Score float64
	Named map[string]float64 // nil for a plain number
}

// ReadReward takes the JSON file before the text file, as Harbor does, unless that has less.
// A verifier that writes one of them leaves the other to the agent's code, which it runs.
func ReadReward(files realpath.View) (reward Reward, disagree bool, err error) {
	reward, err = readReward(files, "reward.json")
	plain, noPlain := readReward(files, "reward.txt")
	switch {
	case errors.Is(err, fs.ErrNotExist) && errors.Is(noPlain, fs.ErrNotExist):
		return reward, false, fmt.Errorf("the verifier wrote no reward.txt or reward.json in %s", VerifierLogs)
	case errors.Is(err, fs.ErrNotExist):
		return plain, false, noPlain
	case err == nil && noPlain == nil && plain.Score < reward.Score:
		return plain, true, nil
	}
	return reward, false, err
}

func readReward(files realpath.View, name string) (Reward, error) {
	file := path.Join(VerifierLogs, name)
	content, err := files.ReadStart(file, grade.MaxScoreSize)
	if err != nil {
		return Reward{}, fmt.Errorf("the reward in %s can't be read: %w", file, err)
	}
	score, named, err := grade.ParseScore(content)
	if err != nil {
		return Reward{}, fmt.Errorf("the reward in %s %w", file, err)
	}
	if main, has := named[mainReward]; has {
		score = main
	}
	return Reward{score, named}, nil
}

func (r Reward) byName() map[string]float64 {
	if r.Named == nil {
		return map[string]float64{mainReward: r.Score}
	}
	return r.Named
}

// Shortfall says how a reward misses the step's min_reward. It is empty if the later steps may run.
func (s Step) Shortfall(r Reward) string {
	for _, name := range slices.Sorted(maps.Keys(s.MinReward)) {
		got, has := r.byName()[name]
		if name == "" {
			got, has = r.Score, true
		}
		if least := s.MinReward[name]; !has || got < least {
			return fmt.Sprintf("its %s is under its min_reward of %v", cmp.Or(name, mainReward), least)
		}
	}
	return ""
}

// Total takes the rewards of the steps that ran, in order. Each step's own are in it as STEP/NAME.
func (t *Task) Total(rewards []Reward) Reward {
	if !t.HasSteps() {
		return rewards[0]
	}
	counted := rewards
	if t.FinalOnly {
		counted = rewards[len(rewards)-1:]
	}
	total := Reward{Named: map[string]float64{}}
	for _, reward := range counted {
		total.Score += reward.Score
		for name, value := range reward.Named {
			total.Named[name] += value
		}
	}
	mean := func(sum float64) float64 { return math.Round(sum/float64(len(counted))*1e12) / 1e12 }
	for name, sum := range total.Named {
		total.Named[name] = mean(sum)
	}
	total.Score = mean(total.Score)
	total.Named[mainReward] = total.Score
	for i, reward := range rewards {
		for name, value := range reward.byName() {
			total.Named[t.Steps[i].Name+"/"+name] = value
		}
	}
	return total
}
