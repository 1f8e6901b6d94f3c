package deck

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/store/drift"
	"github.com/metaharness/metaharness/internal/store/tape"
	"github.com/metaharness/metaharness/internal/world/broker"
	"github.com/metaharness/metaharness/protocol"
)

const secret = "the-real-key"

// A rig is a deck, and a model that says what it is told to.
type rig struct {
	t      *testing.T
	deck   *Deck
	stored bytes.Buffer
	live   []string // what reached the model
	stuck  []string
	ctx    context.Context
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, ctx: t.Context()}
	mask := func(content []byte) []byte { return bytes.ReplaceAll(content, []byte(secret), []byte(adapter.Mask)) }
	writer, err := tape.NewWriter(&r.stored, tape.Start{}, mask)
	if err != nil {
		t.Fatal(err)
	}
	r.deck = &Deck{Tape: writer, Began: time.Now(), Mask: mask, Lost: func(err error) { t.Error(err) }}
	return r
}

func (r *rig) tape() *tape.Tape {
	r.deck.Drain()
	read, err := tape.Read(bytes.NewReader(r.stored.Bytes()))
	if err != nil {
		r.t.Fatal(err)
	}
	return read
}

// rerun forks at a call, unless that is empty.
func (r *rig) rerun(forkAt string, messages ...string) *rig {
	again, taped := newRig(r.t), r.tape()
	var stop context.CancelFunc
	again.ctx, stop = context.WithCancel(r.t.Context())
	again.deck.Player = NewPlayer(PlayOptions{
		Tape: taped, Translation: drift.NewTranslation(map[string]string{"/old": "/new"}),
		Fork: taped.Of(forkAt), ForkMessages: messages, Forked: func() {},
		Stuck: func(cause protocol.Cause, _ string) { again.stuck = append(again.stuck, string(cause)); stop() },
	})
	return again
}

func user(words string) string { return fmt.Sprintf(`{"role":"user","content":%q}`, words) }
func said(words string) string {
	return fmt.Sprintf(`{"role":"assistant","content":[{"type":"text","text":%q}]}`, words)
}

func calls(id, command string) string {
	return fmt.Sprintf(`{"role":"assistant","content":[{"type":"tool_use","id":%q,"name":"Bash","input":{"command":%q}}]}`, id, command)
}

func result(id, words string) string {
	return fmt.Sprintf(`{"role":"user","content":[{"type":"tool_result","tool_use_id":%q,"content":%q}]}`, id, words)
}

func notice(id string) string {
	return user("<task-notification><tool-use-id>" + id + "</tool-use-id>")
}

const (
	overloaded = `{"error":{"message":"busy"}}`
	latency    = time.Second
)

// ask gives the answer. A live model would give reply.
func (r *rig) ask(agent, reply string, messages ...string) string {
	body := `{"tools":[{"name":"Bash","input_schema":{}}],"messages":[` + strings.Join(messages, ",") + `]}`
	request, w := httptest.NewRequestWithContext(r.ctx, http.MethodPost, "/v1/messages", strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("X-Claude-Code-Agent-Id", agent)
	r.deck.serve(w, request, http.HandlerFunc(func(w http.ResponseWriter, onward *http.Request) {
		sent, _ := io.ReadAll(onward.Body)
		r.live = append(r.live, string(sent))
		time.Sleep(latency)
		if reply == overloaded {
			w.WriteHeader(529)
		} else {
			w.WriteHeader(http.StatusOK)
		}
		fmt.Fprint(w, strings.TrimSuffix(reply, "}")+`,"usage":{"output_tokens":7}}`)
	}))
	time.Sleep(time.Millisecond)
	return w.Body.String()
}

func (r *rig) wants(part, agent string, messages ...string) {
	r.t.Helper()
	if got := r.ask(agent, said("live"), messages...); !strings.Contains(got, part) {
		r.t.Errorf("the answer is %q, want %q in it; stuck: %q", got, part, r.stuck)
	}
}

func inBubble(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) { test(newRig(t)) })
}

