package inside

import (
	"testing"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/protocol"
)

// The live vectors show a real sandbox holding. This shows that each probe can fail.
func TestProbesFailOutsideASandbox(t *testing.T) {
	plan := &adapter.LaunchPlan{Sandbox: &adapter.Sandbox{Writable: []string{"/project"}}, Broker: &adapter.Broker{Source: "/login"}}
	plan.Credential.Secrets = []string{"the-credential"}
	confined := sight{Writable: []string{"/tmp", "/dev/null", "/project/nested"}, Processes: 2, Network: "another"}
	for _, probe := range []adapter.Probe{confined.filesystem(plan.Sandbox, nil), confined.network(), confined.credential(plan, nil)} {
		if probe.Verdict != protocol.OK {
			t.Errorf("got %+v", probe)
		}
	}
	here, _ := look{}.around()
	for name, probe := range map[string]adapter.Probe{
		"this machine's files":   sight{Writable: append(here.Writable, "/"), Processes: 2}.filesystem(plan.Sandbox, nil),
		"this machine's network": sight{Network: here.Network}.network(),
		"another process":        sight{Processes: 3}.filesystem(plan.Sandbox, nil),
		"a hidden place":         confined.filesystem(plan.Sandbox, []string{"/home"}),
		"an interface":           sight{Network: "another", Interfaces: []string{"eth0"}}.network(),
		"a variable":             sight{Text: []byte("A=the-credential")}.credential(plan, nil),
		"the login":              confined.credential(plan, []string{"/login"}),
	} {
		if probe.Verdict != protocol.Gap {
			t.Errorf("%s gave %+v", name, probe)
		}
	}
}
