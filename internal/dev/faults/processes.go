package main

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/metaharness/metaharness/internal/base/child"
)

type process struct {
	pid, parent int
	argv        []string
}

// processes are those that the run started. They are known by its folder, which is in the
// working directory, the environment or the arguments of each, and not by the keeper's mark.
func (t *trial) processes() (found []process) {
	dirs, _ := filepath.Glob("/proc/[0-9]*") // the pattern is well formed
	for _, dir := range dirs {
		// Any of these fails for a process that has ended.
		pid, _ := strconv.Atoi(filepath.Base(dir))
		cwd, _ := os.Readlink(dir + "/cwd")
		environ, _ := os.ReadFile(dir + "/environ")
		argv, _ := os.ReadFile(dir + "/cmdline")
		stat := child.Stat(pid)
		if len(stat) > 1 && stat[0] != "Z" && strings.Contains(cwd+string(environ)+string(argv), t.dir) {
			parent, _ := strconv.Atoi(stat[1])
			found = append(found, process{pid, parent, strings.Split(string(argv), "\x00")})
		}
	}
	return found
}

// eldest passes over the forks of a program, which have its name until they exec.
func (t *trial) eldest(program string) *os.Process {
	named := slices.DeleteFunc(t.processes(), func(p process) bool { return p.argv[0] != program })
	for _, p := range named {
		if !slices.ContainsFunc(named, func(other process) bool { return other.pid == p.parent }) {
			found, _ := os.FindProcess(p.pid) // it never fails on Unix
			return found
		}
	}
	return nil
}

func (t *trial) runnerProcess() *os.Process { return t.cmd.Process }
func (t *trial) keeperProcess() *os.Process { return t.eldest("metaharness-keeper") }
func (t *trial) vendorProcess() *os.Process { return t.eldest(t.vendor) }
