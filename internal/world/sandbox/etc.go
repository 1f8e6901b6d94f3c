package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/world/broker"
	"github.com/metaharness/metaharness/internal/world/tunnel"
)

// ownFiles are those of /etc that a sandbox has in the place of the machine's.
func ownFiles(plan *adapter.LaunchPlan, o Options) map[string]string {
	return map[string]string{
		"/etc/hosts":          hostsFile(o.Names),
		"/etc/hostname":       broker.Hostname + "\n",
		"/etc/passwd":         users(plan.Scratch.Home, o.Getenv("USER")),
		"/etc/ssh/ssh_config": strings.Join(sshOptions([]string{ownProgram}), "\n") + "\n",
	}
}

func hostsFile(names map[string]netip.Addr) string {
	lines := []string{"127.0.0.1 localhost\n", "::1 localhost\n"}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		lines = append(lines, fmt.Sprintln(names[name], name))
	}
	return strings.Join(lines, "")
}

// users gives the operator the scratch home, since ssh looks there and not at HOME.
// It also adds one whom only a directory service knows, which can't be asked from inside.
func users(home, name string) string {
	id := strconv.Itoa(os.Getuid())
	shell := "/bin/sh"
	var others strings.Builder
	machines, _ := os.ReadFile("/etc/passwd") // then there is only the operator
	for line := range strings.Lines(string(machines)) {
		if fields := strings.Split(strings.TrimSpace(line), ":"); len(fields) == 7 && fields[2] == id {
			name, shell = fields[0], fields[6]
		} else {
			others.WriteString(line)
		}
	}
	return fmt.Sprintf("%s:x:%s:%d::%s:%s\n%s", cmp.Or(name, "operator"), id, os.Getgid(), home, shell, &others)
}

// sshOptions accept a host's first key, since the scratch home knows none and nobody can be asked.
func sshOptions(self []string) []string {
	return []string{"ProxyCommand " + tunnel.ProxyCommand(self), "StrictHostKeyChecking accept-new"}
}
