// Package sandbox confines a vendor with bubblewrap: it plans the mounts. A
// container shares the part of that plan which says what may be seen.
package sandbox

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/world/hookline"
	"github.com/metaharness/metaharness/internal/world/inside"
)

// system are the machine's programs and libraries, and the parts of /etc that they
// need. No file here configures a shell, git, a package manager or a vendor.
var system = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d", "/etc/passwd", "/etc/group", "/etc/nsswitch.conf",
	"/etc/localtime", "/etc/os-release", "/etc/protocols", "/etc/services", "/etc/mime.types", "/etc/fonts", "/etc/terminfo", "/etc/java*",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem", "/etc/pki/ca-trust", "/etc/ca-certificates", "/etc/crypto-policies",
}

// Options are what a plan does not yet say. Their paths are resolved.
type Options struct {
	Home string // the operator's
	// Ours may hold nothing that is mounted: our state, and the record.
	Ours     []string
	Writable []string
	ReadOnly []string
	// Tmp is a folder to show as /tmp, so that it outlasts the sandbox. Empty means one in memory.
	Tmp string

	AllowHosts []string
	Direct     []string // hosts that are the sandbox's own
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
	hosts := filepath.Join(plan.Scratch.Root, "hosts")
	o.ReadOnly = slices.Concat(o.ReadOnly, VendorFiles(plan, o.Getenv), launchFiles(plan))
	if err := Confine(plan, o); err != nil {
		return err
	}
	box := plan.Sandbox
	box.Argv = []string{bwrap, "--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--new-session", "--hostname", "sandbox",
		"--proc", "/proc", "--dev", "/dev", "--ro-bind", hosts, "/etc/hosts"}
	if o.Tmp == "" {
		box.Argv = append(box.Argv, "--perms", "1777", "--tmpfs", "/tmp")
	} else {
		box.Argv = append(box.Argv, "--bind", o.Tmp, "/tmp")
	}
	mount(box, o.Ours)
	box.Argv = append(box.Argv, "--remount-ro", "/", "--as-pid-1", "--")
	box.Argv = append(box.Argv, inside.ByDescriptors()...)
	plan.Copies = append(plan.Copies, adapter.Copy{To: hosts, Content: []byte("127.0.0.1 localhost sandbox\n::1 localhost\n")})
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
	useProxy(plan, o.Direct)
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
			plan.Argv[i] = append(resolved([]string{word}), word)[0]
			files = append(files, packageOf(plan.Argv[i], plan.PackageFile))
		}
	}
	for _, name := range adapter.CAVariables() {
		if path := getenv(name); filepath.IsAbs(path) && !strings.HasPrefix(path, "/etc/ssl/certs") {
			if _, err := os.Stat(path); err == nil && !slices.Contains(files, path) {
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
	mayBeLogin := err == nil && !info.IsDir() && slices.Contains(hidden, filepath.Dir(path))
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

// mount goes from the outermost path inwards, so that a mount within another wins.
// What is hidden and lies within a mount is covered by an empty folder.
func mount(box *adapter.Sandbox, ours []string) {
	how := map[string][]string{}
	for _, pattern := range system {
		matches, _ := filepath.Glob(pattern) // the patterns are well formed
		for _, path := range matches {
			if target, err := os.Readlink(path); err == nil && filepath.Dir(path) == "/" {
				how[path] = []string{"--symlink", target, path}
			} else if _, err := os.Stat(path); err == nil {
				box.ReadOnly = append(box.ReadOnly, path)
			}
		}
	}
	// One that is read-only already may be a link, on which nothing can be mounted.
	given := slices.Clone(box.ReadOnly)
	box.ReadOnly = slices.DeleteFunc(box.ReadOnly, func(path string) bool {
		holds := func(dir string) bool { return dir != path && realpath.Within(dir, path) }
		return slices.ContainsFunc(given, holds) && !slices.ContainsFunc(slices.Concat(box.Writable, box.Hidden), holds)
	})
	for _, path := range box.Writable {
		how[path] = []string{"--bind", path, path}
	}
	for _, path := range box.ReadOnly {
		if how[path] == nil {
			how[path] = []string{"--ro-bind", path, path}
		}
	}
	var sealed []string
	for _, path := range box.Hidden {
		info, err := os.Stat(path)
		holds := func(dir string) bool { return realpath.Within(dir, path) }
		// The record is made after this plan, and the state with it.
		if (err == nil && info.IsDir() || slices.Contains(ours, path)) && slices.ContainsFunc(slices.Concat(box.Writable, box.ReadOnly), holds) &&
			!slices.ContainsFunc(box.Hidden, func(dir string) bool { return dir != path && slices.Contains(ours, dir) && holds(dir) }) {
			how[path], sealed = []string{"--tmpfs", path}, append(sealed, "--remount-ro", path)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(how)) {
		box.Argv = append(box.Argv, how[path]...)
	}
	box.Argv = append(box.Argv, sealed...)
}

// useProxy also keeps out the operator's own proxy, whose URL may hold a password.
func useProxy(plan *adapter.LaunchPlan, direct []string) {
	plan.Env = slices.DeleteFunc(plan.Env, func(v adapter.Var) bool { return strings.HasSuffix(strings.ToUpper(v.Name), "_PROXY") })
	for name, value := range map[string]string{
		"HTTP_PROXY": "http://" + adapter.EgressAddr, "HTTPS_PROXY": "http://" + adapter.EgressAddr, "NO_PROXY": strings.Join(append(direct, adapter.BrokerHost), ","),
	} {
		plan.Env = append(plan.Env, adapter.Var{Name: name, Value: value}, adapter.Var{Name: strings.ToLower(name), Value: value})
	}
	slices.SortFunc(plan.Env, func(a, b adapter.Var) int { return strings.Compare(a.Name, b.Name) })
}
