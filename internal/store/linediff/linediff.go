// Package linediff names the first way in which a log differs from the one that
// was written, given a hash of each entry of both.
package linediff

import (
	"fmt"
	"slices"
)

// A Kind is what happened to an entry.
type Kind string

// The kinds of damage.
const (
	Edited    Kind = "edited"
	Dropped   Kind = "dropped"
	Reordered Kind = "reordered"
	CutOff    Kind = "cut-off"
	Added     Kind = "added"
)

// A Damage is the first entry that is not as it was written. Entries count from 1.
type Damage struct {
	Entry int
	Kind  Kind
}

func (d Damage) String() string {
	return fmt.Sprintf(map[Kind]string{
		Edited:    "entry %d was edited",
		Dropped:   "entry %d was dropped",
		Reordered: "entry %d is out of order",
		CutOff:    "entry %d is cut off",
		Added:     "a line was added in the place of entry %d",
	}[d.Kind], d.Entry)
}

// First compares what was written with what is there. Torn says that the last
// line that is there has no end.
func First[H comparable](written, there []H, torn bool) (damage Damage, damaged bool) {
	i := 0
	for i < len(written) && i < len(there) && written[i] == there[i] {
		i++
	}
	damage.Entry = i + 1
	switch {
	case i == len(written) && i == len(there) && !torn:
		return Damage{}, false
	case i == len(written) && i == len(there):
		return Damage{i, CutOff}, true
	case i == len(written):
		damage.Kind = Added
	case i == len(there), torn && i == len(there)-1:
		damage.Kind = CutOff
	default:
		damage.Kind = classify(slices.Contains(there[i:], written[i]), slices.Contains(written[i:], there[i]))
	}
	return damage, true
}

func classify(writtenComesLater, thereBelongsLater bool) Kind {
	switch {
	case writtenComesLater && thereBelongsLater:
		return Reordered
	case writtenComesLater:
		return Added
	case thereBelongsLater:
		return Dropped
	}
	return Edited
}
