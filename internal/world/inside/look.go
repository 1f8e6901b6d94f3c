package inside

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// A look says what to look at.
type look struct {
	Stat, Read []string
}

// A sight is what was there. The runner judges it, so no secret goes in.
type sight struct {
	Identities []identity // of Stat; zero for what is not there
	Writable   []string   // mount points
	Processes  int
	Interfaces []string // that are up, but for loopback
	Network    string   // the namespace
	Text       []byte   // of Read, and of each process's environment and command line
}

type identity struct{ Device, Inode uint64 }

func identityOf(path string) identity {
	var stat syscall.Stat_t
	if syscall.Stat(path, &stat) != nil {
		return identity{}
	}
	return identity{uint64(stat.Dev), stat.Ino} //nolint:unconvert // it is another type on macOS
}

func networkNamespace() string {
	name, _ := os.Readlink("/proc/self/ns/net") // an empty one is no proof
	return name
}

func (o look) around() (seen sight, err error) {
	for _, path := range o.Stat {
		seen.Identities = append(seen.Identities, identityOf(path))
	}
	mounts, noMounts := os.ReadFile("/proc/self/mountinfo")
	for line := range strings.Lines(string(mounts)) {
		if fields := strings.Fields(line); len(fields) > 5 && !slices.Contains(strings.Split(fields[5], ","), "ro") {
			point, _ := strconv.Unquote(`"` + strings.ReplaceAll(fields[4], `"`, `\"`) + `"`) // an empty one is not among the planned
			seen.Writable = append(seen.Writable, point)
		}
	}
	processes, _ := filepath.Glob("/proc/[0-9]*") // the pattern is well formed
	seen.Processes, seen.Network = len(processes), networkNamespace()
	for _, process := range processes {
		o.Read = append(o.Read, process+"/environ", process+"/cmdline")
	}
	for _, file := range o.Read {
		content, _ := os.ReadFile(file) // what we can't read, neither can the agent
		seen.Text = append(append(seen.Text, content...), 0)
	}
	interfaces, noInterfaces := net.Interfaces()
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			seen.Interfaces = append(seen.Interfaces, i.Name)
		}
	}
	return seen, errors.Join(noMounts, noInterfaces)
}
