package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/internal/attach/protect"
	"github.com/metaharness/metaharness/internal/attach/selfpath"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/decide/policy"
	"github.com/metaharness/metaharness/internal/surface/mcpproxy"
)

// protectFlags are those that protect and unprotect share.
type protectFlags struct {
	vendor vendorFlags
	json   bool
}

func (f *protectFlags) command(cmd *cobra.Command, act func(ctx context.Context, p protect.Project, vendor, args []string) error) *cobra.Command {
	f.vendor.registerOwn(cmd.Flags())
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := untilSignalled(cmd)
		defer stop()
		project, noProject := currentProject()
		vendor, _, noVendor := f.vendor.own(ctx)
		err := cmp.Or(refuseEmpty(cmd.Flags()), noProject, noVendor)
		if err == nil {
			err = act(ctx, project, vendor.Command, args)
		}
		if _, refused := errors.AsType[*protect.Refusal](err); refused {
			complain(err.Error())
			return checkFailed
		}
		if err != nil {
			return err
		}
		if f.json {
			return printJSON(os.Stdout, project.Status(args[0]))
		}
		printProtected([]protect.Status{project.Status(args[0])})
		return nil
	}
	return cmd
}

func currentProject() (protect.Project, error) {
	dir, err := realpath.Abs(".")
	if err != nil {
		return protect.Project{}, fmt.Errorf("finding the current folder: %w", err)
	}
	return protect.FindProject(os.Environ(), dir)
}

func protectCommand() *cobra.Command {
	var options gateFlags
	cmd := &cobra.Command{
		Use:   "protect SERVER TOOL…",
		Short: "Have your own Claude Code ask for approval of each call to these MCP tools",
		Long: `Have your own Claude Code ask for approval of each call to these MCP tools.

It starts the server to check the tools, and routes it through the proxy by a
local override. .mcp.json is not changed.`,
		Example: `  metaharness protect db execute_sql drop_table`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 2 {
				return errors.New("name a server and at least one of its tools, as in `metaharness protect db execute_sql`")
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&options.Enforce, "enforce", false, "also enforce the policy on all of the server's tools")
	options.registerPolicy(cmd.Flags())
	registerApprovalTimeout(cmd.Flags(), &options.ApprovalTimeout)
	return new(protectFlags).command(withRole(harmless, cmd), func(ctx context.Context, p protect.Project, vendor, args []string) (err error) {
		req := protect.Request{Server: args[0], Tools: args[1:], Vendor: vendor}
		req.Enforce, req.ApprovalMS = options.Enforce, max(options.ApprovalTimeout.Milliseconds(), 1)
		_, badFlag := options.here(cmd.Flags())
		_, badPolicy := policy.Load(options.policyFile)
		if req.Program, err = selfpath.Lasting(os.Environ()); err == nil && options.policyFile != "" {
			req.Policy, err = filepath.Abs(options.policyFile)
		}
		if err = cmp.Or(badFlag, badPolicy, err); err != nil {
			return err
		}
		return p.Protect(ctx, req)
	})
}

func unprotectCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "unprotect SERVER", Short: "Remove a server's protection, for all of its tools", Args: exactly(1)}
	return new(protectFlags).command(withRole(userOnly, cmd), func(ctx context.Context, p protect.Project, vendor, args []string) error {
		running, err := p.Unprotect(ctx, vendor, args[0])
		if running && err == nil {
			complain("a session that is running keeps its proxy until it ends")
		}
		return err
	})
}

func printProtected(statuses []protect.Status) {
	proxied := false
	for _, s := range statuses {
		printField("  "+s.Server, string(s.State))
		if s.Detail != "" {
			printField("", s.Detail)
		}
		for _, tool := range s.Tools {
			proxied = true
			printField("", "needs approval: "+tool)
		}
	}
	if proxied {
		fmt.Println("Not controlled by a protection")
		for _, what := range protect.NotControlled() {
			fmt.Println(" ", what)
		}
	}
}

// proxyProtectedCommand is what an override starts.
func proxyProtectedCommand() *cobra.Command {
	return withRole(harmless, &cobra.Command{
		Use:   "protected FILE",
		Short: "Relay a server that protect has set up; its override names this",
		Args:  exactly(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			project, err := currentProject()
			if err != nil {
				return err
			}
			route, err := project.Activate(args[0])
			if err != nil {
				complain(err.Error())
				return checkFailed
			}
			defer route.Close()
			f := gateFlags{policyFile: route.Policy}
			f.Enforce, f.ApprovalTimeout = route.Enforce, time.Duration(route.ApprovalMS)*time.Millisecond
			dir, err := f.here(cmd.Flags())
			if err != nil {
				return err
			}
			return f.relay(cmd, mcpproxy.Options{Name: route.Name, Approve: route.Tools, Dir: dir, OnTools: route.CheckTools}, route.Server)
		},
	})
}
