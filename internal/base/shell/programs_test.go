package shell

import (
	"strings"
	"testing"
)

func TestPrograms(t *testing.T) {
	for script, want := range map[string]string{
		"A=1 go test | tee log && go vet":       "go tee",
		"echo $(date) `id`; diff <(ls) a":       "echo date id diff ls",
		"if true; then (cd a; ./run); fi":       "true cd ./run",
		"cat <<E\nnot a command\nE\n# nor this": "cat",
		`"git" log; 'my tool'; \ls; c"a"t`:      "git my tool ls cat",
		`$EDITOR a; "$HOME/run"; A=1`:           "",
		"echo a \\\r\ngit status":               "echo git",
		"echo 'open":                            "",
		strings.Repeat("(", 1_000_000):          "",
	} {
		programs, _ := Programs(script)
		if got := strings.Join(programs, " "); got != want {
			t.Errorf("%.50q: got %q, want %q", script, got, want)
		}
	}
}
