package main

import (
	_ "embed"
	"strconv"
	"strings"
)

// wire.jsonl is what 2.1.240 wrote in a run of one Read, with the handshake cut
// down, and with $N, $CWD and $TEXT for what differs between calls.
//
//go:embed wire.jsonl
var wireFile string

// The lines of that file.
const (
	initializeLine = iota
	settingsLine
	initLine
	toolUseLine
	hookLine
	permissionLine
	toolResultLine
	resultLine
)

const decidedEvent = `"event":"tool.decided"`

// ordinaryFile is 2 KB of source code, as it stands in a JSON string.
var ordinaryFile = strings.Repeat(`\tif name == \"value\" { return nil, err }\n`, 50)

// A recording gives a vendor's lines, each with its newline.
type recording []string

func newWire(cwd string) recording {
	return strings.SplitAfter(strings.NewReplacer("$CWD", cwd, "$TEXT", ordinaryFile).Replace(wireFile), "\n")
}

func (w recording) line(kind, call int) string {
	return strings.ReplaceAll(w[kind], "$N", strconv.Itoa(call))
}
