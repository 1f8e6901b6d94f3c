package main

import (
	"fmt"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/internal/attach"
	"github.com/metaharness/metaharness/internal/base/build"
	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/internal/console/machine"
	"github.com/metaharness/metaharness/internal/console/wire"
)

func consoleEnrollCommand() *cobra.Command {
	var caFile string
	var replace bool
	cmd := &cobra.Command{
		Use:   "enroll URL",
		Short: "Join this machine to a console, with a one-time link",
		Args:  exactly(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if err := refuseEmpty(cmd.Flags()); err != nil {
				return err
			}
			var ca []byte
			if caFile != "" {
				if ca, err = textfile.Read(caFile); err != nil {
					return fmt.Errorf("--ca %w", err)
				}
			}
			enrolled, err := machine.Enroll(cmd.Context(), os.Environ(), args[0], string(ca), replace)
			if err != nil {
				return err
			}
			fmt.Println(text.Inert(fmt.Sprintf("Enrolled at %s as %s, owned by %s.", enrolled.URL, enrolled.Name, enrolled.Owner)))
			fmt.Println("Send the journal with `metaharness console push --follow`, and held calls with `approvers: console` in a policy.")
			return nil
		},
	}
	cmd.Flags().StringVar(&caFile, "ca", "", "trust the certificates in this PEM `FILE` for the console, in place of the system's")
	cmd.Flags().BoolVar(&replace, "replace", false, "give up the enrolment that this machine has")
	return withRole(userOnly, cmd)
}

func consolePushCommand() *cobra.Command {
	pusher := &machine.Pusher{Tell: complain}
	var follow, asJSON bool
	cmd := &cobra.Command{
		Use:   "push",
		Short: "Send the console what is new in the journal",
		Long: `Send the console what is new in the journal. It goes on from wherever the last
push ended. It exits 1 if the console has an alarm on this journal, or a record
could not be sent.`,
		Args: exactly(0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			ctx, stop := untilSignalled(cmd)
			defer stop()
			if pusher.Client, err = machine.Open(os.Environ()); err != nil {
				return err
			}
			version := sync.OnceValue(func() string { return build.Describe(ctx) })
			pusher.Hello = func() wire.Hello { return wire.Hello{Version: version(), Policy: policyAtHome()} }
			push := pusher.Once
			if follow {
				push = pusher.Follow
			}
			if err := push(ctx); err != nil {
				return err
			}
			if asJSON {
				err = printJSON(os.Stdout, pusher.Sent)
			} else {
				fmt.Printf("Pushed %d entries and %d records to %s.\n", pusher.Entries, pusher.Runs, pusher.URL)
			}
			return failsIf(pusher.Problems != nil, err)
		},
	}
	cmd.Flags().BoolVar(&follow, "follow", false, "go on with new entries as they come, and through any outage")
	cmd.Flags().BoolVar(&pusher.Records, "records", false, "also send the records of finished runs, with their prompts, output and changes")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return withRole(userOnly, cmd)
}

// policyAtHome describes the policy that holds outside any project.
func policyAtHome() (described wire.Policy) {
	found, err := attach.PolicySearch{Environ: os.Environ()}.Find(os.Getenv("HOME"))
	if err != nil {
		return wire.Policy{Problem: text.Line(err.Error(), 2000)}
	}
	var digests []byte
	for _, file := range found.Files() {
		ofFile, _ := digest.OfFile(file) // it has just been read
		digests = append(digests, ofFile...)
	}
	return wire.Policy{Files: found.Files(), Digest: digest.Of(digests), AtConsole: found.Approvers().AtConsole}
}
