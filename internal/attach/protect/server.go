package protect

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/xdg"
)

// A Project is a user's environment, and the folder in which they start Claude Code.
type Project struct {
	places  claudeconfig.Places
	environ []string
	folder  string // of its protections
}

// FindProject takes an absolute, resolved dir.
func FindProject(environ []string, dir string) (Project, error) {
	places, noHome := claudeconfig.Find(environ, dir)
	state, noState := xdg.State(adapter.Host{Env: environ}.Getenv)
	return Project{places, environ, folderOf(state, places.Project())}, cmp.Or(noHome, noState)
}

// launcherArgs are those of the override's command.
func launcherArgs(file string) []string { return []string{"proxy", "protected", file} }

func isOverride(server claudeconfig.MCPServer) bool {
	return server.Scope == claudeconfig.Local && len(server.Args) == 3 && slices.Equal(server.Args, launcherArgs(server.Args[2]))
}

// entries are a name's usable ones, from the one that wins.
func (p Project) entries(name string) (usable []claudeconfig.MCPServer, whyNone error) {
	servers, unread := p.places.MCPServers()
	var names []string
	for _, server := range servers {
		switch {
		case server.Name != name:
			names = append(names, server.Name)
		case server.Err != nil:
			unread = append(unread, fmt.Errorf("Claude Code skips its entry in %s: %w", server.Path, server.Err)) //nolint:staticcheck // a name
		default:
			usable = append(usable, server)
		}
	}
	slices.Sort(names)
	return usable, cmp.Or(errors.Join(unread...), fmt.Errorf("no server has that name here (there are: %s)", cmp.Or(text.List(slices.Compact(names)), "none")))
}

// original is the server that would start without the override.
func (p Project) original(pr *protection) (claudeconfig.MCPServer, error) {
	if pr.Displaced != nil {
		server := claudeconfig.MCPEntries{pr.Server: pr.Displaced}.Parse(claudeconfig.Local, p.places.State)[0]
		return server, server.Err
	}
	usable, whyNone := p.entries(pr.Server)
	if usable = slices.DeleteFunc(usable, isOverride); len(usable) == 0 {
		return claudeconfig.MCPServer{}, whyNone
	}
	return usable[0], nil
}

// unchanged is the original, if it is still the one whose tools were checked.
func (p Project) unchanged(pr *protection) (claudeconfig.MCPServer, error) {
	server, err := p.original(pr)
	if err == nil && digestOf(server) != pr.Config {
		err = fmt.Errorf("its entry in %s has changed", server.Path)
	}
	return server, err
}

// digestOf goes by what would start, and not by the file's layout.
func digestOf(server claudeconfig.MCPServer) string {
	data, _ := json.Marshal([]any{server.Type, server.Command, server.Args, server.Env}, json.Deterministic(true)) // all of it came from JSON
	return digest.Of(data)
}

// command fills in ${NAME} and ${NAME:-default}, as the vendor does.
func (p Project) command(server claudeconfig.MCPServer) *exec.Cmd {
	variable := regexp.MustCompile(`\$\{\w+(?::-[^}]*)?\}`)
	expand := func(s string) string {
		return variable.ReplaceAllStringFunc(s, func(whole string) string {
			name, fallback, hasFallback := strings.Cut(whole[2:len(whole)-1], ":-")
			if value, set := (adapter.Host{Env: p.environ}).LookupEnv(name); set {
				return value
			}
			return map[bool]string{true: fallback, false: whole}[hasFallback]
		})
	}
	program := expand(server.Command)
	cmd := exec.Command(program)
	if folders, own := server.Env["PATH"]; own && !strings.Contains(program, "/") {
		cmd.Path, cmd.Err = child.LookPath(program, expand(folders), p.places.Dir) // as the vendor does
	}
	for _, arg := range server.Args {
		cmd.Args = append(cmd.Args, expand(arg))
	}
	cmd.Dir, cmd.Env = p.places.Dir, slices.Clone(p.environ)
	for name, value := range server.Env {
		cmd.Env = append(cmd.Env, name+"="+expand(value))
	}
	return cmd
}

func missing(wanted, offered []string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(tool string) bool { return slices.Contains(offered, tool) })
}
