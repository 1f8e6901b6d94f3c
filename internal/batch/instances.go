package batch

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/textfile"
)

// An instance is one of SWE-bench's. It has no field for the answer, the tests or the hints, so no run can get them.
type instance struct {
	ID        string `json:"instance_id"`
	Statement string `json:"problem_statement"`
	about     `json:",inline"`

	at      string // its file and line
	problem error
}

// about is an instance's metadata.
type about struct {
	Repo       string         `json:"repo,omitzero"`
	BaseCommit string         `json:"base_commit"`
	Version    jsontext.Value `json:"version,omitzero"`
	Difficulty string         `json:"difficulty,omitzero"`
}

// readInstances takes a JSON array, one object, or JSON Lines. A bad instance has its problem, and spoils no other.
func readInstances(path, name string) (all []*instance, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, textfile.Explain(name, err)
	}
	if bytes.HasPrefix(data, []byte("PAR1")) {
		return nil, fmt.Errorf("%s is in Parquet; save it as JSON Lines", name)
	}
	if data, err = text.Decode(data); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	add := func(line int, value []byte) {
		all = append(all, parseInstance(fmt.Sprintf("%s: line %d", name, line), value))
	}
	switch whole := jsontext.Value(data); {
	case whole.Kind() == '[':
		if err := eachItem(data, add); err != nil {
			return nil, fmt.Errorf("%s: %w", name, text.ExplainJSON(data, err))
		}
	case whole.IsValid():
		add(1, data)
	default:
		for i, line := range bytes.Split(data, []byte("\n")) {
			if len(bytes.TrimSpace(line)) > 0 {
				add(i+1, line)
			}
		}
	}
	if all == nil {
		return nil, fmt.Errorf("%s holds no instances; write it again, or leave it out", name)
	}
	return all, nil
}

func eachItem(array []byte, found func(line int, item []byte)) error {
	if err := json.Unmarshal(array, new(jsontext.Value)); err != nil {
		return err
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(array))
	_, err := decoder.ReadToken()
	for line, counted := 1, 0; err == nil && decoder.PeekKind() != ']'; {
		var item jsontext.Value
		item, err = decoder.ReadValue()
		start := int(decoder.InputOffset()) - len(item)
		line += bytes.Count(array[counted:start], []byte("\n"))
		counted = start
		found(line, item)
	}
	return err
}

var commitID = text.Pattern(`\A[0-9a-fA-F]{7,64}\z`)

func parseInstance(at string, value []byte) *instance {
	one := &instance{at: at}
	err := json.Unmarshal(value, one)
	switch {
	case err != nil:
		_, cause, _ := strings.Cut(text.ExplainJSON(value, err).Error(), ": ") // its position is within the instance
		err = errors.New(cause)
	case !isName(one.ID):
		err = errors.New("it needs an instance_id: " + nameRule)
	case strings.TrimSpace(one.Statement) == "":
		err = errors.New("it needs a problem_statement")
	case strings.ContainsRune(one.Statement, 0):
		err = errors.New("its problem_statement holds a NUL character; take it out")
	case !commitID().MatchString(one.BaseCommit):
		err = errors.New("it needs a base_commit, in hexadecimal")
	}
	if err != nil {
		one.problem = fmt.Errorf("%s: %w", at, err)
	}
	return one
}
