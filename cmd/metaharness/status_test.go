package main

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/dev/vendortest"
)

// The disk is a small one in a private mount namespace.
func TestAFullDiskIsNamedWithItsFix(t *testing.T) {
	bwrap := vendortest.Tool(t, "bwrap")
	env, err := newNewcomer(t, false).env(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	const script = `
		metaharness exec -- sh -c :
		cat /dev/zero > "$XDG_STATE_HOME/filler" 2> /dev/null
		metaharness exec --enforce -- sh -c "echo ran # $(printf %08000d 0)"; echo "exec: $?"
		metaharness verify; echo "verify: $?"
		metaharness status; echo "status: $?"
		metaharness doctor claude; echo "doctor: $?"
		metaharness log rotate; echo "rotate: $?"
		rm "$XDG_STATE_HOME/filler"
		metaharness exec --enforce -- sh -c : && metaharness verify`
	disk := t.TempDir()
	cmd := exec.CommandContext(t.Context(), bwrap, "--dev-bind", "/", "/", "--size", "262144", "--tmpfs", disk,
		"sh", "-c", script)
	env = append(env, "XDG_STATE_HOME="+disk)
	cmd.Dir, cmd.Env = filepath.Dir(disk), env
	out, err := cmd.CombinedOutput()
	inTurn := []string{"(?s)", "exec: 20", "verify: 1", "status: 0", "doctor: 1", "rotate: 2\nok .* 4 entries"}
	want := strings.Join(inTurn, ".*no space left on device.*free some space.*")
	if err != nil || !regexp.MustCompile(want).Match(out) {
		t.Errorf("%v:\n%s", err, out)
	}
}
