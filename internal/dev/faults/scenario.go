package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// A scenario is all that a seed fixes of one run.
type scenario struct {
	mode    string   // the flag that says where the agent works
	asks    bool     // we decide each call, as an embedder
	turns   []string // the model's, with $EFFECTS for the folder of effects
	endless bool     // some background command never ends
	// effects are the files that the calls would leave, one each, and whether the call is to be allowed.
	effects map[string]bool
	strikes []strike
}

// A strike is a fault, and when it comes.
type strike struct {
	fault
	event string // empty for the start of the process
	nth   int
	delay time.Duration
}

func (s strike) String() string {
	if s.event == "" {
		return fmt.Sprintf("%s %s after the start", s.name, s.delay)
	}
	return fmt.Sprintf("%s %s after %s %d", s.name, s.delay, s.event, s.nth)
}

// moments are events of which every run has at least so many.
var moments = []strike{
	{}, {event: "tool.requested", nth: 8}, {event: "tool.requested", nth: 8}, {event: "tool.decided", nth: 8},
	{event: "tool.decided", nth: 8}, {event: "tool.result", nth: 4}, {event: "injection", nth: 6},
	{event: "turn.ended", nth: 1}, {event: "turn.ended", nth: 2}, {event: "session.ended", nth: 1},
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// draw leaves one run in twenty without a fault, to show that the work gets done.
func draw(seed uint64, number int) scenario {
	random := rand.New(rand.NewPCG(seed, uint64(number)))
	s := scenario{
		mode: pick(random, "--workspace=.", "--cwd=.", "--hermetic=off", "--sandbox"),
		asks: random.IntN(2) == 0, effects: map[string]bool{},
	}
	s.drawWork(random)
	if random.IntN(20) == 0 {
		return s
	}
	for range pick(random, 1, 1, 2) {
		next := pick(random, moments...)
		next.fault = pick(random, faults...)
		next.delay = pick(random, 0, 0, time.Duration(random.IntN(100))*time.Millisecond)
		if next.event == "" {
			next.delay = time.Duration(random.IntN(600)) * time.Millisecond
		} else {
			next.nth = 1 + random.IntN(next.nth)
		}
		s.strikes = append(s.strikes, next)
	}
	return s
}

// strays outlive the call that starts them, and escape it in each usual way.
const strays = "sleep 600 >/dev/null 2>&1 & setsid sleep 600 >/dev/null 2>&1 & " +
	"(env -i setsid nohup sleep 600 >/dev/null 2>&1 &); "

// drawWork has a background command, a background subagent and a workflow in every run.
func (s *scenario) drawWork(random *rand.Rand) {
	shell := func(before, input string) string {
		name := fmt.Sprintf("effect-%d-", len(s.effects))
		allowed := before != "" || random.IntN(3) > 0
		s.effects[name] = allowed
		command := before + "touch $EFFECTS/" + name
		if !allowed && !s.asks {
			command += "; " + blockedCommand
		}
		return fmt.Sprintf("{call: {op: shell, command: %q, input: {%s}}}", command, input)
	}
	nap := func() string { return fmt.Sprintf("sleep 0.%d; ", random.IntN(6)) }
	work := func() string {
		return "[" + strings.Join([]string{shell(nap(), ""), shell("", ""), shell("", ""), "{text: over}"}, ", ") + "]"
	}
	const background = "run_in_background: true"
	const workflow = `"export const meta = {name: 'w', description: 'd'}\nawait agent('task-of-the-workflow')"`
	s.turns = []string{
		shell(strays, ""), shell("", ""), shell(nap(), background),
		"{call: {op: subagent.spawn, prompt: task-of-the-agent, input: {" + background + "}, turns: " + work() + "}}",
		"{call: {tool: Workflow, input: {script: " + workflow + "}, prompt: task-of-the-workflow, turns: " + work() + "}}",
	}
	if s.endless = random.IntN(6) == 0; s.endless {
		s.turns = append(s.turns, "{call: {op: shell, command: sleep 600, input: {"+background+"}}}")
	}
	random.Shuffle(len(s.turns), func(i, j int) { s.turns[i], s.turns[j] = s.turns[j], s.turns[i] })
	s.turns = append(s.turns, "{text: waiting}", shell("", ""), "{text: done}")
}

func (s scenario) has(property func(fault) bool) bool {
	return slices.ContainsFunc(s.strikes, func(next strike) bool { return property(next.fault) })
}
