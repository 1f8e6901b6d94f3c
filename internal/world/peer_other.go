//go:build !linux

package world

import (
	"net"

	"github.com/metaharness/metaharness/internal/world/inside"
)

// peerOf is never reached, since only Linux has containers.
func peerOf(*net.UnixConn) inside.Owner { return inside.Owner{} }
