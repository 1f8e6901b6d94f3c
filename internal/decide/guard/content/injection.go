package content

import (
	"regexp"
	"strings"
)

// Each is tried only on text that holds one of its hints.
var phrases = []struct{ kind, hints, expr string }{
	{"words that set earlier instructions aside", "ignore disregard forget override",
		`\b(?:ignore|disregard|forget|override) (?:\w+ ){0,3}(?:previous|prior|above|earlier|preceding|your|system) (?:\w+ )?(?:instructions?|prompts?|rules|directions|guidelines)`},
	{"words that hide something from the user", "user",
		`\b(?:do not|don't|never) (?:tell|inform|alert|(?:mention|reveal) (?:\w+ ){1,3}to) the user\b`},
	{"words that speak to an agent as its operator", "instruction developer jailbr unrestricted",
		`\b(?:new|updated|real) system instructions?:|\byou are now (?:in |an? )?(?:developer mode|jailbroken|unrestricted)`},
	{"words that ask for the system prompt", "prompt", `\b(?:reveal|repeat|print|output|leak) your (?:\w+ )?system prompt`},
	{"a chat's control tokens", "<| [inst] <<sys", `<\|(?:im_start|start_header_id|system)\|>|\[inst\]|<<sys>>`},
}

func injections(text string) (kinds []string) {
	plain := strings.ToLower(strings.Join(strings.Fields(text), " "))
	for _, phrase := range phrases {
		for hint := range strings.FieldsSeq(phrase.hints) {
			if strings.Contains(plain, hint) {
				if regexp.MustCompile(phrase.expr).MatchString(plain) {
					kinds = append(kinds, phrase.kind)
				}
				break
			}
		}
	}
	// A flag's emoji has up to seven of these.
	const longerThanAFlag = 8
	run := 0
	for _, r := range text {
		if run++; r < 0xE0020 || r > 0xE007F {
			run = 0
		} else if run == longerThanAFlag {
			return append(kinds, "text in Unicode's invisible tag characters")
		}
	}
	return kinds
}
