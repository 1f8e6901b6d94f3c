package walk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/metaharness/metaharness/internal/selftest/pack"
	"github.com/metaharness/metaharness/internal/selftest/pack/fixture"
	"github.com/metaharness/metaharness/internal/selftest/pack/screen"
)

// The client can drop a key: 2.1.358 ignores Enter in a dialog that has just
// opened. So a key that has had no effect is pressed again: soon if twice does
// no harm, and otherwise only once a slow machine can't be the reason.
const (
	soon       = 2 * time.Second
	lastResort = 15 * time.Second
)

// A client is one interactive session. Each action waits until the screen shows
// its effect, and after the first that fails the others do nothing.
type client struct {
	stage    *stage
	ctx      context.Context
	terminal *screen.Terminal
	seen     string // the screen that the last wait ended on
	err      error
}

func (s *stage) session(ctx context.Context, notes []string, use func(*client)) error {
	server, command, err := s.play(notes, s.client)
	if err != nil {
		return err
	}
	defer server.Close()
	terminal, err := screen.Start(command)
	if err != nil {
		return err
	}
	c := &client{stage: s, ctx: ctx, terminal: terminal}
	c.await("the prompt", showing(`(?m)^❯`))
	use(c)
	return cmp.Or(c.err, terminal.Close())
}

type sight func(text string) bool

func showing(pattern string) sight { return regexp.MustCompile(pattern).MatchString }

func showingAll(texts ...string) sight {
	return func(shown string) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(shown, text) })
	}
}

// atPrompt tells the box, which has a rule under it, from the lines that were sent.
func atPrompt(line string) sight { return showing(`(?m)^❯.` + regexp.QuoteMeta(line) + ` *\n─`) }

func (c *client) fail(what string, err error) {
	c.err = &stop{fmt.Errorf("waiting for %s: %w", what, err), c.seen}
}

func (c *client) await(what string, wanted sight) { c.press("", patience, what, wanted) }

func (c *client) press(key string, again time.Duration, what string, wanted sight) {
	ctx, cancel := context.WithTimeoutCause(c.ctx, patience, errHung)
	defer cancel()
	for c.err == nil {
		c.terminal.Press(key)
		attempt, cancel := context.WithTimeout(ctx, again)
		var err error
		c.seen, err = c.terminal.Wait(attempt, wanted)
		cancel()
		if err == nil {
			return
		}
		if errors.Is(err, screen.ErrEnded) || ctx.Err() != nil {
			c.fail(what, err)
		}
	}
}

func (c *client) note(step pack.StepName) {
	if c.err == nil {
		c.err = c.stage.note(step, c.seen)
	}
}

// enter types a line. Enter comes apart from it, or the client takes both for a paste.
func (c *client) enter(line, what string, effect sight) {
	const clearLine = "\x15"
	c.press(clearLine+line, soon, fmt.Sprintf("%q at the prompt", line), atPrompt(line))
	c.press(screen.Enter, lastResort, what, effect) // a second one would act on what the first has opened
}

// serverList is under the list's heading. The heading itself also shows among the completions.
const serverList = "1 server"

// listServers also waits until the client has connected or given up, so that no prompt outruns the server.
func (c *client) listServers() {
	c.enter("/mcp", "the list of servers", showingAll(serverList))
	c.await("the server to connect or fail", showing(`❯.*`+fixture.Server+`.*1 tool|❯.*`+pack.FailedMark))
}

func (c *client) closeList() {
	c.press(screen.Escape, lastResort, "the list to close", func(text string) bool { return !strings.Contains(text, serverList) })
}

func (c *client) prompt(note string) {
	line := "Append " + note
	typed := atPrompt(line)
	c.enter(line, "the prompt to be taken", func(text string) bool { return strings.Contains(text, line) && !typed(text) })
}

// tickDialog leaves the button as the only difference between the two answers.
func (c *client) tickDialog(note string) {
	dialog, ticked, over := showingAll(pack.Dialog(note)...), showing(`Approve one run.*(☒|Yes)`), showingAll(pack.Closing(note))
	c.await("the dialog", func(text string) bool { return dialog(text) || over(text) })
	if c.err == nil && !dialog(c.seen) {
		c.fail("the dialog", errors.New("the call ended without one"))
	}
	c.press("y", soon, "the box to be ticked", func(text string) bool { return dialog(text) && ticked(text) })
}

func (c *client) choose(button string) {
	c.press(screen.Down, lastResort, "the focus on Accept", showing(`❯ Accept`))
	if button != "Accept" {
		c.press(screen.Down, lastResort, "the focus on "+button, showing(`❯ `+button))
	}
	c.press(screen.Enter, soon, "the dialog to close", func(text string) bool { return !strings.Contains(text, "requests your input") })
}

func (c *client) awaitClosing(note string) {
	c.await("the end of the turn", func(text string) bool {
		return strings.Contains(text, pack.Closing(note)) && !strings.Contains(text, "esc to interrupt")
	})
}

// exitAt takes the step once the session's processes are gone, so that the log
// has all that they did. Its screen is the last one before leaving.
func (c *client) exitAt(step pack.StepName) {
	last := c.seen
	c.enter("/exit", "the client to exit", func(string) bool { return c.terminal.Ended() })
	if c.err == nil {
		c.seen = last
		c.note(step)
	}
}
