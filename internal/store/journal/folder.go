package journal

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/metaharness/metaharness/internal/base/realpath"
)

// The files of a journal's folder.
const (
	EntriesName    = "entries.jsonl"
	hashesName     = "hashes"
	checkpointName = "checkpoint"
	nextName       = "checkpoint.next"
	publicKeyName  = "key.pub"
	indexName      = "index"
	segmentsName   = "segments"
)

// Dir is the journal's folder.
func Dir(state string) string { return filepath.Join(state, "journal") }

// Holds reports whether dir is a journal's folder.
func Holds(dir string) bool {
	for _, name := range []string{EntriesName, checkpointName, publicKeyName} {
		if realpath.Leads(filepath.Join(dir, name)) {
			return true
		}
	}
	return realpath.Leads(segmentDir(dir, 1))
}

// begun reports whether anything was ever written in dir, even if its checkpoint is lost.
func begun(dir string) bool {
	for _, name := range append([]string{indexName}, writtenNames...) {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Size() > 0 {
			return true
		}
	}
	return len(segmentsIn(dir)) > 0
}

func segmentName(number int) string { return fmt.Sprintf("%06d", number) }

func segmentDir(dir string, number int) string {
	return filepath.Join(dir, segmentsName, segmentName(number))
}

func segmentNumber(name string) (number int, ok bool) {
	parsed, err := strconv.ParseInt(name, 10, 31)
	return int(parsed), err == nil && parsed > 0 && name == segmentName(int(parsed))
}

// segmentsIn lists the folders of closed segments, whatever the index says.
func segmentsIn(dir string) (numbers []int) {
	folders, _ := os.ReadDir(filepath.Join(dir, segmentsName)) // those of the index are looked for anyway
	for _, folder := range folders {
		if number, ok := segmentNumber(folder.Name()); ok {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// inSegment names a closed segment's file, for open and read.
func inSegment(number int, name string) string { return filepath.Join(segmentDir("", number), name) }
