// Package store is the console's state: one SQLite database, and a folder of run records.
//
// Each change is one transaction that is on disk when its method returns, and
// every rule that must hold against a race is checked inside it.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/ncruces/go-sqlite3/driver"
	"github.com/ncruces/go-sqlite3/ext/fts5"

	"github.com/metaharness/metaharness/internal/console/wire"
)

// DatabaseName is the database's file in the data folder.
const DatabaseName = "console.db"

// applicationID marks a database as a console's. It spells MHCO.
const applicationID = 0x4d48434f

// Migration n leads from version n-1 of the schema to n. One that was released is never edited.
//
//go:embed migrations
var migrations embed.FS

// A Store is safe for concurrent use, also by several processes.
type Store struct {
	Key wire.Key // the console's
	// Now is the clock, which tests move.
	Now func() time.Time

	dir            string
	writer, reader *sql.DB
	// Pushes queue here, so that an approver's answer is never behind more than one.
	pushing   sync.Mutex
	uploading sync.Mutex
}

// Create opens the console in dir, and makes it if there is none.
func Create(ctx context.Context, dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// The file holds the console's key, so it must not get SQLite's own mode.
	file, err := os.OpenFile(filepath.Join(dir, DatabaseName), os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	return Open(ctx, dir)
}

// Open opens the console in dir, and brings its schema up to date.
func Open(ctx context.Context, dir string) (s *Store, err error) {
	s = &Store{Now: time.Now}
	if s.dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	file := filepath.Join(s.dir, DatabaseName)
	if _, err := os.Stat(file); err != nil {
		return nil, fmt.Errorf("%s holds no console; name the folder that `console serve` was given: %w", dir, err)
	}
	s.writer, err = connect(file, 1, "journal_mode(wal)", "synchronous(full)", "foreign_keys(on)",
		"secure_delete(on)", "cache_size(-16000)", "journal_size_limit(67108864)")
	if err != nil {
		return nil, err
	}
	if s.reader, err = connect(file, 4, "query_only(on)"); err != nil {
		return nil, errors.Join(err, s.writer.Close())
	}
	if err := s.change(ctx, func(t *tx) { t.migrate(); s.Key = t.key() }); err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", file, err), s.Close())
	}
	return s, nil
}

func connect(file string, connections int, pragmas ...string) (*sql.DB, error) {
	// modeof gives the write-ahead log the database's own mode.
	settings := "modeof=" + strings.ReplaceAll(url.QueryEscape(file), "+", "%20") + "&" + url.Values{"_pragma": pragmas}.Encode()
	db, err := driver.Open((&url.URL{Scheme: "file", Path: file, RawQuery: settings}).String(), fts5.Register)
	if err == nil {
		db.SetMaxOpenConns(connections)
		db.SetMaxIdleConns(connections)
	}
	return db, err
}

// Close closes the database.
func (s *Store) Close() error { return errors.Join(s.reader.Close(), s.writer.Close()) }

func (t *tx) migrate() {
	var version, application, tables int
	t.get("SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version, pragma_application_id",
		nil, &version, &application, &tables)
	steps, err := migrations.ReadDir("migrations")
	t.fail(err)
	switch {
	case application != applicationID && tables > 0:
		t.fail(errors.New("it is another program's database; give --data a folder of its own"))
	case version > len(steps):
		t.fail(fmt.Errorf("its schema has version %d, and this release knows %d; upgrade metaharness", version, len(steps)))
	}
	for ; version < len(steps) && t.err == nil; version++ {
		script, err := migrations.ReadFile("migrations/" + steps[version].Name())
		t.fail(err)
		t.exec(fmt.Sprintf("%s; PRAGMA user_version = %d; PRAGMA application_id = %d", script, version+1, applicationID))
	}
}

func (t *tx) key() wire.Key {
	key := wire.Key{Private: t.setting("private_key"), Public: t.setting("public_key")}
	if key.Private == "" {
		var err error
		key, err = wire.NewKey("metaharness-console")
		t.fail(err)
		t.set("private_key", key.Private)
		t.set("public_key", key.Public)
	}
	return key
}

func (t *tx) setting(name string) (value string) {
	t.get("SELECT value FROM settings WHERE name = ?", args{name}, &value)
	return value
}

func (t *tx) set(name, value string) { t.exec("REPLACE INTO settings VALUES (?, ?)", name, value) }

// SetURL keeps the address at which the console is served, for its links.
func (s *Store) SetURL(ctx context.Context, address string) error {
	return s.change(ctx, func(t *tx) { t.set("url", address) })
}

// EmptyLog drops the write-ahead log, which has pages as they were before an erasure. It
// reports false if a long read, such as a backup, is in the way, since all writes would wait with it.
func (s *Store) EmptyLog(ctx context.Context) (emptied bool, err error) {
	ctx = context.WithoutCancel(ctx)
	conn, err := s.writer.Conn(ctx)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	waitAtMost := func(d time.Duration) error {
		_, err := conn.ExecContext(ctx, fmt.Sprint("PRAGMA busy_timeout = ", d.Milliseconds()))
		return err
	}
	if err := waitAtMost(20 * time.Millisecond); err != nil {
		return false, err
	}
	var blocked bool
	err = conn.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&blocked, new(int), new(int))
	return err == nil && !blocked, errors.Join(err, waitAtMost(time.Minute)) // which is the driver's own
}

// Backup writes the database as it is at one instant to a new file, while the console goes on.
func (s *Store) Backup(ctx context.Context, file string) error {
	if _, err := os.Lstat(file); err == nil {
		return fmt.Errorf("%s exists; name a new file", file)
	}
	partial, err := os.CreateTemp(filepath.Dir(file), ".backup-")
	if err != nil {
		return fmt.Errorf("no file can be made in %s; name another folder: %w", filepath.Dir(file), errors.Unwrap(err))
	}
	defer os.Remove(partial.Name())
	defer partial.Close()
	target, err := filepath.Abs(partial.Name())
	if err != nil {
		return err
	}
	if _, err := s.writer.ExecContext(ctx, "VACUUM INTO ?", target); err != nil {
		return err
	}
	if err := partial.Sync(); err != nil {
		return err
	}
	return os.Rename(target, file)
}
