package batch

import (
	"testing"

	"github.com/metaharness/metaharness/protocol"
)

func TestAnOutcomeGoesByItsCause(t *testing.T) {
	for _, c := range []struct {
		cause   protocol.Cause
		warning string
		status  Status
		retried bool
	}{
		{protocol.CauseRateLimit, "You've hit your usage limit.", APIFailed, true},
		{protocol.CauseAPIError, "line 429 of the request is bad", APIFailed, false},
		{protocol.CauseAuth, "", APIFailed, false},
		{protocol.CauseRefusal, "flagged", Failed, false},
		{protocol.CauseOutputLimit, "incomplete", Failed, false},
		{protocol.CauseContextFull, "out of room", Failed, false},
		// An earlier release wrote no cause.
		{"", "status 529", APIFailed, true},
		{"", "out of room", APIFailed, false},
		{"", "", Errored, false},
	} {
		o := outcome{apiTrouble: c.warning, ended: protocol.SessionEnded{IsError: new(true)}, closed: &protocol.StreamClosed{
			Reason: protocol.Errored, Cause: c.cause, ExitCode: protocol.ExitUnfinished, Floor: &protocol.Floor{Verdict: protocol.OK},
		}}
		if status, _ := o.status(0); status != c.status || o.rateLimited() != c.retried {
			t.Errorf("%+v gave %s, retried: %t", c, status, o.rateLimited())
		}
	}
}
