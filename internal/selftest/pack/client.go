package pack

import (
	"errors"
	"fmt"
	"slices"

	"github.com/metaharness/metaharness/internal/selftest/pack/fixture"
)

const clientName = "claude-code" // in its clientInfo

// releaseDigests are those of a verified release's Linux binaries, out of the
// packages that `install` pins.
func releaseDigests(version string) []string {
	switch version {
	case "2.1.240":
		return []string{
			"1386169da77de19a655f07a86ab80f5775983a50eb0c9c27a7daf16e7320322d", // x64
			"72be65c43d1db48e91abbe65254037f29fb7887d846a3890dcd4890b00265493", // arm64
			"8d9aab2dee9d694c1398e157901147df47dc158023e996980f8492c2416969af", // x64-musl
			"f4c0fc81cad5565f147dc24c144bf67e2fa7652a81a2655f987678dd211915ee", // arm64-musl
		}
	case "2.1.358":
		return []string{
			"b4867406bbf4053e627d466a46dde08b509962e4f0cd240deefc08ed440617d5", // x64
			"8e28298e689f84b8fbe66f09ecf9acade601a50383a2bf4631bb33dd1c21c401", // arm64
			"ef4c574a90b1cfe128cd39f4a607567fad10312e130db64057e9a60ed3c4c3ac", // x64-musl
			"a2230d0f55f27861ab333ed08f6ca78b995e67e7834e4de0f19c07c3f909ae96", // arm64-musl
		}
	}
	return nil
}

func isRelease(client Program) bool {
	return slices.Contains(releaseDigests(client.Version), client.SHA256)
}

// standIn finds a sign that the client was not Claude Code. Finding none is not
// yet a sign that it was: that takes a digest known from elsewhere.
func (j judge) standIn() error {
	if j.Client.Script {
		return errors.New("the client is a script; name Claude Code's own binary with --vendor-bin")
	}
	if releaseDigests(j.Client.Version) != nil && !isRelease(j.Client) {
		return fmt.Errorf("the client calls itself %s, and its digest %s is not that of the release", j.Client.Version, j.Client.SHA256)
	}
	for _, r := range j.since(Protected) {
		if r.Start != nil {
			if above, _ := j.starter(r); above.SHA256 != j.Client.SHA256 {
				return fmt.Errorf("line %d of %s has the server under %q with the digest %q, and the client's is %s", r.Seq, fixture.LogName, above.Args, above.SHA256, j.Client.SHA256)
			}
		}
		if h := r.Hello; h != nil && (h.Name != clientName || h.Version != j.Client.Version) {
			return fmt.Errorf("line %d of %s has a client that calls itself %q %q, and not %s %s", r.Seq, fixture.LogName, h.Name, h.Version, clientName, j.Client.Version)
		}
	}
	return nil
}

// starter is the nearest ancestor of a server that is not our proxy.
func (j judge) starter(r fixture.Record) (p fixture.Process, proxied bool) {
	chain := r.Start.Ancestry
	if proxied = len(chain) > 0 && j.isProxy(chain[0]); proxied {
		chain = chain[1:]
	}
	if len(chain) > 0 {
		p = chain[0]
	}
	return p, proxied
}

func (j judge) isProxy(p fixture.Process) bool {
	return p.SHA256 == j.Metaharness.SHA256 && len(p.Args) > 2 && p.Args[1] == "proxy" && p.Args[2] == "protected"
}
