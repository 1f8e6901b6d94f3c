// Package journal keeps the one record of every surface: a Merkle log of JSON
// lines, with a signed checkpoint after each.
//
// An append takes the journal's lock and writes four things in order: the
// entry's hashes, the coming checkpoint, the entry, and the checkpoint itself.
// A writer that is killed on the way has acknowledged nothing, and the coming
// checkpoint tells what it left behind from a line that someone added.
package journal

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/filelock"
	"github.com/metaharness/metaharness/internal/base/xdg"
	"github.com/metaharness/metaharness/internal/store/redact"
)

// The files of a journal's folder.
const (
	EntriesName    = "entries.jsonl"
	hashesName     = "hashes"
	checkpointName = "checkpoint"
	nextName       = "checkpoint.next"
	publicKeyName  = "key.pub"
)

// PrincipalVariable names who is behind the calls.
const PrincipalVariable = "METAHARNESS_PRINCIPAL"

// Dir is the journal's folder.
func Dir(state string) string { return filepath.Join(state, "journal") }

// A Journal is open for appending. It is safe for concurrent use, as is its
// folder by many processes.
type Journal struct {
	State string // the folder that holds it
	// Observing says that no call depends on an append, which then never waits
	// more than a moment for the lock. Set it before the first one.
	Observing bool

	principal string
	redactor  redact.Redactor

	mu                     sync.Mutex
	brief                  briefWait
	entries, current, next *os.File
	hashes                 hashFile
	signer                 note.Signer
	verifier               note.Verifier
	head                   checkpoint
	signedHead             []byte // as this process last saw it
}

// Open opens the journal of the environment's user, making it on first use. The
// secrets are hidden in each entry, beside those that package redact finds.
func Open(environ []string, secrets ...string) (*Journal, error) {
	getenv := adapter.Host{Env: environ}.Getenv
	state, err := xdg.State(getenv)
	if err != nil {
		return nil, fmt.Errorf("finding a place for the journal: %w", err)
	}
	j := &Journal{State: state, principal: getenv(PrincipalVariable), redactor: redact.New(environ, secrets...)}
	j.hashes.recent = map[int64]tlog.Hash{}
	err = os.MkdirAll(Dir(state), 0o700)
	for name, file := range map[string]**os.File{EntriesName: &j.entries, hashesName: &j.hashes.File, checkpointName: &j.current, nextName: &j.next} {
		if err == nil {
			*file, err = os.OpenFile(filepath.Join(Dir(state), name), os.O_RDWR|os.O_CREATE, 0o600)
		}
	}
	if err != nil {
		j.Close()
		return nil, fmt.Errorf("opening the journal: %w; make that folder writable, or set XDG_STATE_HOME", err)
	}
	return j, nil
}

// Close does not sync.
func (j *Journal) Close() {
	for _, f := range []*os.File{j.entries, j.hashes.File, j.current, j.next} {
		_ = f.Close() // each write has been checked
	}
}

// Prepare does the slow part of the first append, such as making the key, if
// the lock is free. Whatever goes wrong is left for that append to report.
func (j *Journal) Prepare() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if filelock.Exclusive.Try(j.entries) == nil {
		defer filelock.Unlock(j.entries)
		_ = j.catchUp()
	}
}

