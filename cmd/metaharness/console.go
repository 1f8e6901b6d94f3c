package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/internal/console/server"
	"github.com/metaharness/metaharness/internal/console/store"
)

// webhookVariable keeps the webhook's URL, which is a secret, off the command line.
const webhookVariable = "METAHARNESS_WEBHOOK"

func consoleCommand() *cobra.Command {
	return verbGroup("console", "Serve a team's approvals and records, or join such a console",
		consoleServeCommand(), consoleInviteCommand(), consoleBackupCommand(), consoleEnrollCommand(), consolePushCommand())
}

func registerData(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "data", "", "the `DIR` that holds all of the console's state")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := refuseEmpty(cmd.Flags()); err != nil || *dir != "" {
			return err
		}
		return errors.New("--data is missing; name the folder that holds the console's state")
	}
}

func consoleServeCommand() *cobra.Command {
	o := server.Options{Tell: complain}
	cmd := &cobra.Command{
		Use:   "serve --data DIR",
		Short: "Serve the console",
		Long: `Serve the console, on loopback unless it is told otherwise. Until an admin has
signed in, each start prints a one-time link for the first.`,
		Example: `  metaharness console serve --data ~/console
  metaharness console serve --data /srv/console --behind-proxy --url https://console.example.com`,
		Args: exactly(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := untilSignalled(cmd)
			defer stop()
			o.Webhook = cmp.Or(o.Webhook, os.Getenv(webhookVariable))
			console, err := server.Listen(ctx, o)
			if err != nil {
				return err
			}
			fmt.Println("The console is at", console.Address())
			if console.FirstLink != "" {
				fmt.Printf("Sign in as %s, with a link that works once: %s\n", o.Admin, console.FirstLink)
			}
			return console.Serve(ctx)
		},
	}
	set := cmd.Flags()
	set.SortFlags = false
	registerData(cmd, &o.Data)
	set.StringVar(&o.Admin, "admin", "admin", "the first admin's `NAME`, as journals will have it")
	set.StringVar(&o.Listen, "listen", "127.0.0.1:7420", "the `ADDRESS` to listen on")
	set.StringVar(&o.URL, "url", "", "the `URL` at which people and machines reach it (default: the address)")
	set.StringVar(&o.Certificate, "tls-cert", "", "the `FILE` with its certificate chain, in PEM")
	set.StringVar(&o.Key, "tls-key", "", "the `FILE` with that certificate's key")
	set.BoolVar(&o.BehindProxy, "behind-proxy", false, "a proxy in front of it ends TLS")
	set.StringVar(&o.Webhook, "webhook", "", "announce each waiting call to this `URL` (default: $"+webhookVariable+")")
	return withRole(userOnly, cmd)
}

func consoleInviteCommand() *cobra.Command {
	var data, role, machine string
	cmd := &cobra.Command{
		Use:   "invite --data DIR NAME",
		Short: "Print a one-time link for a person, or for a machine of theirs",
		Long: `Print a one-time link that signs a person in, or that enrolls a machine of theirs.
It is for scripts, and for when no admin can sign in. The pages do the same.`,
		Args: exactly(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if role != "" && machine != "" {
				return errors.New("a machine has no role; give --role or --machine")
			}
			kept, err := store.Open(cmd.Context(), data)
			if err != nil {
				return err
			}
			defer kept.Close()
			var link store.Link
			if machine != "" {
				link, err = kept.InviteMachine(cmd.Context(), store.Operator, machine, args[0], false)
			} else {
				link, err = kept.Invite(cmd.Context(), store.Operator, args[0], store.Role(role))
			}
			if err == nil {
				fmt.Println(link.URL)
			}
			return err
		},
	}
	registerData(cmd, &data)
	cmd.Flags().StringVar(&role, "role", "", "their `ROLE`: viewer, approver or admin (default: the one they have, else viewer)")
	cmd.Flags().StringVar(&machine, "machine", "", "make the link for a machine with this `NAME`, which they own")
	return withRole(userOnly, cmd)
}

func consoleBackupCommand() *cobra.Command {
	var data string
	cmd := &cobra.Command{
		Use:   "backup --data DIR FILE",
		Short: "Copy the console's database to a new file, while it runs",
		Args:  exactly(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			kept, err := store.Open(cmd.Context(), data)
			if err != nil {
				return err
			}
			defer kept.Close()
			return kept.Backup(cmd.Context(), args[0])
		},
	}
	registerData(cmd, &data)
	return withRole(userOnly, cmd)
}
