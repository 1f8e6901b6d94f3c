package wrap

import (
	"context"
	"fmt"
	"os/exec"
	"time"

	"golang.org/x/sys/unix"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/decide/guard/terraform"
	"github.com/metaharness/metaharness/internal/store/journal"
)

const showTimeout = 10 * time.Minute

// withPlan adds the saved plan that a command would apply. It asks the very binary
// for the plan's JSON, and that is a call like any other.
func withPlan(ctx context.Context, g *gate.Gate, apply *exec.Cmd, call gate.Call) (_ gate.Call, refusal string) {
	args, file, ok := terraform.ShowArgs(apply.Args)
	if !ok || apply.Err != nil {
		return call, ""
	}
	harmless := call
	harmless.Plan = []byte(terraform.NoChanges)
	if g.Judge(harmless).Decision == journal.Deny {
		return call, "" // it is denied whatever the plan holds
	}

	show := gate.Call{Call: adapter.Call{ID: approval.NewID(), Dir: call.Dir}, Argv: append(apply.Args[:1:1], args...)}
	ruling := g.Judge(show)
	refusal = g.Pass(ctx, ruling)
	switch {
	case ruling.Decision == journal.Deny:
		g.Tell("the plan was not read. " + refusal)
		return call, ""
	case refusal != "":
		return call, refusal
	}

	before := fingerprint(file)
	changed := func() bool { return fingerprint(file) != before }
	ctx, cancel := context.WithTimeout(ctx, showTimeout)
	defer cancel()
	plan, err := child.Output(child.Command(ctx, "", nil, append([]string{apply.Path}, args...)...))
	returned := ruling.Next(journal.Returned)
	returned.Outcome = &journal.Outcome{Failed: err != nil}
	g.Note(returned)
	switch {
	case err != nil:
		g.Tell("the plan could not be read: " + text.Line(err.Error(), 300))
	case changed():
		g.Tell("the plan changed while it was read")
	default:
		call.Plan = plan
	}
	call.Changed = changed
	return call, ""
}

// fingerprint differs once a file has been replaced or written to, even if it is put back.
func fingerprint(path string) string {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return ""
	}
	content, _ := digest.OfFile(path) // what can't be read can't be applied
	return fmt.Sprintf("%d %d %v %s", stat.Dev, stat.Ino, stat.Ctim, content)
}
