package clients

import (
	"fmt"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
)

func TestASignalToTheNPMCommandEndsTheProgram(t *testing.T) {
	wireDrivers(t)
	launcher := filepath.Join(must(TypeScript(t.Context())), "dist/launcher.js")
	program := vendortest.Metaharness(t)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			s := newStage(t, Driver{}, program)
			const waits = `echo $$ ${METAHARNESS_LIFELINE-unset}; exec sleep 600`
			cmd := child.Command(t.Context(), s.dir, s.env, "node", launcher, "exec", "--", "sh", "-c", waits)
			stdout := must(cmd.StdoutPipe())
			testkit.Must(t, cmd.Start())
			var sleeper int
			var lifeline string
			if _, err := fmt.Fscan(stdout, &sleeper, &lifeline); err != nil || lifeline != "unset" {
				t.Errorf("the command got the lifeline %q: %v", lifeline, err)
			}

			testkit.Must(t, cmd.Process.Signal(signal))
			_ = cmd.Wait() // its code is checked next
			if code, _ := child.ExitCode(cmd.ProcessState); code != 128+int(signal) {
				t.Errorf("exit code %d", code)
			}
			s.eventually("nothing is left", func() bool { return s.leftovers() == nil })
		})
	}
}
