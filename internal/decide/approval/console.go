package approval

import (
	"context"
	"errors"
)

// Approvers is what a policy says of who answers. The zero value is a person at this machine.
type Approvers struct {
	AtConsole bool
	// NotOwner keeps the machine's owner from allowing its calls.
	NotOwner bool
	// LocalFallback asks at this machine when the console can't be reached.
	LocalFallback bool
}

// A Console is where a team answers. The core knows it only by this.
type Console interface {
	// Ask waits for the answer until the request expires or ctx ends. It calls posted
	// once approvers can see the request. An error is a wait that ended with no answer.
	Ask(ctx context.Context, request Request, notOwner bool, posted func(link string)) (Answer, error)
}

// ErrUnavailable is a console that was not reached. One that refuses has been reached.
var ErrUnavailable = errors.New("the console is unavailable")

// StateFolder holds a machine's enrolment with its console, under the state folder.
const StateFolder = "console"
