package wire

import (
	"github.com/metaharness/metaharness/protocol"
)

// Answers brings together, for each allowed call of an embedder's tool, the embedder's
// answer and the vendor's request for it. Either may come first.
type Answers map[string]*awaited

type awaited struct {
	answer *protocol.ToolAnswer
	reply  func(protocol.ToolAnswer)
}

// Expect notes a call that has been allowed, if it is one of an embedder's tool.
func (a Answers) Expect(callID string, operation protocol.Operation) {
	if operation.Server == protocol.EmbedderServer {
		a[callID] = &awaited{}
	}
}

// Give takes the embedder's answer.
func (a Answers) Give(answer protocol.ToolAnswer) {
	if call := a[answer.CallID]; call != nil {
		call.answer = &answer
		a.deliver(answer.CallID)
	}
}

// Ask takes the vendor's request. One for a call that was not allowed gets an error at once.
func (a Answers) Ask(callID string, reply func(protocol.ToolAnswer)) {
	call := a[callID]
	if call == nil || call.reply != nil {
		reply(protocol.ToolAnswer{Text: NotAllowed, IsError: true})
		return
	}
	call.reply = reply
	a.deliver(callID)
}

func (a Answers) deliver(callID string) {
	if call := a[callID]; call.answer != nil && call.reply != nil {
		delete(a, callID)
		call.reply(*call.answer)
	}
}
