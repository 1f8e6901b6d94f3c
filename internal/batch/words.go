package batch

import (
	"cmp"
	"fmt"

	"github.com/metaharness/metaharness/internal/base/text"
)

// name stays the same when --repeat is raised.
func (k Key) name() string {
	if k.Repeat == 1 {
		return k.Task
	}
	return fmt.Sprintf("%s #%d", k.Task, k.Repeat)
}

// Path is TASK/VARIANT/REPEAT, by which a report and an export name the run.
func (k Key) Path() string { return fmt.Sprintf("%s/%s/%d", k.Task, k.Variant, k.Repeat) }

func (r Result) describe() string {
	words := fmt.Sprintf("%s (%s)", r.name(), r.Variant)
	detail := r.Detail
	if r.PassedUnfinished() {
		detail = cmp.Or(detail, "the agent was ended by "+cmp.Or(string(r.Cause), "a limit"))
	}
	if detail != "" {
		words += ": " + detail
	}
	words = text.Line(words, 400)
	if r.flagged() {
		words += text.Line(fmt.Sprintf(" [%s: %s]", r.Flags[0].Code, r.Flags[0].Detail), 200)
	}
	return words
}

// leftOut goes beside a rate.
func leftOut(runs int) string {
	if runs == 0 {
		return ""
	}
	return fmt.Sprintf(", %s left out", counted(runs, "run"))
}

func counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

func dollars(usd float64) string {
	if usd > 0 && usd < 1 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}
