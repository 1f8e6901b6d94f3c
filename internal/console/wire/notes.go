package wire

import (
	"errors"
	"time"

	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/store/journal"
)

const (
	answerFormat    = "metaharness.console-answer/1"
	statementFormat = "metaharness.console-witness/1"
)

type boundAnswer struct {
	Question string          `json:"question"` // its SHA-256
	Answer   approval.Answer `json:"answer"`
}

// SignAnswer binds an answer to a question's exact bytes.
func SignAnswer(question []byte, answer approval.Answer, key Key) (string, error) {
	return signNote(answerFormat, boundAnswer{digest.Of(question), answer}, key)
}

// OpenAnswer takes only the console's answer to this question.
func OpenAnswer(signed string, question []byte, console string) (approval.Answer, error) {
	var bound boundAnswer
	if err := openNote(answerFormat, signed, console, &bound); err != nil {
		return approval.Answer{}, err
	}
	if bound.Question != digest.Of(question) {
		return approval.Answer{}, errors.New("it was given for another call")
	}
	return bound.Answer, nil
}

// A Statement is what the console has seen of one machine's journal.
type Statement struct {
	Machine     string              `json:"machine"`
	At          time.Time           `json:"at"`
	Checkpoints []journal.Witnessed `json:"checkpoints"`
	// Open are the alarms that no admin has accepted. Some are of entries that no checkpoint here covers.
	Open []string `json:"open"`
	// Acknowledged are the alarms that an admin has accepted. The histories that they ended are left out.
	Acknowledged []string `json:"acknowledged"`
}

// Sign makes a note that anyone can check with the console's public key.
func (s Statement) Sign(key Key) (string, error) { return signNote(statementFormat, s, key) }

// OpenStatement checks the console's signature.
func OpenStatement(signed, console string) (s Statement, err error) {
	err = openNote(statementFormat, signed, console, &s)
	return s, err
}
