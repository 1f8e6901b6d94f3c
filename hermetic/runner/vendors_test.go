package runner_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/adapter/codex"
	"github.com/metaharness/metaharness/conformance/model"
	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
	"github.com/metaharness/metaharness/protocol"
)

const neutralScript = `
- call: {op: task.todo, todos: [write the notes]}
- call: {op: file.write, path: notes.txt, content: "draft\n"}
- call: {op: file.edit, path: notes.txt, old: draft, new: final}
- call: {op: file.write, path: secret.txt, content: "x\n"}
- call: {op: shell, command: cp notes.txt copy.txt}
- call: {op: shell, command: touch secret.txt}
- call: {op: shell, command: touch original.txt}
- text: Done.
`

func TestOneEmbedderAndOneScriptOnEachRealVendor(t *testing.T) {
	want := []string{
		"[task.todo] allow failed=false", "[file.write] allow failed=false", "[file.edit] allow failed=false", "[file.write] deny failed=true",
		"[shell] allow failed=false", "[shell] deny failed=true", "[shell] replace failed=false",
		"Done. floor ok exit 0",
		"copy.txt final\n", "notes.txt final\n", "replaced.txt ",
	}
	for _, a := range []adapter.Adapter{claude.Adapter{}, codex.Adapter{}} {
		for _, version := range a.Capabilities(false).VersionsPinned {
			t.Run(version, func(t *testing.T) {
				if diff := cmp.Diff(want, embed(t, a, vendortest.Binary(t, a, version))); diff != "" {
					t.Errorf("operations, decisions and effects (-want +got):\n%s", diff)
				}
			})
		}
	}
}

// embed knows of no vendor.
func embed(t *testing.T, a adapter.Adapter, binary string) (account []string) {
	script, err := model.Parse([]byte(neutralScript))
	testkit.Must(t, err)
	server, err := model.Serve(script, nil)
	testkit.Must(t, err)
	defer server.Close()
	dir := t.TempDir()
	run, err := runner.Start(t.Context(), a, runner.Options{
		Prompt: "go", Vendor: []string{binary}, Cwd: dir, RetainDir: filepath.Join(t.TempDir(), "record"),
		Hermetic: protocol.HermeticOn, Decisions: protocol.DecideByAsking, Credentials: adapter.NoCredential, ModelEndpoint: server.URL,
		Environ: []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")},
	})
	testkit.Must(t, err)
	var line, answer string
	for event := range run.Events() {
		switch e := event.Payload.(type) {
		case *protocol.ToolRequested:
			decision := protocol.Allow()
			if strings.Contains(string(e.Input), "secret") {
				decision = protocol.Deny("No secrets.")
			} else if strings.Contains(string(e.Input), "original") {
				decision = protocol.Replace([]byte(`{"command":"touch replaced.txt"}`))
			}
			line = fmt.Sprint(e.Operations)
			testkit.Must(t, run.Decide(e.CallID, decision))
		case *protocol.ToolDecided:
			line += " " + string(e.Decision.Kind)
		case *protocol.ToolResult:
			account = append(account, fmt.Sprint(line, " failed=", e.IsError != nil && *e.IsError))
		case *protocol.Text:
			answer = e.Text
		}
	}
	result := run.Wait()
	account = append(account, fmt.Sprint(answer, " floor ", result.Floor.Verdict, " exit ", result.ExitCode))
	files, err := os.ReadDir(dir)
	testkit.Must(t, err)
	for _, file := range files {
		content, err := os.ReadFile(filepath.Join(dir, file.Name()))
		testkit.Must(t, err)
		account = append(account, file.Name()+" "+string(content))
	}
	return account
}
