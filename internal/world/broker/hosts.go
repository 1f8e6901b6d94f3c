package broker

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/metaharness/metaharness/internal/base/advice"
)

// A host is one --allow-host.
type host struct {
	name    string // in lower case; with a wildcard, from its dot on
	address netip.Addr
	port    uint16 // zero for any
}

// Hosts are those that a sandbox may reach.
type Hosts []host

// ParseHosts reads NAME[:PORT], where NAME may be an address or begin with "*.".
func ParseHosts(all []string) (hosts Hosts, err error) {
	for _, given := range all {
		h, ok := parseHost(given)
		if !ok {
			return nil, fmt.Errorf("%w %q: write NAME or NAME:PORT, as in proxy.golang.org, '*.npmjs.org:443' or 10.0.0.5:5432",
				advice.Flag("allow-host"), given)
		}
		hosts = append(hosts, h)
	}
	return hosts, nil
}

func parseHost(given string) (h host, ok bool) {
	name := given
	if only, port, err := net.SplitHostPort(given); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if name, h.port = only, uint16(number); err != nil || number == 0 {
			return h, false
		}
	}
	if address, err := netip.ParseAddr(strings.Trim(name, "[]")); err == nil {
		h.address = address.Unmap()
		return h, true
	}
	rest, wild := strings.CutPrefix(canonical(name), "*.")
	if h.name = rest; wild {
		h.name = "." + rest
	}
	return h, !slices.Contains(strings.Split(rest, "."), "") && strings.Trim(rest, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == "" && !strings.ContainsAny(rest, "*/:@ ")
}

func canonical(name string) string { return strings.TrimSuffix(strings.ToLower(name), ".") }

func (h host) takes(port uint16) bool { return h.port == 0 || h.port == port }

func (hs Hosts) name(name string, port uint16) bool {
	name = canonical(name)
	return slices.ContainsFunc(hs, func(h host) bool {
		return h.takes(port) && h.name != "" && (h.name == name || h.name[0] == '.' && strings.HasSuffix(name, h.name))
	})
}

func (hs Hosts) address(address netip.Addr, port uint16) bool {
	return slices.ContainsFunc(hs, func(h host) bool { return h.takes(port) && h.address == address.Unmap() })
}

// isInternal reports whether an address may be this machine's or its network's.
func isInternal(address netip.Addr) bool {
	address = address.Unmap()
	if bytes := address.As16(); netip.MustParsePrefix("64:ff9b::/96").Contains(address) {
		address = netip.AddrFrom4([4]byte(bytes[12:]))
	}
	return !address.IsGlobalUnicast() || address.IsPrivate() ||
		slices.ContainsFunc([]string{"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "fec0::/10", "64:ff9b:1::/48"}, func(prefix string) bool {
			return netip.MustParsePrefix(prefix).Contains(address)
		})
}

// Forwarded are the loopback addresses that were named with a port. Most programs
// never send those to a proxy, so the broker also listens on them inside.
func (hs Hosts) Forwarded() (addresses []string) {
	for _, h := range hs {
		if address := netip.AddrPortFrom(h.address, h.port).String(); h.forwarded() && !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

func (h host) forwarded() bool {
	const firstUnprivileged = 1024
	return h.address.IsLoopback() && h.address.Is4() && h.port >= firstUnprivileged
}

// Direct is NO_PROXY's list: the sandbox's own loopback, unless the machine's was
// named in a way that only the proxy can reach.
func (hs Hosts) Direct() []string {
	if slices.ContainsFunc(hs, func(h host) bool { return h.address.IsLoopback() && !h.forwarded() }) {
		return nil
	}
	return []string{"localhost", "127.0.0.1", "::1"}
}
