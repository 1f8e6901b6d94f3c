package otlp

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/view/export/conversation"
)

// Collectors refuse a request that is too large or too deeply nested, with all the spans in it.
const (
	longestText  = 128 << 10
	deepestValue = 16
)

// attributes leave out what is not known.
type attributes []attribute

func (a *attributes) put(key string, v value) { *a = append(*a, attribute{key, v}) }

func (a *attributes) text(key, s string) {
	if s != "" {
		a.put(key, text(s))
	}
}

func (a *attributes) count(key string, n int64) { a.put(key, value{Int: &n}) }

func (a *attributes) texts(key string, all []string) {
	var items []value
	for _, s := range all {
		items = append(items, text(s))
	}
	a.list(key, items)
}

func (a *attributes) list(key string, items []value) {
	if len(items) > 0 {
		a.put(key, array(items...))
	}
}

func (a *attributes) usage(tokens conversation.Tokens) {
	a.count("gen_ai.usage.input_tokens", tokens.Input)
	a.count("gen_ai.usage.output_tokens", tokens.Output)
	if tokens.CacheRead > 0 {
		a.count("gen_ai.usage.cache_read.input_tokens", tokens.CacheRead)
	}
	if tokens.CacheWrite > 0 {
		a.count("gen_ai.usage.cache_write.input_tokens", tokens.CacheWrite)
		a.count("gen_ai.usage.cache_creation.input_tokens", tokens.CacheWrite) // its old name, which more readers know
	}
	if tokens.Reasoning > 0 {
		a.count("gen_ai.usage.reasoning.output_tokens", tokens.Reasoning)
	}
}

func text(s string) value {
	if len(s) > longestText {
		s = fmt.Sprintf("%s… [cut; the record has all %d bytes]", strings.ToValidUTF8(s[:longestText], ""), len(s))
	}
	return value{String: new(strings.ToValidUTF8(s, "\ufffd"))}
}

func array(items ...value) value        { return value{Array: &list[value]{items}} }
func object(members ...attribute) value { return value{Object: &list[attribute]{members}} }

// structured turns JSON into a value, as the conventions want for content.
func structured(raw []byte) value {
	if len(raw) > longestText {
		return text(string(raw))
	}
	return readValue(loosejson.NewDecoder(raw))
}

// readValue needs no check of errors: the event was read as JSON, and a decoder that has failed gives no token.
func readValue(decoder *jsontext.Decoder) value {
	kind := decoder.PeekKind()
	if (kind == '{' || kind == '[') && decoder.StackDepth() >= deepestValue {
		raw, _ := decoder.ReadValue()
		return text(string(raw))
	}
	token, _ := decoder.ReadToken()
	more := func() bool { return strings.ContainsRune(`"{[0tfn`, rune(decoder.PeekKind())) }
	switch kind {
	case '"':
		return text(token.String())
	case 't', 'f':
		return value{Bool: new(kind == 't')}
	case '0':
		return number(token.String())
	case '[':
		var items []value
		for more() {
			items = append(items, readValue(decoder))
		}
		_, _ = decoder.ReadToken()
		return array(items...)
	case '{':
		var members attributes
		for more() {
			name, _ := decoder.ReadToken()
			key := name.String()
			members.put(key, readValue(decoder))
		}
		_, _ = decoder.ReadToken()
		return object(members...)
	}
	return value{}
}

func number(digits string) value {
	if whole, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return value{Int: &whole}
	}
	if real, _ := strconv.ParseFloat(digits, 64); !math.IsInf(real, 0) {
		return value{Double: &real}
	}
	return text(digits)
}

// said is a message in the conventions' form.
func said(role string, parts ...value) value {
	return object(attribute{"role", text(role)}, attribute{"parts", array(parts...)})
}

// answered is a message of the model's.
func answered(finishReason string, parts ...value) value {
	message := said("assistant", parts...)
	message.Object.Values = append(message.Object.Values, attribute{"finish_reason", text(finishReason)})
	return message
}

func part(kind, content string) value {
	return object(attribute{"type", text(kind)}, attribute{"content", text(content)})
}

func replyOf(step *conversation.Step) value {
	var parts []value
	if step.Reasoning != "" {
		parts = append(parts, part("reasoning", step.Reasoning))
	}
	if step.Text != "" {
		parts = append(parts, part("text", step.Text))
	}
	if len(step.Calls) == 0 {
		return answered("stop", parts...)
	}
	for _, call := range step.Calls {
		parts = append(parts, object(
			attribute{"type", text("tool_call")}, attribute{"id", text(call.Request.CallID)},
			attribute{"name", text(call.Request.Name)}, attribute{"arguments", structured(call.Request.Input)},
		))
	}
	return answered("tool_call", parts...)
}
