package world

import (
	"net"
	"os"
	"syscall"

	"github.com/metaharness/metaharness/internal/world/inside"
)

// peerOf is the user at the other end, by the host's numbering. If it can't be had, that is us.
func peerOf(conn *net.UnixConn) inside.Owner {
	owner := inside.Owner{UID: os.Geteuid(), GID: os.Getegid()}
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			if peer, err := syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED); err == nil {
				owner = inside.Owner{UID: int(peer.Uid), GID: int(peer.Gid)}
			}
		})
	}
	return owner
}
