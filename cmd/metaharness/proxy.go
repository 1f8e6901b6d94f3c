package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/surface/mcpproxy"
)

func proxyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "proxy", Short: "Put the calls to an MCP server through the policy",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(proxyMCPCommand(), proxyProtectedCommand())
	return withRole(harmless, cmd)
}

type proxyFlags struct {
	gateFlags
	name    string
	approve []string
}

func proxyMCPCommand() *cobra.Command {
	f := &proxyFlags{}
	cmd := &cobra.Command{
		Use:   "mcp [flags] -- SERVER…",
		Short: "Relay a stdio MCP server, and decide each tools/call before it sees it",
		Long: `Relay a stdio MCP server, and decide each tools/call before it sees it.

Put this command in the client's configuration, in the server's place. The exit
code is the server's, or 127 when it could not be started.`,
		Example: `  metaharness proxy mcp --enforce --name db --approve migrate -- ./db-server`,
		RunE:    f.serve,
	}
	cmd.Flags().SetInterspersed(false)
	f.register(cmd.Flags())
	cmd.Flags().StringVar(&f.name, "name", "", "the server's `NAME` in the policy, the dialog and the journal (default: from its command)")
	cmd.Flags().StringArrayVar(&f.approve, "approve", nil, "ask a person before each call of `TOOL`, with or without --enforce; repeatable")
	return withRole(runsOperands, cmd)
}

func (f *proxyFlags) serve(cmd *cobra.Command, argv []string) error {
	dir, err := f.here(cmd.Flags())
	switch {
	case err != nil:
		return err
	case len(argv) == 0:
		return errors.New("there is no server; give its command after --, as in `metaharness proxy mcp -- ./server`")
	case strings.Contains(f.name, "/"):
		return fmt.Errorf("--name %q can't hold a slash, which parts server from tool in mcp:SERVER/TOOL", f.name)
	case slices.ContainsFunc(f.approve, func(tool string) bool { return tool == "" || strings.ContainsAny(tool, ",*") }):
		return errors.New("--approve takes one tool's exact name; repeat the flag for each")
	}
	return f.relay(cmd, mcpproxy.Options{Name: cmp.Or(f.name, mcpproxy.DefaultName(argv)), Approve: f.approve, Dir: dir}, exec.Command(argv[0], argv[1:]...))
}

func (f *gateFlags) relay(cmd *cobra.Command, options mcpproxy.Options, server *exec.Cmd) error {
	ctx, stop := untilSignalled(cmd)
	defer stop()
	f.Surface, f.Run = journal.Proxy, "mcp-"+approval.NewID()
	options.Gate, _ = f.Open(options.Dir)
	defer options.Gate.Close()
	exitCode, err := mcpproxy.Serve(ctx, options, server, os.Stdin, os.Stdout)
	if err != nil {
		complain(err.Error())
	}
	return exitStatus(exitCode)
}
