package doctor

import "github.com/metaharness/metaharness/internal/store/journal"

func (e examination) journal() Check {
	if fault := journal.Diagnose(e.env); fault != nil {
		return Check{"journal", Fail, "no call can be recorded: " + fault.Problem, fault.Fix}
	}
	return Check{"journal", OK, "calls can be recorded", ""}
}
