package batch

import (
	"math"
	"sync"
)

// A grant is what one attempt may spend. Zero is no limit.
type grant struct {
	USD float64 `json:"usd"`
	// Rationed says that the batch chose the amount, so a run that reaches it
	// has not failed its task.
	Rationed bool `json:"rationed"`
}

func (g grant) ration() float64 {
	if g.Rationed {
		return g.USD
	}
	return 0
}

// A budget hands out a batch's money, so that what is spent and what running
// attempts may still spend never add up to more than the limit.
type budget struct {
	limit float64 // zero is none
	jobs  int

	mu       sync.Mutex
	returned *sync.Cond
	spent    float64
	granted  float64
	running  int
	dearest  float64 // the most that one attempt has cost
}

func newBudget(limit float64) *budget {
	b := &budget{limit: limit, jobs: 1}
	b.returned = sync.NewCond(&b.mu)
	return b
}

// take waits until an attempt can be paid for, and fails when the money is
// gone. own is the run's own limit, or zero.
func (b *budget) take(own float64) (g grant, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for g.USD = own; b.limit > 0; b.returned.Wait() {
		free := b.limit - b.spent - b.granted
		if own == 0 {
			// Near the end, one run that can finish is worth more than several that can't.
			g = grant{wholeMicros(max(free/float64(b.jobs-b.running), b.dearest)), true}
		}
		if g.USD > 0 && g.USD <= free+1e-9 {
			break
		}
		if b.running == 0 {
			if g = (grant{wholeMicros(free), true}); g.USD <= 0 {
				return grant{}, false
			}
			break
		}
	}
	b.granted += g.USD
	b.running++
	return g, true
}

func wholeMicros(usd float64) float64 { return math.Floor(usd*1e6+1e-3) / 1e6 }

// giveBack ends a grant.
func (b *budget) giveBack(g grant, cost float64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.granted -= g.USD
	b.running--
	b.spent, b.dearest = b.spent+cost, max(b.dearest, cost)
	b.returned.Broadcast()
}
