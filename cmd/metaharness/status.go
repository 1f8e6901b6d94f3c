package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/internal/attach"
	"github.com/metaharness/metaharness/internal/attach/protect"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/surface/hook"
)

type status struct {
	Attached      []attach.Attachment `json:"attached"`
	LastFired     *time.Time          `json:"hook_last_fired"`
	Servers       []protect.Status    `json:"servers"`
	NotControlled []string            `json:"not_controlled"`
	JournalFault  *advice.Error       `json:"journal_fault"`
	InForce       bool                `json:"in_force"`
	Lapses        []string            `json:"lapses"`
}

// lapses are the reasons why the protection is not in force.
func (s status) lapses() (all []string) {
	if !slices.ContainsFunc(s.Attached, func(a attach.Attachment) bool { return a.Enforce }) {
		all = append(all, "no hook enforces in this folder; `metaharness setup claude --enforce` attaches one")
	}
	for _, a := range s.Attached {
		for _, problem := range a.Problems {
			all = append(all, a.Path+": "+problem)
		}
	}
	for _, server := range s.Servers {
		if server.State == protect.Drifted || server.State == protect.Broken {
			all = append(all, fmt.Sprintf("the server %s is %s: %s", server.Server, server.State, server.Detail))
		}
	}
	if s.JournalFault != nil {
		all = append(all, "no call can be recorded: "+s.JournalFault.Problem)
	}
	return all
}

func statusCommand() *cobra.Command {
	var asJSON, check bool
	var vendorFlag vendorFlags
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Say what is attached and what is protected in this folder, and what would switch it off",
		Args:  exactly(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			user, noUser := currentUser()
			project, noProject := currentProject()
			if err := cmp.Or(noUser, noProject); err != nil {
				return err
			}
			s := status{Attached: user.Attachments(), Servers: project.Statuses(), NotControlled: protect.NotControlled()}
			if len(s.Attached) > 0 {
				vendor, named, err := vendorFlag.own(cmd.Context())
				if named && err != nil {
					return err
				}
				s.Attached = user.Examine(cmd.Context(), vendor.Command)
			}
			if fired := hook.LastFired(os.Environ()); !fired.IsZero() {
				s.LastFired = &fired
			}
			s.JournalFault = journal.Diagnose(os.Environ())
			s.Lapses = s.lapses()
			s.InForce = len(s.Lapses) == 0
			var failed error
			if check && !s.InForce {
				failed = checkFailed
			}
			if asJSON {
				return cmp.Or(printJSON(os.Stdout, s), failed)
			}
			s.printAttached()
			fmt.Println("\nProtected MCP servers")
			if printProtected(s.Servers); len(s.Servers) == 0 {
				fmt.Println("  none, and no server is configured here")
			}
			s.printJournal()
			if check {
				s.printCheck()
			}
			return failed
		},
	}
	vendorFlag.registerOwn(cmd.Flags())
	cmd.Flags().BoolVar(&check, "check", false, "exit 1 unless enforcing hooks are attached here, and nothing is wrong")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return withRole(harmless, cmd)
}

func (s status) printAttached() {
	fmt.Println("Attached to Claude Code")
	if len(s.Attached) == 0 {
		fmt.Println("  nothing; `metaharness setup claude` attaches the hooks")
		return
	}
	for _, a := range s.Attached {
		if a.Events == 0 {
			printField("  "+string(a.Scope), a.Path)
		} else {
			printField("  "+string(a.Scope), fmt.Sprintf("%s: %d events, %s", a.Path, a.Events, a.Mode))
			printField("  binary", a.Binary)
			printField("  policy", cmp.Or(a.Policy, "the one in the config folder, else the defaults"))
		}
		if a.Telemetry != "" {
			printField("  otlp", a.Telemetry)
		}
		for _, problem := range a.Problems {
			printField("  PROBLEM", problem)
		}
	}
	if s.LastFired == nil {
		printField("  fired", "never, outside setup's proof")
	} else {
		printField("  fired", fmt.Sprintf("%s (%s ago)", s.LastFired.Format(time.DateTime), time.Since(*s.LastFired).Round(time.Second)))
	}
}

func (s status) printCheck() {
	if s.InForce {
		fmt.Println("\nIn force")
		return
	}
	fmt.Println("\nNOT IN FORCE")
	for _, lapse := range s.Lapses {
		printField("  because", lapse)
	}
}

func (s status) printJournal() {
	fmt.Println("\nJournal")
	if s.JournalFault == nil {
		fmt.Println("  calls can be recorded; `metaharness verify` checks what is there")
		return
	}
	printField("  PROBLEM", "no call can be recorded: "+s.JournalFault.Problem)
	printField("  fix", s.JournalFault.Fix)
}
