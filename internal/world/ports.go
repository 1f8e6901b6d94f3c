package world

import (
	"context"
	"net"

	"github.com/metaharness/metaharness/internal/world/broker"
)

// ReachServersOf has each TCP port on which another world listens lead there from this
// one's loopback too, until ctx ends. Nothing leads the other way.
func (c *Confined) ReachServersOf(ctx context.Context, other *Confined) error {
	ports, err := other.Ports()
	for _, port := range ports {
		listeners, taken := c.Listen([]string{"127.0.0.1:" + port})
		if taken != nil {
			continue // the broker's own stay the broker's
		}
		context.AfterFunc(ctx, func() { _ = listeners[0].Close() })
		go other.serveFrom(ctx, listeners[0], port)
	}
	return err
}

func (c *Confined) serveFrom(ctx context.Context, listener net.Listener, port string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer client.Close() // which is all that TCP can say of a failure
			if server, err := c.Dial(port); err == nil {
				broker.Splice(ctx, client, client, server, server)
			}
		}()
	}
}
