package clients

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/dev/vendortest"
	"github.com/metaharness/metaharness/protocol"
)

// ofTheWire hold for the clients that start the program, and need no vendor.
var ofTheWire = map[string]func(*stage){
	"an unknown event is passed on":         unknownEventPasses,
	"memory is flat":                        memoryIsFlat,
	"a program that dies is an error":       deathIsError,
	"output that is no event is an error":   junkIsError,
	"a missing program is an error":         missingIsError,
	"an unknown option is refused":          unknownOptionIsRefused,
	"options become flags":                  optionsBecomeFlags,
	"a run that is refused late is refused": failedSetupIsRefused,
	"the host's death ends a setup":         deathEndsSetup,
	"a command with an id gets its result":  ownIDIsAnswered,
}

func TestClientsOfTheWire(t *testing.T) {
	drivers, program := wireDrivers(t), vendortest.Metaharness(t)
	for name, behave := range ofTheWire {
		for _, driver := range drivers {
			t.Run(name+"/"+driver.Name, func(t *testing.T) {
				t.Parallel()
				behave(newStage(t, driver, program))
			})
		}
	}
}

// standIn puts a shell script in the program's place.
func (s *stage) standIn(script string) {
	program := s.dir + "/program"
	s.save("script", "#!/bin/sh\n"+script)
	// A file that this process had open for writing could be busy when a parallel test starts it.
	s.shell("cp script program && chmod +x program")
	s.env = append(s.env, "METAHARNESS_BIN="+program)
}

func eventLine(seq int, members string) string {
	return fmt.Sprintf(`{"format":%q,"seq":%d,"run":"r",%s}`+"\n", protocol.EventFormat, seq, members)
}

const closed = `"event":"stream.closed","exit_code":0,"detail":null`

func unknownEventPasses(s *stage) {
	long := strings.Repeat("é\u2028", 1<<20) // which chunks cut within a character
	events := eventLine(1, `"event":"forecast","outlook":"fine"`) + eventLine(2, `"event":"text","later":1,"text":"`+long+`"`)
	s.standIn("cat " + s.save("events", events+eventLine(3, closed)))
	s.same("the last note", Note{Note: "result"}, s.play())
	if len(s.lines) != 3 || !strings.Contains(s.lines[0], `"fine"`) || !strings.Contains(s.lines[1], `"later"`) {
		s.Fatal("the events were not passed on as they came")
	}
	if all[*protocol.Text](s.events)[0].Text != long {
		s.Error("a long text was changed")
	}
}

func memoryIsFlat(s *stage) {
	const count, size = 10_001, 10_000
	line := strings.Replace(eventLine(0, `"event":"text","text":"`+strings.Repeat("x", size)+`"`), `"seq":0`, `"seq":&`, 1)
	s.standIn(fmt.Sprintf("seq %d | sed 's|.*|%s|'; cat %s", count, strings.TrimSpace(line), s.save("end", eventLine(count+1, closed))))
	s.Quiet = true
	s.same("the last note", Note{Note: "result"}, s.play())
	var held []float64
	for _, note := range s.notes[:len(s.notes)-1] {
		held = append(held, note.Held)
	}
	if len(held) != 11 || slices.Max(held)-slices.Min(held) > count*size/10 {
		s.Errorf("over %d MB of events, the embedder held %.0f bytes", count*size/1_000_000, held)
	}
}

func (s *stage) failsWith(kind, words string) Note {
	s.Helper()
	last := s.play()
	if last.Note != kind || !strings.Contains(last.Message, words) {
		s.Errorf("got %+v, want %s with %q", last, kind, words)
	}
	return last
}

func deathIsError(s *stage) {
	s.standIn("cat " + s.save("events", eventLine(1, `"event":"turn.started"`)+`{"form`) +
		"; read command; echo last words >&2; kill -9 $$")
	s.Steps = []Step{{"turn.started", [][]string{{"steer", "Left."}}}}
	s.failsWith("error", "left no verdict: last words")
	s.noted("error", "error")
}

