package clients

import (
	"context"
	"path/filepath"

	"github.com/metaharness/metaharness/protocol"
)

// A Driver is an embedder that plays the [Scenario] in the file that is its last argument. It
// prints each event, and a [Note] on each thing that it did.
type Driver struct {
	Name string
	Argv []string
	Env  []string
}

// A Scenario is what an embedder does.
type Scenario struct {
	Kind    string         `json:"kind"`
	Options map[string]any `json:"options"` // by Python's names
	// Decides gives the run a callback, which does what a word in the call's input says: hangs,
	// throws, junk, denied, replaced or abstains. It allows any other call.
	Decides bool `json:"decides"`
	// Tools are add, echo, fail and hang.
	Tools []protocol.Tool `json:"tools"`
	Steps []Step          `json:"steps"`
	// Quiet prints no events, and a note on memory at every thousandth.
	Quiet bool `json:"quiet"`
}

// A Step waits for the next event of a name. Each action is a method of the run and its text, or
// "leave", which leaves the block once the driver's stdin has ended. In TypeScript, "abort"
// aborts the run's signal, and reads no event until the file that it names is there.
type Step struct {
	On string     `json:"on"`
	Do [][]string `json:"do"`
}

// A Note is an action by its name, "result", "refused", "error" or "memory".
type Note struct {
	Note   string `json:"note"`
	Landed string `json:"landed"`

	Message string `json:"message"`
	Fix     string `json:"fix"`
	Code    string `json:"code"`

	ExitCode int    `json:"exit_code"`
	Answer   string `json:"answer"`
	Record   string `json:"record"`
	Patch    string `json:"patch"`
	Recorded int    `json:"recorded"` // how many events the record has

	Resident float64 `json:"resident"`
	Held     float64 `json:"held"` // in Node, what a collection leaves
}

// Drivers are those of the clients that speak the wire.
func Drivers(ctx context.Context) ([]Driver, error) {
	python, source, err := Python(ctx)
	if err != nil {
		return nil, err
	}
	built, err := TypeScript(ctx)
	script, path := filepath.Join(source, "tests/driver.py"), []string{"PYTHONPATH=" + source}
	return []Driver{
		{"python", []string{python, "-B", "-W", "error", script, "plain"}, path},
		{"asyncio", []string{python, "-B", "-W", "error", script, "asyncio"}, path},
		{"typescript", []string{"node", "--expose-gc", filepath.Join(built, "build/driver.js")}, nil},
	}, err
}
