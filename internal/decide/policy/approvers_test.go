package policy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/decide/approval"
)

func TestTheStrictestApproversHold(t *testing.T) {
	const (
		console  = "approvers: console\n"
		fallback = console + "on_approval_unavailable: local\n"
		notOwner = console + "owner_may_approve: false\n"
	)
	for _, test := range []struct {
		user, repository string
		want             approval.Approvers
		warning          string
	}{
		{"approvers: local", "protect: [a]", approval.Approvers{}, ""},
		{"protect: [a]", console, approval.Approvers{AtConsole: true}, ""},
		{console, "approvers: local", approval.Approvers{AtConsole: true}, "approvers: local has no effect"},
		{fallback, "protect: [a]", approval.Approvers{AtConsole: true, LocalFallback: true}, ""},
		{console, fallback, approval.Approvers{AtConsole: true}, "another file blocks"},
		{fallback, notOwner, approval.Approvers{AtConsole: true, NotOwner: true}, "another file blocks"},
		{notOwner, console + "owner_may_approve: true", approval.Approvers{AtConsole: true, NotOwner: true}, ""},
	} {
		p := newProject(t, "USER", test.user, ".metaharness.yaml", test.repository)
		found := p.found()
		warnings := fmt.Sprint(found.Warnings(p.dir))
		if got := found.Approvers(); got != test.want || !strings.Contains(warnings, test.warning) || test.warning == "" && warnings != "[]" {
			t.Errorf("%q under %q: got %+v, and the warnings %s", test.repository, test.user, got, warnings)
		}
		if got := new(Policy).And(found).Approvers(); got != test.want {
			t.Errorf("%q under %q, as a second policy: got %+v", test.repository, test.user, got)
		}
	}
	for text, words := range map[string]string{
		"approvers: team":                           "use one of local, console",
		"owner_may_approve: false":                  "add `approvers: console`",
		"on_approval_unavailable: block":            "add `approvers: console`",
		console + "on_approval_unavailable: allow":  "use one of block, local",
		notOwner + "on_approval_unavailable: local": "could cut the network",
	} {
		if _, err := parse([]byte(text), "", ""); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("%q: got %v, want %q", text, err, words)
		}
	}
}
