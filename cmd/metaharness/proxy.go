package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/surface/mcphttp"
	"github.com/metaharness/metaharness/internal/surface/mcpproxy"
)

func proxyCommand() *cobra.Command {
	return verbGroup("proxy", "Put the calls to an MCP server through the policy", proxyMCPCommand(), proxyProtectedCommand())
}

type proxyFlags struct {
	gateFlags
	name    string
	approve []string
	url     string
	headers []string
}

func proxyMCPCommand() *cobra.Command {
	f := &proxyFlags{}
	cmd := &cobra.Command{
		Use:   "mcp [flags] -- SERVER…",
		Short: "Relay an MCP server, and decide each tools/call before it sees it",
		Long: `Relay an MCP server, and decide each tools/call before it sees it.

Put this command in the client's configuration, in the server's place. The exit
code is the server's, or 127 when it could not be started. With --url in place
of a command, the server is on Streamable HTTP, and the client still uses stdio.`,
		Example: `  metaharness proxy mcp --enforce --name db --approve migrate -- ./db-server
  metaharness proxy mcp --enforce --name db --url https://example.com/mcp --header-from-env Authorization=DB_AUTH`,
		RunE: f.serve,
	}
	cmd.Flags().SetInterspersed(false)
	f.register(cmd.Flags())
	cmd.Flags().StringVar(&f.name, "name", "", "the server's `NAME` in the policy, the dialog and the journal (default: from its command, or its host)")
	cmd.Flags().StringArrayVar(&f.approve, "approve", nil, "ask a person before each call of `TOOL`, with or without --enforce; repeatable")
	cmd.Flags().StringVar(&f.url, "url", "", "the `URL` of a server on Streamable HTTP, in place of a command")
	cmd.Flags().StringArrayVar(&f.headers, "header-from-env", nil, "with --url, send a header whose value is in a variable: `NAME=VARIABLE`; repeatable")
	return withRole(runsOperands, cmd)
}

func (f *proxyFlags) serve(cmd *cobra.Command, argv []string) error {
	dir, err := f.here(cmd.Flags())
	switch {
	case err != nil:
		return err
	case f.url != "" && len(argv) > 0:
		return errors.New("there are two servers; give --url or a command, not both")
	case f.url == "" && len(f.headers) > 0:
		return errors.New("--header-from-env is for a server on HTTP; give its --url")
	case f.url == "" && len(argv) == 0:
		return errors.New("there is no server; give its command after --, as in `metaharness proxy mcp -- ./server`, or its --url")
	case strings.Contains(f.name, "/"):
		return fmt.Errorf("--name %q can't hold a slash, which parts server from tool in mcp:SERVER/TOOL", f.name)
	case slices.ContainsFunc(f.approve, func(tool string) bool { return tool == "" || strings.ContainsAny(tool, ",*") }):
		return errors.New("--approve takes one tool's exact name; repeat the flag for each")
	}
	options := mcpproxy.Options{Approve: f.approve, Dir: dir}
	if f.url == "" {
		options.Name = cmp.Or(f.name, mcpproxy.DefaultName(argv))
		return f.relay(cmd, options, exec.Command(argv[0], argv[1:]...))
	}
	server, err := f.remote()
	if err != nil {
		return err
	}
	options.Name = cmp.Or(f.name, server.URL.Hostname())
	return f.relayBy(cmd, options, func(ctx context.Context, options mcpproxy.Options) (int, error) {
		return mcpproxy.ServeHTTP(ctx, options, server, os.Stdin, os.Stdout)
	})
}

// remote takes the headers' values from variables, since anyone can read a process's arguments.
func (f *proxyFlags) remote() (server mcphttp.Server, err error) {
	server = mcphttp.Server{Header: http.Header{}, Tell: complain}
	if server.URL, err = mcphttp.ParseURL(f.url); err != nil {
		return server, fmt.Errorf("--url: %w", err)
	}
	for _, header := range f.headers {
		name, variable, _ := strings.Cut(header, "=")
		value := os.Getenv(variable)
		if value == "" {
			return server, errors.New("--header-from-env takes NAME=VARIABLE, as in Authorization=DB_AUTH, and that variable must be set")
		}
		if err := mcphttp.CheckHeader(name, value); err != nil {
			return server, fmt.Errorf("--header-from-env: %w", err)
		}
		server.Header.Add(name, value)
		f.Secrets = append(f.Secrets, value, strings.TrimPrefix(value, "Bearer "))
	}
	return server, nil
}

func (f *gateFlags) relay(cmd *cobra.Command, options mcpproxy.Options, server *exec.Cmd) error {
	return f.relayBy(cmd, options, func(ctx context.Context, options mcpproxy.Options) (int, error) {
		return mcpproxy.Serve(ctx, options, server, os.Stdin, os.Stdout)
	})
}

func (f *gateFlags) relayBy(cmd *cobra.Command, options mcpproxy.Options, serve func(context.Context, mcpproxy.Options) (int, error)) error {
	ctx, stop := untilSignalled(cmd)
	defer stop()
	f.Surface, f.Run = journal.Proxy, "mcp-"+approval.NewID()
	options.Gate, _ = f.Open(options.Dir)
	defer options.Gate.Close()
	exitCode, err := serve(ctx, options)
	if err != nil {
		complain(err.Error())
	}
	return exitStatus(exitCode)
}
