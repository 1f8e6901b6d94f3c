package files

import (
	"path/filepath"
	"slices"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// maxMoves is how many moves of one call are kept in mind.
const maxMoves = 256

func (c *check) move(line options.Line) {
	sources := c.place(line, unlinks)
	c.touch(removes, sources...)
	if len(sources) == 0 || c.Remote {
		return
	}
	destination, into := line.Value("target-directory")
	if !into {
		destination = line.Operands[len(sources)]
	}
	to, located := c.absolute(destination.Text)
	if !located || destination.Unknown || len(to) > maxPath {
		return
	}
	into = into || !line.Has("no-target-directory") && (len(sources) > 1 || c.IsFolder(filepath.Clean(to)))
	to = c.resolve(to, into)
	for _, source := range sources {
		from, located := c.absolute(source.Text)
		if !located || source.Unknown || len(from) > maxPath {
			continue
		}
		if from = c.resolve(from, false); into {
			c.follow(source, from, filepath.Join(to, filepath.Base(from)))
		} else {
			c.follow(source, from, to)
		}
	}
}

// follow notes where something goes that could not be deleted where it is.
func (c *check) follow(source guard.Word, from, to string) {
	var rule *guard.Rule
	if g, _ := c.glob(source); isSweep(source) {
		rule = c.matchesRule(g, source.Narrowed)
	} else if c.scan.Files.IsFolder(from) {
		rule = c.deleteRule(from)
	}
	for i, earlier := range c.scan.Moves {
		if realpath.Within(from, earlier.To) {
			c.scan.Moves[i].To = to + earlier.To[len(from):]
		} else if isSweep(source) && filepath.Dir(earlier.To) == filepath.Dir(from) {
			c.scan.Moves[i].To = filepath.Join(filepath.Dir(to), filepath.Base(earlier.To))
		}
	}
	if move := (guard.Move{From: from, To: to, Deleting: rule}); rule != nil && len(c.scan.Moves) < maxMoves && !slices.Contains(c.scan.Moves, move) {
		c.scan.Moves = append(c.scan.Moves, move)
	}
}

func (c *check) deleteMoved(reaches func(path string) bool) {
	for _, move := range c.scan.Moves {
		if !c.Remote && move.To != move.From && reaches(move.To) {
			c.reportDelete(move.Deleting, move.From+" (moved to "+move.To+")")
		}
	}
}
