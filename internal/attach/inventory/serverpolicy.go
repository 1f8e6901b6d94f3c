package inventory

import (
	"regexp"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
)

// A serverRule is an entry of allowedMcpServers or deniedMcpServers.
type serverRule struct {
	Name    string   `json:"serverName"`
	Command []string `json:"serverCommand"`
	URL     string   `json:"serverUrl"`
	path    string
}

func (r serverRule) matches(server candidate) bool {
	switch {
	case r.Command != nil:
		return slices.Equal(r.Command, server.argv())
	case r.URL != "":
		matched, _ := regexp.MatchString("^"+strings.ReplaceAll(regexp.QuoteMeta(r.URL), `\*`, ".*")+"$", server.entry.URL) // quoted, so well formed
		return matched && server.entry.URL != ""
	}
	return r.Name == server.Name
}

// A serverPolicy is what can stop the server that won its name.
type serverPolicy struct {
	claudeconfig.ProjectState
	statePath       string
	allowed, denied []serverRule
	allowListPath   string // empty when there is no such list
}

func (c *census) readServerPolicy() serverPolicy {
	p := serverPolicy{ProjectState: c.state, statePath: c.places.State}
	var managedOnly bool
	c.managedSetting("allowManagedMcpServersOnly", &managedOnly)
	eachSetting(c, "allowedMcpServers", func(rules []serverRule, from *claudeconfig.Source) {
		if !managedOnly || from.Scope == claudeconfig.Managed {
			p.allowed, p.allowListPath = append(p.allowed, rules...), from.Path
		}
	})
	eachSetting(c, "deniedMcpServers", func(rules []serverRule, from *claudeconfig.Source) {
		for _, rule := range rules {
			rule.path = from.Path
			p.denied = append(p.denied, rule)
		}
	})
	// A repository can't approve its own servers before it is trusted.
	if !p.Trusted {
		p.Approved, p.ApproveAll = nil, false
	}
	counts := func(from *claudeconfig.Source) bool {
		return p.Trusted || from.Scope == claudeconfig.User || from.Scope == claudeconfig.Managed
	}
	eachSetting(c, "enabledMcpjsonServers", func(names []string, from *claudeconfig.Source) {
		if counts(from) {
			p.Approved = append(p.Approved, names...)
		}
	})
	eachSetting(c, "enableAllProjectMcpServers", func(all bool, from *claudeconfig.Source) {
		if counts(from) {
			p.ApproveAll = all
		}
	})
	return p
}

func (p serverPolicy) apply(server *candidate) {
	if at := slices.IndexFunc(p.denied, func(r serverRule) bool { return r.matches(*server) }); at >= 0 {
		server.mark(Disabled, "in deniedMcpServers", p.denied[at].path)
	}
	if p.allowListPath != "" && !p.allows(*server) {
		server.mark(Disabled, "not in allowedMcpServers", p.allowListPath)
	}
	if slices.Contains(p.Disabled, server.Name) {
		server.mark(Disabled, "in disabledMcpServers", p.statePath)
	}
	if server.Scope == claudeconfig.Project && !p.ApproveAll && !slices.Contains(p.Approved, server.Name) {
		server.mark(Unapproved, "an interactive session asks first; `claude -p` starts it unasked", "")
	}
}

// allows counts a name only when no rule is about the server's kind.
func (p serverPolicy) allows(server candidate) bool {
	rules := slices.DeleteFunc(slices.Clone(p.allowed), func(r serverRule) bool {
		if server.entry.Type == "stdio" {
			return r.Command == nil
		}
		return r.URL == ""
	})
	if len(rules) == 0 {
		rules = p.allowed
	}
	return slices.ContainsFunc(rules, func(r serverRule) bool { return r.matches(server) })
}
