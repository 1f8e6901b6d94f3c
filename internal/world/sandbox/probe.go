package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/protocol"
)

// An Inspection is a sandbox whose first program waits to become the vendor.
type Inspection struct {
	adapter.Probes
	Listeners []net.Listener // inside, in the order asked for

	side *os.File
}

// Inspect talks to a sandbox that has just been started, on its side socket.
func Inspect(side *os.File, plan *adapter.LaunchPlan, listen []string) (in *Inspection, err error) {
	in = &Inspection{side: side}
	o := order{Stat: append(slices.Clone(plan.Sandbox.Hidden), plan.Broker.Source), Listen: listen}
	for _, file := range plan.Copies {
		o.Read = append(o.Read, file.To)
	}
	var seen sight
	if err = errors.Join(side.SetDeadline(time.Now().Add(time.Minute)), json.MarshalWrite(side, o, lenient)); err == nil {
		in.Listeners, err = receiveListeners(side, len(listen))
	}
	if err == nil {
		err = json.UnmarshalDecode(jsontext.NewDecoder(side, lenient), &seen)
	}
	if err != nil || len(seen.Identities) != len(o.Stat) {
		in.Abandon()
		return nil, errors.Join(errors.New("it did not report"), err)
	}
	var there []string
	for i, path := range o.Stat {
		if outside := identityOf(path); outside != (identity{}) && outside == seen.Identities[i] {
			there = append(there, path)
		}
	}
	in.Probes = adapter.Probes{Filesystem: seen.filesystem(plan.Sandbox, there), Network: seen.network(), Credential: seen.credential(plan, there)}
	return in, nil
}

func receiveListeners(side *os.File, count int) (listeners []net.Listener, err error) {
	conn, err := net.FileConn(side)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	control := make([]byte, syscall.CmsgSpace(4*count))
	_ = conn.SetDeadline(time.Now().Add(time.Minute)) // it is a socket
	_, size, _, _, err := conn.(*net.UnixConn).ReadMsgUnix(make([]byte, 1), control)
	messages, _ := syscall.ParseSocketControlMessage(control[:max(size, 0)]) // then there are too few
	for _, message := range messages {
		sockets, _ := syscall.ParseUnixRights(&message)
		for _, socket := range sockets {
			file := os.NewFile(uintptr(socket), "listener")
			if listener, err := net.FileListener(file); err == nil {
				listeners = append(listeners, listener)
			}
			_ = file.Close() // the listener has its own copy
		}
	}
	if err == nil && len(listeners) != count {
		err = fmt.Errorf("%d of %d sockets came", len(listeners), count)
	}
	return listeners, err
}

// Admit lets the vendor start.
func (in *Inspection) Admit() error {
	_, err := in.side.WriteString("\n{}")
	return err
}

// Abandon closes the listeners of a sandbox that will not be used.
func (in *Inspection) Abandon() {
	for _, listener := range in.Listeners {
		_ = listener.Close() // nothing was accepted
	}
}

func verdict(holds string, gaps ...string) adapter.Probe {
	if gaps = slices.DeleteFunc(gaps, func(gap string) bool { return gap == "" }); len(gaps) > 0 {
		return adapter.Probe{Verdict: protocol.Gap, Detail: text.List(gaps)}
	}
	return adapter.Probe{Verdict: protocol.OK, Detail: holds}
}

func when(is bool, format string, args ...any) string {
	if !is {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

func (s sight) filesystem(box *adapter.Sandbox, there []string) adapter.Probe {
	unplanned := slices.DeleteFunc(slices.Clone(s.Writable), func(point string) bool {
		return point == "/tmp" || realpath.WithinAny(append([]string{"/dev", "/proc"}, box.Writable...), point)
	})
	const bubblewrapAndUs = 2
	return verdict(fmt.Sprintf("from inside, none of %d hidden places and no other process is there, and only the planned folders are writable", len(box.Hidden)),
		when(len(there) > 0, "%s can be seen", text.List(there)),
		when(len(unplanned) > 0, "%s can be written", text.List(unplanned)),
		when(s.Processes > bubblewrapAndUs, "%d processes can be seen", s.Processes))
}

func (s sight) network() adapter.Probe {
	return verdict("from inside, the network is a namespace of its own, with nothing but loopback",
		when(s.Network == "" || s.Network == networkNamespace(), "the network is not known to be apart from the machine's"),
		when(len(s.Interfaces) > 0, "the interface %s is up", text.List(s.Interfaces)))
}

func (s sight) credential(plan *adapter.LaunchPlan, there []string) adapter.Probe {
	held := slices.ContainsFunc(plan.Credential.Secrets, func(secret string) bool {
		return len(secret) >= adapter.ShortestSecret && bytes.Contains(s.Text, []byte(secret)) || plan.Credential.Piped == secret
	})
	return verdict("from inside, the credential is in no environment, command line or file of the launch",
		when(held, "the credential is in an environment, a command line or a file of the launch; check --env and --mcp-config"),
		when(slices.Contains(there, plan.Broker.Source), "the login's file can be seen"))
}
