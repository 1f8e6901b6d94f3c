package mcpproxy

import (
	"slices"
	"time"

	"github.com/metaharness/metaharness/internal/base/loosejson"
)

// A resumption lets an approved call go on after the server itself has answered
// input_required: that call, with the server's requestState, once. Only such an
// answer makes one, so a call that has completed leaves nothing to run it again.
type resumption struct {
	grant
	state    string
	deadline time.Time
}

// allowResumption needs the lock.
func (s *session) allowResumption(g grant, state string) {
	s.resumable = append(s.resumable[max(0, len(s.resumable)+1-maxHeld):], resumption{g, state, time.Now().Add(s.Gate.ApprovalTimeout).Round(0)})
}

// resume uses up the resumption for m, and is nil without one.
func (s *session) resume(m message) *grant {
	call, state := fingerprintOf(m), loosejson.Unquote(m.params.get("requestState"))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.resumable = slices.DeleteFunc(s.resumable, func(r resumption) bool { return time.Now().After(r.deadline) })
	i := slices.IndexFunc(s.resumable, func(r resumption) bool { return r.call == call && r.state == state })
	if i < 0 {
		return nil
	}
	g := s.resumable[i].grant
	s.resumable = slices.Delete(s.resumable, i, i+1)
	return &g
}
