package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/store/modelapi"
	"github.com/metaharness/metaharness/internal/store/tape"
	"github.com/metaharness/metaharness/internal/view/calltext"
	"github.com/metaharness/metaharness/protocol"
)

// A tapeView has each system prompt and each set of tools once.
type tapeView struct {
	Parent   tape.Parent   `json:"parent,omitzero"`
	Requests []requestView `json:"requests"`
	Systems  [][]*excerpt  `json:"systems"`
	Toolsets [][]field     `json:"toolsets"`
	Limit    int           `json:"limit"` // on each text

	texts            *allowance
	systems, offered []*modelapi.Request // the first that had each
}

type requestView struct {
	Number  int              `json:"number"`
	Agent   string           `json:"agent,omitzero"`
	Purpose modelapi.Purpose `json:"purpose"`
	Path    string           `json:"path"`
	Model   string           `json:"model"`
	Gist    string           `json:"gist"`

	System  int        `json:"system"` // these two are places in the tape's lists
	Tools   int        `json:"tools"`
	Changed []string   `json:"changed,omitzero"` // which of them, since the conversation's last request
	Entries int        `json:"entries"`
	New     []itemView `json:"new"`

	AtMS   int64       `json:"at_ms"`
	Answer *answerView `json:"answer,omitzero"`
}

type answerView struct {
	Status  int             `json:"status"`
	Played  bool            `json:"played,omitzero"`
	Cut     bool            `json:"cut,omitzero"`
	Error   *excerpt        `json:"error,omitzero"`
	FirstMS int64           `json:"first_ms"`
	TookMS  int64           `json:"took_ms"`
	Usage   protocol.Tokens `json:"usage"`
	Items   []itemView      `json:"items"`
}

type itemView struct {
	Kind   modelapi.Kind `json:"kind"`
	Role   modelapi.Role `json:"role"`
	Name   string        `json:"name,omitzero"`
	CallID string        `json:"call_id,omitzero"`
	Words  *excerpt      `json:"words"`
}

func viewTape(t *tape.Tape, budget int) *tapeView {
	v := &tapeView{Parent: t.Start.Parent, texts: newAllowance(budget)}
	for _, e := range t.Exchanges {
		v.Requests = append(v.Requests, v.request(e))
	}
	v.Limit = v.texts.limit
	return v
}

func (v *tapeView) request(e *tape.Exchange) requestView {
	sent, fresh := e.Sent, e.New()
	if len(sent.Entries) == 0 && e.Body != nil {
		fresh = []modelapi.Item{{Kind: modelapi.Other, Role: modelapi.System, Text: calltext.Indented(e.Body.Join())}}
	}
	shown := requestView{
		Number: e.Number, Agent: e.Agent, Purpose: sent.Purpose, Path: e.Path, Model: sent.Model, Gist: gistOf(fresh),
		System: v.system(sent), Tools: v.tools(sent), Entries: len(sent.Entries), New: v.items(fresh), AtMS: e.At.Duration().Milliseconds(),
	}
	if e.Before != nil && !slices.Equal(e.Before.Sent.System, sent.System) {
		shown.Changed = append(shown.Changed, "system prompt")
	}
	if e.Before != nil && !e.Before.Sent.HasToolsOf(sent) {
		shown.Changed = append(shown.Changed, "tools")
	}
	if a := e.Answer; a != nil {
		shown.Answer = &answerView{
			Status: a.Status, Played: a.Played, Cut: a.Cut, Usage: e.Said.Usage, Items: v.items(e.Said.Items),
			FirstMS: (a.First - e.At).Duration().Milliseconds(), TookMS: (a.End - e.At).Duration().Milliseconds(),
		}
		if words := cmp.Or(e.Said.Error, a.Text); words != "" {
			shown.Answer.Error = v.texts.take(words)
		} else if len(e.Said.Items) == 0 && a.Body != nil {
			shown.Answer.Items = v.items([]modelapi.Item{{Kind: modelapi.Other, Role: modelapi.Model, Text: calltext.Indented(a.Body)}})
		}
	}
	return shown
}

// gistOf prefers what a user or a tool said to what the vendor added.
func gistOf(items []modelapi.Item) string {
	var words []string
	for _, item := range items {
		if item.Role == modelapi.User {
			words = append(words, abridged(item.Text, shortestExcerpt))
		}
	}
	if words == nil && len(items) > 0 {
		words = []string{items[len(items)-1].Text}
	}
	return abridged(strings.Join(words, " "), shortestExcerpt/2)
}

func (v *tapeView) items(items []modelapi.Item) (shown []itemView) {
	for _, item := range items {
		shown = append(shown, itemView{item.Kind, item.Role, item.Name, item.CallID, v.texts.take(item.Text)})
	}
	return shown
}

func (v *tapeView) system(sent *modelapi.Request) int {
	if i := slices.IndexFunc(v.systems, func(r *modelapi.Request) bool { return slices.Equal(r.System, sent.System) }); i >= 0 {
		return i
	}
	var blocks []*excerpt
	for _, block := range sent.System {
		blocks = append(blocks, v.texts.take(block))
	}
	v.systems, v.Systems = append(v.systems, sent), append(v.Systems, blocks)
	return len(v.systems) - 1
}

func (v *tapeView) tools(sent *modelapi.Request) int {
	if i := slices.IndexFunc(v.offered, sent.HasToolsOf); i >= 0 {
		return i
	}
	var tools []field
	for _, tool := range sent.Tools {
		tools = append(tools, field{tool.Name, v.texts.take(strings.TrimSpace(tool.Description + "\n\n" + calltext.Indented(tool.Schema)))})
	}
	v.offered, v.Toolsets = append(v.offered, sent), append(v.Toolsets, tools)
	return len(v.offered) - 1
}
