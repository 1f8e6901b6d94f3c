package broker

import (
	"cmp"
	"crypto/sha256"
	"net"
	"net/netip"
	"slices"
	"strconv"
)

// Hostname is the name that a confined world has for itself.
const Hostname = "sandbox"

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// A forward is an address on which the broker listens inside, for programs that use no proxy.
type forward struct {
	inside netip.AddrPort
	name   string // that the address stands for; empty if it stands for itself
}

func (f forward) target() string {
	return net.JoinHostPort(cmp.Or(f.name, f.inside.Addr().String()), strconv.Itoa(int(f.inside.Port())))
}

// firstUnprivileged is the lowest port that can be listened on inside.
const firstUnprivileged = 1024

// forwards are for the loopback addresses and the whole names that were given with a port.
func (hs Hosts) forwards() (forwards []forward) {
	for _, h := range hs {
		address := h.address
		if h.forwardedByName() {
			address = standIn(h.name)
		} else if !h.forwardedByAddress() {
			continue
		}
		if f := (forward{netip.AddrPortFrom(address, h.port), h.name}); !slices.Contains(forwards, f) {
			forwards = append(forwards, f)
		}
	}
	return forwards
}

// standIn depends on the name alone, since one world's commands can have different hosts.
func standIn(name string) netip.Addr {
	sum := sha256.Sum256([]byte(name))
	return netip.AddrFrom4([4]byte{127, 128 + sum[0]%127, sum[1], sum[2]})
}

// Forwarded are the addresses that the broker must also listen on inside.
func (hs Hosts) Forwarded() (addresses []string) {
	for _, f := range hs.forwards() {
		addresses = append(addresses, f.inside.String())
	}
	return addresses
}

// Names are what a world's /etc/hosts must hold: its own name, and each that is forwarded.
func (hs Hosts) Names() map[string]netip.Addr {
	names := map[string]netip.Addr{Hostname: loopback}
	for _, f := range hs.forwards() {
		if f.name != "" {
			names[f.name] = f.inside.Addr()
		}
	}
	return names
}

func (h host) forwardedByAddress() bool {
	return h.address.IsLoopback() && h.address.Is4() && h.port >= firstUnprivileged
}

func (h host) forwardedByName() bool {
	return h.name != "" && h.name[0] != '.' && h.name != "localhost" && h.name != Hostname && h.port >= firstUnprivileged
}

// Direct is NO_PROXY's list: the world's own names and addresses, but for those of
// the machine's that were allowed in a way that only the proxy can reach.
func (hs Hosts) Direct() []string {
	needsNoProxy := func(h host) bool { return !h.address.IsLoopback() || h.forwardedByAddress() }
	proxied := slices.DeleteFunc(slices.Clone(hs), needsNoProxy)
	direct := []string{Hostname, "0.0.0.0"}
	if len(proxied) == 0 {
		direct = append(direct, "localhost", "127.0.0.1", "::1", "127.0.0.0/8")
	}
	// Some programs read no range, so the usual addresses are spelled out.
	for last := range byte(8) {
		address := netip.AddrFrom4([4]byte{127, 0, 0, 2 + last})
		if !slices.ContainsFunc(proxied, func(h host) bool { return h.address == address }) {
			direct = append(direct, address.String())
		}
	}
	return direct
}

// forward joins each connection inside to its target, which is admitted like any other.
func (b *Broker) forward(listener net.Listener) {
	forwards := b.Hosts.forwards()
	i := slices.IndexFunc(forwards, func(f forward) bool { return f.inside.String() == listener.Addr().String() })
	for i >= 0 {
		inner, err := listener.Accept()
		if err != nil {
			return
		}
		go b.pass(inner, forwards[i].target())
	}
}

func (b *Broker) pass(inner net.Conn, target string) {
	defer inner.Close() // which is all that TCP can say of a failure
	r, refusal, err := b.admit(b.ctx, "https", target)
	if refusal != "" {
		b.Refused(target, refusal)
		return
	}
	if err != nil {
		return
	}
	if outer, early, err := b.connect(r); err == nil {
		Splice(b.ctx, inner, inner, outer, early)
	}
}
