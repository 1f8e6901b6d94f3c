package pack

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/conformance"
	"github.com/metaharness/metaharness/internal/selftest/pack/fixture"
	"github.com/metaharness/metaharness/internal/store/journal"
)

// A judge reads evidence whose steps lie within its log. It does no I/O, and
// serves both Write and Verify.
type judge struct {
	Evidence
	log fixture.Log
}

func (j judge) results() (results []conformance.Result) {
	for _, c := range cases() {
		result := conformance.Result{ID: c.id, Tier: "live", Passed: true, Detail: c.claim}
		if err := j.observe(c); err != nil {
			result.Passed, result.Detail = false, err.Error()
		}
		results = append(results, result)
	}
	return results
}

func (j judge) observe(c evidenceCase) error {
	if j.step(c.needs).Name == "" {
		return fmt.Errorf("the step %q was not reached: %s", c.needs, cmp.Or(j.Stopped, "the report does not say why"))
	}
	return c.check(j)
}

// step is the zero Step for one that was not reached.
func (j judge) step(name StepName) Step {
	if i := slices.IndexFunc(j.Steps, func(s Step) bool { return s.Name == name }); i >= 0 {
		return j.Steps[i]
	}
	return Step{}
}

func (j judge) until(step StepName) fixture.Log { return j.log[:j.step(step).Records] }
func (j judge) since(step StepName) fixture.Log {
	if j.step(step).Name == "" {
		return nil
	}
	return j.log[j.step(step).Records:]
}

func (j judge) between(from, to StepName) fixture.Log {
	return j.log[j.step(from).Records:j.step(to).Records]
}

// approval finds the receipts of the call with this note: one request, and one answer to it.
func (j judge) approval(note string, want journal.State) (asked, answered journal.Entry, err error) {
	var found []journal.Entry
	var states []journal.State
	for _, r := range j.Receipts {
		if r.Approval != nil && string(r.Input) == arguments(note) {
			found, states = append(found, r), append(states, r.Approval.State)
		}
	}
	if !slices.Equal(states, []journal.State{journal.Requested, want}) {
		return asked, answered, fmt.Errorf("the receipts for %q are %q, and should be %s and %s", note, states, journal.Requested, want)
	}
	asked, answered = found[0], found[1]
	return asked, answered, require(asked.Approval.ID == answered.Approval.ID && asked.Seq < answered.Seq, "the receipts for %q are not of one approval", note)
}

func arguments(note string) string { return fmt.Sprintf(`{"note":%q}`, note) }

// called wants exactly these notes to have reached the server.
func called(log fixture.Log, when string, notes ...string) error {
	var got []string
	for _, r := range log.Calls() {
		if got = append(got, r.Call.Note); r.Call.Tool != fixture.Tool {
			return fmt.Errorf("%s, the server had a call of %q", when, r.Call.Tool)
		}
	}
	return require(slices.Equal(got, notes), "%s, the server's call count is %d %q, and should be %d %q", when, len(got), got, len(notes), notes)
}

func (j judge) shows(step StepName, texts ...string) error {
	for _, text := range texts {
		if !strings.Contains(j.Screens[step], text) {
			return fmt.Errorf("%s does not show %q", ScreenName(step), text)
		}
	}
	return nil
}

func require(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}
