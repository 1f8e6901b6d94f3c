package modelapi

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/protocol"
)

// An Answer is what a model said.
type Answer struct {
	ID, Model string
	Items     []Item
	Usage     protocol.Tokens // its input is the uncached part alone
	Error     string
	// Ended says that the API sent the event which closes a stream.
	Ended bool
}

// Calls lists the ids of its calls.
func (a *Answer) Calls() (ids []string) {
	for _, item := range a.Items {
		if item.Kind == Call {
			ids = append(ids, item.CallID)
		}
	}
	return ids
}

// Text joins what it says in words.
func (a *Answer) Text() (words string) {
	for _, item := range a.Items {
		if item.Kind == Text {
			words += item.Text
		}
	}
	return words
}

type usage struct {
	Input        *int64 `json:"input_tokens"`
	Output       *int64 `json:"output_tokens"`
	CacheRead    *int64 `json:"cache_read_input_tokens"`
	CacheWrite   *int64 `json:"cache_creation_input_tokens"`
	InputDetails struct {
		Cached *int64 `json:"cached_tokens"`
	} `json:"input_tokens_details"`
	OutputDetails struct {
		Reasoning *int64 `json:"reasoning_tokens"`
		Thinking  *int64 `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
}

// An envelope is a whole answer, or what a stream says of the whole.
type envelope struct {
	ID      string         `json:"id"`
	Model   string         `json:"model"`
	Content jsontext.Value `json:"content"`
	Output  jsontext.Value `json:"output"`
	Usage   usage          `json:"usage"`
	Error   struct {
		Message string `json:"message"`
	} `json:"error"`
}

func (a *Answer) take(e envelope) {
	a.ID, a.Model, a.Error = cmp.Or(e.ID, a.ID), cmp.Or(e.Model, a.Model), cmp.Or(e.Error.Message, a.Error)
	u, tokens := e.Usage, &a.Usage
	if cached := u.InputDetails.Cached; cached != nil && u.Input != nil {
		u.Input, u.CacheRead = new(*u.Input-*cached), cached
	}
	tokens.InputTokens = cmp.Or(u.Input, tokens.InputTokens)
	tokens.OutputTokens = cmp.Or(u.Output, tokens.OutputTokens)
	tokens.CacheReadInputTokens = cmp.Or(u.CacheRead, tokens.CacheReadInputTokens)
	tokens.CacheCreationInputTokens = cmp.Or(u.CacheWrite, tokens.CacheCreationInputTokens)
	tokens.ThinkingTokens = cmp.Or(u.OutputDetails.Reasoning, u.OutputDetails.Thinking, tokens.ThinkingTokens)
}

// ReadAnswer takes one that was not streamed.
func ReadAnswer(body jsontext.Value) *Answer {
	var whole envelope
	decode(body, &whole)
	a := &Answer{Items: slices.Concat(itemsOf(whole.Content, Model), itemsOf(whole.Output, Model))}
	a.take(whole)
	return a
}

var closingEvents = strings.Fields("message_stop error response.completed response.failed response.incomplete")

// Answer puts a stream together.
func (s Stream) Answer() *Answer {
	a := &Answer{}
	blocks := map[int]int{} // the item of each open block
	for _, data := range s {
		var event struct {
			Type     string         `json:"type"`
			Index    int            `json:"index"`
			Message  jsontext.Value `json:"message"`
			Response envelope       `json:"response"`
			Block    jsontext.Value `json:"content_block"`
			Item     jsontext.Value `json:"item"`
			Delta    jsontext.Value `json:"delta"`
		}
		var own, message envelope
		decode(data, &event)
		decode(data, &own)
		decode(event.Message, &message)
		for _, e := range []envelope{message, event.Response, own} {
			a.take(e)
		}
		a.Ended = a.Ended || slices.Contains(closingEvents, event.Type)
		switch event.Type {
		case "content_block_start":
			for _, item := range itemsOf(event.Block, Model) {
				blocks[event.Index], a.Items = len(a.Items), append(a.Items, item)
			}
		case "content_block_delta":
			if i, open := blocks[event.Index]; open {
				a.Items[i].add(event.Delta)
			}
		case "response.output_item.done":
			a.Items = append(a.Items, itemsOf(event.Item, Model)...)
		}
	}
	return a
}

func (i *Item) add(value jsontext.Value) {
	delta, _ := Split(value) // one of another shape adds nothing
	words := loosejson.Unquote(delta.value(pieceNames[loosejson.Unquote(delta.value("type"))]))
	if i.Kind == Call && i.Text == "{}" && words != "" {
		i.Text = ""
	}
	i.Text += words
}

// An Edit changes an answer on its way to another run.
type Edit struct {
	Words func(string) string
	// Free sets every count of tokens to zero.
	Free bool
}

// sealed are the members that the API checks when they come back to it, and those that join an answer's parts.
var sealed = strings.Fields("thinking signature data encrypted_content type id item_id call_id")

// Apply edits an event, or an answer that was not streamed.
func (e Edit) Apply(value jsontext.Value) jsontext.Value {
	var edited bytes.Buffer
	decoder, encoder := jsontext.NewDecoder(bytes.NewReader(value), AsWritten), jsontext.NewEncoder(&edited, AsWritten)
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return value
		}
		within, count := decoder.StackIndex(decoder.StackDepth())
		isName, at := within == '{' && count%2 == 1, decoder.StackPointer()
		switch {
		case token.Kind() == '"' && !isName && !slices.Contains(sealed, at.LastToken()):
			if words := e.Words(token.String()); words != token.String() {
				token = jsontext.String(words)
			}
		case token.Kind() == '0' && e.Free && strings.Contains(string(at), "/usage/"):
			token = jsontext.Int(0)
		}
		if encoder.WriteToken(token) != nil {
			return value
		}
		if decoder.StackDepth() == 0 {
			return bytes.TrimSpace(edited.Bytes())
		}
	}
}
