package claudeconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
)

// An MCPServer is one entry of an mcpServers object, as written: ${NAME} is not
// expanded and nothing is masked.
type MCPServer struct {
	Name    string
	Scope   Scope
	Path    string
	Type    string // "stdio" when the entry names none
	Command string
	Args    []string
	Env     map[string]string
	URL     string
	Headers map[string]string
	Raw     jsontext.Value
	Err     error // the vendor would skip this entry
}

// These are why the vendor skips an entry that is well formed.
var (
	ErrRejected    = errors.New("rejected by disabledMcpjsonServers")
	ErrManagedOnly = errors.New("managed-mcp.json excludes every other server")
)

// MCPEntries is an mcpServers object.
type MCPEntries map[string]jsontext.Value

// ProjectState is what .claude.json holds for one project.
type ProjectState struct {
	Servers         MCPEntries `json:"mcpServers"`
	Disabled        []string   `json:"disabledMcpServers"` // switched off in /mcp, whatever their scope
	Approved        []string   `json:"enabledMcpjsonServers"`
	Rejected        []string   `json:"disabledMcpjsonServers"`
	ApproveAll      bool       `json:"enableAllProjectMcpServers"`
	Trusted         bool       `json:"hasTrustDialogAccepted"`
	ExternalImports bool       `json:"hasClaudeMdExternalIncludesApproved"`
}

// ReadState returns the user's servers and this project's part of .claude.json.
// A missing file is an empty one.
func (p Places) ReadState() (user MCPEntries, project ProjectState, err error) {
	var state struct {
		Servers  MCPEntries                `json:"mcpServers"`
		Projects map[string]jsontext.Value `json:"projects"`
	}
	if err := ReadJSON(p.State, &state); err != nil {
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		return nil, project, err
	}
	if own := state.Projects[p.Project()]; own != nil {
		if err = loosejson.Decode(own, &project); err != nil {
			err = fmt.Errorf("%s: projects[%q]: %w", p.State, p.Project(), err)
		}
	}
	return state.Servers, project, err
}

// ManagedMCP is the administrator's file of servers.
func (p Places) ManagedMCP() string { return filepath.Join(p.Managed, claudefiles.ManagedServers) }

// MCPServers reads the servers that were configured by hand: managed, local,
// project from Dir up to the root, and user. For each name the first one with no
// Err wins. The errors are of files that could not be read.
func (p Places) MCPServers() (servers []MCPServer, errs []error) {
	read := func(scope Scope, path string) (exists bool) {
		var file struct {
			Servers MCPEntries `json:"mcpServers"`
		}
		err := ReadJSON(path, &file)
		if err == nil {
			servers = append(servers, file.Servers.Parse(scope, path)...)
		} else if !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
		return !errors.Is(err, fs.ErrNotExist)
	}
	user, project, err := p.ReadState()
	if err != nil {
		errs = append(errs, err)
	}
	managedOnly := read(Managed, p.ManagedMCP())
	servers = append(servers, project.Servers.Parse(Local, p.State)...)
	for _, dir := range realpath.Upward(p.Dir) {
		read(Project, filepath.Join(dir, claudefiles.ProjectServers))
	}
	servers = append(servers, user.Parse(User, p.State)...)

	rejected := project.Rejected
	for _, source := range p.Sources() {
		var names []string
		if source.Err == nil && loosejson.Decode(source.Rest["disabledMcpjsonServers"], &names) == nil {
			rejected = append(rejected, names...)
		}
	}
	for i, server := range servers {
		switch {
		case server.Err != nil:
		case managedOnly && server.Scope != Managed:
			servers[i].Err = ErrManagedOnly
		case server.Scope == Project && slices.Contains(rejected, server.Name):
			servers[i].Err = ErrRejected
		}
	}
	return servers, errs
}

// Parse returns the entries in the order of their names.
func (entries MCPEntries) Parse(scope Scope, path string) (servers []MCPServer) {
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		server := MCPServer{Name: name, Scope: scope, Path: path, Raw: entries[name]}
		server.Err = server.parse()
		servers = append(servers, server)
	}
	return servers
}

// parse leaves values out of its errors, since they may be secrets.
func (s *MCPServer) parse() error {
	var fields map[string]jsontext.Value
	if s.Raw.Kind() != '{' || loosejson.Decode(s.Raw, &fields) != nil {
		return errors.New("the entry is not an object")
	}
	field := func(key, want string, into any) error {
		if raw := fields[key]; raw != nil && (raw.Kind() == 'n' || loosejson.Decode(raw, into) != nil) {
			return fmt.Errorf("%q must be %s", key, want)
		}
		return nil
	}
	err := field("type", "a string", &s.Type)
	switch s.Type = cmp.Or(s.Type, "stdio"); s.Type {
	case "stdio":
		err = cmp.Or(err, field("command", "a string", &s.Command),
			field("args", "a list of strings", &s.Args), field("env", "an object of strings", &s.Env))
		if err == nil && s.Command == "" {
			err = errors.New(`it needs a "command", or a "type" and a "url"`)
		}
	case "http", "streamable-http", "sse", "ws":
		err = cmp.Or(field("url", "a string", &s.URL), field("headers", "an object of strings", &s.Headers))
		if err == nil && fields["url"] == nil {
			err = errors.New(`it needs a "url"`)
		}
	default:
		err = errors.New(`"type" must be stdio, http, sse or ws`)
	}
	return err
}
