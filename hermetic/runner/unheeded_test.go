package runner_test

import (
	"bytes"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/adapter/codex"
	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/protocol"
)

// planned has a vendor that only tells its version.
func planned(t *testing.T, a adapter.Adapter, o runner.Options) (*adapter.LaunchPlan, error) {
	t.Helper()
	o.Prompt, o.Credentials, o.ModelEndpoint = "go", adapter.NoCredential, "http://127.0.0.1:1"
	script := filepath.Join(tempDir(t), "vendor")
	testkit.Must(t, os.WriteFile(script, []byte("echo "+a.Capabilities(false).VersionsPinned[0]), 0o600))
	o.Hermetic, o.Vendor = protocol.HermeticOn, []string{"/bin/sh", script}
	o.Environ = append(o.Environ, "HOME="+tempDir(t), "PATH="+os.Getenv("PATH"))
	return runner.Plan(t.Context(), a, o)
}

func plannedWarning(t *testing.T, a adapter.Adapter, o runner.Options, code string) (message string) {
	t.Helper()
	plan, err := planned(t, a, o)
	testkit.Must(t, err)
	for _, warning := range plan.Warnings {
		if warning.Code == code {
			message += warning.Message
		}
	}
	return message
}

func TestWhatARunWillNotHeedIsNamed(t *testing.T) {
	t.Parallel()
	top := tempDir(t)
	for _, dir := range []string{".git", "sub", ".claude/skills", ".codex/agents"} {
		testkit.Must(t, os.MkdirAll(filepath.Join(top, dir), 0o700))
	}
	for _, file := range []string{"CLAUDE.md", "AGENTS.md"} {
		testkit.Must(t, os.WriteFile(filepath.Join(top, file), []byte("x"), 0o600))
	}
	type options = runner.Options
	const above = "INSTRUCTIONS_LEFT_OUT"
	sub, web := top+"/sub", []protocol.Operation{{Op: protocol.WebRead}, {Op: protocol.Shell}, {Op: protocol.SkillLoad}}
	own := []string{"OPENAI_BASE_URL=http://127.0.0.1:2", "OPENAI_ORGANIZATION=o", "OPENAI_PROJECT=p", "OPENAI_API_KEY=k"}
	for i, c := range []struct {
		adapter    adapter.Adapter
		options    options
		code, want string
	}{
		{claude.Adapter{}, options{Stock: true, Workspace: sub}, above, top + "/CLAUDE.md"},
		{claude.Adapter{}, options{Stock: true, Workspace: sub}, above, top + "/.claude/skills"},
		{codex.Adapter{}, options{Stock: true, Workspace: sub}, above, top + "/AGENTS.md, " + top + "/.codex/agents;"},
		{claude.Adapter{}, options{Stock: true, Workspace: top}, above, ""},
		{claude.Adapter{}, options{Stock: true, Cwd: sub}, above, ""},
		{claude.Adapter{}, options{Workspace: sub}, above, ""},
		{codex.Adapter{}, options{Allow: web}, "TOOL_NOT_OFFERED", "admits web.read, skill.load,"},
		{codex.Adapter{}, options{Allow: web, Stock: true}, "TOOL_NOT_OFFERED", ""},
		{claude.Adapter{}, options{Allow: web}, "TOOL_NOT_OFFERED", ""},
		{codex.Adapter{}, options{Environ: own}, "ENV_LEFT_OUT", "your OPENAI_ORGANIZATION, OPENAI_PROJECT ("},
		{codex.Adapter{}, options{Environ: own, Env: []string{"OPENAI_PROJECT", "OPENAI_ORGANIZATION=x"}}, "ENV_LEFT_OUT", ""},
		{claude.Adapter{}, options{Image: "any"}, "EMPTY_WORKSPACE", ""},
		{claude.Adapter{}, options{}, "EMPTY_WORKSPACE", "an empty scratch folder"},
	} {
		got := plannedWarning(t, c.adapter, c.options, c.code)
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("case %d: %s is %q, want %q", i, c.code, got, c.want)
		}
	}
}

func TestAnImageThatIsCutShortIsRefused(t *testing.T) {
	t.Parallel()
	picture := image.NewGray(image.Rect(0, 0, 9, 9))
	var asPNG, asJPEG, asGIF bytes.Buffer
	testkit.Must(t, png.Encode(&asPNG, picture))
	testkit.Must(t, jpeg.Encode(&asJPEG, picture, nil))
	testkit.Must(t, gif.Encode(&asGIF, picture, nil))
	file := filepath.Join(tempDir(t), "image")
	for _, whole := range [][]byte{asPNG.Bytes(), asJPEG.Bytes(), asGIF.Bytes(), []byte("RIFF\x14\x00\x00\x00WEBPVP8L\x08\x00\x00\x0012345678")} {
		for _, cut := range []int{0, 1, 10} {
			testkit.Must(t, os.WriteFile(file, whole[:len(whole)-cut], 0o600))
			_, err := planned(t, codex.Adapter{}, runner.Options{PromptImages: []string{file}})
			if (cut > 0) != (err != nil) || err != nil && !strings.Contains(err.Error(), "cut short") {
				t.Errorf("%q less %d bytes: %v", whole[:4], cut, err)
			}
		}
	}
}