func TestAStreamPassesAsItComesAndNoCredentialIsTaped(t *testing.T) {
	const piece = `data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"%s"}}` + "\n\n"
	heard := make(chan struct{})
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "a-cookie")
		if r.Header.Get("Authorization") != secret || r.Header.Get("Accept-Encoding") != "identity" {
			t.Errorf("the model got %v", r.Header)
		}
		fmt.Fprintf(w, piece, secret[:5])
		_ = http.NewResponseController(w).Flush()
		<-heard
		fmt.Fprintf(w, piece+`data: {"type":"message_stop"}`+"\n\n", secret[5:])
	}))
	defer model.Close()
	r := newRig(t)
	b, err := broker.New(broker.Options{
		Broker:  adapter.Broker{Endpoint: model.URL, Paths: []string{"/v1/messages"}, Header: "Authorization", Placeholder: "stand-in"},
		Current: func() string { return secret }, Through: r.deck.Through,
	})
	listener, noPort := net.Listen("tcp", "127.0.0.1:0")
	if err != nil || noPort != nil {
		t.Fatal(err, noPort)
	}
	defer b.Close()
	b.ServeModel(listener)
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+listener.Addr().String()+"/v1/messages?key=in-the-query",
		strings.NewReader(`{"messages":[`+user("I found "+secret)+`]}`))
	request.Header.Set("Authorization", "stand-in")
	request.Header.Set("X-Gateway-Token", "a-token")
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	lines := bufio.NewReader(reply.Body)
	if _, err := lines.ReadString('\n'); err != nil { // the model is still waiting
		t.Fatal(err)
	}
	close(heard)
	_, _ = io.Copy(io.Discard, lines)
	if e := r.tape().Exchanges[0]; !e.Answered() || strings.Count(r.stored.String(), adapter.Mask) != 2 {
		t.Errorf("the tape is %s", &r.stored)
	}
	for _, private := range []string{secret[:5], "stand-in", "a-token", "a-cookie", "in-the-query"} {
		if strings.Contains(r.stored.String(), private) {
			t.Errorf("the tape has %s", private)
		}
	}
}

func TestAPackedRequestIsNotSent(t *testing.T) {
	r, w := newRig(t), httptest.NewRecorder()
	var lost error
	r.deck.Lost = func(err error) { lost = err }
	request := httptest.NewRequest(http.MethodPost, "/responses", strings.NewReader("packed"))
	request.Header.Set("Content-Encoding", "zstd")
	r.deck.serve(w, request, http.NotFoundHandler())
	if lost == nil || w.Code != http.StatusBadRequest {
		t.Error(w.Code, lost)
	}
}

func TestAnswersFollowTheConversationAtOnceAndSkipOutages(t *testing.T) {
	inBubble(t, func(taped *rig) {
		taped.ask("", overloaded, user("go"))
		taped.ask("", calls("c1", "ls /old"), user("go"))
		taped.ask("", calls("c2", "git show 3cac477"), user("go"), calls("c1", ""), result("c1", "[main 3cac477]"))
		again, began := taped.rerun(""), time.Now()
		again.wants("ls /new", "", user("go"))
		again.wants("git show 9e0b1d2", "", user("go"), calls("c1", ""), result("c1", "[main 9e0b1d2]"))
		again.ask("", said("live"), user("go"), calls("c2", ""), result("c2", ""))
		if fmt.Sprint(again.stuck, again.live) != "[tape.ran_out] []" || time.Since(began) >= latency {
			t.Error(again.stuck, again.live, time.Since(began))
		}

		lost := taped.rerun("")
		lost.wants("c1", "", user("go"))
		lost.ask("", said("live"), user("go"))
		stranger := taped.rerun("")
		stranger.ask("agent", said("live"), user("a task"))
		if got := fmt.Sprint(lost.stuck, lost.live, stranger.stuck, stranger.live); got != "[tape.no_answer] [] [tape.no_answer] []" {
			t.Error(got)
		}
	})
}

func withSubagents(taped *rig) {
	taped.ask("", calls("spawn", ""), user("go"))
	taped.ask("a", calls("a1", ""), user("the first task in /old"))
	taped.ask("b", calls("b1", ""), user("the second task in /old"))
	taped.ask("b", said("did second"), user("the second task in /old"), calls("b1", ""), result("b1", ""))
}

