// Package wire is what the adapters share in reading a vendor's lines. It is as pure as they are.
package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/shell"
	"github.com/metaharness/metaharness/protocol"
)

// Steps builds what follows from each input of a session.
type Steps struct {
	Step       adapter.Step // under construction
	LineNumber int64        // of the line being mapped
	Replaying  bool

	Seen             adapter.Evidence // so far
	CredentialSource *string          // in the vendor's word
	AuthExpired      bool

	problems []string // that the handshake has shown
}

// Evidence implements [adapter.Session].
func (s *Steps) Evidence() adapter.Evidence { return s.Seen }

// Take hands over the step that has been built.
func (s *Steps) Take() adapter.Step {
	step := s.Step
	s.Step = adapter.Step{}
	return step
}

// Emit adds an event of the main agent's.
func (s *Steps) Emit(payload protocol.EventPayload) {
	s.Step.Events = append(s.Step.Events, protocol.Event{Payload: payload})
}

// Warn adds a warning.
func (s *Steps) Warn(code, format string, args ...any) {
	s.Emit(&protocol.Warning{Code: code, Message: fmt.Sprintf(format, args...)})
}

// Report adds the tool.requested of a call that the hook never held. No policy
// sees such a call, so a script past a limit gets its code from here.
func (s *Steps) Report(call adapter.Call, seam protocol.Seam) {
	event, _ := call.Requested(seam)
	s.Step.Events = append(s.Step.Events, event)
	if len(call.Subjects) > 0 { // its script was read
		return
	}
	_, err := shell.Parse(call.Command)
	if limit, ok := errors.AsType[shell.LimitError](err); ok {
		s.Warn("INPUT_TOO_LARGE", "the call %s was not read: %s", call.ID, limit)
	}
}

// Write adds a line for the vendor.
func (s *Steps) Write(message any) { s.Step.Writes = append(s.Step.Writes, Encode(message)) }

// Abort has the run stopped. The first cause stands.
func (s *Steps) Abort(reason protocol.CloseReason, cause protocol.Cause, detail string) {
	if !s.Replaying && s.Step.Abort == nil {
		s.Step.Abort = &adapter.Ending{Reason: reason, Cause: cause, Detail: detail}
	}
}

// Opaque stands for the line being mapped.
func (s *Steps) Opaque(line []byte) *protocol.Opaque {
	digest := sha256.Sum256(line)
	return &protocol.Opaque{Digest: hex.EncodeToString(digest[:]), SourceLine: s.LineNumber}
}

// ExpireAuth stops a run whose credential was refused, and returns the event that says so.
func (s *Steps) ExpireAuth(words string) *protocol.AuthExpired {
	s.AuthExpired = true
	s.Abort(protocol.Errored, protocol.CauseAuth,
		"the model's API refused the credential ("+words+"); renew it, or pick another with --credentials")
	return &protocol.AuthExpired{CredentialSource: s.CredentialSource, Detail: words, SourceLine: s.LineNumber}
}
