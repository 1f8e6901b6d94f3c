package inventory

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/conformance/model"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
)

// A start is what a session loaded, or what the inventory says that it would.
type start struct {
	Servers, Skills, SlashCommands, Agents, Plugins []string
	Ran                                             []string // hooks and servers
	Reached                                         []string // files whose canary the model got
}

func TestAgainstVendor(t *testing.T) {
	versions := []string{newerMeasured, olderMeasured}
	if vendortest.Racing() {
		versions = versions[:1]
	}
	for _, version := range versions {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			binary, m := vendortest.Binary(t, claude.Adapter{}, version), newMachine(t)
			m.env = append(m.env, "PATH=/usr/bin:/bin", "TMPDIR="+m.root, "ANTHROPIC_API_KEY=placeholder",
				"ANTHROPIC_BASE_URL=http://127.0.0.1:1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
				"CLAUDE_CODE_PLUGIN_CACHE_DIR="+m.root+"/plugins")
			vendor := m.withOwnEtc(binary)
			m.plantFile("conflicts")
			m.run("", "sh", "-ec", `commit() { git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m first; }
				cd cached; git init -q; git add .; commit
				cd ../work/repo; git init -q; commit; git worktree add -q .claude/worktrees/tree`)
			for _, args := range [][]string{{"marketplace", "add", m.root + "/shop"}, {"install", "x-usual@shop"}, {"install", "x-cached@shop"}} {
				m.run("home", slices.Concat(vendor, []string{"plugin"}, args)...)
			}
			m.compare(vendor, "work/repo/sub", version)
			if len(vendor) == 1 {
				t.Skip("managed files need a private mount namespace")
			}
			m.plantFile("worktree")
			m.compare(vendor, "work/repo/.claude/worktrees/tree", version)
			m.plantFile("managed")
			m.compare(vendor, "work/repo/sub", version)
		})
	}
}

// withOwnEtc gives the vendor the machine's etc, where the system allows it.
func (m *machine) withOwnEtc(binary string) []string {
	wrapper := []string{"unshare", "--mount", "--propagation=private"}
	if os.Getuid() != 0 {
		wrapper = append(wrapper, "--map-root-user")
	}
	wrapper = append(wrapper, "sh", "-c", `mount --bind "$0" /etc && exec "$@"`, m.root+"/etc")
	if exec.Command(wrapper[0], append(wrapper[1:], "true")...).Run() != nil {
		return []string{binary}
	}
	return append(wrapper, binary)
}

func (m *machine) run(dir string, argv ...string) []byte {
	m.t.Helper()
	ctx, cancel := context.WithTimeout(m.t.Context(), 2*time.Minute)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = filepath.Join(m.root, dir), m.env, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		m.t.Fatalf("%q: %v\n%s%s", argv, err, stdout, &stderr)
	}
	return stdout
}

func (m *machine) compare(vendor []string, dir, version string) {
	m.t.Helper()
	testkit.Must(m.t, os.RemoveAll(m.root+"/ran"))
	testkit.Must(m.t, os.RemoveAll(m.root+"/config/mcp-needs-auth-cache.json")) // or a plugin's server that failed is not started again
	report := m.take(dir, version)
	if realpath.Leads(m.root+"/ran") || len(report.Problems) > 0 {
		m.t.Errorf("the inventory started something, or has problems: %q", report.Problems)
	}
	inAnyOrder := cmpopts.SortSlices(func(a, b string) bool { return a < b })
	if diff := cmp.Diff(m.observe(vendor, dir), m.predict(report), inAnyOrder, cmpopts.EquateEmpty()); diff != "" {
		m.t.Errorf("in %s (-vendor +inventory):\n%s", dir, strings.ReplaceAll(diff, m.root, ""))
	}
}

func (m *machine) predict(r Report) (s start) {
	names := func(items ...Item) (active []string) {
		for _, item := range items {
			if item.Status != Active {
				continue
			}
			active = append(active, item.Name)
			if file := resolved(item.Path); m.canaries[file] != "" {
				s.Reached = append(s.Reached, file)
			}
		}
		return active
	}
	s.Skills, s.Agents = names(r.Skills...), names(r.Agents...)
	s.SlashCommands = append(names(r.Commands...), s.Skills...)
	names(slices.Concat(r.Instructions, r.Memory)...)
	id := regexp.MustCompile(`(server|hook):\S+`)
	for _, server := range r.Servers {
		if server.Status == Active || server.Status == Unapproved { // -p asks nobody
			s.Servers, s.Ran = append(s.Servers, server.Name), append(s.Ran, id.FindString(strings.Join(server.Command, " ")))
		}
	}
	for _, hook := range r.Hooks {
		if hook.Status == Active {
			s.Ran = append(s.Ran, id.FindString(hook.Command))
		}
	}
	for _, plugin := range r.Plugins {
		if plugin.Status == Active {
			s.Plugins = append(s.Plugins, plugin.Name+" "+plugin.Path)
		}
	}
	return s
}

func (m *machine) observe(vendor []string, dir string) (s start) {
	m.t.Helper()
	var mu sync.Mutex
	var requests []byte
	server, err := model.Serve(&model.Script{Turns: []model.Turn{{Text: "done"}}}, func(r model.Request) {
		mu.Lock()
		defer mu.Unlock()
		requests = append(requests, r.Body...)
	})
	testkit.Must(m.t, err)
	defer server.Close()
	stdout := m.run(dir, slices.Concat([]string{"env", "ANTHROPIC_BASE_URL=" + server.URL}, vendor,
		[]string{"-p", "hi", "--output-format", "stream-json", "--verbose"})...)

	var init struct {
		Servers []struct{ Name, Status string } `json:"mcp_servers"`
		Plugins []struct{ Source, Path string }
		Skills  []string
		Agents  []string
		Slash   []string `json:"slash_commands"`
	}
	testkit.Must(m.t, json.Unmarshal(regexp.MustCompile(`.*"subtype":"init".*`).Find(stdout), &init, json.MatchCaseInsensitiveNames(true)))
	planted := func(names []string) []string {
		return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, "x-") })
	}
	s.Skills, s.Agents, s.SlashCommands = planted(init.Skills), planted(init.Agents), planted(init.Slash)
	for _, server := range init.Servers {
		if server.Status != "disabled" {
			s.Servers = append(s.Servers, server.Name)
		}
	}
	for _, plugin := range init.Plugins {
		s.Plugins = append(s.Plugins, plugin.Source+" "+plugin.Path)
	}
	s.Plugins = planted(s.Plugins)
	ran, _ := os.ReadFile(m.root + "/ran") // missing when nothing ran
	for line := range strings.FieldsSeq(string(ran)) {
		if strings.HasPrefix(line, "hook:") || !slices.Contains(s.Ran, line) { // a server that fails is tried again
			s.Ran = append(s.Ran, line)
		}
	}
	mu.Lock()
	defer mu.Unlock()
	for file, canary := range m.canaries {
		if bytes.Contains(requests, []byte(canary)) {
			s.Reached = append(s.Reached, file)
		}
	}
	return s
}
