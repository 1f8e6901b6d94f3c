package deck

import (
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/store/modelapi"
	"github.com/metaharness/metaharness/internal/store/tape"
)

const never = tape.Moment(math.MaxInt64)

// A cue is a taped exchange that a rerun may ask for.
type cue struct {
	*tape.Exchange
	thread *thread // nil for a request outside a conversation
	// due is its answer's place in the order of all.
	due   tape.Moment
	paced bool     // it takes as long as the model did
	says  []string // messages that joined the conversation with it

	arrived, released bool
}

// A thread is one agent's conversation.
type thread struct {
	modelapi.Speaker // as it is on the tape
	cues             []*cue

	bound  bool // to one of the rerun's
	astray bool // it did not come when it was due, and is not waited for
	live   bool
	last   *cue
	// told are the messages that the vendor does not know of. They last until the conversation is summed up.
	told   []modelapi.Message
	summed bool
}

func (t *thread) after(c *cue) *cue {
	if i := slices.Index(t.cues, c) + 1; i < len(t.cues) {
		return t.cues[i]
	}
	return nil
}

func layOut(t *tape.Tape) (cues []*cue, threads []*thread) {
	for _, e := range withoutRetries(t.Exchanges) {
		c := &cue{Exchange: e, due: never}
		if e.Answer != nil {
			c.due = e.Answer.First
		}
		if cues = append(cues, c); !e.Sent.Purpose.InConversation() {
			continue
		}
		i := slices.IndexFunc(threads, func(t *thread) bool { return t.Speaker == e.Speaker })
		if i < 0 {
			i, threads = len(threads), append(threads, &thread{Speaker: e.Speaker})
		}
		c.thread, threads[i].cues = threads[i], append(threads[i].cues, c)
	}
	pace(cues)
	holdReports(cues)
	return cues, threads
}

// withoutRetries leaves out each outage that the same request later got past, since the vendor would only wait it out again.
func withoutRetries(exchanges []*tape.Exchange) (kept []*tape.Exchange) {
	type attempt struct {
		modelapi.Speaker
		purpose  modelapi.Purpose
		lastCall string
		streams  bool
	}
	answered := map[attempt]bool{}
	for _, e := range slices.Backward(exchanges) {
		same := attempt{e.Speaker, e.Sent.Purpose, e.Sent.LastCall(), e.Sent.Streams}
		if isOutage(e.Answer) && answered[same] {
			continue
		}
		answered[same] = e.Answered()
		kept = append(kept, e)
	}
	slices.Reverse(kept)
	return kept
}

func isOutage(answer *tape.Answer) bool {
	passing := []int{http.StatusUnauthorized, http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests}
	return answer == nil || answer.Status >= http.StatusInternalServerError || slices.Contains(passing, answer.Status)
}

var (
	leftRunning  = text.Pattern(`in (the )?background.{0,20} with ID|running with (session|cell) ID|"session_id": ?\d`)
	sendsBehind  = text.Pattern(`[^&>|<]\s&(\s|\\+n|\\*"|\)|$)`)
	noneRunning  = "<command_sessions>none"
	carriesFiles = text.Pattern(`^(Write|Edit|apply_patch)$`)
)

// pace marks the answers that came while a command ran in the background. That command had the
// model's time to get on in, and what the agent found next may depend on it.
func pace(cues []*cue) {
	running := map[string]*thread{} // by call
	detached := false
	for _, c := range cues {
		for _, item := range c.Sent.Fresh() {
			if item.Kind == modelapi.Result && leftRunning().MatchString(item.Text) {
				running[item.CallID] = c.thread
			}
			for id, owner := range running {
				if slices.Contains(item.Noticed(), id) || owner == c.thread && strings.HasPrefix(item.Text, noneRunning) {
					delete(running, id)
				}
			}
		}
		c.paced = detached || len(running) > 0
		for _, item := range c.Said.Items {
			// Nothing says when such a command ends.
			detached = detached || item.Kind == modelapi.Call && !carriesFiles().MatchString(item.Name) && sendsBehind().MatchString(item.Text)
		}
	}
}

// holdReports keeps a subagent's last answer back until its parent has sent the last request that did not tell of it.
func holdReports(cues []*cue) {
	for i, c := range cues {
		if c.thread == nil || c.Agent == "" || !c.Answered() || len(c.Said.Calls()) > 0 {
			continue
		}
		opening, _, _ := strings.Cut(strings.TrimSpace(c.Said.Text()), "\n")
		reports := func(item modelapi.Item) bool { return item.Notice && strings.Contains(item.Text, opening) }
		for _, later := range cues[i+1:] {
			if later.thread != c.thread && later.Before != nil && later.At > c.due && slices.ContainsFunc(later.Sent.Fresh(), reports) {
				c.due = max(c.due, later.Before.At+1)
				break
			}
		}
	}
}
