package policy

import (
	"bytes"
	"encoding/json"
	"net/url"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// argumentValues finds an argument in any letter case. Each item of a list is a value.
func argumentValues(input []byte, name string) (values []string, readable bool) {
	if len(input) == 0 {
		return nil, true
	}
	if !jsontext.Value(input).IsValid() || depthOf(input) > maxArgumentDepth { // a key that comes twice is not valid
		return nil, false
	}
	var walk func(value json.RawMessage, rest string)
	walk = func(value json.RawMessage, rest string) {
		var items []json.RawMessage
		var members map[string]json.RawMessage
		var scalar string
		switch {
		case json.Unmarshal(value, &items) == nil:
			for _, item := range items {
				walk(item, rest)
			}
		case rest == "" && json.Unmarshal(value, &scalar) == nil:
			values = append(values, scalar)
		case rest == "":
			values = append(values, string(value))
		case json.Unmarshal(value, &members) == nil:
			first, deeper, _ := strings.Cut(rest, ".")
			for key, member := range members {
				if strings.EqualFold(key, rest) {
					walk(member, "")
				} else if strings.EqualFold(key, first) {
					walk(member, deeper)
				}
			}
		}
	}
	walk(input, name)
	return values, true
}

// maxArgumentDepth bounds the work, since each level is read anew.
const maxArgumentDepth = 32

func depthOf(value []byte) (deepest int) {
	decoder := jsontext.NewDecoder(bytes.NewReader(value))
	for {
		if _, err := decoder.ReadToken(); err != nil {
			return deepest
		}
		deepest = max(deepest, decoder.StackDepth())
	}
}

// hostsOf knows only the hosts that every reader of a URL would agree on.
func hostsOf(urls []string) (hosts []string, known bool) {
	for _, written := range urls {
		parsed, err := url.Parse(written)
		if err != nil || strings.Contains(written, `\`) {
			return nil, false
		}
		host := strings.TrimSuffix(strings.ToLower(parsed.Hostname()), ".")
		if !isPlainHost(host) {
			return nil, false
		}
		hosts = append(hosts, host)
	}
	return hosts, true
}

// isPlainHost takes an ASCII name or a dotted address. A number in any other form may be an address too.
func isPlainHost(host string) bool {
	const address, name = `((0|[1-9]\d{0,2}|x)\.){3}(0|[1-9]\d{0,2}|x)`, `([a-z0-9_-]+\.)*[a-z][a-z0-9_-]*`
	is, _ := regexp.MatchString(`^(`+address+`|`+name+`)$`, host) // compiled here, so that no other call pays for it
	return is
}