func junkIsError(s *stage) {
	s.standIn(`echo '{"format":"metaharness.event/2"}'; exec sleep 600`)
	s.failsWith("error", "metaharness.event/2")
}

func missingIsError(s *stage) {
	s.env = append(s.env, "METAHARNESS_BIN="+s.dir+"/nowhere")
	s.same("the fix", "check METAHARNESS_BIN", s.failsWith("error", "nowhere could not be started").Fix)
}

func unknownOptionIsRefused(s *stage) {
	s.Options["sand_box"] = true
	s.same("the fix", "see `metaharness run --help`", s.failsWith("refused", "unknown flag: --sand-box").Fix)
}

func optionsBecomeFlags(s *stage) {
	s.standIn(`printf '%s\n' "$@" "$MARK" > ` + s.dir + "/words; cat " + s.save("end", eventLine(1, closed)))
	s.Options = map[string]any{
		"hermetic": false, "stock": false, "offer": []string{}, "allow": []string{}, "model": nil,
		"env": []string{"A=1,2", "B"}, "max_budget_usd": 2.5, "max_turns": 3, "cwd": "-x",
		"environ": map[string]string{"MARK": "its own", "PATH": os.Getenv("PATH")},
	}
	s.play()
	words := strings.Split(strings.TrimSpace(string(must(os.ReadFile(s.dir+"/words")))), "\n")
	slices.Sort(words)
	s.same("the words", []string{
		"--", "--cwd=-x", "--env=A=1,2", "--env=B", "--hermetic=off", "--max-budget-usd=2.5", "--max-turns=3",
		"--offer=", "--output=jsonl", "--stock=false", "claude", "its own", "run",
	}, words)
}

func withSetup(s *stage, setup string) {
	s.Options = map[string]any{"hermetic": true, "setup": setup, "solution": "true", "check": "true"}
}

func failedSetupIsRefused(s *stage) {
	withSetup(s, "exit 7")
	s.failsWith("refused", "setup")
	s.same("how often stream.closed came", 1, len(all[*protocol.StreamClosed](s.events)))
}

func deathEndsSetup(s *stage) {
	withSetup(s, "exec sleep 600")
	s.Options["prompt"] = "Go ahead"
	s.start()
	s.eventually("the setup runs", func() bool { return slices.Contains(s.leftovers(), "sleep 600") })
	s.killEmbedder()
}

func ownIDIsAnswered(s *stage) {
	result := eventLine(2, `"event":"command.result","id":"\1","outcome":{"applies_at":"now"}`)
	s.standIn(fmt.Sprintf(`cat %s; head -n 1 | sed 's|.*"id": *"\([^"]*\)".*|%s|'; cat %s`,
		s.save("start", eventLine(1, `"event":"turn.started"`)), strings.TrimSpace(result), s.save("end", eventLine(3, closed))))
	s.Steps = []Step{{"turn.started", [][]string{{"send", `{"id":"mine","command":"finish"}`}}}}
	s.play()
	s.noted("send now", "result")
}

// The program gives up on a stalled reader once it must end, and the verdict would be lost.
func TestAnAbortedRunIsReadToItsEnd(t *testing.T) {
	drivers := wireDrivers(t)
	s := newStage(t, drivers[slices.IndexFunc(drivers, func(d Driver) bool { return d.Name == "typescript" })], "")
	long := eventLine(2, `"event":"text","text":"`+strings.Repeat("x", 1<<20)+`"`)
	s.standIn(fmt.Sprintf("trap '' TERM; cat %s; timeout 30 cat %s; touch %s/written",
		s.save("start", eventLine(1, `"event":"turn.started"`)), s.save("rest", strings.Repeat(long, 4)+eventLine(3, closed)), s.dir))
	s.Steps = []Step{{"turn.started", [][]string{{"abort", s.dir + "/written"}}}}
	s.same("the last note", Note{Note: "result"}, s.play())
}
