package codex

import (
	"strings"
	"testing"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/world/scratch"
)

func TestWordsThatUndoAControlAreRefusedInEitherPlace(t *testing.T) {
	planWith := func(command string, args []string) error {
		_, err := Adapter{}.PlanLaunch(
			adapter.Spec{Stock: true, Credentials: adapter.NoCredential, ModelEndpoint: "http://127.0.0.1", VendorArgs: args},
			adapter.Host{Vendor: strings.Fields(command), Scratch: scratch.Layout("/scratch"), Workdir: adapter.Workdir{Path: "/work"}})
		return err
	}
	for words, refused := range map[string]bool{
		"--disable hooks": true, "--disable=codex_hooks": true, "--enable plugins": true, "-c features.hooks=false": true,
		"-c=features={}": true, "-chooks.state={}": true, `--config projects."/work".trust_level=trusted`: true,
		"-c openai_base_url=x": true, "-c agents.a.config_file=x": true, "-c tools={web_search=true}": true,
		"--disable standalone_web_search": true, "-p work": true, "--sandbox=read-only": true,
		"-c model_verbosity=high": false, "--disable view_image": false, "-c agents.max_threads=2": false, "--novel": false,
	} {
		for place, err := range map[string]error{
			"--vendor-arg": planWith("codex", strings.Fields(words)),
			"--vendor-cmd": planWith("npx -p @openai/codex "+words, nil),
		} {
			if refused != (err != nil) || refused && !strings.Contains(err.Error(), place) {
				t.Errorf("%s %s: %v", place, words, err)
			}
		}
	}
	if err := planWith("codex", []string{"daemon"}); err == nil {
		t.Error("a subcommand was taken")
	}
}
