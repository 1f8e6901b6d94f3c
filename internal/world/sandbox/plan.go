// Package sandbox confines a vendor with bubblewrap: it plans the mounts. A
// container shares the part of that plan which says what may be seen.
package sandbox

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/world/broker"
	"github.com/metaharness/metaharness/internal/world/hookline"
	"github.com/metaharness/metaharness/internal/world/inside"
	"github.com/metaharness/metaharness/internal/world/toolchain"
)

// Options are what a plan does not yet say. Their paths are resolved.
type Options struct {
	Home string // the operator's
	// Ours may hold nothing that is mounted: our state, and the record.
	Ours     []string
	Writable []string
	ReadOnly []string
	// Tmp is a folder to show as /tmp, so that it outlasts the sandbox. Empty means one in memory.
	Tmp string

	Tools toolchain.View

	AllowHosts []string
	Direct     []string              // hosts that are the sandbox's own
	Names      map[string]netip.Addr // for its /etc/hosts
	Self       []string              // starts this program: on the host, or else in the container
	ImageEnv   []string
	Getenv     func(string) string
}

// Plan confines a launch whose adapter has planned a broker.
func Plan(plan *adapter.LaunchPlan, o Options) error {
	if runtime.GOOS != "linux" {
		problem := fmt.Errorf("%w needs Linux, for bubblewrap", advice.Flag("sandbox"))
		return advice.With(problem, "run metaharness in a Linux virtual machine or container")
	}
	bwrap, err := child.LookPath("bwrap", o.Getenv("PATH")+":/usr/bin", "")
	if err != nil {
		problem := fmt.Errorf("%w needs bubblewrap, and there is no bwrap on PATH", advice.Flag("sandbox"))
		return advice.With(problem, "install it, as with `apt install bubblewrap` or `dnf install bubblewrap`")
	}
	o.ReadOnly = slices.Concat(o.ReadOnly, VendorFiles(plan, o.Getenv), launchFiles(plan))
	if err := Confine(plan, o); err != nil {
		return err
	}
	box := plan.Sandbox
	box.Argv = []string{
		bwrap, "--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--new-session",
		"--hostname", broker.Hostname, "--proc", "/proc", "--dev", "/dev",
	}
	if o.Tmp == "" {
		box.Argv = append(box.Argv, "--perms", "1777", "--tmpfs", "/tmp")
	} else {
		box.Argv = append(box.Argv, "--bind", o.Tmp, "/tmp")
	}
	mount(plan, o)
	box.Argv = append(box.Argv, "--remount-ro", "/", "--as-pid-1", "--")
	box.Argv = append(box.Argv, inside.ByDescriptors()...)
	return nil
}

// Confine says what a launch may see of this machine, and sends its traffic to the broker.
func Confine(plan *adapter.LaunchPlan, o Options) error {
	box := &adapter.Sandbox{
		Writable:   append([]string{plan.Scratch.Home, plan.Scratch.Tmp}, o.Writable...),
		ReadOnly:   o.ReadOnly,
		Hidden:     slices.DeleteFunc(slices.Concat([]string{o.Home}, o.Ours, resolved(plan.ProtectedDirs)), func(path string) bool { return path == "" || path == "/" }),
		AllowHosts: o.AllowHosts,
	}
	if plan.Container == nil {
		box.Writable = slices.Insert(box.Writable, 0, plan.Workdir.Path)
	}
	for _, path := range slices.Concat(box.Writable, box.ReadOnly, resolved(box.ReadOnly)) {
		if err := o.checkMount(path, box.Hidden); err != nil {
			return err
		}
	}
	plan.Sandbox = box
	useBroker(plan, o)
	return nil
}

func resolved(paths []string) (all []string) {
	for _, path := range paths {
		if real, err := realpath.Abs(path); err == nil {
			all = append(all, real)
		}
	}
	return all
}

// launchFiles are those of the scratch folder that lie outside the home, and what a hook needs.
func launchFiles(plan *adapter.LaunchPlan) (files []string) {
	for _, file := range plan.Copies {
		if !realpath.Within(plan.Scratch.Home, file.To) {
			files = append(files, file.To)
		}
	}
	if self, err := os.Executable(); err == nil && plan.HookLines {
		files = append(files, self, hookline.Socket(plan.Scratch.Root))
	}
	return files
}

// VendorFiles are the vendor's program, and the operator's CA files. It resolves the program's path in the plan.
func VendorFiles(plan *adapter.LaunchPlan, getenv func(string) string) (files []string) {
	for i, word := range plan.Argv {
		if strings.HasPrefix(word, "-") {
			break
		}
		if realpath.IsFile(word) && filepath.IsAbs(word) {
			plan.Argv[i] = realpath.AbsOrAsIs(word)
			files = append(files, packageOf(plan.Argv[i], plan.PackageFile))
		}
	}
	for _, name := range adapter.CAVariables() {
		if path := getenv(name); filepath.IsAbs(path) && !strings.HasPrefix(path, "/etc/ssl/certs") {
			if realpath.Leads(path) && !slices.Contains(files, path) {
				files = append(files, path)
			}
		}
	}
	return files
}

// packageOf is the folder that has the marker and bin/BINARY, or else the binary alone.
func packageOf(binary, marker string) string {
	if dir := filepath.Dir(filepath.Dir(binary)); marker != "" && realpath.IsFile(filepath.Join(dir, marker)) {
		return dir
	}
	return binary
}

func (o Options) checkMount(path string, hidden []string) error {
	within := func(dirs ...string) bool { return realpath.WithinAny(dirs, path) }
	info, err := os.Stat(path)
	forNpm := path == filepath.Join(o.Home, ".npmrc") // a warning advises this mount
	mayBeLogin := err == nil && !info.IsDir() && slices.Contains(hidden, filepath.Dir(path)) && !forNpm
	switch {
	case path == "/" || realpath.Within(path, o.Home):
		problem := fmt.Errorf("%w hides your home, and %s would bring it in", advice.Flag("sandbox"), path)
		return advice.With(problem, "name a folder within it")
	case slices.Contains(hidden, path) || mayBeLogin || within(o.Ours...):
		return advice.With(fmt.Errorf("%w hides %s", advice.Flag("sandbox"), path), "leave it out")
	case within("/proc", "/dev", "/sys") && !within("/dev/shm") || path == "/etc" || path == "/run" || path == "/tmp":
		problem := fmt.Errorf("%w has its own %s", advice.Flag("sandbox"), path)
		return advice.With(problem, "name a file or a folder of your own")
	}
	return nil
}
