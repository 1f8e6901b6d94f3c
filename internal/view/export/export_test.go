package export

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metaharness/metaharness/internal/batch"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/protocol"
)

func readRows(t *testing.T, dirs ...string) (rows []map[string]string) {
	t.Helper()
	out, _ := export(t, Options{Format: CSV}, dirs...)
	table, err := csv.NewReader(bytes.NewReader(testkit.Read(t, out))).ReadAll()
	testkit.Must(t, err)
	for _, line := range table[1:] {
		row := map[string]string{}
		for i, column := range table[0] {
			row[column] = line[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func pick(row map[string]string, columns string) (cells string) {
	for column := range strings.FieldsSeq(columns) {
		cells += row[column] + "|"
	}
	return cells
}

func TestARowForEachRun(t *testing.T) {
	scored := resultOf("scored", batch.Failed)
	scored.Score, scored.Scores = new(-0.5), map[string]float64{"style": -1}
	graded := fullStory()
	graded.events[len(graded.events)-1].Payload.(*protocol.StreamClosed).Grade = &protocol.Grade{Status: protocol.GradePassed, Score: new(1.0)}
	var got []string
	inBatch := released + "/batch/1/runs/read-only/greet-1-5948486d0a05/1/record"
	for _, row := range readRows(t, released+"/batch", inBatch, released+"/record", graded.write(t, t.TempDir()),
		writeBatch(t, fullStory(), scored, resultOf("waits", batch.NotRun))) {
		got = append(got, pick(row, "task variant status score score.style cost_usd input_tokens output_tokens calls denials condition"))
	}
	if diff := cmp.Diff([]string{
		"greet|editing|passed|1||0.002|200|40|1|0|whole|",
		"greet|read-only|failed|0||0.002|200|40|1|1|whole|",
		"scored|v|failed|-0.5|-1||||4|0|whole|",
		"waits|v|not_run||||||||unstarted|",
		"||ungraded|||0.004|400|80|3|1|whole|",
		"||passed|1|||||4|0|whole|",
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAConditionThatWasMetFailsARunWhoseCheckPassed(t *testing.T) {
	s := (&story{}).add(&protocol.StreamClosed{
		Reason: protocol.Completed, ExitCode: protocol.ExitCondition,
		Grade: &protocol.Grade{Status: protocol.GradePassed, Score: new(1.0)},
	})
	if got := pick(readRows(t, s.write(t, t.TempDir()))[0], "status score"); got != "failed|0|" {
		t.Errorf("got %s", got)
	}
}

func TestASolutionsWorkIsNoVendors(t *testing.T) {
	row := readRows(t, checkout+"/cmd/metaharness/testdata/task-formats/record")[0]
	if got := pick(row, "vendor condition"); got != "solution|whole|" {
		t.Errorf("got %s", got)
	}
}

func TestAFormulaStaysText(t *testing.T) {
	for words, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "＝1": "'＝1",
		" =1": "' =1", "\t=1": "' =1", "\u00a0\u200b=1": "'\u00a0\u200b=1", "\r=1": `\x0d=1`, "a\n=1": `a\n=1`,
		"a;=1;-2": "a;'=1;'-2", `a;"=1"`: `a;'"=1"`, `a","=1`: `a","=1`, "1-1=0, café": "1-1=0, café",
	} {
		result := resultOf(words, batch.Failed)
		result.Variant, result.Detail, result.Tags = words, words, []string{words}
		row := readRows(t, writeBatch(t, (&story{}).finish(words, nil), result))[0]
		if got := pick(row, "task variant detail tags answer"); got != strings.Repeat(want+"|", 5) {
			t.Errorf("%q became %q, want %q", words, got, want)
		}
	}
}

func TestOnlyAnAgentsWorkIsAPrediction(t *testing.T) {
	s := fullStory()
	s.patch = []byte("+é\r\n")
	dir := writeBatch(t, s, resultOf("b__b-2", batch.Ungraded), resultOf("a__a-1", batch.Passed),
		resultOf("down", batch.APIFailed), resultOf("open", batch.FloorBroken), resultOf("waits", batch.NotRun))
	line := func(id string) string {
		return fmt.Sprintf(`{"instance_id":%q,"model_name_or_path":"vendor","model_patch":"+é\r\n"}`, id)
	}
	for name, want := range map[string]string{
		".jsonl": line("a__a-1") + "\n" + line("b__b-2") + "\n", ".json": "[" + line("a__a-1") + "," + line("b__b-2") + "]\n",
	} {
		out, outcome := export(t, Options{Format: SWEBench, Out: name}, dir)
		if got := string(testkit.Read(t, out)); got != want || outcome.Runs != 2 || len(outcome.LeftOut) != 3 {
			t.Errorf("%s: %s%+v", name, got, outcome)
		}
	}
	for want, patch := range map[string][]byte{"": {}, "no patch": nil, "not UTF-8": []byte("+caf\xe9\n")} {
		s.patch = patch
		out, outcome := export(t, Options{Format: SWEBench, InstanceID: "x__y-1"}, s.write(t, t.TempDir()))
		written := bytes.Contains(testkit.Read(t, out), []byte(`{"instance_id":"x__y-1"`))
		if written != (want == "") || !strings.Contains(fmt.Sprint(outcome.LeftOut), want) {
			t.Errorf("with the patch %q: %s%+v", patch, testkit.Read(t, out), outcome)
		}
	}
}

func TestADamagedRecordIsNamedAndSpoilsNoOther(t *testing.T) {
	s := fullStory()
	s.patch = []byte("+x\n")
	dir := writeBatch(t, s, resultOf("whole", batch.Passed), resultOf("edited", batch.Passed), resultOf("gone", batch.Passed),
		resultOf("cut", batch.Failed), resultOf("linked", batch.Passed))
	forged := bytes.ReplaceAll(testkit.Read(t, dir, "run1", record.Events), []byte("Done."), []byte("forged"))
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "run1", record.Events), forged, 0o600))
	testkit.Must(t, os.RemoveAll(filepath.Join(dir, "run2")))
	testkit.Must(t, os.Remove(filepath.Join(dir, "run3", record.ManifestName)))
	for _, name := range []string{record.ManifestName, record.Events} {
		testkit.Must(t, os.Remove(filepath.Join(dir, "run4", name)))
	}
	testkit.Must(t, os.Symlink(filepath.Join(dir, "run1", record.Events), filepath.Join(dir, "run4", record.Events)))
	for format, runs := range map[Format]int{ATIF: 2, OTLP: 2, SWEBench: 1, CSV: 5} {
		out, outcome := export(t, Options{Format: format, Content: format == OTLP}, dir)
		said := fmt.Sprint(outcome.LeftOut, outcome.Notes)
		for _, want := range []string{"edited/v/1 its record is changed", "gone/v/1 its record is missing", "cut/v/1 its record is cut off", "not a plain file"} {
			if !strings.Contains(said, want) || outcome.Runs != runs || outcome.Damaged != 3 {
				t.Errorf("%s: want %q in %+v", format, want, outcome)
			}
		}
		if format != ATIF && bytes.Contains(testkit.Read(t, out), []byte("forged")) {
			t.Errorf("%s has the changed record's words", format)
		}
	}
}

func TestARegradedRunRestsOnItsLaterRecord(t *testing.T) {
	result := resultOf("task", batch.Passed)
	result.CheckLog = "later/" + record.CheckLog
	dir := writeBatch(t, fullStory(), result)
	later, err := record.Create(filepath.Join(dir, "later"))
	testkit.Must(t, err)
	for _, name := range []string{record.Events, record.CheckLog} {
		testkit.Must(t, later.Put(name, func(w io.Writer) error {
			_, err := io.WriteString(w, "again\n")
			return err
		}))
	}
	_, err = later.Seal()
	testkit.Must(t, err)
	out, _ := export(t, Options{Format: ATIF}, dir)
	if got := string(testkit.Read(t, out, "task__v__1/verifier/test-stdout.txt")); got != "again\n" {
		t.Errorf("the check's output is %q", got)
	}
	testkit.Must(t, os.WriteFile(filepath.Join(dir, result.CheckLog), []byte("forged\n"), 0o600))
	if _, outcome := export(t, Options{Format: ATIF}, dir); outcome.Runs != 0 || outcome.Damaged != 1 {
		t.Errorf("%+v", outcome)
	}
}

// Each call has a request of its own, and prints about 1 KiB.
func BenchmarkTenThousandCalls(b *testing.B) {
	s := &story{prompt: "Go through them all", patch: []byte("+x\n")}
	for n := range 10_000 {
		id := fmt.Sprint("call", n)
		s.add(usage(id), &protocol.Text{Text: "The next one.", RequestID: &id}, asks(id, fmt.Sprintf(`{"command":"make item-%d"}`, n)),
			allowed(id), answer(id, strings.Repeat("    if a < b { return \"less\" } \n", 32)))
	}
	dir := s.finish("Done.", nil).write(b, b.TempDir())
	for _, options := range []Options{{Format: ATIF}, {Format: OTLP}, {Format: OTLP, Content: true}, {Format: SWEBench}, {Format: CSV}} {
		b.Run(fmt.Sprintf("%s,content=%t", options.Format, options.Content), func(b *testing.B) {
			for b.Loop() {
				if _, outcome := export(b, options, dir); outcome.Runs != 1 {
					b.Fatalf("%+v", outcome)
				}
			}
		})
	}
}
