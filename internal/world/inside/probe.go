package inside

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/protocol"
)

// Probe looks around in a world before the vendor starts, and judges what is there.
func (c *Client) Probe(plan *adapter.LaunchPlan) (adapter.Probes, error) {
	at := look{Stat: append(slices.Clone(plan.Sandbox.Hidden), plan.Broker.Source)}
	for _, file := range plan.Copies {
		if !file.Link {
			at.Read = append(at.Read, file.To)
		}
	}
	a, _, err := c.ask(question{Ask: askLook, Look: at})
	seen := a.Sight
	if err != nil || len(seen.Identities) != len(at.Stat) {
		return adapter.Probes{}, errors.Join(errors.New("it did not report"), err)
	}
	var there []string
	for i, path := range at.Stat {
		if outside := identityOf(path); outside != (identity{}) && outside == seen.Identities[i] {
			there = append(there, path)
		}
	}
	for _, variable := range plan.Env {
		seen.Text = append(append(seen.Text, variable.Value...), 0)
	}
	seen.Text = append(seen.Text, strings.Join(plan.Argv, "\x00")...)
	if plan.Container != nil {
		seen.Writable = nil // all of an image may be written, and none of that is the host's
	}
	return adapter.Probes{Filesystem: seen.filesystem(plan.Sandbox, there), Network: seen.network(), Credential: seen.credential(plan, there)}, nil
}

func verdict(holds string, gaps ...string) adapter.Probe {
	if gaps = slices.DeleteFunc(gaps, func(gap string) bool { return gap == "" }); len(gaps) > 0 {
		return adapter.Probe{Verdict: protocol.Gap, Detail: text.List(gaps)}
	}
	return adapter.Probe{Verdict: protocol.OK, Detail: holds}
}

func when(is bool, format string, args ...any) string {
	if !is {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

func (s sight) filesystem(box *adapter.Sandbox, there []string) adapter.Probe {
	unplanned := slices.DeleteFunc(slices.Clone(s.Writable), func(point string) bool {
		inMemory := point == "/tmp" || point == "/var/tmp"
		return inMemory || realpath.WithinAny(append([]string{"/dev", "/proc"}, box.Writable...), point)
	})
	const initAndUs = 2 // an engine may be set to add an init of its own
	return verdict(fmt.Sprintf("from inside, none of %d hidden places and no other process is there, and only the planned folders of this machine are writable", len(box.Hidden)),
		when(len(there) > 0, "%s can be seen", text.List(there)),
		when(len(unplanned) > 0, "%s can be written", text.List(unplanned)),
		when(s.Processes > initAndUs, "%d processes can be seen", s.Processes))
}

func (s sight) network() adapter.Probe {
	return verdict("from inside, the network is a namespace of its own, with nothing but loopback",
		when(s.Network == "" || s.Network == networkNamespace(), "the network is not known to be apart from the machine's"),
		when(len(s.Interfaces) > 0, "the interface %s is up", text.List(s.Interfaces)))
}

func (s sight) credential(plan *adapter.LaunchPlan, there []string) adapter.Probe {
	held := slices.ContainsFunc(plan.Credential.Secrets, func(secret string) bool {
		return len(secret) >= adapter.ShortestSecret && bytes.Contains(s.Text, []byte(secret)) || plan.Credential.Piped == secret
	})
	return verdict("from inside, the credential is in no environment, command line or file of the launch",
		when(held, "the credential is in an environment, a command line or a file of the launch; check --env and --mcp-config"),
		when(slices.Contains(there, plan.Broker.Source), "the login's file can be seen"))
}
