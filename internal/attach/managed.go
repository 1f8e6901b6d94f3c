package attach

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/protocol"
)

// Later drop-ins override earlier ones, so the floor comes before any other.
const (
	hooksDropIn = "90-metaharness.json"
	floorDropIn = "00-metaharness-version-floor.json"
)

// A drop-in begins with the digest of its own rest, so that any administrator on
// any day can tell one that we wrote from one that was written or edited by hand.
const stampPrefix = "{\n" + `  "$comment": "metaharness.dropin/1 `

func stamped(settings []byte) []byte {
	rest := bytes.TrimPrefix(settings, []byte("{"))
	return append([]byte(stampPrefix+digest.Of(rest)+`",`), rest...)
}

func isStamped(content []byte) bool {
	_, rest, _ := bytes.Cut(content, []byte(`",`))
	return bytes.Equal(content, stamped(append([]byte("{"), rest...)))
}

// ownDropIn returns a drop-in's content, which is nil if there is none, and
// whether we may replace it.
func (u User) ownDropIn(name string) (path string, content []byte, ours bool) {
	path = filepath.Join(u.DropIns(), name)
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return path, nil, errors.Is(err, fs.ErrNotExist)
	}
	content, _ = os.ReadFile(path) // it then has no stamp
	return path, content, isStamped(content)
}

// shared holds what every user's hooks need.
func (u User) shared(name string) string { return filepath.Join(u.Managed, "metaharness", name) }

// everyoneMay reports whether any user can reach the file with these permissions.
func everyoneMay(path string, permissions fs.FileMode) bool {
	real, err := filepath.EvalSymlinks(path)
	for _, at := range []string{path, real} {
		for want := permissions; err == nil && at != "/"; at, want = filepath.Dir(at), 0o001 {
			if info, err := os.Stat(at); err != nil || info.Mode()&want != want {
				return false
			}
		}
	}
	return err == nil
}

func (u User) setupManaged(ctx context.Context, req Request, result *Result) error {
	path, earlier, ours := u.ownDropIn(hooksDropIn)
	switch {
	case !ours:
		return fmt.Errorf("%s was not written by metaharness, or was edited since, so it is left alone; move it away first", path)
	case req.Policy != "" && !everyoneMay(req.Policy, 0o004):
		return fmt.Errorf("--policy %s: every user's hook must be able to read it; put it in %s with mode 644", req.Policy, u.Managed)
	case req.Program.Copied() || !everyoneMay(req.Program.Path, 0o005):
		req.Program.Path = u.shared("metaharness")
	}
	req.Binary = req.Program.Path
	content := stamped(req.alone(req.settings(u.shared("otlp-headers"))))
	if result.Path, result.Mode, result.Added = path, req.Mode, string(content); req.DryRun {
		return u.setFloor(req, result)
	}
	if err := makeFolders(u.shared(""), 0o755); err != nil {
		return fmt.Errorf("%w; managed settings need root", err)
	}
	// A drop-in can be proved only in its place. Telemetry comes after, so that the proof sends none.
	err := errors.Join(req.Program.Install(0o755), writeFile(path, stamped(req.alone(nil)), 0o644))
	if err == nil {
		err = u.prove(ctx, req, nil, result)
	}
	if err != nil || result.Proof == protocol.Gap {
		if earlier != nil {
			return errors.Join(err, writeFile(path, earlier, 0o644))
		}
		_, left := u.teardownManaged()
		return errors.Join(err, left)
	}
	result.Written = true
	return errors.Join(req.writeHeaders(u.shared("otlp-headers"), 0o644), writeFile(path, content, 0o644), u.setFloor(req, result))
}

// setFloor writes ours only when the administrator has none, since a drop-in would
// override the main file.
func (u User) setFloor(req Request, result *Result) error {
	path, earlier, ours := u.ownDropIn(floorDropIn)
	theirs, want := u.administratorsFloor(u.Sources()), req.VersionFloor != ""
	switch {
	case want && theirs != nil:
		result.Warnings = append(result.Warnings, fmt.Sprintf("no floor was written, since %s has the administrator's own: %s", theirs.Path, theirs.RequiredMinimumVersion))
	case want && !ours:
		result.Warnings = append(result.Warnings, fmt.Sprintf("no floor was written, since %s was not written by metaharness", path))
	case want:
		if req.Vendor.Version != "" && claudeconfig.IsOlder(req.Vendor.Version, req.VersionFloor) {
			result.Warnings = append(result.Warnings, fmt.Sprintf("Claude Code %s is below the floor, and will refuse to start", req.Vendor.Version))
		}
		content := stamped(fmt.Appendf(nil, "{\n  \"requiredMinimumVersion\": %q\n}\n", req.VersionFloor))
		if result.Added += string(content); req.DryRun {
			return nil
		}
		return writeFile(path, content, 0o644)
	}
	if ours && earlier != nil && !req.DryRun {
		return os.Remove(path)
	}
	return nil
}

func (u User) administratorsFloor(sources []claudeconfig.Source) *claudeconfig.Source {
	path, _, ours := u.ownDropIn(floorDropIn)
	for _, source := range slices.Backward(sources) {
		if source.Scope == claudeconfig.Managed && source.RequiredMinimumVersion != "" && (source.Path != path || !ours) {
			return &source
		}
	}
	return nil
}

func (u User) teardownManaged() (removals []Removal, err error) {
	for _, name := range []string{floorDropIn, hooksDropIn} {
		switch path, content, ours := u.ownDropIn(name); {
		case ours && content != nil:
			if err := os.Remove(path); err != nil {
				return removals, fmt.Errorf("%w; managed settings need root", err)
			}
			removals = append(removals, Removal{path, "removed"})
		case strings.Contains(string(content), marker):
			return removals, fmt.Errorf("%s was edited after setup, so it is left alone; remove it by hand", path)
		}
	}
	for _, name := range []string{"metaharness", "otlp-headers", ""} {
		_ = os.Remove(u.shared(name)) // there may be none
	}
	return removals, nil
}
