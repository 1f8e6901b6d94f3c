package protect

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A Status is one server's.
type Status struct {
	Server string   `json:"server"`
	State  State    `json:"state"`
	Detail string   `json:"detail,omitempty"`
	Tools  []string `json:"gated_tools"`
	Lease  *Lease   `json:"lease"`
}

// NotControlled is what no protection covers.
func NotControlled() []string {
	return []string{
		"the shell, and every other way to the same data",
		"a protected server's other tools, and every unprotected server",
		"other MCP clients, other clones of the project, and other users",
		"a Claude Code that is started with --mcp-config, or --setting-sources without local",
	}
}

// Statuses has each server that is configured or protected here, by name.
func (p Project) Statuses() (all []Status) {
	var names []string
	servers, _ := p.places.MCPServers() // a protected one shows as drifted
	for _, server := range servers {
		names = append(names, server.Name)
	}
	files, _ := os.ReadDir(p.folder) // most projects have none
	for _, file := range files {
		if escaped, ok := strings.CutSuffix(file.Name(), ".json"); ok {
			name, _ := url.PathUnescape(escaped) // we escaped it
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		all = append(all, p.Status(name))
	}
	return all
}

// Status starts nothing, so a tool that has vanished shows after the next start.
func (p Project) Status(server string) Status {
	pr, err := load(fileOf(p.folder, server))
	if usable, _ := p.entries(server); errors.Is(err, fs.ErrNotExist) && !slices.ContainsFunc(usable, isOverride) {
		return Status{Server: server, State: Unprotected}
	} else if err != nil {
		return Status{Server: server, State: Broken, Detail: fmt.Sprintf("%v; %s", err, again(&protection{Server: server}))}
	}
	s := Status{Server: server, Tools: pr.Tools, Lease: pr.Lease}
	_, drift := p.unchanged(pr)
	bypassed := p.overridden(pr)
	held := false
	_ = change(p.folder, func() error { held = leased(pr.file); return nil }) // then no proxy could start either
	switch {
	case bypassed != nil:
		s.State, s.Detail, s.Tools = Drifted, fmt.Sprintf("%v; %s", bypassed, again(pr)), nil
	case pr.Broken != "":
		s.State, s.Detail = Broken, pr.Broken+", so it is not started; "+again(pr)
	case unix.Access(pr.Launcher, unix.X_OK) != nil:
		s.State, s.Detail = Broken, fmt.Sprintf("the launcher %s is gone, so the server is not started; %s", pr.Launcher, again(pr))
	case drift != nil:
		s.State, s.Detail = Drifted, fmt.Sprintf("%v, so it is not started again; %s", drift, again(pr))
	case held:
		s.State = Active
	case pr.Lease != nil:
		s.State, s.Detail = Stale, "no session is running; the next one starts it through the proxy"
	default:
		s.State, s.Detail = PendingRestart, "restart Claude Code; a session that is already running has no proxy"
	}
	return s
}
