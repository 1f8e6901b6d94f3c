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
	XMLName xml.Name      `xml:"testcase"`
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Time    string        `xml:"time,attr"`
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
	return xml.StartElement{Name: xml.Name{Local: "testsuite"}, Attr: []xml.Attr{
		attr("name", row.Variant), attr("tests", row.Runs), attr("failures", row.Counts[Failed]),
		attr("errors", row.Counts[APIFailed]+row.Counts[FloorBroken]+row.Counts[Errored]),
		attr("skipped", row.Counts[NotRun]), attr("time", fmt.Sprintf("%.3f", row.Seconds)),
	}}
}

func junitCaseOf(r Result) junitCase {
	c := junitCase{Class: r.Variant, Name: r.name(), Time: fmt.Sprintf("%.3f", r.Seconds), Out: r.Record}
	switch r.Status {
	case Passed:
	case Failed:
		c.Failure = &junitProblem{r.Status, r.Detail, text.Inert(tailOf(r.CheckLog, quotedOutput))}
	case NotRun:
		c.Skipped = &junitProblem{Message: r.Detail}
	default:
		c.Error = &junitProblem{Type: r.Status, Message: r.Detail}
	}
	return c
}

// name stays the same when --repeat is raised.
func (k Key) name() string {
	if k.Repeat == 1 {
		return k.Task
	}
	return fmt.Sprintf("%s #%d", k.Task, k.Repeat)
}
