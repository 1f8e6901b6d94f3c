package main

import (
	"math/rand/v2"
	"time"
)

// A trial is one go of one arm. It says how long the part that counts took.
type trial func() (time.Duration, error)

// interleave tries each arm in each round, in shuffled order, and returns each one's milliseconds by round.
func interleave(rounds int, arms ...trial) ([][]float64, error) {
	times := make([][]float64, len(arms))
	for round := -1; round < rounds; round++ { // the first warms the caches
		for _, arm := range rand.Perm(len(arms)) {
			took, err := arms[arm]()
			if err != nil {
				return nil, err
			}
			if round >= 0 {
				times[arm] = append(times[arm], milliseconds(took))
			}
		}
	}
	return times, nil
}

// timed is a trial in which all the work counts.
func timed(work func() error) trial {
	return func() (time.Duration, error) {
		began := time.Now()
		err := work()
		return time.Since(began), err
	}
}

// trialInHome gives each go a new home.
func (b *bench) trialInHome(run func(home string, env []string) (time.Duration, error)) trial {
	return func() (took time.Duration, err error) {
		err = b.inHome(func(home string, env []string) error {
			took, err = run(home, env)
			return err
		})
		return took, err
	}
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
