package container

import (
	"encoding/csv"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/world/broker"
	"github.com/metaharness/metaharness/internal/world/inside"
	"github.com/metaharness/metaharness/internal/world/keeper"
)

// ours is the folder in a container that holds what we bring.
const ours = "/.metaharness"

// A Mount shows one of the host's files or folders in a container.
type Mount struct {
	From, To string
	Writable bool
}

// Brought is the read-only mount of a host's file at a path that any user can reach.
func Brought(path string) Mount { return Mount{From: path, To: ours + "/host" + path} }

// flag quotes the fields, since a path may hold a comma.
func (m Mount) flag() string {
	fields := []string{"type=bind", "source=" + m.From, "target=" + m.To}
	if !m.Writable {
		fields = append(fields, "readonly")
	}
	var line strings.Builder
	_ = csv.NewWriter(&line).WriteAll([][]string{fields}) // a builder takes all
	return "--mount=" + strings.TrimSuffix(line.String(), "\n")
}

// Options say what to run.
type Options struct {
	Engine Engine
	Image  Image
	Name   string

	User, Memory, CPUs string
	Mounts             []Mount
	Names              map[string]netip.Addr // for its /etc/hosts
}

// A Start is the engine's command for a container whose first process is ours.
type Start struct {
	keeper.Command
	// Self starts this program in the container.
	Self []string
}

// Start plans a container. Its first process connects to the socket in socketDir.
func (o Options) Start(socketDir string) (Start, error) {
	mounts, self, err := ownProgram()
	if err != nil {
		return Start{}, fmt.Errorf("finding this program's files for the container: %w", err)
	}
	first := inside.BySocket(self, ours+"/socket")
	argv := []string{
		o.Engine.Path, "run", "--rm", "--name=" + o.Name, "--pull=never", "--network=none", "--stop-timeout=0",
		"--no-healthcheck", "--init=false", "--log-driver=none", "--workdir=/", "--entrypoint=" + first[0],
		"--hostname=" + broker.Hostname,
		"--security-opt=label=disable", // under SELinux, it could not reach what is mounted
	}
	for flag, value := range map[string]string{"--user=": o.User, "--memory=": o.Memory, "--cpus=": o.CPUs} {
		if value != "" {
			argv = append(argv, flag+value)
		}
	}
	for name, address := range o.Names {
		argv = append(argv, "--add-host="+name+":"+address.String())
	}
	slices.Sort(argv[2:]) // the flags, so that a plan is always the same
	for _, mount := range slices.Concat(mounts, []Mount{{From: socketDir, To: ours + "/socket"}}, o.Mounts) {
		argv = append(argv, mount.flag())
	}
	argv = slices.Concat(argv, []string{o.Image.ID}, first[1:])
	undo := []string{o.Engine.Path, "rm", "--force", "--volumes", o.Name}
	return Start{keeper.Command{Argv: argv, Env: o.Engine.Env, Dir: "/", Undo: undo}, self}, nil
}
