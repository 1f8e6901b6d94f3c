package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/world/keeper"
)

// The first program in a sandbox is this one, by a descriptor, so that its file
// need not be there. It looks around, listens for the broker, and becomes the vendor.
const (
	entrance = "/proc/self/fd/5"
	role     = "metaharness-sandbox"
)

func init() {
	if len(os.Args) > 2 && os.Args[0] == entrance && os.Args[1] == role {
		fmt.Fprintln(os.Stderr, enter(os.Args[2:]))
		syscall.Exit(127)
	}
}

// An order says what to look at, and where to listen.
type order struct {
	Stat, Read, Listen []string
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

var lenient = jsontext.AllowInvalidUTF8(true)

// enter returns only if the vendor did not start.
func enter(vendor []string) error {
	syscall.CloseOnExec(keeper.SideFD)
	syscall.CloseOnExec(keeper.SelfFD)
	runner := os.NewFile(keeper.SideFD, "runner")
	orders := jsontext.NewDecoder(runner, lenient)
	var o order
	if err := json.UnmarshalDecode(orders, &o); err != nil {
		return err
	}
	var sockets []int
	for _, address := range o.Listen {
		listener, err := net.Listen("tcp4", address)
		if err != nil {
			return err
		}
		file, err := listener.(*net.TCPListener).File()
		if err != nil {
			return err
		}
		defer file.Close()
		sockets = append(sockets, int(file.Fd()))
	}
	seen, err := look(o)
	if err = errors.Join(err, syscall.Sendmsg(keeper.SideFD, []byte(" "), syscall.UnixRights(sockets...), nil, 0)); err != nil {
		return err
	}
	if err := json.MarshalWrite(runner, seen, lenient); err != nil {
		return err
	}
	if _, err := orders.ReadValue(); err != nil {
		return errors.New("the runner did not accept the sandbox")
	}
	return fmt.Errorf("starting %s in the sandbox: %w; a vendor that is more than one file needs --mount for the rest", vendor[0], syscall.Exec(vendor[0], vendor, os.Environ()))
}

func look(o order) (seen sight, err error) {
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
