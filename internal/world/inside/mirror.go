package inside

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// A Mirror is a folder of ours that has what one of a world's has. Our git works on
// that, so nothing that the agent plants can lead it astray.
type Mirror struct {
	world        side
	theirs, ours string
	pulled       listing
	special      map[string]bool // the pipes, sockets and devices of the first pull
	// Unreadable are the files that the world's own user could not read, at the last pull.
	Unreadable []string
}

// Mirror copies nothing yet.
func (c *Client) Mirror(theirs, ours string) *Mirror {
	return &Mirror{world: c, theirs: theirs, ours: ours, pulled: listing{}}
}

// Pull brings our folder up to date.
func (m *Mirror) Pull(ctx context.Context) error {
	t := transfer{from: m.world, to: local{}, source: m.theirs, target: m.ours, known: m.pulled, skips: isUnmirrored}
	// The patch names a new one as left out, and must not take the image's own for new.
	isFirst := m.special == nil
	if isFirst {
		m.special = map[string]bool{}
	}
	t.marksSpecial = func(name string) bool {
		if isFirst {
			m.special[name] = true
		}
		return !m.special[name]
	}
	err := t.folder(ctx, ".")
	m.Unreadable = t.unreadable
	return err
}

// Edit has work change our folder, and makes the same changes in the world's.
func (m *Mirror) Edit(ctx context.Context, work func() error) error {
	t := transfer{from: local{}, source: m.ours, target: m.theirs, known: listing{}, skips: isUnmirrored}
	if err := cmp.Or(t.folder(ctx, "."), work()); err != nil {
		return err
	}
	t.to = m.world
	return t.folder(ctx, ".")
}

// isUnmirrored takes all of a repository but what says which files it tracks.
func isUnmirrored(name string) bool {
	_, within, inRepository := strings.Cut("/"+name, "/.git/")
	return inRepository && !slices.Contains([]string{"HEAD", "index", "info", "info/exclude"}, within)
}
