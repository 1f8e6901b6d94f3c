// Package journal keeps the one record of every surface: a Merkle log of JSON
// lines, with a signed checkpoint after each.
//
// An append takes the journal's lock and writes four things in order: the
// entry's hashes, the coming checkpoint, the entry, and the checkpoint itself.
// A writer that is killed on the way has acknowledged nothing, and the coming
// checkpoint tells what it left behind from a line that someone added.
//
// The log is kept in segments, each a tree of its own. An append knows only the
// current one. [Rotate] closes it as it is found, damaged or not, and lists it in
// a signed index, whose digest is in the first entry of the next. [Prune] signs an
// entry that names closed segments, and then removes their entries.
package journal

import (
	"fmt"
	"sync"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/filelock"
	"github.com/metaharness/metaharness/internal/base/xdg"
	"github.com/metaharness/metaharness/internal/store/redact"
)

// A Journal is open for appending. It is safe for concurrent use, as is its
// folder by many processes.
type Journal struct {
	State string // the folder that holds it
	// Observing says that no call depends on an append, which then never waits
	// more than a moment for the lock. Set it before the first one.
	Observing bool

	author   author
	redactor redact.Redactor

	mu      sync.Mutex
	syncing sync.RWMutex // keeps the files open while they are synced outside mu
	*files
	closed     bool
	brief      briefWait
	key        *privateKey
	head       checkpoint
	signedHead []byte // as this process last saw it
}

func stateOf(environ []string) (string, error) {
	state, err := xdg.State(adapter.Host{Env: environ}.Getenv)
	if err != nil {
		return "", fmt.Errorf("finding a place for the journal: %w", err)
	}
	return state, nil
}

// Open opens the journal of the environment's user, making it on first use. The
// secrets are hidden in each entry, beside those that package redact finds.
func Open(environ []string, secrets ...string) (*Journal, error) {
	state, err := stateOf(environ)
	if err != nil {
		return nil, err
	}
	files, err := openFiles(Dir(state))
	if err != nil {
		return nil, err
	}
	redactor := redact.New(environ, secrets...)
	return &Journal{State: state, author: authorOf(environ), redactor: redactor, files: files}, nil
}

// Close does not sync.
func (j *Journal) Close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closed = true
	j.closeFiles()
}

func (j *Journal) closeFiles() {
	j.syncing.Lock()
	defer j.syncing.Unlock()
	j.close()
}

// Prepare does the slow part of the first append, such as making the key, if
// the lock is free. Whatever goes wrong is left for that append to report.
func (j *Journal) Prepare() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if signed, err := j.hold(filelock.Exclusive.Try); err == nil {
		defer j.unlock()
		_ = j.catchUp(signed)
	}
}

// Append adds entries, which then outlive this process however it ends. An error
// is fit to show to a user, and is a [*advice.Error] if they can do something about it.
func (j *Journal) Append(entries ...Entry) error {
	j.redact(entries)
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.add(entries)
}

// Commit adds entries, which then outlive a loss of power too.
func (j *Journal) Commit(entries ...Entry) error {
	j.redact(entries)
	j.mu.Lock()
	err := j.add(entries)
	written := j.files
	j.syncing.RLock()
	defer j.syncing.RUnlock()
	j.mu.Unlock()
	if err != nil {
		return err
	}
	return written.sync()
}

func (j *Journal) redact(entries []Entry) {
	for i := range entries {
		entries[i] = entries[i].redacted(j.redactor)
	}
}

func (j *Journal) add(entries []Entry) error {
	signed, err := j.hold(j.lock)
	if err != nil {
		return err
	}
	defer j.unlock()
	if err := j.catchUp(signed); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := j.write(entry); err != nil {
			j.signedHead = nil
			return cannotWrite(err)
		}
	}
	return nil
}
