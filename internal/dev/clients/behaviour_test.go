package clients

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/metaharness/metaharness/internal/dev/vendortest"
	"github.com/metaharness/metaharness/internal/selftest/rig"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/vendors"
	"github.com/metaharness/metaharness/protocol"
)

// behaviours hold through every client, on every vendor.
var behaviours = map[string]func(*stage){
	"a callback decides":                callbackDecides,
	"a callback that hangs denies":      callbackHangs,
	"tools on the host":                 toolsWork,
	"tools in the sandbox":              toolsInSandbox,
	"tools in a container":              toolsInContainer,
	"a tool that hangs fails":           toolHangs,
	"a session is steered":              sessionIsSteered,
	"leaving the block ends the run":    leavingEndsRun,
	"the host's death ends the run":     deathEndsRun,
	"a refusal has a message and a fix": refusalHasFix,
	"an unused callback is refused":     unusedCallbackIsRefused,
}

// A realVendor is the newest verified version, or with METAHARNESS_TEST_PINS set, the pin.
type realVendor struct{ kind, binary string }

func realVendors(t *testing.T) (found []realVendor) {
	t.Helper()
	for _, vendor := range vendors.All {
		versions := vendor.Adapter.Capabilities(false).VersionsPinned
		if os.Getenv("METAHARNESS_TEST_PINS") == "" {
			versions = versions[len(versions)-1:]
		}
		found = append(found, realVendor{vendor.Kind(), vendortest.Binary(t, vendor.Adapter, versions[0])})
	}
	return found
}

// engine has the image localhost/project. It is set for as long as TestBehaviour runs.
var engine func() (*rig.Podman, error)

func TestBehaviour(t *testing.T) {
	drivers, program, real := append(wireDrivers(t), goDriver()), vendortest.Metaharness(t), realVendors(t)
	engine = sync.OnceValues(func() (*rig.Podman, error) {
		podman, err := rig.NewPodman()
		if err != nil {
			return nil, err
		}
		t.Cleanup(podman.Close)
		return podman, podman.Import(t.Context(), rig.Image{Name: "localhost/project", LibrariesOf: []string{real[0].binary}})
	})
	for name, behave := range behaviours {
		for _, vendor := range real {
			for _, driver := range drivers {
				t.Run(name+"/"+vendor.kind+"/"+driver.Name, func(t *testing.T) {
					t.Parallel()
					s := newStage(t, driver, program)
					s.Kind, s.Options["vendor_bin"] = vendor.kind, vendor.binary
					behave(s)
				})
			}
		}
	}
}

var newFile = regexp.MustCompile(`(?m)^diff --git a/(\S+)`)

func callbackDecides(s *stage) {
	var turns strings.Builder
	for _, file := range []string{"allowed", "denied", "throws", "junk", "replaced", "abstains"} {
		fmt.Fprintf(&turns, "- call: {op: shell, command: touch %s}\n", file)
	}
	s.script(turns.String() + "- text: Done.")
	s.Decides, s.Options["workspace"] = true, s.folder("project")
	s.Options["prompt"] = "--not-a-flag " + strings.Repeat("A prompt that no command line holds. ", 4000) + "Its end."
	result := s.complete()

	s.decided("allow by embedder", "deny by embedder", "deny by embedder", "deny by embedder", "replace by embedder",
		"deny by frame")
	var made []string
	for _, match := range newFile.FindAllStringSubmatch(string(must(os.ReadFile(result.Patch))), -1) {
		made = append(made, match[1])
	}
	s.same("the files that were made", []string{"allowed", "instead"}, made)
	s.modelRead("--not-a-flag", "Its end.", "Not today", "The program that decides calls failed")
	if s.modelHas("a secret") {
		s.Error("the callback's exception reached the model")
	}
	if !strings.Contains(s.stderr.String()+strings.Join(s.lines, ""), "a secret") {
		s.Error("the callback's exception was dropped in silence")
	}
}

func callbackHangs(s *stage) {
	s.script("- call: {op: shell, command: touch hangs}\n- text: Done.")
	s.Decides, s.Options["workspace"], s.Options["decision_timeout"] = true, s.folder("project"), "100ms"
	s.same("the patch", "", s.complete().Patch)
	s.decided("deny by deadline")
}

var ownTools = []protocol.Tool{
	{Name: "add", Description: "Adds two whole numbers.", InputSchema: []byte(
		`{"type":"object","properties":{"a":{"type":"integer"},"b":{"type":"integer"}},"required":["a","b"]}`)},
	{Name: "echo", Description: "Says it back.", InputSchema: []byte(`{"type":"object","required":["text"]}`)},
	{Name: "fail", Description: "Fails.", InputSchema: []byte(`{"type":"object"}`)},
	{Name: "hang", Description: "Never answers.", InputSchema: []byte(`{"type":"object"}`)},
}

func own(tool, input string) string {
	return fmt.Sprintf("{op: mcp.call, server: embedder, tool: %s, input: %s}", tool, input)
}

