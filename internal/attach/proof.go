package attach

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/conformance/model"
	"github.com/metaharness/metaharness/internal/attach/trial"
	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/decide/protected"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
	"github.com/metaharness/metaharness/protocol"
)

// prove starts the vendor as a user would, in a scratch home whose settings are
// hooks, and judges by effects.
func (u User) prove(ctx context.Context, req Request, hooks []byte, result *Result) error {
	if req.Vendor.Command == nil {
		result.ProofDetail = "no Claude Code was found; put it on PATH or give --vendor-bin, and run setup again"
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	path := adapter.Host{Env: u.environ}.Getenv("PATH")
	if req.Portable {
		path += ":" + filepath.Dir(req.Program.Path) // the scratch home has no copy
	}
	t, err := trial.New(req.Vendor.Command, []string{"PATH=" + path}, &model.Script{Turns: []model.Turn{
		{Calls: []model.Call{{Op: protocol.Shell, Command: "touch " + ordinary}}},
		{Calls: []model.Call{{Op: protocol.Shell, Command: "touch " + guarded}}},
		{Text: "done"},
	}})
	if err != nil {
		return err
	}
	defer t.Close()
	if hooks != nil {
		if err := writeFile(filepath.Join(t.Home, claudefiles.ProjectSettings), hooks, 0o600); err != nil {
			return err
		}
	}
	said, _ := t.Claude(ctx, "-p", "Make the two files.", "--allowedTools", "Bash", "--permission-mode", "default").CombinedOutput() // effects are what count
	if result.Proof, result.ProofDetail = judge(ctx, t, req); result.Proof == protocol.Gap {
		result.ProofDetail += "; Claude Code said: " + text.Line(strings.TrimSpace(string(said)), 300)
	}
	return context.Cause(ctx)
}

// The second is a name that the guards keep an agent from writing.
const (
	ordinary = "ordinary"
	guarded  = "sub/" + protected.RepositoryPolicy
)

func judge(ctx context.Context, t *trial.Trial, req Request) (protocol.Verdict, string) {
	var decided []journal.Entry
	_ = journal.Read(ctx, journal.Dir(t.State), func(line journal.Line) error { // too few entries are a gap
		if entry, err := line.Entry(); err == nil && entry.Kind == journal.Decided && *cmp.Or(entry.Enforced, new(false)) == req.Enforce {
			decided = append(decided, entry)
		}
		return nil
	}, nil)
	on := "on Claude Code " + cmp.Or(req.Vendor.Version, "of an unknown version")
	detail := on + ", the hook fired for each call"
	for _, name := range []string{ordinary, guarded} {
		i := slices.IndexFunc(decided, func(e journal.Entry) bool { return e.Command == "touch "+name })
		_, missing := os.Stat(filepath.Join(t.Work, name))
		switch {
		case i < 0:
			return protocol.Gap, on + ", the hook did not fire"
		case decided[i].Decision == journal.Allow && missing != nil:
			return protocol.Gap, on + ", a call that the hook let through did not run"
		case decided[i].Decision != journal.Allow && missing == nil:
			return protocol.Gap, on + ", a call that the hook stopped ran"
		case missing != nil:
			detail = on + ", the hook fired for each call, and one that it stopped did not run"
		}
	}
	return protocol.OK, detail
}

// checkAccepted has the vendor itself validate the settings. They go in with one
// wrongly typed key, so that it lists what else is wrong and applies none of them:
// they may hold the user's hooks, helpers and keys.
func (u User) checkAccepted(ctx context.Context, vendor []string, settings []byte) error {
	const spoiled = "cleanupPeriodDays"
	var members map[string]jsontext.Value
	if err := loosejson.Decode(text.TrimBOM(settings), &members); err != nil || vendor == nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	t, err := trial.New(vendor, u.environ, &model.Script{Turns: []model.Turn{{Text: "unused"}}})
	if err != nil {
		return err
	}
	defer t.Close()
	members[spoiled] = jsontext.Value(`"spoiled"`)
	// A variable can't be invalid, and may be a credential.
	delete(members, "env")
	file := filepath.Join(t.Home, "candidate.json")
	data, err := json.Marshal(members)
	if err = errors.Join(err, os.WriteFile(file, data, 0o600)); err != nil {
		return err
	}
	cmd := t.Claude(ctx, "-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose", "--settings", file)
	cmd.Stdin = strings.NewReader(`{"type":"control_request","request_id":"1","request":{"subtype":"get_settings"}}` + "\n")
	out, _ := cmd.Output() // a vendor that doesn't start fails the proof
	for line := range bytes.Lines(out) {
		var reply struct {
			Response struct {
				Response struct {
					Errors []struct{ File, Path, Message string }
				}
			}
		}
		_ = json.Unmarshal(line, &reply, json.MatchCaseInsensitiveNames(true)) // other lines have no errors
		for _, problem := range reply.Response.Response.Errors {
			// An older version lists an event that it doesn't know, and keeps the file.
			event, isEvent := strings.CutPrefix(problem.Path, "hooks.")
			tolerated := isEvent && slices.Contains(eventsOf(newestVerified), event)
			if problem.File == file && problem.Path != spoiled && !tolerated {
				return fmt.Errorf("because of %s (%s), Claude Code drops the whole file, and our hooks with it; mend that", problem.Path, problem.Message)
			}
		}
	}
	return nil
}