func TestSubagentsAreKnownByTheirTasksAndKeepTheirOrder(t *testing.T) {
	inBubble(t, func(taped *rig) {
		withSubagents(taped)
		again, answered := taped.rerun(""), false
		again.wants("spawn", "", user("go"))
		go func() { again.wants("b1", "x", user("the second task in /new")); answered = true }()
		time.Sleep(latency)
		if synctest.Wait(); answered {
			t.Error("the second subagent ran ahead of the first")
		}
		again.wants("a1", "y", user("the first task in /new"))
		time.Sleep(latency)
		if synctest.Wait(); !answered {
			t.Error("the second subagent still waits")
		}

		alone, began := taped.rerun(""), time.Now()
		alone.wants("spawn", "", user("go"))
		alone.deck.Player.Diverged()
		alone.wants("b1", "x", user("the second task in /new"))
		alone.wants("did second", "x", user(""), calls("b1", ""), result("b1", ""))
		if waited := time.Since(began); waited > 4*latency {
			t.Errorf("one that never came was waited for %s", waited)
		}
	})
}

func TestBackgroundWorkMayEndSoonerOrLater(t *testing.T) {
	started := []string{user("go"), calls("bg", ""), result("bg", "Command running in background with ID: b1")}
	with := func(more ...string) []string { return append(started[:3:3], more...) }
	inBubble(t, func(taped *rig) {
		taped.ask("", calls("bg", ""), user("go"))
		taped.ask("", said("waiting"), started...)
		taped.ask("", calls("after", ""), with(said("waiting"), notice("bg"))...)
		sooner := taped.rerun("")
		sooner.wants("bg", "", user("go"))
		sooner.wants("after", "", with(notice("bg"))...)

		paced, began := taped.rerun(""), time.Now()
		paced.wants("bg", "", user("go"))
		if paced.wants("waiting", "", started...); time.Since(began) < latency {
			t.Error("the command did not get the model's time")
		}
	})
	inBubble(t, func(taped *rig) {
		taped.ask("", calls("bg", ""), user("go"))
		taped.ask("", said("all done"), with(notice("bg"))...)
		later, began := taped.rerun(""), time.Now()
		later.wants("bg", "", user("go"))
		time.AfterFunc(10*latency, func() { later.deck.Player.Ended("bg") })
		if later.wants("all done", "", started...); time.Since(began).Round(latency) != 10*latency {
			t.Errorf("the answer came after %s, and not at the work's end", time.Since(began))
		}
		later.wants("all done", "", with(said("all done"), notice("bg"))...)
	})
}

func TestAForkAsksOnlyForTheRest(t *testing.T) {
	inBubble(t, func(taped *rig) {
		taped.ask("", calls("c1", ""), user("go"))
		taped.ask("", calls("c2", ""), user("go"), calls("c1", ""), result("c1", "one"))
		if read := taped.tape(); !read.EndedBy(read.Of("c2"), "c1") || read.EndedBy(read.Of("c1"), "c1") || read.EndedBy(read.Of("c2"), "c2") {
			t.Error("only c1 has ended, by the second request")
		}
		fork := taped.rerun("c2", "think again")
		fork.wants(`"output_tokens":0`, "", user("go"))
		fork.wants("live", "", user("go"), calls("c1", ""), result("c1", "one"))
		fork.wants("live", "", user("go"), calls("c1", ""), result("c1", "one"), calls("c3", ""), result("c3", ""))
		if len(fork.live) != 2 || !strings.Contains(fork.live[1], `"one"}]},{"role":"user","content":[{"type":"text","text":"think again"}]},{"role":"assistant"`) {
			t.Errorf("the model got %q", fork.live)
		}
		if own := fork.tape().Exchanges; !own[0].Answer.Played || own[1].Answer.Played || own[1].Sent.Words() != "think again" {
			t.Errorf("the fork's tape is %s", &fork.stored)
		}
	})
}

func TestNobodyPaysBeforeTheForkIsReached(t *testing.T) {
	inBubble(t, func(taped *rig) {
		withSubagents(taped)
		fork := taped.rerun("a1")
		fork.wants("spawn", "", user("go"))
		fork.ask("x", said("live"), user("the second task in /new"))
		if fmt.Sprint(fork.stuck, fork.live) != "[tape.no_answer] []" {
			t.Error(fork.stuck, fork.live)
		}
	})
}
