package journal

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/metaharness/metaharness/internal/base/digest"
)

// A Rotation closed one segment. It is in the first entry of the next.
type Rotation struct {
	Segment int       `json:"segment"`
	Lines   int64     `json:"lines"`
	Root    tlog.Hash `json:"root"`  // of those lines
	Index   string    `json:"index"` // its SHA-256
	// NewKey is the public key from here on, if the last one was lost.
	NewKey string `json:"new_key,omitempty"`
	Losses []Loss `json:"losses,omitempty"` // that this rotation put on record
}

// Rotate closes the current segment of the environment's journal, and starts one
// that is chained to it. Any damage that is not on record yet, in any segment, goes
// on record as a loss. So does a lost key, which is replaced.
func Rotate(environ []string) (Rotation, error) {
	j, done, err := openForUpkeep(environ)
	if err != nil {
		return Rotation{}, err
	}
	defer done()

	// The long reading is done without the lock, so that calls go on.
	before, err := takeSnapshot(j.dir, lockToRead, nil)
	if err != nil {
		return Rotation{}, err
	}
	defer before.close()
	r := &rotation{examination: examination{snapshot: before}, journal: j}
	if err := r.chooseKeys(); err != nil {
		return Rotation{}, err
	}
	if err := r.run(); err != nil {
		return Rotation{}, err
	}
	if err := j.sync(); err != nil {
		return Rotation{}, err
	}

	if _, err := j.hold(j.lock); err != nil {
		return Rotation{}, err
	}
	defer j.unlock()
	if !sameFile(before.entries, j.entries) {
		return Rotation{}, fmt.Errorf("the journal in %s was replaced meanwhile; try again", j.dir)
	}
	if r.snapshot, err = readSnapshot(j.dir, nil); err != nil {
		return Rotation{}, err
	}
	defer r.close()
	if err := r.judgeCurrent(); err != nil {
		return Rotation{}, err
	}
	made, err := r.handOver()
	return made, cannotWrite(err)
}

// A rotation examines the journal with the key that signed it, and signs with its own.
type rotation struct {
	examination
	journal *Journal
	signer  *privateKey
}

func (r *rotation) chooseKeys() (err error) {
	published := parsePublicKey(string(r.publicKey))
	r.signer, err = loadKey(r.journal.State)
	if isLost(err) {
		r.key = published
		r.signer, err = newKey(r.journal.State)
		return err
	}
	if err != nil {
		return err
	}
	r.key = r.signer.public
	heads := [][]byte{r.snapshot.current, r.next, r.index}
	if !slices.ContainsFunc(heads, r.key.signed) && slices.ContainsFunc(heads, published.signed) {
		r.key = published
	}
	return nil
}

// record makes the new index, and the rotation that tells of it.
func (r *rotation) record() (made Rotation, signedIndex []byte, err error) {
	found := r.current.Found
	made = Rotation{Segment: r.current.Number, Lines: found.Lines, Root: found.Root, Losses: r.problems()}
	if r.key.text != r.signer.public.text {
		made.NewKey = r.signer.public.text
		problem := "the key that signed it was lost or replaced, and another signs what follows"
		made.Losses = append(made.Losses, Loss{Segment: made.Segment, Problem: problem})
	}
	r.current.Files = keptFiles{digest.Of(r.snapshot.current), digest.Of(r.key.file())}
	r.current.Closed = time.Now().UTC()
	for i := range made.Losses {
		made.Losses[i].At = r.current.Closed
	}
	listed := index{Losses: slices.Concat(r.listed.Losses, made.Losses)}
	for _, f := range append(r.closed, r.current) {
		listed.Segments = append(listed.Segments, f.segment)
	}
	signedIndex, err = listed.sign(r.signer)
	made.Index = digest.Of(signedIndex)
	return made, signedIndex, err
}

func (r *rotation) handOver() (Rotation, error) {
	if err := r.stageClosed(); err != nil {
		return Rotation{}, err
	}
	made, signedIndex, err := r.record()
	if err != nil {
		return made, err
	}
	if err := r.stageNext(made, signedIndex); err != nil {
		return made, err
	}
	if r.signer.loaded == nil {
		if err := perform(r.signer.save, syncPath(r.journal.State)); err != nil {
			return made, err
		}
	}
	if err := beginHandover(r.journal.current); err != nil {
		return made, err
	}
	return made, finishHandover(r.dir)
}

// stageClosed links the large files, so that a rotation needs little space.
func (r *rotation) stageClosed() error {
	closed := segmentDir(stagingDir(r.dir), r.current.Number)
	steps := []step{remove(stagingDir(r.dir)), makeDir(closed), makeDir(filepath.Join(r.dir, segmentsName))}
	if r.lines.bytes < r.length { // an append that was never acknowledged
		steps = append(steps, func() error { return r.journal.entries.Truncate(r.lines.bytes) })
	}
	steps = append(steps, r.journal.sync)
	for _, name := range []string{EntriesName, hashesName} {
		steps = append(steps, link(filepath.Join(r.dir, name), filepath.Join(closed, name)))
	}
	return perform(append(steps,
		writeSynced(filepath.Join(closed, checkpointName), r.snapshot.current),
		writeSynced(filepath.Join(closed, nextName), r.next),
		writeSynced(filepath.Join(closed, publicKeyName), r.key.file()),
		syncPath(closed),
		syncPath(filepath.Dir(closed)),
	)...)
}

func (r *rotation) stageNext(made Rotation, signedIndex []byte) error {
	line, err := r.journal.author.encode(Entry{Surface: Log, Kind: Rotated, Rotation: &made}, 1)
	if err != nil {
		return err
	}
	leaf := tlog.RecordHash(line)
	head, err := checkpoint{size: 1, root: leaf, length: int64(len(line)) + 1}.sign(r.signer)
	if err != nil {
		return err
	}
	staging := stagingDir(r.dir)
	return perform(
		writeSynced(filepath.Join(staging, indexName), signedIndex),
		writeSynced(filepath.Join(staging, publicKeyName), r.signer.public.file()),
		writeSynced(filepath.Join(staging, hashesName), leaf[:]),
		writeSynced(filepath.Join(staging, nextName), head),
		writeSynced(filepath.Join(staging, EntriesName), append(line, '\n')),
		writeSynced(filepath.Join(staging, checkpointName), head),
		syncPath(staging),
		syncPath(r.dir),
	)
}
