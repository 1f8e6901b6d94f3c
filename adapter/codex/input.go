package codex

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/adapter/internal/wire"
)

// An input is one part of a message.
type input struct {
	Type string `json:"type"`
	Text string `json:"text,omitzero"`
	URL  string `json:"url,omitzero"`
}

func (s *session) inputOf(m wire.Message) (parts []input) {
	if m.Frame != nil {
		parts = s.asText(m.Frame.Text())
	}
	for _, image := range m.Images {
		url := "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
		parts = append(parts, input{Type: "image", URL: url})
	}
	return append(parts, s.asText(m.Text)...)
}

// asText keeps a $name from loading that skill, which no hook would see. Codex looks for
// one within a part, so the text is parted after the dollar sign (live: codex/stock-inputs).
func (s *session) asText(words string) (parts []input) {
	start := 0
	for _, dollar := range s.skillMentions(words) {
		parts = append(parts, input{Type: "text", Text: words[start : dollar+1]})
		start = dollar + 1
	}
	if start < len(words) {
		parts = append(parts, input{Type: "text", Text: words[start:]})
	}
	return parts
}

// skillMentions finds the dollar signs of $name, and of [$anything](path), which goes by the path.
func (s *session) skillMentions(words string) (dollars []int) {
	for i := range len(words) {
		if words[i] != '$' {
			continue
		}
		follows := func(known skill) bool { return strings.HasPrefix(words[i+1:], known.Name) }
		if slices.ContainsFunc(s.skills, follows) || len(s.skills) > 0 && strings.HasSuffix(words[:i], "[") {
			dollars = append(dollars, i)
		}
	}
	return dollars
}
