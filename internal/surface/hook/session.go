package hook

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/base/xdg"
)

// A session is the little that one hook's process leaves for the next: a list of
// paths and calls' ids, each with a mark before it and a NUL after it. It is no record, and is
// made anew as a session loads its files.
type session struct{ dir, file string }

const (
	instructionMark = "i"
	folderMark      = "d"
	askedMark       = "q"
	answeredMark    = "a"
	firedName       = "last-event"
)

func sessionsDir(environ []string) string {
	state, err := xdg.State(adapter.Host{Env: environ}.Getenv)
	if err != nil {
		return os.DevNull // nothing can be made in it
	}
	return filepath.Join(state, "sessions")
}

func openSession(environ []string, id string) session {
	s := session{dir: sessionsDir(environ)}
	if id != "" {
		s.file = filepath.Join(s.dir, digest.Of([]byte(id))[:32])
	}
	return s
}

// fired leaves the file's time and no content to race over.
func (s session) fired() {
	file, now := filepath.Join(s.dir, firedName), time.Now()
	if os.Chtimes(file, now, now) != nil {
		_, _ = os.MkdirAll(s.dir, 0o700), os.WriteFile(file, nil, 0o600) // the journal fails too, and says why
	}
}

// LastFired is when a hook of this user's last ran, or the zero time.
func LastFired(environ []string) time.Time {
	info, err := os.Stat(filepath.Join(sessionsDir(environ), firedName))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

func (s session) remember(mark, path string) error {
	if !filepath.IsAbs(path) {
		return nil
	}
	return s.mark(mark, filepath.Clean(path))
}

func (s session) mark(mark, item string) error {
	if s.file == "" || item == "" || strings.ContainsRune(item, 0) {
		return nil
	}
	f, err := os.OpenFile(s.file, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(mark + item + "\x00")
	return errors.Join(err, f.Close())
}

// marks are a session's items, sorted and each once.
type marks []string

func (s session) marks() marks {
	content, _ := os.ReadFile(s.file) // most sessions have none
	items := strings.Split(string(content), "\x00")
	slices.Sort(items)
	return slices.Compact(items)
}

func (all marks) with(mark string) (items []string) {
	for _, marked := range all {
		if item, ok := strings.CutPrefix(marked, mark); ok {
			items = append(items, item)
		}
	}
	return items
}

// forgetOldOnes goes by age, since a session that has ended may be resumed.
func (s session) forgetOldOnes() {
	const keep = 90 * 24 * time.Hour
	files, _ := os.ReadDir(s.dir) // then there is nothing to forget
	for _, file := range files {
		if info, err := file.Info(); err == nil && time.Since(info.ModTime()) > keep {
			_ = os.Remove(filepath.Join(s.dir, file.Name())) // another hook may have
		}
	}
}
