package report

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/metaharness/metaharness/internal/base/optional"
	"github.com/metaharness/metaharness/internal/batch"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/view/calltext"
	"github.com/metaharness/metaharness/internal/view/recorded"
	"github.com/metaharness/metaharness/protocol"
)

func TestDamageIsNamed(t *testing.T) {
	replace := func(name, old, with string) func(string) error {
		return func(dir string) error {
			data, _ := os.ReadFile(filepath.Join(dir, name))
			return os.WriteFile(filepath.Join(dir, name), bytes.Replace(data, []byte(old), []byte(with), 1), 0o600)
		}
	}
	remove := func(name string) func(string) error {
		return func(dir string) error { return os.Remove(filepath.Join(dir, name)) }
	}
	for _, each := range []struct {
		damage    func(dir string) error
		condition recorded.Condition
		problem   string
	}{
		{func(string) error { return nil }, recorded.Whole, ""},
		{remove(record.ManifestName), recorded.CutOff, "no manifest.json"},
		{remove(record.Events), recorded.Changed, "events.jsonl is missing"},
		{replace(record.Events, `"deny"`, `"allow"`), recorded.Changed, "events.jsonl"},
		{replace(record.Events, `"seq":5,`, `oops`), recorded.Changed, "line 5 of events.jsonl is no event"},
		{replace(record.ManifestName, "{", "["), recorded.Changed, "manifest.json is damaged"},
		{replace(record.Plan, "{", "["), recorded.Changed, "plan.json can't be read"},
		{func(dir string) error {
			_ = remove(record.Events)(dir)
			return syscall.Mkfifo(filepath.Join(dir, record.Events), 0o600)
		}, recorded.Changed, "not a plain file"},
	} {
		dir := copyOfSample(t)
		testkit.Must(t, each.damage(dir))
		if r := readRun(dir, runBudget); r.Condition != each.condition || !strings.Contains(strings.Join(r.Problems, "\n"), each.problem) {
			t.Errorf("got %s %q, want %s with %q", r.Condition, r.Problems, each.condition, each.problem)
		}
	}
}

func TestARecordCutAnywhereSaysSo(t *testing.T) {
	dir := copyOfSample(t)
	testkit.Must(t, os.Remove(filepath.Join(dir, record.ManifestName)))
	info, err := os.Stat(filepath.Join(dir, record.Events))
	testkit.Must(t, err)
	for size := info.Size() - 2; size >= 0; size -= 53 {
		testkit.Must(t, os.Truncate(filepath.Join(dir, record.Events), size))
		if r := readRun(dir, runBudget); r.Condition != recorded.CutOff || r.Closed != nil {
			t.Fatalf("at %d bytes: %s, closed %v", size, r.Condition, r.Closed)
		}
	}
}

func TestNoLinkBringsAnotherFileIntoThePage(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "check0")
	testkit.Must(t, os.WriteFile(outside, []byte("private words"), 0o600))
	linked := resultOf("b", "v", batch.NotRun, nil)
	linked.CheckLog = "away/check0"
	dir := writeBatch(t, t.TempDir(), new(story).finish(""), resultOf("a", "v", batch.Passed, nil), linked)
	testkit.Must(t, os.Symlink(filepath.Dir(outside), filepath.Join(dir, "away")))
	for _, name := range []string{"check0", "run0/" + record.Stderr} {
		testkit.Must(t, os.Remove(filepath.Join(dir, name)))
		testkit.Must(t, os.Symlink(outside, filepath.Join(dir, name)))
	}
	page, err := os.ReadFile(writePage(t, dir))
	testkit.Must(t, err)
	if bytes.Contains(page, []byte("private words")) {
		t.Error("the page has the file that a link points to")
	}
}

