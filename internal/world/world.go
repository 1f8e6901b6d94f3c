// Package world is the files, home, processes and network that a task lives in. It
// has three kinds: the host, a sandbox and a container. A world is opened once, runs
// commands in turn, of which the vendor is one, and is closed once with all that is in it.
//
// Each kind begins with a keeper, which owns the scratch folder and outlives us.
package world

import (
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/world/keeper"
	"github.com/metaharness/metaharness/internal/world/scratch"
)

// A World is open.
type World interface {
	// Launch starts a command, once the one before it has ended.
	Launch(keeper.Command) (*keeper.Process, error)
	// KillAll ends the running command, and all that earlier ones have left.
	KillAll()
	// Files are as the world's commands see them.
	Files() realpath.View
	Remove(path string) error
	// Lend lets the world's user write the scratch folders, and TakeBack makes them
	// ours again. Each is for a time when no command runs, and what lives on is paused between them.
	Lend()
	TakeBack() error
	// Close ends every process. The scratch folder stays, until the keeper is closed.
	Close()
}

// Host is this machine itself.
func Host(k *keeper.Keeper) World { return host{k.Client} }

type host struct{ *keeper.Client }

func (host) Files() realpath.View     { return realpath.View{} }
func (host) Remove(path string) error { return scratch.Remove(path) }
func (host) Lend()                    {}
func (host) TakeBack() error          { return nil }
func (h host) Close()                 { h.KillAll() }
