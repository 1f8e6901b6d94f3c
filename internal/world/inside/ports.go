package inside

import (
	"cmp"
	"errors"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/metaharness/metaharness/internal/world/link"
)

// Ports lists the TCP ports that the world's processes listen on.
func (c *Client) Ports() ([]string, error) {
	a, _, err := c.ask(question{Ask: askPorts})
	return a.Ports, err
}

// Dial connects to one of them.
func (c *Client) Dial(port string) (net.Conn, error) {
	_, sockets, err := c.ask(question{Ask: askDial, Path: port})
	defer link.CloseAll(sockets)
	if err != nil || len(sockets) != 1 {
		return nil, cmp.Or(err, ErrLost)
	}
	return net.FileConn(sockets[0])
}

func listeningPorts() (ports []string) {
	const listening = "0A"
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		rows, _ := os.ReadFile(table) // a kernel may lack the second
		for row := range strings.Lines(string(rows)) {
			if fields := strings.Fields(row); len(fields) > 3 && fields[3] == listening {
				_, hex, _ := strings.Cut(fields[1], ":")
				port, _ := strconv.ParseUint(hex, 16, 16) // the kernel wrote it
				ports = append(ports, strconv.FormatUint(port, 10))
			}
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

func dial(port string) ([]*os.File, error) {
	const patience = 5 * time.Second
	conn, err := net.DialTimeout("tcp", "127.0.0.1:"+port, patience)
	if err != nil {
		conn, err = net.DialTimeout("tcp", "[::1]:"+port, patience)
	}
	if err != nil {
		return nil, err
	}
	socket, err := conn.(*net.TCPConn).File()
	if err = errors.Join(err, conn.Close()); err != nil {
		return nil, err
	}
	return []*os.File{socket}, nil
}
