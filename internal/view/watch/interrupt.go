package watch

import (
	"sync/atomic"

	"github.com/metaharness/metaharness/protocol"
)

// Interrupts bring a person's Ctrl-Cs to the run that is shown.
type Interrupts struct{ screen atomic.Pointer[screen] }

// Press interrupts the turn the first time, and halts the run the second. It reports false
// when neither applies, as before the agent starts or after it ends; the caller then cancels the run.
func (i *Interrupts) Press() (handled bool) {
	s := i.screen.Load()
	if s == nil {
		return false
	}
	count := s.ctrlCs.Add(1)
	switch {
	case count == 1 && s.Options.Session:
		// Between turns there is nothing to interrupt, and the count still stands.
		s.afterCtrlC("Ctrl-C again ends the run.")
		_ = s.run.Send(protocol.Command{ID: ctrlC, Payload: &protocol.Interrupt{Reason: ctrlC}})
		return !s.agentEnded.Load()
	case count == 1:
		s.afterCtrlC("Interrupting the run's one turn. Ctrl-C again ends it all.")
		return s.run.Send(protocol.Command{ID: ctrlC, Payload: &protocol.Interrupt{Reason: ctrlC}}) == nil
	case count == 2 && s.Options.Check == "": // a halted run would still be checked
		return s.run.Send(protocol.Command{ID: ctrlC, Payload: &protocol.Halt{Reason: ctrlC}}) == nil
	}
	return false
}

// ctrlC is the id and the reason of the commands that the key sends.
const ctrlC = "Ctrl-C"

// afterCtrlC never waits for the screen, whose reader may have stalled.
func (s *screen) afterCtrlC(words string) {
	go func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !s.summarized {
			s.midLine = true // the terminal has echoed ^C
			s.line("%s", s.paint(dim, words))
		}
	}()
}
