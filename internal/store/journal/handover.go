package journal

import (
	"bytes"
	"os"
	"path/filepath"

	"github.com/metaharness/metaharness/internal/base/filelock"
	"github.com/metaharness/metaharness/internal/base/realpath"
)

// A rotation replaces several files, and must seem to do so at once. It stages
// them all in a folder, then writes a handover note over the old checkpoint, and
// then moves them into place, the checkpoint last.
//
// Before that note, a kill has changed nothing. After it, no release can append
// to the old segment; a reader looks in the staging folder, and the next writer
// finishes the moves.
const handoverTag = "metaharness.journal-handover/1"

func stagingDir(dir string) string { return filepath.Join(dir, "rotating") }

func handoverBegun(dir string, checkpoint []byte) bool {
	noted := bytes.HasPrefix(checkpoint, []byte(handoverTag+"\n"))
	return noted && realpath.Leads(filepath.Join(stagingDir(dir), checkpointName))
}

func beginHandover(checkpoint *os.File) error {
	write := func() error {
		_, err := checkpoint.WriteAt([]byte(handoverTag+"\n"), 0)
		return err
	}
	return perform(write, checkpoint.Sync)
}

// finishHandover needs the lock on the entries that are in place.
func finishHandover(dir string) error {
	staging := stagingDir(dir)
	// The lock is on a file that is about to be replaced, so its successor's is taken too.
	successor, err := filelock.Open(filepath.Join(staging, EntriesName), os.O_RDWR, filelock.Exclusive.Try)
	if err != nil && !realpath.IsAbsent(err) {
		return err
	}
	defer successor.Close()
	steps := []step{makeDir(filepath.Join(dir, segmentsName))}
	for _, number := range segmentsIn(staging) {
		steps = append(steps, move(segmentDir(staging, number), segmentDir(dir, number)))
	}
	steps = append(steps, syncPath(filepath.Join(dir, segmentsName)))
	for _, name := range []string{indexName, publicKeyName, hashesName, nextName, EntriesName} {
		steps = append(steps, move(filepath.Join(staging, name), filepath.Join(dir, name)))
	}
	return perform(append(steps,
		syncPath(dir),
		move(filepath.Join(staging, checkpointName), filepath.Join(dir, checkpointName)),
		syncPath(dir),
		remove(staging),
	)...)
}
