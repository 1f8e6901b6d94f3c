package store

import (
	"context"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/console/wire"
	"github.com/metaharness/metaharness/internal/store/journal"
)

// A chain is one history of a segment, as far as the console has hashed it itself.
type chain struct {
	wire.Mark
	segment int
	key     string
	peaks   peaks
}

const chainColumns = "id, segment, key, size, peaks"

func (c *chain) columns() args {
	return args{&c.Chain, &c.segment, &c.key, &c.Size, (*[]byte)(&c.peaks)}
}

// A witnessing is one push, being held against what the console has seen.
type witnessing struct {
	*tx
	wire.Push
	machine int64
	console wire.Key
	reply   wire.Pushed
}

// Push takes entries only with a proof that a checkpoint, signed by the journal's key,
// covers them and all that came before. It countersigns a checkpoint once it has every entry.
func (s *Store) Push(ctx context.Context, machine int64, push wire.Push) (wire.Pushed, error) {
	if push.Segment < 1 || len(push.Entries) > wire.MaxItems {
		return wire.Pushed{}, refuse(Invalid, "a push names a segment, and has at most %d entries", wire.MaxItems)
	}
	s.pushing.Lock()
	defer s.pushing.Unlock()
	w := witnessing{Push: push, machine: machine, console: s.Key}
	err := s.change(ctx, func(t *tx) {
		w.tx = t
		t.needsMachine(machine)
		w.take()
	})
	return w.reply, err
}

func (w *witnessing) openChain(segment int) (c chain) {
	w.get("SELECT "+chainColumns+" FROM chains WHERE machine = ? AND segment = ? AND ended_by IS NULL",
		args{w.machine, segment}, c.columns()...)
	return c
}

func (w *witnessing) take() {
	c := w.openChain(w.Segment)
	if c.Mark != w.After {
		w.refuse(Overtaken, "another push came between; ask again where the journal stands")
		return
	}
	w.reply.Mark = c.Mark
	if w.Damage != "" {
		w.noteDamage(w.Segment, "the machine reports: "+w.Damage)
	}
	head, unsigned := w.Open()
	switch {
	case w.Gone:
		w.end(c, Cut, "it is gone from the machine, and the console saw %d entries", c.Size)
	case unsigned != nil && w.Unprovable:
		w.noteDamage(w.Segment, "it has no checkpoint that its key has signed, so nothing more of it can be taken")
	case unsigned != nil:
		w.refuse(Invalid, "the checkpoint: %v", unsigned)
	case c.Chain != 0 && c.key != w.Key:
		w.end(c, Replaced, "another key signs it than signed the %d entries that the console saw", c.Size)
	case head.N < c.Size:
		w.end(c, Cut, "it was cut to %d entries, and the console saw %d", head.N, c.Size)
	case w.Unprovable && head.N > c.Size:
		w.noteDamage(w.Segment, fmt.Sprintf("entries %d to %d were pruned or lost before they were pushed", c.Size+1, head.N))
	default:
		w.extend(c, head)
	}
}

func (w *witnessing) extend(c chain, head tlog.Tree) {
	seen := c.Size
	for _, entry := range w.Entries {
		leaf := tlog.RecordHash(entry.Line)
		if entry.Leaf != nil {
			leaf = *entry.Leaf
		}
		c.peaks = c.peaks.with(c.Size, leaf)
		c.Size++
	}
	if c.Size > 0 && tlog.CheckTree(w.Proof, head.N, head.Hash, c.Size, c.peaks.root()) != nil {
		if seen == 0 {
			w.refuse(Invalid, "the checkpoint does not cover these entries")
		}
		w.end(c, Rewritten, "its key has signed a history that does not begin with the %d entries that the console saw", seen)
		return
	}
	if c.Chain == 0 {
		c.Chain = w.begin()
	}
	if c.Size > seen {
		w.exec("UPDATE chains SET size = ?, peaks = ? WHERE id = ?", c.Size, []byte(c.peaks), c.Chain)
		w.keep(seen)
	}
	if c.Size == head.N {
		w.countersign(c)
	}
	w.reply.Mark = c.Mark
}

func (w *witnessing) begin() (id int64) {
	if before := w.openChain(w.Segment - 1); before.Chain != 0 && before.key != w.Key {
		w.noteDamage(w.Segment, "another key signs it than the segment before")
	}
	w.get("INSERT INTO chains (machine, segment, key) VALUES (?, ?, ?) RETURNING id", args{w.machine, w.Segment, w.Key}, &id)
	return id
}

func (w *witnessing) countersign(c chain) {
	signer, err := w.console.Signer()
	if err != nil {
		w.fail(err)
		return
	}
	signed, err := w.Countersigned(signer)
	w.fail(err)
	w.exec("UPDATE chains SET checkpoint = ?1 WHERE id = ?2 AND checkpoint != ?1", signed.Checkpoint, c.Chain)
}

// keep stores the push's entries, which follow the first seen ones.
func (w *witnessing) keep(seen int64) {
	batch := newBatch(w.tx, w.machine)
	var missing []int64
	for i, pushed := range w.Entries {
		if pushed.Leaf != nil {
			missing = append(missing, seen+int64(i)+1)
		} else if entry := batch.add(pushed.Line); entry.Rotation != nil {
			w.holdToRotation(*entry.Rotation)
		}
	}
	if missing != nil {
		w.noteDamage(w.Segment, fmt.Sprintf("only hashes came of %d entries, from entry %d; they are damaged on the machine, or over %d MiB",
			len(missing), missing[0], wire.MaxPayload>>20))
	}
	w.reply.Added = batch.finish()
}

// holdToRotation finds a closed segment that was changed, even if no push speaks of it again.
func (w *witnessing) holdToRotation(rotation journal.Rotation) {
	for _, loss := range rotation.Losses {
		w.noteDamage(rotation.Segment, "a rotation put a loss on record: "+loss.Problem)
	}
	switch c := w.openChain(rotation.Segment); {
	case c.Size == 0 || rotation.Losses != nil || rotation.Segment >= w.Segment:
	case rotation.Lines < c.Size:
		w.end(c, Cut, "it was closed at %d entries, and the console saw %d", rotation.Lines, c.Size)
	case rotation.Lines == c.Size && rotation.Root != c.peaks.root():
		w.end(c, Rewritten, "it was closed with other entries than the %d that the console saw", c.Size)
	}
}

func (w *witnessing) end(c chain, kind AlarmKind, format string, values ...any) {
	if c.Chain == 0 {
		return
	}
	alarm := w.raise(kind, aboutSegment(c.segment, fmt.Sprintf(format, values...)))
	w.exec("UPDATE chains SET ended_by = ? WHERE id = ?", alarm, c.Chain)
	if c.segment == w.Segment {
		w.reply.Mark = wire.Mark{}
	}
}

// noteDamage raises each alarm once, since damage is found again at every push.
func (w *witnessing) noteDamage(segment int, words string) {
	detail := aboutSegment(segment, words)
	if !w.get("SELECT 1 FROM alarms WHERE machine = ? AND detail = ?", args{w.machine, detail}, new(int)) {
		w.raise(Damaged, detail)
	}
}

func aboutSegment(number int, words string) string {
	return fmt.Sprintf("segment %d: %s", number, text.Line(words, 500))
}

func (w *witnessing) raise(kind AlarmKind, detail string) (id int64) {
	w.get("INSERT INTO alarms (machine, kind, detail, at) VALUES (?, ?, ?, ?) RETURNING id", args{w.machine, kind, detail, w.now}, &id)
	w.reply.Alarms = append(w.reply.Alarms, detail)
	return id
}
