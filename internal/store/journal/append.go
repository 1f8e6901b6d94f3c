package journal

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/realpath"
)

var (
	errNoCheckpoint = errors.New("its checkpoint is gone")
	errNotSigned    = errors.New("neither its entries nor its hashes are the signed ones")
)

// catchUp finds the head that other processes have left. It builds only on what
// the key has signed, so an append never vouches for an edit.
func (j *Journal) catchUp(signed []byte) (err error) {
	if j.key != nil && !j.key.inPlace() {
		j.key, j.signedHead = nil, nil
	}
	if len(signed) == 0 {
		return j.begin()
	}
	if bytes.Equal(signed, j.signedHead) && j.hashes.trusted(j.head.size) {
		return nil
	}
	j.signedHead = nil
	if j.key == nil {
		if j.key, err = loadKey(j.State); err != nil {
			return err
		}
	}
	if j.head, err = openHead(j.dir, signed, j.key); err != nil {
		return err
	}
	clear(j.hashes.recent)
	if !j.head.covers(&j.hashes) {
		if err := j.rehash(); err != nil {
			return err
		}
	}
	j.signedHead = signed
	return nil
}

// openHead opens the checkpoint that an append would build on.
func openHead(dir string, signed []byte, key *privateKey) (checkpoint, error) {
	head, err := openCheckpoint(signed, key.public)
	if err == nil {
		return head, nil
	}
	published, _ := os.ReadFile(filepath.Join(dir, publicKeyName)) // without it, the checkpoint is at fault
	if other := parsePublicKey(string(published)); other.text != key.public.text && other.signed(signed) {
		return head, advice.Restate(err, "the journal is signed by another key than "+key.path, restoreKey)
	}
	return head, damaged(dir, fmt.Errorf("its checkpoint: %w", err))
}

// begin signs the empty tree.
func (j *Journal) begin() (err error) {
	if begun(j.dir) {
		return damaged(j.dir, errNoCheckpoint)
	}
	if j.key, err = firstKey(j.State); err != nil {
		return err
	}
	if !realpath.Leads(KeyFile(j.State)) {
		if err := j.key.save(); err != nil {
			return cannotWrite(err)
		}
	}
	published := filepath.Join(j.dir, publicKeyName)
	if err := renameio.WriteFile(published, j.key.public.file(), 0o600, renameio.WithTempDir(j.State)); err != nil {
		return cannotWrite(err)
	}
	j.head = checkpoint{}
	j.head.root, _ = tlog.TreeHash(0, nil) // it reads no hash
	clear(j.hashes.recent)
	if j.signedHead, err = j.head.sign(j.key); err != nil {
		return err
	}
	_, err = j.current.WriteAt(j.signedHead, 0)
	return cannotWrite(err)
}

// rehash makes the stored hashes again, if the entries are the signed ones.
func (j *Journal) rehash() error {
	hashes, err := hashesOfSigned(j.dir, j.entries, j.head)
	if err != nil {
		return err
	}
	clear(j.hashes.recent)
	if _, err := j.hashes.WriteAt(hashes.bytes(), 0); err != nil {
		return cannotWrite(err)
	}
	_, err = tlog.TreeHash(j.head.size, &j.hashes) // to remember those that the next append needs
	return cannotWrite(err)
}

func hashesOfSigned(dir string, entries *os.File, head checkpoint) (tree, error) {
	var lines scan
	if err := lines.extend(entries, head.length); err != nil {
		return nil, cannotWrite(err)
	}
	if !head.covers(lines.hashes) {
		return nil, damaged(dir, errNotSigned)
	}
	return lines.hashes, nil
}

func (j *Journal) write(entry Entry) error {
	end, err := j.end()
	if err != nil {
		return err
	}
	head := checkpoint{size: j.head.size + 1}
	line, err := j.author.encode(entry, head.size)
	if err != nil {
		return err
	}
	head.length = end + int64(len(line)) + 1
	if head.root, err = j.hashes.add(j.head.size, tlog.RecordHash(line)); err != nil {
		return err
	}
	signed, err := head.sign(j.key)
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
	if next, err := openCheckpoint(signed, j.key.public); err == nil && j.head.unfinished(next, length) {
		return j.head.length, j.entries.Truncate(j.head.length)
	}
	var last [1]byte
	if _, err := j.entries.ReadAt(last[:], length-1); err != nil || last[0] == '\n' {
		return length, err
	}
	_, err = j.entries.WriteAt([]byte("\n"), length)
	return length + 1, err
}
