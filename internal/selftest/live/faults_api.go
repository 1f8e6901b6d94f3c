package live

import (
	"fmt"

	"github.com/metaharness/metaharness/protocol"
)

// The vendor's own ten retries would take three minutes.
const oneRetry = "--env=CLAUDE_CODE_MAX_RETRIES=1"

func apiFaults() []Vector {
	return []Vector{
		{"api/401", "A 401 gives auth.expired and exit 4 without the vendor's minutes of retries.", nil, unauthorized},
		{"api/429", "A 429 is retried; if it lasts, the exit code is 4 and the cause is named.", nil, retried(429)},
		{"api/500", "A 500 is retried; if it lasts, the exit code is 4 and the cause is named.", nil, retried(500)},
		{"api/529", "A 529 is retried; if it lasts, the exit code is 4 and the cause is named.", nil, retried(529)},
		{"api/cut-stream", "A stream that is cut every time ends in exit 4, with the cause named.", nil, cutStream},
		{"api/prompt-too-long", "A prompt that the API finds too long ends in exit 4, with the cause named.", nil, promptTooLong},
	}
}

func unauthorized(s *stage) {
	s.script("error: 401")
	r := s.run(protocol.ExitUnfinished)
	r.count(`"event":"auth.expired","credential_source":"ANTHROPIC_API_KEY","detail":"~401"`, 1)
	r.closed(protocol.Errored, "401")
	s.require(len(s.seen()) <= 3, "the vendor was left to make %d requests", len(s.seen()))
}

func retried(status int) func(*stage) {
	return func(s *stage) {
		failure := fmt.Sprint("error: ", status)
		s.script(failure, done)
		s.run(0).saw(warning("API_RETRY"), `"event":"text","text":"done"`)
		s.script(failure)
		r := s.run(protocol.ExitUnfinished, oneRetry)
		r.saw(fmt.Sprintf(`"event":"session.ended","is_error":true,"final_answer":null,"api_error_status":"%d"`, status))
		r.closed(protocol.Errored, fmt.Sprint(status))
	}
}

func cutStream(s *stage) {
	s.script("cut: true")
	s.run(protocol.ExitUnfinished, oneRetry).closed(protocol.Errored, "onnection")
}

func promptTooLong(s *stage) {
	s.script("error: {status: 400, message: 'prompt is too long: 1200000 tokens > 1000000 maximum'}")
	s.run(protocol.ExitUnfinished, oneRetry).closed(protocol.Errored, "too long")
}
