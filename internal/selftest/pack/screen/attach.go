package screen

import (
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/metaharness/metaharness/internal/base/child"
)

const role = "--metaharness-on-terminal"

// onTerminal starts this program, which trades the keeper's sockets for the
// terminal and then becomes the command.
func onTerminal(device string, argv []string) []string {
	return append([]string{child.Self(), role, device}, argv...)
}

func init() {
	if len(os.Args) > 3 && os.Args[1] == role {
		fmt.Fprintf(os.Stderr, "starting %s: %v\n", os.Args[3], become(os.Args[2], os.Args[3:]))
		syscall.Exit(127)
	}
}

// become returns only when it fails.
func become(device string, argv []string) error {
	// The leader of a process group can't begin a session.
	if err := unix.Setpgid(0, os.Getppid()); err != nil {
		return err
	}
	if _, err := unix.Setsid(); err != nil {
		return err
	}
	terminal, err := unix.Open(device, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err == nil {
		err = unix.IoctlSetInt(terminal, unix.TIOCSCTTY, 0)
	}
	for fd := 0; fd < 3 && err == nil; fd++ {
		err = unix.Dup2(terminal, fd)
	}
	if err != nil {
		return err
	}
	return syscall.Exec(argv[0], argv, os.Environ())
}
