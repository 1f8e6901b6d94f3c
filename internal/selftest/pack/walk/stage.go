package walk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/conformance/model"
	"github.com/metaharness/metaharness/internal/attach/selfpath"
	"github.com/metaharness/metaharness/internal/attach/trial"
	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/internal/selftest/pack"
	"github.com/metaharness/metaharness/internal/selftest/pack/fixture"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
	"github.com/metaharness/metaharness/internal/vendors/mcpname"
	"github.com/metaharness/metaharness/internal/world/keeper"
)

// No wait comes near this unless something hangs.
const patience = time.Minute

var errHung = errors.New("nothing came of it within " + patience.String())

// A stage is a user's machine in a scratch folder, and the evidence so far.
type stage struct {
	keeper *keeper.Keeper // removes the folder, even if we are killed

	root, home, project string
	witness             string // the fixture's own folder
	journal             string
	launcher, client    string

	evidence pack.Evidence
}

func newStage(metaharness, client Binary) (*stage, error) {
	k, err := keeper.Start()
	if err != nil {
		return nil, err
	}
	root := k.Scratch.Root
	home := filepath.Join(root, "user")
	s := &stage{
		keeper: k, root: root, home: home, project: filepath.Join(home, "project"), witness: filepath.Join(root, "fixture"),
		journal: journal.Dir(filepath.Join(home, ".local/state/metaharness")), launcher: filepath.Join(root, "bin/metaharness"), client: client.Path,
	}
	s.evidence.Platform, s.evidence.Screens = runtime.GOOS+"/"+runtime.GOARCH, map[pack.StepName]string{}
	if err := cmp.Or(describe(&s.evidence.Metaharness, metaharness), describe(&s.evidence.Client, client), s.furnish(metaharness.Path)); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *stage) close() error { return s.keeper.Close() }

func describe(p *pack.Program, b Binary) error {
	magic, err := textfile.ReadStart(b.Path, 2)
	if err != nil {
		return err
	}
	p.Version, p.Script = b.Version, string(magic) == "#!"
	p.SHA256, err = digest.OfFile(b.Path)
	return err
}

// furnish makes the home of a user who has been through the client's first
// questions, and who lets it call the server's tools: only the proxy will ask.
func (s *stage) furnish(metaharness string) error {
	for _, dir := range []string{s.project, s.witness, filepath.Dir(s.launcher), filepath.Join(s.home, claudefiles.Folder), filepath.Join(s.root, "temp")} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	// The server has a file of its own, so that a fall-back would work with the launcher gone.
	server := filepath.Join(filepath.Dir(s.launcher), "fixture")
	err := cmp.Or(
		linkOrCopy(metaharness, s.launcher), linkOrCopy(metaharness, server),
		writeJSON(filepath.Join(s.project, claudefiles.ProjectServers), `{"mcpServers": {%s: {"command": %s, "args": %s}}}`,
			fixture.Server, server, fixture.Args(s.witness, filepath.Join(s.journal, journal.EntriesName))),
		writeJSON(filepath.Join(s.home, claudefiles.State),
			`{"hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": ["placeholder"], "rejected": []}, "projects": {%s: {"hasTrustDialogAccepted": true}}}`, s.project),
		writeJSON(filepath.Join(s.home, claudefiles.ProjectSettings),
			`{"enableAllProjectMcpServers": true, "permissions": {"defaultMode": "default", "allow": [%s]}}`, mcpname.Namespace(fixture.Server)),
		// The client keeps an override under the top of the repository, and TMPDIR may lie within one.
		os.Mkdir(filepath.Join(s.project, ".git"), 0o700),
	)
	if err == nil {
		s.evidence.Config, err = digest.OfFile(filepath.Join(s.project, claudefiles.ProjectServers))
	}
	return err
}

func linkOrCopy(from, to string) error {
	if os.Link(from, to) == nil {
		return nil
	}
	return selfpath.Program{Path: to, Running: from}.Install(0o700)
}

func writeJSON(path, template string, values ...any) error {
	for i, value := range values {
		encoded, err := json.Marshal(value)
		if err != nil {
			return err
		}
		values[i] = jsontext.Value(encoded)
	}
	return os.WriteFile(path, fmt.Appendf(nil, template+"\n", values...), 0o600)
}

// environ takes only PATH from ours.
func (s *stage) environ() []string {
	return []string{
		"HOME=" + s.home, "TMPDIR=" + filepath.Join(s.root, "temp"), "PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8", "TERM=xterm-256color",
		"ENABLE_TOOL_SEARCH=false", "CLAUDE_CODE_DISABLE_TERMINAL_TITLE=1",
		"GORACE=halt_on_error=1 atexit_sleep_ms=0", // for a build with the race detector
	}
}

// play serves a model that asks, in one turn for each note, to have it appended.
func (s *stage) play(notes []string, argv ...string) (*model.Server, keeper.Command, error) {
	script := &model.Script{}
	for _, note := range notes {
		call := model.Call{Tool: mcpname.Join(fixture.Server, fixture.Tool), Input: fmt.Appendf(nil, `{"note":%q}`, note)}
		script.Turns = append(script.Turns, model.Turn{Calls: []model.Call{call}}, model.Turn{Text: pack.Closing(note)})
	}
	server, err := model.Serve(script, nil)
	if err != nil {
		return nil, keeper.Command{}, err
	}
	return server, keeper.Command{Argv: argv, Dir: s.project, Env: append(s.environ(), trial.Env(server.URL)...)}, nil
}

// verb runs protect or unprotect from the launcher. What it prints is the step's screen.
func (s *stage) verb(ctx context.Context, step pack.StepName, args ...string) error {
	server, command, err := s.play(nil, append(append([]string{s.launcher}, args...), "--vendor-bin", s.client)...)
	if err != nil {
		return err
	}
	defer server.Close()
	k, err := keeper.Start()
	if err != nil {
		return err
	}
	defer k.Close()
	started, err := k.Launch(command)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	defer context.AfterFunc(ctx, started.Kill)()
	output, _ := io.ReadAll(io.MultiReader(started.Stdout, started.Stderr)) // it is a few lines, and the keeper's readers only end
	screen := "$ metaharness " + strings.Join(args, " ") + "\n" + string(output)
	if code := started.Wait().Code; code == nil || *code != 0 {
		return &stop{fmt.Errorf("`metaharness %s` failed: %s", args[0], text.Line(strings.TrimSpace(string(output)), 500)), screen}
	}
	return s.note(step, screen)
}
