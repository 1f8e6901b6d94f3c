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
	public  bool   // it stands for every public name and address
}

// Hosts are those that a sandbox may reach.
type Hosts []host

// ParseHosts reads NAME[:PORT], where NAME may be an address, begin with "*.", or be "*".
func ParseHosts(all []string) (hosts Hosts, err error) {
	for _, given := range all {
		h, ok := parseHost(given)
		if !ok {
			return nil, fmt.Errorf("%w %q: write NAME or NAME:PORT, as in example.com, '*.example.org:443' or "+
				"db.example.net:5432; '*' is the whole public network",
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
	if name == "*" {
		h.public = true
		return h, true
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

func (hs Hosts) public(port uint16) bool {
	return slices.ContainsFunc(hs, func(h host) bool { return h.public && h.takes(port) })
}

// Lacks gives the --allow-host that a program inside still needs to reach a host, if that is known without a look-up.
func (hs Hosts) Lacks(name string, port uint16) string {
	if canonical(name) == "localhost" { // which is the world's own, unless its address is forwarded
		name = loopback.String()
	}
	allowed := hs.name(name, port) || hs.public(port)
	if address, err := netip.ParseAddr(name); err == nil {
		allowed = hs.address(address, port) || hs.public(port) && !isInternal(address)
	}
	if allowed {
		return ""
	}
	return net.JoinHostPort(name, strconv.Itoa(int(port)))
}

// internalRanges are those, beside the private and the local ones, that lead to no public host.
// 168.63.129.16 is a cloud's service to its own machines; the last three hold an IPv4 address.
var internalRanges = strings.Fields(`0.0.0.0/8 100.64.0.0/10 192.0.0.0/24 198.18.0.0/15 240.0.0.0/4 168.63.129.16/32
	fec0::/10 64:ff9b:1::/48 ::/96 2001::/32 2002::/16`)

// isInternal reports whether an address may be this machine's or its network's.
func isInternal(address netip.Addr) bool {
	address = address.Unmap().WithZone("") // no range contains an address with a zone
	if bytes := address.As16(); netip.MustParsePrefix("64:ff9b::/96").Contains(address) {
		address = netip.AddrFrom4([4]byte(bytes[12:]))
	}
	inRange := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) }
	return !address.IsGlobalUnicast() || address.IsPrivate() || slices.ContainsFunc(internalRanges, inRange)
}

// isThisMachine reports whether an address is on one of our interfaces, or might be.
func isThisMachine(address netip.Addr) bool {
	own, err := net.InterfaceAddrs()
	return err != nil || slices.ContainsFunc(own, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(address.AsSlice())
	})
}
