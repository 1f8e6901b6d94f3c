package live

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/go-json-experiment/json"
)

// A host talks to the user's own Claude Code on its stream-json wire, as an IDE would.
type host struct {
	*stage
	cmd   *exec.Cmd
	stdin io.WriteCloser
	lines *bufio.Reader
}

// host sends the first message.
func (s *stage) host(args ...string) *host {
	h := &host{stage: s, cmd: s.ownClaude(slices.Concat([]string{"-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose"}, freeHand, args)...)}
	stdout, err := h.cmd.StdoutPipe()
	s.must(err)
	h.stdin, err = h.cmd.StdinPipe()
	s.must(err)
	s.must(h.cmd.Start())
	s.cleanup = append(s.cleanup, func() { _ = h.cmd.Wait() }) // the context has killed it, if it still ran
	h.lines = bufio.NewReader(stdout)
	h.writes(`{"type":"user","message":{"role":"user","content":"go"}}`)
	return h
}

func (h *host) writes(line string) {
	_, err := fmt.Fprintln(h.stdin, line)
	h.require(err == nil, "the vendor no longer reads: %v", err)
}

// reads goes on until a line holds the first text, and wants the others in it too.
func (h *host) reads(texts ...string) string {
	for {
		line, err := h.lines.ReadString('\n')
		h.require(err == nil, "the vendor never wrote %s", texts[0])
		if strings.Contains(line, texts[0]) {
			h.holds(line, texts...)
			return line
		}
		h.require(!strings.Contains(line, `"type":"result"`), "the turn ended without %s", texts[0])
	}
}

// replies answers the control request on a line of the vendor's.
func (h *host) replies(line, reply string) {
	var request struct {
		ID string `json:"request_id"`
	}
	h.must(json.Unmarshal([]byte(line), &request))
	h.writes(fmt.Sprintf(`{"type":"control_response","response":{"subtype":"success","request_id":%q,"response":%s}}`, request.ID, reply))
}

func (h *host) end() {
	_ = h.stdin.Close()                 // it may have exited
	_, _ = io.Copy(io.Discard, h.lines) // until it has
}

// killListed ends a process that a vector's own script started and wrote down.
func (s *stage) killListed(name string) {
	content, _ := os.ReadFile(s.path(name)) // it may not have started
	if pid, err := strconv.Atoi(strings.TrimSpace(string(content))); err == nil && pid > 1 {
		_ = syscall.Kill(pid, syscall.SIGKILL) // or it has ended
	}
}
