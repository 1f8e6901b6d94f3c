package live

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/metaharness/metaharness/internal/base/text"
)

// stockDifferences are those that docs/stock.md lists, as what to take out of both requests.
var stockDifferences = text.Pattern(strings.Join([]string{
	`"user_id":"(\\.|[^"\\])*"`,
	`,\{"type":"text","text":"\(end of message\)"(,"cache_control":\{[^}]*\})?\}`,
	`,"cache_control":\{[^}]*\}`,       // which marks the last block
	`\(default \d+( ms)?, max 7200000`, // of a background command
	`/[^" ]*/(home|tmp)/(\.claude|claude-)`,
}, "|"))

// SameRequest names the first difference between a request of the bare Claude Code and
// one of --stock, beyond the documented ones.
func SameRequest(bare, stock []byte) error {
	want, badBare := comparable(bare)
	got, badStock := comparable(stock)
	if err := errors.Join(badBare, badStock); err != nil {
		return err
	}
	for i, line := range want {
		if i >= len(got) || got[i] != line {
			return fmt.Errorf("bare has %.600q, and --stock has %.600q", line, got[min(i, len(got)-1)])
		}
	}
	if len(got) > len(want) {
		return fmt.Errorf("--stock also has %.600q", got[len(want):])
	}
	return nil
}

// comparable is a request's lines, without those differences.
func comparable(body []byte) ([]string, error) {
	var request struct {
		Tools []struct {
			Name string         `json:"name"`
			Rest jsontext.Value `json:",embed"`
		} `json:"tools"`
		Rest jsontext.Value `json:",embed"`
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	if len(request.Tools) <= 10 {
		return nil, fmt.Errorf("the request has %d tools", len(request.Tools))
	}
	parts := []string{string(request.Rest)}
	for _, offered := range request.Tools {
		if offered.Name != "ListAgents" {
			parts = append(parts, offered.Name+string(offered.Rest))
		}
	}
	return strings.Split(stockDifferences().ReplaceAllString(strings.Join(parts, `\n`), ""), `\n`), nil
}
