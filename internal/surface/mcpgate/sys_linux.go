package mcpgate

import "syscall"

// groupLeader also passes on the one signal that can't be caught.
func groupLeader() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