func toolsWork(s *stage) {
	s.script(`
- call: ` + own("add", "{a: 40, b: 2}") + `
- call: ` + own("add", "{a: forty}") + `
- call: ` + own("echo", "{text: denied}") + `
- call: ` + own("echo", "{text: replaced}") + `
- call: ` + own("fail", "{}") + `
- calls: [` + own("echo", `{text: "größe 🙂"}`) + `, ` + own("echo", "{text: twice}") + `]
- text: Done.`)
	s.Decides, s.Tools = true, ownTools
	result := s.complete()

	s.decided("allow by embedder", "deny by adapter", "deny by embedder", "replace by embedder", "allow by embedder",
		"allow by embedder", "allow by embedder")
	s.modelRead("sum", "does not fit the tool's schema", "echo: new", "the order is lost", "echo: größe 🙂", "echo: twice")
	if s.modelHas("echo: denied") || s.modelHas("echo: replaced") {
		s.Error("a tool ran on an input that was not allowed")
	}
	first := all[*protocol.ToolRequested](s.events)[0]
	s.same("the first call", "mcp__embedder__add [mcp.call] [mcp:embedder/add]",
		fmt.Sprint(first.Name, " ", first.Operations, first.Subjects))
	results := all[*protocol.ToolResult](s.events)
	var failed []bool
	for _, result := range results {
		failed = append(failed, result.IsError != nil && *result.IsError)
	}
	s.same("which calls failed", []bool{false, true, true, false, true, false, false}, failed)
	if !strings.Contains(string(results[0].Content), "42") {
		s.Errorf("the sum is %s", results[0].Content)
	}
	must(must(record.Open(result.Record)).Read(record.Events))
	journal := must(filepath.Glob(s.dir + "/home/.local/state/metaharness/journal/*.jsonl"))
	if len(journal) != 1 || !strings.Contains(string(must(os.ReadFile(journal[0]))), "mcp:embedder/add") {
		s.Errorf("the call is not in the journal, %q", journal)
	}
}

func toolsInSandbox(s *stage) {
	vendortest.Tool(s.T, "bwrap")
	s.Options["sandbox"] = true
	toolsWork(s)
}

func toolsInContainer(s *stage) {
	vendortest.Tool(s.T, "podman")
	s.env = append(s.env, "PATH="+must(engine()).Bin+":"+os.Getenv("PATH"))
	s.Options["image"] = "localhost/project"
	toolsWork(s)
	if all[*protocol.SessionStarted](s.events)[0].ImageID == "" {
		s.Error("the agent was in no image")
	}
}

func toolHangs(s *stage) {
	s.script("- call: " + own("hang", "{}") + "\n- text: Done.")
	s.Tools, s.Options["tool_timeout"] = ownTools, "100ms"
	s.complete()
	s.decided("allow by frame")
	s.modelRead("The tool did not answer in time")
}

func sessionIsSteered(s *stage) {
	s.script(`
- call: ` + own("hang", "{}") + `
- text: Steered.
- call: ` + own("echo", "{text: after finish}") + `
- text: Done.`)
	s.Decides, s.Tools, s.Options["session"] = true, ownTools, true
	s.Steps = []Step{
		{"tool.decided", [][]string{{"interrupt"}}},
		{"turn.ended", [][]string{{"interrupt"}, {"steer", "Change course."}}},
		{"turn.ended", [][]string{{"inject", "One more thing."}, {"finish"}}},
	}
	s.complete()
	s.noted("interrupt", "refused TOO_LATE", "steer next_turn", "inject", "finish", "result")
	s.modelRead("Change course.", "One more thing.", "echo: after finish")
	var causes []protocol.Cause
	for _, turn := range all[*protocol.TurnEnded](s.events) {
		causes = append(causes, turn.Cause)
	}
	s.same("how the turns ended", []protocol.Cause{"stopped", "completed", "completed"}, causes)
}

// getStuck has the agent leave a daemon running, and then wait for a tool for good.
func getStuck(s *stage) {
	s.script(`
- call: {op: shell, command: "setsid sh -c 'touch up; exec sleep 600' >/dev/null 2>&1 & until [ -e up ]; do sleep 0.02; done"}
- call: ` + own("hang", "{}"))
	s.Decides, s.Tools = true, ownTools
	s.Steps = []Step{{On: "tool.result"}, {"tool.decided", [][]string{{"leave"}}}}
	s.start()
	s.readUntil("tool.result")
	s.readUntil("tool.decided")
	s.eventually("the daemon runs", func() bool { return slices.Contains(s.leftovers(), "sleep 600") })
	noInheritedFiles(s)
}

// noInheritedFiles looks for the nameless files in which a client hands over the prompt and the tools.
func noInheritedFiles(s *stage) {
	for _, descriptor := range must(filepath.Glob("/proc/[0-9]*/fd/*")) {
		file, _ := os.Readlink(descriptor) // it may have been closed
		program, _ := os.Readlink(filepath.Dir(filepath.Dir(descriptor)) + "/exe")
		isClients := filepath.Dir(file) == s.dir+"/tmp" && strings.HasSuffix(file, " (deleted)")
		if isClients && filepath.Base(program) != "metaharness" {
			s.Errorf("%s has inherited the client's file %s", program, file)
		}
	}
}

func leavingEndsRun(s *stage) {
	getStuck(s)
	result := s.end()
	s.same("the exit code", protocol.ExitUnfinished, result.ExitCode)
	must(record.Open(result.Record))
}

func deathEndsRun(s *stage) {
	getStuck(s)
	s.killEmbedder()
}

func refusalHasFix(s *stage) {
	s.script("- text: Done.")
	s.Tools = []protocol.Tool{ownTools[0], ownTools[0]}
	want := Note{Note: "refused", Message: `--tools: the tool "add" is declared twice; rename one`, Fix: "rename one"}
	s.same("the refusal", want, s.play())
	s.same("the model's requests", 0, len(s.requests))
}

func unusedCallbackIsRefused(s *stage) {
	s.script("- call: {op: shell, command: touch denied}\n- text: Done.")
	s.Decides, s.Options["decisions"] = true, "observe"
	s.same("the fix", "leave one of them out", s.failsWith("refused", "would never be asked").Fix)
	s.same("the model's requests", 0, len(s.requests))
}
