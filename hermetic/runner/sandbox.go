package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/hermetic"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/store/journal"
	"github.com/metaharness/metaharness/internal/world"
	"github.com/metaharness/metaharness/internal/world/broker"
	"github.com/metaharness/metaharness/internal/world/sandbox"
	"github.com/metaharness/metaharness/protocol"
)

// confine puts a launch in its sandbox.
func (req *request) confine(plan *adapter.LaunchPlan, hosts broker.Hosts, folders []string) error {
	if plan.Broker == nil {
		problem := fmt.Errorf("%w is not available for %s", req.confiningFlag(), plan.Adapter)
		return advice.With(problem, "leave it out")
	}
	o := sandbox.Options{
		Ours: req.ownFolders(), Writable: req.AddDirs, ReadOnly: slices.Concat(req.Mounts, req.PluginDirs, folders),
		AllowHosts: req.AllowHosts, Direct: hosts.Direct(), Getenv: req.host.Getenv,
		Names: req.hostNames(), Self: req.self, ImageEnv: req.image.Config.Env,
	}
	if req.Check != "" || req.Setup != "" {
		o.Tmp = worldTmp(plan.Scratch)
	}
	if home := req.host.Getenv("HOME"); home != "" {
		o.Home = realpath.AbsOrAsIs(home)
	}
	if req.Image == "" {
		o.Tools = req.tools.View
		return sandbox.Plan(plan, o)
	}
	req.contain(plan)
	return sandbox.Confine(plan, o)
}

func (req *request) confiningFlag() advice.Flag {
	if req.Image != "" {
		return "image"
	}
	return "sandbox"
}

func (r *Run) openSandbox(ctx context.Context, plan *adapter.LaunchPlan) error {
	if plan != r.plan {
		if err := errors.Join(r.place(plan.Copies), makeFolders(worldTmp(r.folder))); err != nil {
			return err
		}
	}
	confined, err := world.Sandbox(ctx, r.keeper, plan.Sandbox)
	if err != nil {
		problem := fmt.Errorf("%w could not be set up, so nothing was run (%w)", advice.Flag("sandbox"), err)
		return advice.With(problem, sandbox.FixFor(err))
	}
	r.world, r.confined = confined, confined
	return nil
}

// probe lets the vendor start only in a world that holds.
func (r *Run) probe() (err error) {
	if r.confined == nil || r.req.agentless() {
		return nil
	}
	flag := r.req.confiningFlag()
	if r.probes, err = r.confined.Probe(r.plan); err != nil {
		return fmt.Errorf("%w could not be checked, so nothing was run: %w", flag, err)
	}
	if gaps := requiredRows(hermetic.Judge(r.plan, adapter.Evidence{Probes: r.probes}, nil), protocol.Gap); gaps != "" {
		return fmt.Errorf("%w does not hold, so nothing was run: %s", flag, gaps)
	}
	return nil
}

// connect gives a confined world a broker, for one command.
func (r *Run) connect(confined *world.Confined, plan *adapter.LaunchPlan, hosts broker.Hosts, refused func(target, why string)) (err error) {
	if confined == nil {
		return nil
	}
	if r.broker, err = r.newBroker(plan, hosts, refused); err != nil {
		return err
	}
	r.listeners, err = confined.Listen(append([]string{adapter.ModelAddr, adapter.EgressAddr}, hosts.Forwarded()...))
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%w names an address that the broker needs; give another", advice.Flag("allow-host"))
	}
	if err == nil {
		r.broker.Serve(r.listeners)
	}
	return err
}

func (r *Run) newBroker(plan *adapter.LaunchPlan, hosts broker.Hosts, refused func(target, why string)) (*broker.Broker, error) {
	o := broker.Options{
		Broker: *plan.Broker, Hosts: hosts, Current: r.currentCredential(plan.Broker), Refused: refused, Getenv: r.req.host.Getenv,
	}
	if r.taping.deck != nil {
		o.Through = r.taping.deck.Through
	}
	return broker.New(o)
}

// disconnect frees the addresses at once, for the next command's broker.
func (r *Run) disconnect() {
	if r.broker != nil {
		r.broker.Close()
	}
	for _, listener := range r.listeners {
		_ = listener.Close() // the broker may have
	}
	r.broker, r.listeners = nil, nil
}

// currentCredential plans the launch anew, which reads a login as it is now. One
// that can't be read, as while it is being refreshed, leaves the last in place.
func (r *Run) currentCredential(planned *adapter.Broker) func() string {
	var mu sync.Mutex
	last, stored := planned.Secret, planned.Source != ""
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		if stored {
			host, now := r.req.host, r.req.survey(context.Background())
			host.Now, host.Found = now.Now, now.Found
			if plan, err := r.req.adapter.PlanLaunch(r.req.spec, host); err == nil {
				last = plan.Broker.Secret
				r.taping.hide(last)
			}
		}
		return last
	}
}

func (r *Run) egressRefused(target, why string) {
	<-r.started
	message := text.Line(fmt.Sprintf("the sandbox refused %s: %s", target, why), 1000)
	r.locked(func() {
		r.gate.Note(journal.Entry{Kind: journal.Noted, Event: "egress refused", Decision: journal.Deny, DecidedBy: protocol.ByAdapter, Detail: message})
		r.say(&protocol.Warning{Code: "EGRESS_REFUSED", Message: message})
	})
	r.feed.waitBelow(eventBacklog)
}

// evidence is the session's, with what the sandbox and the files showed.
func (r *Run) evidence() adapter.Evidence {
	seen := r.session.Evidence()
	seen.Probes = r.probes
	seen.Instructions = r.realInstructions(seen.Instructions)
	return seen
}
