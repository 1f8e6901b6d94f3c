package wrap

import "syscall"

// diesWithUs passes on the one signal that can't be caught.
func diesWithUs() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