func TestSubagentsNestUnderTheirCalls(t *testing.T) {
	s := new(story).add(shellCall("a", "a"), shellCall("b", "b"))
	for _, step := range [][2]string{{"b", "b1"}, {"a", "a1"}, {"a1", "a11"}, {"b", "b2"}, {"lost", "orphan"}, {"self", "self"}} {
		s.parent = step[0]
		s.add(shellCall(step[1], step[1]))
	}
	s.parent = ""
	s.add(&protocol.Text{Text: "wh", Partial: true}, &protocol.Text{Text: "whole"}, &protocol.ToolResult{CallID: "unasked"},
		&protocol.Text{Text: "cut ", Partial: true}, &protocol.Text{Text: "sho", Partial: true})
	var got []string
	for _, row := range readRun(s.write(t, t.TempDir()), runBudget).Timeline {
		got = append(got, strings.Repeat(">", row.Depth)+optional.Value(row.Call).ID+optional.Value(row.Words).Text)
	}
	if diff := cmp.Diff([]string{"a", ">a1", ">>a11", "b", ">b1", ">b2", ">orphan", ">self", "whole", "unasked", "cut sho"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestInputsAndResultsReadAsText(t *testing.T) {
	for input, want := range map[string]string{
		`{"z":"a\nb","a":[1],"z":null}`: "z=a\nb a=[\n  1\n] z=null ",
		`"words"`:                       `input="words" `,
		`{"torn":`:                      `input={"torn": `,
		`{}`:                            "",
	} {
		var got strings.Builder
		for _, f := range newAllowance(runBudget).fields([]byte(input)) {
			fmt.Fprintf(&got, "%s=%s ", f.Name, f.Value.Text)
		}
		if got.String() != want {
			t.Errorf("%s: got %q, want %q", input, &got, want)
		}
	}
	if got := calltext.Content([]byte(`[{"type":"text","text":"one"},{"type":"image","data":"AAAA"},7]`)); got != "one\n[an image, 30 bytes in the record]\n7" {
		t.Errorf("got %q", got)
	}
}

func TestTheLongestTextsGiveWay(t *testing.T) {
	texts := newAllowance(100 << 10)
	short, long := texts.take("short"), strings.Repeat("€", 20_000)
	for range 20 {
		texts.take(long)
	}
	if *short != (excerpt{Text: "short"}) || texts.limit != 4<<10 {
		t.Errorf("the short text is %+v, and the limit %d", short, texts.limit)
	}
	for _, e := range texts.excerpts[1:] {
		if len(e.Text) != 4095 || !utf8.ValidString(e.Text) || e.Whole != len(long) {
			t.Fatalf("%d bytes of %d", len(e.Text), e.Whole)
		}
	}
}

func TestReadPatch(t *testing.T) {
	patch := `diff --git a/logo.bin b/logo.bin
new file mode 100644
GIT binary patch
literal 3
NcmV+e0Q~;|0RjLA00aO4

literal 0
KcmV+b0RR6000031

diff --git a/a b/c b/a b/c
deleted file mode 100644
--- a/a b/c
+++ /dev/null
@@ -1,2 +0,0 @@
--- a/looks like a header
-diff --git a/x b/x
diff --git "a/n\303\251\n" "b/n\303\251\n"
old mode 100644
new mode 100755
diff --git a/long b/long
@@ -0,0 +1,2 @@
+` + strings.Repeat("x", 1<<20) + `
+after
diff --git a/last b/last
@@ -1 +1 @@
-a
+b`
	got, err := readPatch(strings.NewReader(patch), runBudget)
	testkit.Must(t, err)
	want := []*change{
		{Path: "logo.bin", Status: "added", NewMode: "100644", Binary: true, Size: new(int64(3)), Line: 1},
		{Path: "a b/c", Status: "deleted", OldMode: "100644", Removed: 2, Line: 10, Hunks: "@@ -1,2 +0,0 @@\n--- a/looks like a header\n-diff --git a/x b/x\n"},
		{Path: "né\n", Status: "modified", OldMode: "100644", NewMode: "100755", Line: 17},
		{Path: "long", Status: "modified", Added: 2, Line: 20, Hunks: "@@ -0,0 +1,2 @@\n", Cut: true},
		{Path: "last", Status: "modified", Added: 1, Removed: 1, Line: 24, Hunks: "@@ -1 +1 @@\n-a\n+b"},
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(change{})); diff != "" {
		t.Error(diff)
	}
}