// Append adds entries, which then outlive this process however it ends.
func (j *Journal) Append(entries ...Entry) error {
	for i := range entries {
		entries[i] = entries[i].redacted(j.redactor)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.lock(); err != nil {
		return err
	}
	defer filelock.Unlock(j.entries)
	for _, entry := range entries {
		if err := j.catchUp(); err != nil {
			return fmt.Errorf("the journal can't be added to: %w; `metaharness verify` says more, and moving %s aside starts a new one", err, Dir(j.State))
		}
		if err := j.write(entry); err != nil {
			j.signedHead = nil
			return fmt.Errorf("writing the journal: %w; free some space", err)
		}
	}
	return nil
}

// Commit adds entries, which then outlive a loss of power too.
func (j *Journal) Commit(entries ...Entry) error {
	if err := j.Append(entries...); err != nil {
		return err
	}
	var errs [3]error
	var syncs sync.WaitGroup
	for i, f := range []*os.File{j.entries, j.hashes.File, j.current} {
		syncs.Go(func() { errs[i] = f.Sync() })
	}
	syncs.Wait()
	if err := cmp.Or(errs[:]...); err != nil {
		return fmt.Errorf("syncing the journal: %w", err)
	}
	return nil
}

func (j *Journal) lock() error {
	if j.Observing {
		return j.brief.lock(j.entries, filelock.Exclusive)
	}
	return lockPatiently(j.entries, filelock.Exclusive)
}

// catchUp finds the head that other processes have left. It builds only on what
// the key has signed, so an append never vouches for an edit.
func (j *Journal) catchUp() error {
	signed, err := readSmall(j.current)
	if err != nil || len(signed) > 0 && bytes.Equal(signed, j.signedHead) {
		return err
	}
	if len(signed) == 0 {
		return j.begin()
	}
	if j.signer == nil {
		if j.signer, j.verifier, err = loadKey(j.State, false); err != nil {
			return err
		}
	}
	if j.head, err = openCheckpoint(signed, j.verifier); err != nil {
		return fmt.Errorf("its checkpoint: %w", err)
	}
	if clear(j.hashes.recent); !j.head.covers(&j.hashes) {
		if err := j.rehash(); err != nil {
			return err
		}
	}
	j.signedHead = signed
	return nil
}

// begin signs the empty tree.
func (j *Journal) begin() (err error) {
	if length, err := j.entries.Seek(0, io.SeekEnd); err != nil || length > 0 {
		return cmp.Or(err, errors.New("its checkpoint is gone"))
	}
	if j.signer, j.verifier, err = loadKey(j.State, true); err != nil {
		return err
	}
	j.head = checkpoint{}
	j.head.root, _ = tlog.TreeHash(0, nil) // it reads no hash
	if j.signedHead, err = j.head.sign(j.signer); err == nil {
		_, err = j.current.WriteAt(j.signedHead, 0)
	}
	return err
}

// rehash makes the stored hashes again, if the entries are the signed ones.
func (j *Journal) rehash() error {
	leaves, _, err := hashLines(io.NewSectionReader(j.entries, 0, j.head.length))
	if err != nil {
		return err
	}
	hashes := newTree(leaves)
	if !j.head.covers(hashes) {
		return errors.New("neither its entries nor its hashes are the signed ones")
	}
	data := make([]byte, 0, len(hashes)*tlog.HashSize)
	for _, hash := range hashes {
		data = append(data, hash[:]...)
	}
	clear(j.hashes.recent)
	_, err = j.hashes.WriteAt(data, 0)
	return err
}

func (j *Journal) write(entry Entry) error {
	end, err := j.end()
	if err != nil {
		return err
	}
	entry.Format, entry.Seq, entry.At, entry.Principal = Format, j.head.size+1, time.Now().UTC(), j.principal
	line, err := json.Marshal(&entry, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil {
		return err
	}
	head := checkpoint{size: entry.Seq, length: end + int64(len(line)) + 1}
	if head.root, err = j.hashes.add(j.head.size, tlog.RecordHash(line)); err != nil {
		return err
	}
	signed, err := head.sign(j.signer)
	if err != nil {
		return err
	}
	for _, step := range []struct {
		file *os.File
		data []byte
		at   int64
	}{{j.next, signed, 0}, {j.entries, append(line, '\n'), end}, {j.current, signed, 0}} {
		if _, err := step.file.WriteAt(step.data, step.at); err != nil {
			return err
		}
	}
	j.head, j.signedHead = head, signed
	return nil
}

// end is where the next entry goes. What an unfinished append left is removed;
// any other damage stays as it is, for verify to name.
func (j *Journal) end() (int64, error) {
	length, err := j.entries.Seek(0, io.SeekEnd)
	if err != nil || length == j.head.length || length == 0 {
		return length, err
	}
	signed, _ := readSmall(j.next) // without it, nothing is removed
	if next, err := openCheckpoint(signed, j.verifier); err == nil && j.head.unfinished(next, length) {
		return j.head.length, j.entries.Truncate(j.head.length)
	}
	var last [1]byte
	if _, err := j.entries.ReadAt(last[:], length-1); err != nil || last[0] == '\n' {
		return length, err
	}
	_, err = j.entries.WriteAt([]byte("\n"), length)
	return length + 1, err
}
