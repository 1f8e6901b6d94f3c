package grade

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/text"
)

// MaxReportSize bounds one JUnit file.
const MaxReportSize = 256 << 20

// Tests are those of a check's JUnit reports.
type Tests struct {
	Pattern  string // as the operator named the reports
	MustPass []string

	reports  int
	damaged  []string
	outcomes map[string]outcome // the worst, by each spelling of a name
	failed   []string
	passed   int
}

type outcome int

const (
	missing outcome = iota
	passed
	skipped
	failed
)

type testCase struct {
	Name     string     `xml:"name,attr"`
	Class    string     `xml:"classname,attr"`
	File     string     `xml:"file,attr"`
	Status   string     `xml:"status,attr"`
	Failures []struct{} `xml:"failure"`
	Errors   []struct{} `xml:"error"`
	Skips    []struct{} `xml:"skipped"`
}

// Read takes in one report.
func (t *Tests) Read(name string, content []byte) {
	if t.reports++; t.outcomes == nil {
		t.outcomes = map[string]outcome{}
	}
	if err := t.read(content); err != nil {
		t.damaged = append(t.damaged, fmt.Sprintf("the report %s is not JUnit XML (%v)", name, err))
	}
}

func (t *Tests) read(content []byte) error {
	if decoded, err := text.Decode(content); err == nil {
		content = decoded
	}
	// Test runners copy their tests' output in, with its colours and stray bytes.
	content = bytes.Map(func(r rune) rune {
		if r < ' ' && r != '\n' {
			return ' '
		}
		return r
	}, bytes.ToValidUTF8(content, []byte("?")))
	decoder := xml.NewDecoder(bytes.NewReader(content))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == "testcase" {
			var c testCase
			err = decoder.DecodeElement(&c, &start)
			t.note(c)
		}
		if err != nil {
			return err
		}
	}
}

func (t *Tests) note(c testCase) {
	result := passed
	switch {
	case len(c.Failures)+len(c.Errors) > 0:
		result, t.failed = failed, append(t.failed, c.Name)
	case len(c.Skips) > 0 || c.Status == "notrun" || c.Status == "disabled":
		result = skipped
	default:
		t.passed++
	}
	for _, name := range []string{c.Name, c.Class + "." + c.Name, c.File + "." + c.Name} {
		t.outcomes[dotted(name)] = max(t.outcomes[dotted(name)], result)
	}
}

// dotted gives tests/test_a.py::Sum::test_one, and Sum#one, the spelling that reports have.
var dotted = strings.NewReplacer(".py::", ".", "::", ".", "/", ".", "#", ".").Replace

// Problems is empty if the reports show that the task was done.
func (t *Tests) Problems() []string {
	switch {
	case t.reports == 0:
		return []string{"the check left no report at " + t.Pattern}
	case t.damaged != nil:
		return t.damaged
	case t.MustPass == nil && t.failed != nil:
		return []string{"these tests failed: " + text.Some(t.failed)}
	case t.MustPass == nil && t.passed == 0:
		return []string{"the report has no test that passed"}
	}
	var problems []string
	for bad, words := range []string{missing: "are not in the report", skipped: "were skipped", failed: "failed"} {
		names := slices.DeleteFunc(slices.Clone(t.MustPass), func(name string) bool { return t.outcomes[dotted(name)] != outcome(bad) })
		if len(names) > 0 && outcome(bad) != passed {
			problems = append(problems, fmt.Sprintf("tests that must pass %s: %s", words, text.Some(names)))
		}
	}
	return problems
}
