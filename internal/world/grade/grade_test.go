package grade

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/metaharness/metaharness/protocol"
)

func TestOutputAloneDoesNotPutACheckAtFault(t *testing.T) {
	for script, want := range map[string]protocol.GradeStatus{
		"missing test.py":                      protocol.GradeError,
		"present test.py":                      protocol.GradeFailed,
		". venv/bin/activate; missing test.py": protocol.GradeFailed,
	} {
		check := Check{
			Script: script, ExitCode: new(127), Problem: "the check exited with 127", PassAt: 1,
			Output:     "sh: 1: present: not found\nsh: 1: missing: not found\n",
			HasProgram: func(name string) bool { return name == "present" },
		}
		if got := check.Judge(); got.Status != want {
			t.Errorf("%s: %s (%s), want %s", script, got.Status, got.Detail, want)
		}
	}
}

func TestOneHiddenAssertionInAResultIsFlagged(t *testing.T) {
	const claim = "self.assertEqual(add(2, 3), 5)"
	hidden := t.TempDir()
	if err := os.WriteFile(filepath.Join(hidden, "test_add.py"), []byte("import unittest\n  "+claim+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for asked, flags := range map[string]int{"grep -rh assertEq ..": 1, "echo '" + claim + "' | tee mine.py": 0} {
		lookout := NewLookout(hidden, t.TempDir())
		lookout.Asked(asked)
		lookout.Got(claim)
		if got := lookout.Flags(); len(got) != flags {
			t.Errorf("%s: %v", asked, got)
		}
	}
}

func TestChangesAreNamedWithinTheWorkspace(t *testing.T) {
	for header, want := range map[string]string{
		"diff --git a/sub/a b/c b/sub/a b/c\n":                "a b/c",
		`diff --git "a/sub/\303\251" "b/sub/\303\251"` + "\n": "é",
		"diff --git \n": "",
	} {
		if got := Changes([]byte(header), "sub/"); len(got) != 1 || got[0].Name != want {
			t.Errorf("%q: got %v, want %q", header, got, want)
		}
	}
}
