package store

import (
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/console/wire"
	"github.com/metaharness/metaharness/internal/store/journal"
)

// contactGrain spares a write for each request.
const contactGrain = 10 * time.Second

// A Machine is one that was enrolled.
type Machine struct {
	ID        int64  `json:"id"`
	Name      string `json:"name"`
	Owner     string `json:"owner"`
	Contact   int64  `json:"contact"`
	Withdrawn int64  `json:"withdrawn"`
}

const machineColumns = "id, name, owner, contact, withdrawn"

func (m *Machine) columns() args { return args{&m.ID, &m.Name, &m.Owner, &m.Contact, &m.Withdrawn} }

func (t *tx) machine(id int64) (m Machine) {
	if !t.get("SELECT "+machineColumns+" FROM machines WHERE id = ?", args{id}, m.columns()...) {
		t.refuse(NotFound, "there is no such machine")
	}
	return m
}

const machineWithdrawn = "this machine's access was withdrawn, or it was enrolled again elsewhere; an admin can make a new link for it"

func (t *tx) needsMachine(id int64) {
	if t.machine(id).Withdrawn != 0 {
		t.refuse(Stranger, machineWithdrawn)
	}
}

// MachineWith is the machine that has a key, and notes that it was in contact.
func (s *Store) MachineWith(ctx context.Context, key string) (m Machine, err error) {
	err = s.view(ctx, func(t *tx) {
		if !t.get("SELECT "+machineColumns+" FROM machines WHERE key = ? AND NOT withdrawn", args{key}, m.columns()...) {
			t.refuse(Stranger, machineWithdrawn)
		}
	})
	if err == nil && s.Now().Sub(time.UnixMilli(m.Contact)) > contactGrain {
		err = s.change(ctx, func(t *tx) { t.exec("UPDATE machines SET contact = ? WHERE id = ?", t.now, m.ID) })
	}
	return m, err
}

// Hello keeps what a machine says of itself, and tells it where its journal stands.
func (s *Store) Hello(ctx context.Context, machine int64, hello wire.Hello) (standing wire.Standing, err error) {
	said, err := loosejson.Encode(hello)
	if err != nil {
		return standing, err
	}
	standing.Marks = map[int]wire.Mark{}
	err = s.change(ctx, func(t *tx) {
		t.exec("UPDATE machines SET hello = ?1 WHERE id = ?2 AND hello != ?1", string(said), machine)
		for _, c := range list(t, (*chain).columns, "SELECT "+chainColumns+" FROM chains WHERE machine = ? AND ended_by IS NULL", machine) {
			standing.Marks[c.segment] = c.Mark
		}
		standing.Alarms = t.openAlarms(machine)
	})
	return standing, err
}

// WithdrawMachine ends a machine's access and its waits. What it pushed stays.
func (s *Store) WithdrawMachine(ctx context.Context, by string, id int64) error {
	return s.change(ctx, func(t *tx) {
		t.needs(by, Admin)
		m := t.machine(id)
		t.exec("UPDATE machines SET withdrawn = ? WHERE id = ?", t.now, id)
		t.exec("DELETE FROM links WHERE machine = ?", m.Name)
		t.endWaits(journal.Cancelled, "machine = ?", id)
		t.note(by, "withdrew the access of the machine %s", m.Name)
	})
}

// A Listing is a machine as its page shows it.
type Listing struct {
	Machine
	Hello   jsontext.Value `json:"hello"`
	Entries int64          `json:"entries"`
	Modes   []Mode         `json:"modes"`
	Alarms  []Alarm        `json:"alarms"`
}

// A Mode says whether the latest decision on a surface was enforced.
type Mode struct {
	Surface  string `json:"surface"`
	Enforced bool   `json:"enforced"`
	machine  int64
}

// Machines lists them all by name, with the withdrawn ones last.
func (s *Store) Machines(ctx context.Context) (all []Listing, err error) {
	err = s.view(ctx, func(t *tx) {
		all = list(t, func(l *Listing) args { return append(l.columns(), (*[]byte)(&l.Hello), &l.Entries) },
			"SELECT "+machineColumns+", hello, entries FROM machines ORDER BY withdrawn != 0, name")
		byID := map[int64]*Listing{}
		for i := range all {
			byID[all[i].ID] = &all[i]
		}
		for _, mode := range list(t, func(m *Mode) args { return args{&m.machine, &m.Surface, &m.Enforced} }, "SELECT machine, surface, enforced FROM modes") {
			byID[mode.machine].Modes = append(byID[mode.machine].Modes, mode)
		}
		for _, alarm := range t.latestAlarms() {
			byID[alarm.machine].Alarms = append(byID[alarm.machine].Alarms, alarm)
		}
	})
	return all, err
}
