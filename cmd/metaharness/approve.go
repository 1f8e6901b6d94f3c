package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/xdg"
	"github.com/metaharness/metaharness/internal/decide/approval"
	"github.com/metaharness/metaharness/internal/store/audit"
	"github.com/metaharness/metaharness/internal/store/journal"
)

type approveFlags struct {
	deny, json bool
	reason     string
}

func approveCommand() *cobra.Command {
	f := &approveFlags{}
	cmd := &cobra.Command{
		Use:   "approve [ID]",
		Short: "List the calls that wait for approval, or answer one",
		Long: `List the calls that wait for approval, each whole, or answer one.
An approval covers that exact call, once.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			state, err := xdg.State(os.Getenv)
			switch {
			case err != nil:
				return err
			case len(args) == 1:
				return f.answer(state, args[0])
			case f.deny || f.reason != "":
				return errors.New("--deny and --reason answer one call; give its ID, which `metaharness approve` lists")
			}
			return f.list(state)
		},
	}
	cmd.Flags().BoolVar(&f.deny, "deny", false, "deny the call")
	cmd.Flags().StringVar(&f.reason, "reason", "", "a `TEXT` for the journal, and with --deny for the caller")
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
	return withRole(userOnlyWithOperand, cmd)
}

func (f *approveFlags) list(state string) error {
	requests, err := approval.Waiting(state)
	switch {
	case err != nil:
		return err
	case f.json:
		return printJSON(os.Stdout, struct {
			Waiting []approval.Request `json:"waiting"`
		}{requests})
	case len(requests) == 0:
		fmt.Println("No call waits for approval.")
		return nil
	}
	for _, request := range requests {
		fmt.Printf("%s  %s left\n", request.ID, time.Until(request.Expires).Round(time.Second))
		printRequest(request)
		fmt.Println()
	}
	fmt.Println("Answer with `metaharness approve ID`, or add --deny.")
	return nil
}

// printRequest sets the call off by a bar, so that it can't pass for another request.
func printRequest(request approval.Request) {
	fmt.Printf("  %s\n", text.Line(fmt.Sprintf("%s, %s, in %s", strings.TrimSpace(string(request.Surface)+" "+request.Run), request.Asked.Resource, request.Asked.Dir), 2000))
	for line := range strings.SplitSeq(text.Visible(audit.Call(request.Asked)), "\n") {
		fmt.Printf("  │ %s\n", line)
	}
	printFindings(request.Findings)
}

func (f *approveFlags) answer(state, id string) error {
	answer, word := approval.Answer{State: journal.Consumed, Reason: f.reason}, "approved"
	if f.deny {
		answer.State, word = journal.Declined, "denied"
	}
	answer.By = cmp.Or(os.Getenv(journal.PrincipalVariable), os.Getenv("USER"), fmt.Sprintf("uid %d", os.Getuid()))
	request, err := approval.Give(state, id, answer)
	switch {
	case errors.Is(err, approval.ErrNotWaiting):
		complain(err.Error())
		return checkFailed
	case err != nil:
		return err
	case f.json:
		return printJSON(os.Stdout, struct {
			Answer  string           `json:"answer"`
			Request approval.Request `json:"request"`
		}{word, request})
	}
	fmt.Println(id, word)
	printRequest(request)
	return nil
}
