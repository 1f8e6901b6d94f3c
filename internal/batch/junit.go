package batch

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"

	"github.com/metaharness/metaharness/internal/base/text"
)

// How much of a failed check's output goes into the XML.
const quotedOutput = 8 << 10

type junitCase struct {
	XMLName xml.Name `xml:"testcase"`
	Class   string   `xml:"classname,attr"`
	Name    string   `xml:"name,attr"`
	Time    string   `xml:"time,attr"`
	Notes   *junitNotes
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
	Out     string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Type    Status `xml:"type,attr,omitempty"`
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

type junitNotes struct {
	XMLName xml.Name    `xml:"properties"`
	All     []junitNote `xml:"property"`
}

type junitNote struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

// WriteJUnit writes a test suite for each variant, and a case for each run.
func WriteJUnit(path string, results []Result) error {
	return replaceFile(path, func(w io.Writer) (err error) {
		if _, err := io.WriteString(w, xml.Header); err != nil {
			return err
		}
		e := xml.NewEncoder(w)
		e.Indent("", "  ")
		root := xml.StartElement{Name: xml.Name{Local: "testsuites"}}
		err = e.EncodeToken(root)
		for _, row := range Summarize(results) {
			suite := junitSuite(row)
			err = cmp.Or(err, e.EncodeToken(suite))
			if row.LeftOut > 0 {
				err = cmp.Or(err, e.Encode(junitRate(row)))
			}
			for _, r := range results {
				if r.Variant == row.Variant {
					err = cmp.Or(err, e.Encode(junitCaseOf(r)))
				}
			}
			err = cmp.Or(err, e.EncodeToken(suite.End()))
		}
		return cmp.Or(err, e.EncodeToken(root.End()), e.EncodeToken(xml.CharData("\n")), e.Close())
	})
}

func junitSuite(row VariantSummary) xml.StartElement {
	attr := func(name string, value any) xml.Attr {
		return xml.Attr{Name: xml.Name{Local: name}, Value: fmt.Sprint(value)}
	}
	skipped := 0
	for status, count := range row.Counts {
		if status.skipped() {
			skipped += count
		}
	}
	return xml.StartElement{Name: xml.Name{Local: "testsuite"}, Attr: []xml.Attr{
		attr("name", row.Variant), attr("tests", row.Runs), attr("failures", row.Counts[Failed]),
		attr("errors", row.LeftOut-skipped),
		attr("skipped", skipped), attr("time", fmt.Sprintf("%.3f", row.Seconds)),
	}}
}

// skipped reports whether JUnit has a run that was not judged as skipped, and not as an error.
func (s Status) skipped() bool { return s == NotRun }

// junitRate is for a reader that would work out a rate of its own from the cases.
func junitRate(row VariantSummary) junitNotes {
	notes := []junitNote{{"judged", fmt.Sprint(row.Judged)}, {"left_out", fmt.Sprint(row.LeftOut)}}
	if row.PassRate != nil {
		notes = append(notes, junitNote{"pass_rate", fmt.Sprintf("%.4f", row.PassRate.Rate)})
	}
	return junitNotes{All: notes}
}

func junitCaseOf(r Result) junitCase {
	c := junitCase{Class: r.Variant, Name: r.name(), Time: fmt.Sprintf("%.3f", r.Seconds), Out: r.Record}
	c.Notes = junitNotesOf(r)
	switch {
	case r.Status == Passed:
	case r.Status.Judged():
		c.Failure = &junitProblem{r.Status, r.Detail, text.Inert(tailOf(r.CheckLog, quotedOutput))}
	case r.Status.skipped():
		c.Skipped = &junitProblem{Message: r.Detail}
	default:
		c.Error = &junitProblem{r.Status, r.Detail, text.Inert(tailOf(cmp.Or(r.CheckLog, r.SetupLog), quotedOutput))}
	}
	return c
}

// junitNotesOf has what the status alone would hide.
func junitNotesOf(r Result) *junitNotes {
	var notes []junitNote
	if r.hasOwnScore() {
		notes = append(notes, junitNote{"score", fmt.Sprint(r.Points())})
	}
	if r.PassedUnfinished() {
		notes = append(notes, junitNote{"unfinished", cmp.Or(string(r.Cause), "limit")})
	}
	for _, flag := range r.Flags {
		notes = append(notes, junitNote{"flag", flag.Code + ": " + flag.Detail})
	}
	if notes == nil {
		return nil
	}
	return &junitNotes{All: notes}
}
