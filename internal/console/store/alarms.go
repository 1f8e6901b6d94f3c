package store

import (
	"context"
	"time"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/console/wire"
	"github.com/metaharness/metaharness/internal/store/journal"
)

// An AlarmKind is what happened to a journal.
type AlarmKind string

// The first three end a chain. The console goes on with what the machine has now, as a new one.
const (
	Cut       AlarmKind = "cut"
	Rewritten AlarmKind = "rewritten"
	Replaced  AlarmKind = "replaced"
	Damaged   AlarmKind = "damaged"
)

const alarmsShown = 20 // for each machine

// An Alarm stays for good. To acknowledge it only says that it has been looked into.
type Alarm struct {
	ID             int64     `json:"id"`
	Kind           AlarmKind `json:"kind"`
	Detail         string    `json:"detail"`
	At             int64     `json:"at"`
	AcknowledgedBy string    `json:"acknowledged_by"`
	machine        int64
}

func (t *tx) latestAlarms() []Alarm {
	return list(t, func(a *Alarm) args { return args{&a.machine, &a.ID, &a.Kind, &a.Detail, &a.At, &a.AcknowledgedBy} },
		`SELECT machine, id, kind, detail, at, acknowledged_by FROM (
			SELECT *, row_number() OVER (PARTITION BY machine ORDER BY acknowledged_by != '', id DESC) AS place FROM alarms
		) WHERE place <= ? ORDER BY place`, alarmsShown)
}

func (t *tx) openAlarms(machine int64) []string {
	return list(t, alone[string], "SELECT detail FROM alarms WHERE machine = ? AND acknowledged_by = '' LIMIT ?", machine, alarmsShown)
}

// Acknowledge marks an alarm with an admin's name.
func (s *Store) Acknowledge(ctx context.Context, by string, id int64) error {
	return s.change(ctx, func(t *tx) {
		t.needs(by, Admin)
		var machine int64
		var detail string
		const acknowledge = "UPDATE alarms SET acknowledged_by = ? WHERE id = ? AND acknowledged_by = '' RETURNING machine, detail"
		if !t.get(acknowledge, args{by, id}, &machine, &detail) {
			t.refuse(NotFound, "no such alarm is open")
		}
		t.note(by, "acknowledged an alarm on %s: %s", t.machine(machine).Name, text.Line(detail, 200))
	})
}

// Statement signs what the console has seen of a machine's journal. A history that
// the journal has left stays in it, and so fails `verify`, until its alarm is acknowledged.
func (s *Store) Statement(ctx context.Context, machine int64) (string, error) {
	var statement wire.Statement
	err := s.view(ctx, func(t *tx) {
		statement.Machine, statement.At = t.machine(machine).Name, time.UnixMilli(t.now).UTC()
		statement.Checkpoints = list(t, func(w *journal.Witnessed) args { return args{&w.Segment, &w.Key, &w.Checkpoint} },
			`SELECT segment, key, checkpoint FROM chains LEFT JOIN alarms ON alarms.id = ended_by
			WHERE chains.machine = ? AND checkpoint != '' AND coalesce(acknowledged_by, '') = '' ORDER BY chains.id`, machine)
		statement.Open = t.openAlarms(machine)
		statement.Acknowledged = list(t, alone[string],
			"SELECT detail || ' (acknowledged by ' || acknowledged_by || ')' FROM alarms WHERE machine = ? AND acknowledged_by != ''", machine)
	})
	if err != nil {
		return "", err
	}
	return statement.Sign(s.Key)
}
