// Package rig sets up a real container engine for a test: a Podman with storage of its
// own, and images that are made of this machine's programs. It needs no registry, and
// leaves the machine's own images, cgroups and network alone.
package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/shell"
	"github.com/metaharness/metaharness/internal/world/scratch"
)

const containersConf = `[containers]
cgroups = "disabled"
netns = "none"
default_ulimits = []
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "crun"
tmp_dir = %q
`

const storageConf = `[storage]
driver = "overlay"
graphroot = %q
runroot = %q
`

// apart starts a program in namespaces of its own. crun refuses a machine that has
// both kinds of cgroup, so there it sees only one.
var apart = []string{"unshare", "--net", "--mount", "sh", "-c", `umount /sys/fs/cgroup/unified 2>/dev/null; exec "$@"`, "sh"}

// A Podman is used by putting Bin first on PATH.
type Podman struct {
	Bin string

	dir     string
	service *exec.Cmd
}

// NewPodman fails with [exec.ErrNotFound] where there is none.
func NewPodman() (*Podman, error) {
	program, err := exec.LookPath("podman")
	if err != nil {
		return nil, err
	}
	dir, err := scratch.Temp("podman-") // short, as its run root must be
	if err != nil {
		return nil, err
	}
	p := &Podman{Bin: filepath.Join(dir, "bin"), dir: dir}
	argv := []string{
		"env", "BUILDAH_ISOLATION=chroot", "PATH=" + os.Getenv("PATH"), "TMPDIR=" + dir,
		"CONTAINERS_REGISTRIES_CONF=" + os.DevNull,
		"CONTAINERS_CONF=" + p.path("containers.conf"), "CONTAINERS_STORAGE_CONF=" + p.path("storage.conf"),
	}
	if os.Geteuid() == 0 {
		argv = append(argv, apart...)
	}
	script := "#!/bin/sh\nexec " + shell.Join(append(argv, program)) + ` "$@"` + "\n"
	syscall.ForkLock.RLock() // while the script is open for writing, a fork would keep it from being run
	defer syscall.ForkLock.RUnlock()
	return p, errors.Join(
		os.Mkdir(p.Bin, 0o755),
		os.WriteFile(p.path("bin/podman"), []byte(script), 0o755),
		os.WriteFile(p.path("containers.conf"), fmt.Appendf(nil, containersConf, p.path("tmp")), 0o644),
		os.WriteFile(p.path("storage.conf"), fmt.Appendf(nil, storageConf, p.path("graph"), p.path("run")), 0o644),
	)
}

func (p *Podman) path(name string) string { return filepath.Join(p.dir, name) }

// Command is one of this Podman's.
func (p *Podman) Command(ctx context.Context, args ...string) *exec.Cmd {
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.dir}
	return child.Command(ctx, "", env, append([]string{p.path("bin/podman")}, args...)...)
}

// ServeDocker returns a DOCKER_HOST, at which a docker client reaches this Podman.
func (p *Podman) ServeDocker(ctx context.Context) (string, error) {
	socket := p.path("docker.socket")
	p.service = p.Command(ctx, "system", "service", "--time=0", "unix://"+socket)
	if err := p.service.Start(); err != nil {
		return "", err
	}
	for ctx.Err() == nil && !realpath.Exists(socket) {
		time.Sleep(10 * time.Millisecond)
	}
	return "unix://" + socket, ctx.Err()
}

// Close removes its containers and its storage.
func (p *Podman) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	_ = child.Run(p.Command(ctx, "rm", "--all", "--force", "--time=0")) // there should be none
	if p.service != nil && p.service.Process != nil {
		_ = p.service.Process.Kill() // its context may have
		_ = p.service.Wait()
	}
	_ = scratch.Remove(p.dir) // the test's verdict is already in
}
