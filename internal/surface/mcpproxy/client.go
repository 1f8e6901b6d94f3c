package mcpproxy

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/surface/mcpwire"
	"github.com/metaharness/metaharness/protocol"
)

const (
	partSize = 64 << 10 // of a line, read at a time
	maxLine  = 64 << 20 // that is kept whole
)

var errCancelled = errors.New("the client cancelled it")

// readLine stops with bufio.ErrBufferFull in a line of more than maxLine bytes.
func readLine(in *bufio.Reader, line []byte) ([]byte, error) {
	for {
		part, err := in.ReadSlice('\n')
		if line = append(line, part...); !errors.Is(err, bufio.ErrBufferFull) || len(line) > maxLine {
			return line, err
		}
	}
}

func (s *session) readClient(stdin io.Reader) {
	in := bufio.NewReaderSize(stdin, partSize)
	for {
		line, err := readLine(in, nil)
		if len(line) == 0 || !s.enter() {
			return
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			m, _ := readMessage(line[:partSize]) // for its id
			m.line = line
			s.ambiguous(m, fmt.Errorf("it is longer than %d MiB", maxLine>>20))
		} else {
			s.fromClient(line)
		}
		s.work.Done()
		for errors.Is(err, bufio.ErrBufferFull) {
			if line, err = in.ReadSlice('\n'); !s.strict() {
				s.toServer.waitForRoom()
				s.toServer.send(bytes.Clone(line))
			}
		}
		if err != nil {
			return
		}
		s.toServer.waitForRoom()
		s.toClient.waitForRoom()
	}
}

func (s *session) fromClient(line []byte) {
	m, err := readMessage(line)
	switch {
	case err != nil:
		s.ambiguous(m, err)
	case m.method == "" && s.isOurs(m.id):
		s.dialogAnswered(m)
	case m.method == mcpwire.Cancelled && m.id == nil:
		s.cancel(m)
	case m.method == "" || m.id == nil:
		s.toServer.send(line)
	case s.isOurs(m.id) || s.inFlight(m.id):
		s.ambiguous(m, errors.New("its id is that of a request that has no answer yet"))
	case m.method == mcpwire.CallTool:
		s.decide(m)
	default:
		s.pass(m)
	}
}

func (s *session) isOurs(value jsontext.Value) bool {
	return strings.HasPrefix(loosejson.Unquote(value), s.mark)
}

// pass forwards a request that is not a call.
func (s *session) pass(m message) {
	r := &request{}
	switch params := m.members.get("params"); m.method {
	case mcpwire.ListTools:
		r.cursor = loosejson.Glean[listParams](params).Cursor
	case mcpwire.Initialize:
		s.mu.Lock()
		s.handshake.capabilities = loosejson.Glean[initializeParams](params).Capabilities
		s.mu.Unlock()
	}
	s.forward(s.track(m, r), m.line)
}

// cancel tells the server only of a request that it may have seen.
func (s *session) cancel(m message) {
	id := loosejson.Glean[cancelledParams](m.members.get("params")).RequestID
	s.mu.Lock()
	r := s.requests[keyOf(id)]
	running := r != nil && !r.cancelled && !r.sent.IsZero()
	if r != nil {
		r.cancelled = true
	}
	if r != nil && r.sent.IsZero() && r.withdraw != nil {
		r.withdraw(errCancelled)
	} else if !s.isOurs(id) {
		s.toServer.send(m.line)
	}
	s.mu.Unlock()
	if running {
		s.noteOutcome(r, true, errCancelled.Error())
	}
}

// ambiguous refuses a line that the server might read as a call that we did not
// see. When no call could be stopped anyway, it is recorded and goes on.
func (s *session) ambiguous(m message, fault error) {
	findings := protocol.Findings{{
		Code: "MCP_AMBIGUOUS", Verdict: protocol.VerdictBlock,
		Message: "the message can't be inspected: " + fault.Error(),
		Safer:   "Send one JSON-RPC object on a line, with each key once and an id of its own.",
	}}
	entry := s.Gate.Rule(s.callOf(m), findings)
	if !s.strict() {
		s.Gate.Record(entry)
		s.toServer.send(m.line)
		return
	}
	entry.Decision, entry.DecidedBy, entry.Enforced = journal.Deny, protocol.ByAdapter, new(true)
	refusal := s.Gate.Record(entry)
	s.Gate.Tell(refusal)
	if reply := refusalOf(m, fault, blockedError(refusal, entry)); reply != nil {
		s.toClient.send(reply)
	}
}

// refusalOf answers as JSON-RPC does: each request of a batch, and no notification.
func refusalOf(m message, fault error, e rpcError) []byte {
	if m.isRequest() {
		return errorLine(m.id, e)
	}
	if errors.Is(fault, errNotJSON) {
		e.Code = codeNotJSON
		return errorLine(jsontext.Value("null"), e)
	}
	var replies [][]byte
	for _, item := range loosejson.Glean[[]jsontext.Value](m.line) {
		if m, _ := readMessage(item); m.isRequest() && len(replies) < maxBatchReplies {
			replies = append(replies, bytes.TrimSpace(errorLine(m.id, e)))
		}
	}
	if replies == nil {
		return nil
	}
	return fmt.Appendf(nil, "[%s]\n", bytes.Join(replies, []byte(",")))
}

// maxBatchReplies keeps a batch of tiny requests from filling the memory with errors.
const maxBatchReplies = 10_000
