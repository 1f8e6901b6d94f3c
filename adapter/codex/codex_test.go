package codex

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/world/scratch"
	"github.com/metaharness/metaharness/protocol"
)

func plan(version string) (*adapter.LaunchPlan, error) {
	return Adapter{}.PlanLaunch(
		adapter.Spec{Hermetic: protocol.HermeticOn, Credentials: adapter.NoCredential, ModelEndpoint: "http://127.0.0.1"},
		adapter.Host{OS: "linux", Vendor: []string{"codex"}, Version: version, Scratch: scratch.Layout("/scratch"), Workdir: adapter.Workdir{Path: "/work"}},
	)
}

func TestVersionsThatIgnoreOnFailureAreRefused(t *testing.T) {
	for version, refused := range map[string]bool{pin: false, "0.177.10": false, "1.0.0": false, "0.177.2": true, "0.99.0": true, pin + "-alpha.1": true, "dev": true} {
		if _, err := plan(version); refused != (err != nil) || refused && !strings.Contains(err.Error(), "onFailure") {
			t.Errorf("%s: %v", version, err)
		}
	}
}

func TestScriptOf(t *testing.T) {
	for line, want := range map[string]string{
		`/bin/bash -c ls`: "ls", `/bin/zsh -lc 'a  b'`: "a  b", `sh -c "it's \"\$x\" \n"'!'`: `it's "$x" \n!`,
		"bash -c 'a\r\nb\\\nc'": "a\r\nb\\\nc", "bash -c \"it's\\\\\r\n\"": "it's\\\r\n",
		`bash -c ls;id`: "", `bash -c "$x"`: "", `A=b bash -c ls`: "", `bash -c ls >f`: "",
		`python3 -c ls`: "", `bash -c ls extra`: "", `bash -i -c ls`: "", `bash -c 'open`: "",
	} {
		if got, ok := scriptOf(line); ok != (want != "") || ok && got != want {
			t.Errorf("%s gave %q, %t; want %q", line, got, ok, want)
		}
	}
}

// With no decision made, no lines of the vendor or the hook earn an accept or a pass.
func FuzzNothingPassesUndecided(f *testing.F) {
	for _, name := range []string{"allow", "second-gate", "input-changed"} {
		vector, err := os.ReadFile("../../conformance/vectors/codex/control/" + name + ".txtar")
		if err != nil {
			f.Fatal(err)
		}
		f.Add(bytes.ReplaceAll(vector, []byte("$HOME"), []byte(scratch.Layout("/scratch").Home)))
	}
	f.Fuzz(func(t *testing.T, lines []byte) {
		p, err := plan(pin)
		if err != nil {
			t.Fatal(err)
		}
		s := Adapter{}.NewSession(p).(*session)
		check := func(step adapter.Step) {
			for _, written := range step.Writes {
				var reply message[jsontext.Value]
				if decode(written, &reply) && bytes.Contains(reply.Result, []byte("accept")) {
					t.Fatalf("it wrote %s", written)
				}
			}
			for _, reply := range step.HookReplies {
				if reply.Failure == "" {
					t.Fatal("a hook passed")
				}
			}
		}
		check(s.Start())
		for line := range bytes.Lines(lines) {
			if input, ok := bytes.CutPrefix(line, []byte("hook ")); ok {
				check(s.HookLine(1, input))
			} else {
				check(s.Line(bytes.TrimPrefix(line, []byte("< "))))
			}
		}
		check(s.Close())
	})
}

func TestAnEndpointThatIsLeftOutIsNamed(t *testing.T) {
	host := adapter.Host{Vendor: []string{"codex"}, Env: []string{"OPENAI_API_KEY=k", "OPENAI_BASE_URL=http://127.0.0.1"}}
	planned, err := Adapter{}.PlanLaunch(adapter.Spec{Hermetic: protocol.HermeticOn, Credentials: adapter.APIKey}, host)
	if err != nil {
		t.Fatal(err)
	}
	want := protocol.Warning{Code: "ENV_LEFT_OUT", Message: "a hermetic run leaves out your OPENAI_BASE_URL (use --model-endpoint)"}
	if !slices.Contains(planned.Warnings, want) {
		t.Errorf("the warnings are %v", planned.Warnings)
	}
}

func TestANoticeAboutCodexsOwnSandboxIsNoWarning(t *testing.T) {
	for summary, want := range map[string]int{"Codex could not find bubblewrap on PATH.": 0, "Something else.": 1} {
		step := Adapter{}.NewSession(nil).Line([]byte(`{"method":"configWarning","params":{"summary":"` + summary + `"}}`))
		if len(step.Events) != want {
			t.Errorf("%s gave %v", summary, step.Events)
		}
	}
}

func TestTheHandshakesEndUndoesNoGap(t *testing.T) {
	p, err := plan(pin)
	if err != nil {
		t.Fatal(err)
	}
	s := Adapter{}.NewSession(p).(*session)
	s.Line([]byte(`{"method":"item/completed","params":{"item":{"type":"commandExecution","id":"c1","command":"ls"}}}`))
	s.conclude()
	if e := s.Evidence(); e.Gates != protocol.Gap || !strings.Contains(e.GatesDetail, "c1 ran with no decision") {
		t.Errorf("the gates are %s: %s", e.Gates, e.GatesDetail)
	}
}
