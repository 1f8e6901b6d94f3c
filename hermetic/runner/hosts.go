package runner

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strconv"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/world/harbor"
)

// hostNames are for a confined world's /etc/hosts, which all its commands share.
func (req *request) hostNames() map[string]netip.Addr { return req.taskHosts.Names() }

// checkServersReached refuses an MCP server whose URL the broker would refuse.
func (req *request) checkServersReached() error {
	if !req.confined() {
		return nil
	}
	filled, _ := adapter.FillMCPConfigs(req.spec, req.host) // the adapter says what is wrong with them
	for _, name := range slices.Sorted(maps.Keys(filled.Servers)) {
		address, err := url.Parse(filled.Servers[name].URL)
		if err != nil || address.Host == "" {
			continue
		}
		if req.harbor != nil && slices.ContainsFunc(req.harbor.Environment.Servers, func(own harbor.Server) bool { return own.Name == name }) {
			continue // it may run in the task's own container
		}
		usual := map[string]string{"http": "80", "ws": "80", "https": "443", "wss": "443"}[address.Scheme]
		port, _ := strconv.ParseUint(cmp.Or(address.Port(), usual), 10, 16) // no host is allowed for a bad one
		if lacking := req.hosts.Lacks(address.Hostname(), uint16(port)); lacking != "" {
			problem := fmt.Errorf("%w: the server %q is at %s, which %w shuts out",
				advice.Flag("mcp-config"), name, address.Host, req.confiningFlag())
			return advice.With(problem, "add --allow-host "+lacking)
		}
	}
	return nil
}
