package child

import (
	"errors"
	"io"
	"os"
	"syscall"
	"testing"
	"time"
)

func TestAFailureIsExplainedByWhatWasSaid(t *testing.T) {
	cmd := Command(t.Context(), "/", []string{"WORD=one"}, "/bin/sh", "-c", `echo "$WORD$HOME $PWD"; echo why >&2; exit 3`)
	out, err := Output(cmd)
	if string(out) != "one /\n" || err == nil || err.Error() != "exit status 3: why" {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestAGroupEndsTogether(t *testing.T) {
	cmd := Command(t.Context(), "", nil, "/bin/sh", "-c", "sleep 60 & echo; wait")
	output, theirs, _ := os.Pipe()
	defer output.Close()
	cmd.Stdout, cmd.SysProcAttr = theirs, TiedGroup(syscall.SIGKILL)
	ended, err := Start(cmd)
	if err := errors.Join(err, theirs.Close(), output.SetReadDeadline(time.Now().Add(20*time.Second))); err != nil {
		t.Fatal(err)
	}
	_, _ = output.Read(make([]byte, 1)) // the descendant has been started
	SignalGroup(cmd.Process.Pid, syscall.SIGTERM)
	if _, err := io.ReadAll(output); err != nil {
		t.Fatalf("the descendant still holds the pipe: %v", err)
	}
	<-ended
	if code, sig := ExitCode(cmd.ProcessState); code != 143 || sig != syscall.SIGTERM {
		t.Errorf("got code %d, signal %d", code, sig)
	}
}
