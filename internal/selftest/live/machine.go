package live

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/world/workspace"
)

func (s *stage) needsLinux() {
	if runtime.GOOS != "linux" {
		s.skip("it needs Linux")
	}
}

// mounting starts metaharness in a private mount namespace, after a mount
// command. The machine's own mounts are never touched.
func (s *stage) mounting(mount string) {
	s.needsLinux()
	s.wrapper = []string{"unshare", "--mount", "--propagation=private"}
	if os.Geteuid() != 0 {
		s.wrapper = append(s.wrapper, "--map-root-user")
	}
	s.wrapper = append(s.wrapper, "sh", "-c", s.expand(mount)+` && exec "$@"`, "sh")
	if id := strconv.Itoa(s.user); s.user != 0 {
		s.wrapper = append(s.wrapper, "setpriv", "--reuid="+id, "--regid="+id, "--clear-groups")
	}
	if err := child.Run(child.Command(s.ctx, "", nil, append(s.wrapper, "true")...)); err != nil {
		s.skip("it needs a private mount namespace: " + err.Error())
	}
}

// overEtc lays files, given as pairs of a name and a content, over /etc.
func (s *stage) overEtc(pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		s.write("etc/"+pair[0], pair[1])
	}
	s.mounting(`mount -t overlay overlay -o 'lowerdir=$DIR/etc:/etc' /etc`)
}

// unprivileged makes the runs that follow an ordinary user's.
func (s *stage) unprivileged() {
	const nobody = 65534
	if os.Geteuid() != 0 {
		return
	}
	if len(s.Vendor.Command) > 1 {
		s.skip("as root it needs --vendor-bin, to hand the binary to an ordinary user")
	}
	for dir := filepath.Dir(s.dir); dir != "/"; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || info.Mode()&0o001 == 0 {
			s.skip("as root it needs a TMPDIR that an ordinary user can enter")
		}
	}
	s.user, s.Metaharness, s.Vendor.Command = nobody, s.bring(s.Metaharness, "metaharness"), []string{s.bring(s.Vendor.Command[0], "vendor")}
}

// bring puts a program where an ordinary user can run it.
func (s *stage) bring(program, name string) string {
	program, err := filepath.EvalSymlinks(program)
	s.must(err)
	s.must(os.MkdirAll(s.path("bin"), 0o755))
	to := s.path("bin/" + name)
	if info, err := os.Stat(program); err == nil && info.Mode()&0o005 == 0o005 && os.Link(program, to) == nil {
		return to
	}
	// While the copy is open for writing, a fork would keep it from being run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	s.must(workspace.CopyFile(program, to, 0o755))
	return to
}

// handOver gives the stage to its user, but for the links to programs.
func (s *stage) handOver() {
	s.must(filepath.WalkDir(s.dir, func(path string, _ fs.DirEntry, err error) error {
		if path == s.path("bin") {
			return fs.SkipDir
		}
		return errors.Join(err, os.Lchown(path, s.user, s.user))
	}))
}

// pids waits for a file in which the agent's shell has listed processes.
func (r *run) pids(name string) (pids []int) {
	s := r.stage
	s.needsLinux()
	r.until("the agent's shell wrote "+name, func() bool { return s.has(name) })
	for field := range strings.FieldsSeq(s.read(name)) {
		pid, err := strconv.Atoi(field)
		s.require(err == nil && pid > 1, "%s holds %q, which is no process id", name, field)
		pids = append(pids, pid)
	}
	return pids
}

// tool runs a program of the machine's in a folder of the stage.
func (s *stage) tool(dir string, argv ...string) string {
	if _, err := exec.LookPath(argv[0]); err != nil {
		s.skip("it needs " + argv[0])
	}
	env := append([]string{
		"GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=operator", "GIT_AUTHOR_EMAIL=operator@example.invalid",
		"GIT_COMMITTER_NAME=operator", "GIT_COMMITTER_EMAIL=operator@example.invalid",
	}, s.env...)
	out, err := child.Command(s.ctx, s.path(dir), env, argv...).CombinedOutput()
	s.require(err == nil, "%s: %v: %s", strings.Join(argv, " "), err, out)
	return string(out)
}

// repository commits all that a folder of the stage holds.
func (s *stage) repository(dir, message string) {
	s.tool(dir, "git", "init", "--quiet")
	s.tool(dir, "git", "add", "--all")
	s.tool(dir, "git", "commit", "--quiet", "--allow-empty", "-m", message)
}
