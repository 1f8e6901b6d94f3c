package protect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/attach/selfpath"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/surface/mcpproxy"
)

// A Refusal is a check that failed, under a stable name.
type Refusal struct{ Code, Why string }

func (r *Refusal) Error() string { return r.Code + ": " + r.Why }

func refuse(code, format string, args ...any) error {
	return &Refusal{code, fmt.Sprintf(format, args...)}
}

// A Request is the arguments of protect.
type Request struct {
	Server string
	Tools  []string
	Settings

	Program selfpath.Program
	Vendor  []string
}

// Protect checks the tools against the server's own list, and installs the override.
func (p Project) Protect(ctx context.Context, req Request) error {
	pr := &protection{
		Format: format, Server: req.Server, Tools: slices.Compact(slices.Sorted(slices.Values(req.Tools))), Settings: req.Settings,
		Launcher: req.Program.Path, file: fileOf(p.folder, req.Server),
	}
	server, err := p.candidate(pr)
	if err != nil {
		return err
	}
	listing, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	offered, err := mcpproxy.ListTools(listing, p.command(server))
	if err != nil {
		return refuse("server_unavailable", "%s did not list its tools: %v (its entry is in %s)", req.Server, err, server.Path)
	}
	if unknown := missing(pr.Tools, offered); len(unknown) > 0 {
		return refuse("unknown_tool", "%s has no tool %s; it lists %s", req.Server, text.List(unknown), cmp.Or(text.List(offered), "none"))
	}
	if pr.Config = digestOf(server); server.Scope == claudeconfig.Local {
		pr.Displaced = server.Raw
	}
	return change(p.folder, func() error {
		if _, err := p.candidate(pr); err != nil { // another protect may have come first
			return err
		}
		// The state comes first, so that unprotect can undo whatever is cut short.
		if err := cmp.Or(req.Program.Install(0o700), pr.save()); err != nil {
			return err
		}
		if err := p.install(ctx, req.Vendor, pr); err != nil {
			return errors.Join(err, p.uninstall(context.WithoutCancel(ctx), req.Vendor, pr))
		}
		p.note(pr, "protected", text.List(pr.Tools))
		return nil
	})
}

// candidate is the server that Claude Code starts today, if it can be protected.
func (p Project) candidate(pr *protection) (server claudeconfig.MCPServer, err error) {
	usable, whyNone := p.entries(pr.Server)
	_, absent := os.Lstat(pr.file)
	switch {
	case absent == nil || slices.ContainsFunc(usable, isOverride):
		return server, refuse("already_protected", "%s is protected, and its tools are one set; to change it, run `metaharness unprotect %[1]s` and name them all", pr.Server)
	case len(usable) == 0:
		return server, refuse("unknown_server", "%s: %v", pr.Server, whyNone)
	case usable[0].Scope == claudeconfig.Managed:
		return server, refuse("managed_server", "no local entry overrides %s; have the administrator put `metaharness proxy mcp` in its command there", usable[0].Path)
	case usable[0].Type != "stdio":
		return server, refuse("unsupported_transport", "%s is an %s server, and the proxy relays only stdio", pr.Server, usable[0].Type)
	}
	return usable[0], nil
}

func (p Project) install(ctx context.Context, vendor []string, pr *protection) error {
	if pr.Displaced != nil {
		if err := p.claudeMCP(ctx, vendor, "remove", pr.Server); err != nil {
			return err
		}
	}
	if err := p.claudeMCP(ctx, vendor, "add", slices.Concat([]string{pr.Server, "--", pr.Launcher}, launcherArgs(pr.file))...); err != nil {
		return err
	}
	return p.overridden(pr)
}

// overridden reads back that the override is what Claude Code would start.
func (p Project) overridden(pr *protection) error {
	usable, _ := p.entries(pr.Server)
	if len(usable) == 0 || usable[0].Command != pr.Launcher || !slices.Equal(usable[0].Args, launcherArgs(pr.file)) {
		return fmt.Errorf("the override is not in effect in %s, so Claude Code would start the server with no proxy", p.places.State)
	}
	return nil
}

// uninstall leaves alone a local entry that is not ours.
func (p Project) uninstall(ctx context.Context, vendor []string, pr *protection) error {
	_, state, err := p.places.ReadState()
	local := state.Servers.Parse(claudeconfig.Local, p.places.State)
	i := slices.IndexFunc(local, func(s claudeconfig.MCPServer) bool { return s.Name == pr.Server })
	ours := i >= 0 && isOverride(local[i])
	if err == nil && ours {
		err = p.claudeMCP(ctx, vendor, "remove", pr.Server)
	}
	if err == nil && pr.Displaced != nil && (ours || i < 0) {
		err = p.claudeMCP(ctx, vendor, "add-json", pr.Server, string(pr.Displaced))
	}
	if err == nil {
		_, _ = os.Remove(pr.file), os.Remove(leaseOf(pr.file)) // either may be absent
	}
	return err
}

// claudeMCP has the vendor change its own state file, which it also locks.
func (p Project) claudeMCP(ctx context.Context, vendor []string, verb string, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	argv := slices.Concat(vendor, []string{"mcp", verb, "--scope", "local"}, args)
	err := child.Run(child.Command(ctx, p.places.Dir, p.environ, argv...))
	if failure, failed := errors.AsType[*child.Failure](err); failed {
		return fmt.Errorf("`claude mcp %s` failed (%w): %s", verb, failure.Err, text.Line(failure.Said, 500))
	}
	return nil
}

// Unprotect removes the override and the whole set. Running says that a session
// that has already started keeps its proxy.
func (p Project) Unprotect(ctx context.Context, vendor []string, server string) (running bool, err error) {
	file := fileOf(p.folder, server)
	err = change(p.folder, func() error {
		usable, _ := p.entries(server)
		pr, err := load(file)
		if errors.Is(err, fs.ErrNotExist) && !slices.ContainsFunc(usable, isOverride) {
			return refuse("not_protected", "%s is not protected here; `metaharness status` lists what is", server)
		}
		if err != nil {
			pr = &protection{Server: server, file: file} // the override can go without it
		}
		running = leased(file)
		if err := p.uninstall(ctx, vendor, pr); err != nil {
			return err
		}
		p.note(pr, "unprotected", text.List(pr.Tools))
		return nil
	})
	return running, err
}

func (p Project) note(pr *protection, event, detail string) {
	if j, err := journal.Open(p.environ); err == nil {
		defer j.Close()
		// A journal that fails stops each guarded call, and says so there.
		_ = j.Append(journal.Entry{Surface: journal.Proxy, Kind: journal.Noted, Event: event, Detail: detail, Asked: journal.Asked{Resource: "mcp:" + pr.Server, Dir: p.places.Project()}})
	}
}
