package claudeconfig

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/semver"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
)

// A Source is a settings file that exists.
type Source struct {
	Scope Scope
	Path  string
	Settings
	// Err says that the vendor can't use the file. It may also drop one that has
	// no error here, for a key that we don't read.
	Err error
}

// Settings are the keys that we read.
type Settings struct {
	Hooks                  map[string][]HookGroup    `json:"hooks"`
	DisableAllHooks        *bool                     `json:"disableAllHooks"`
	AllowManagedHooksOnly  *bool                     `json:"allowManagedHooksOnly"`
	RequiredMinimumVersion string                    `json:"requiredMinimumVersion"`
	Env                    map[string]jsontext.Value `json:"env"`
	Rest                   map[string]jsontext.Value `json:",embed"`
}

// commonKeys are those that people often give the wrong kind of value, for which
// the vendor drops the whole file.
type commonKeys struct {
	Model       string  `json:"model"`
	OutputStyle string  `json:"outputStyle"`
	KeyHelper   string  `json:"apiKeyHelper"`
	Cleanup     float64 `json:"cleanupPeriodDays"`
	CoAuthor    bool    `json:"includeCoAuthoredBy"`
	Permissions struct {
		Allow []jsontext.Value `json:"allow"`
		Deny  []jsontext.Value `json:"deny"`
		Ask   []jsontext.Value `json:"ask"`
	} `json:"permissions"`
}

// CheckKinds finds a common key of the wrong kind in a settings file.
func CheckKinds(path string) error { return ReadJSON(path, &commonKeys{}) }

// A HookGroup is the hooks of one matcher.
type HookGroup struct {
	Matcher string `json:"matcher,omitempty"`
	Hooks   []Hook `json:"hooks"`
}

// A Hook is one handler.
type Hook struct {
	Type      string  `json:"type"`
	Command   string  `json:"command,omitempty"`
	URL       string  `json:"url,omitempty"`
	Timeout   float64 `json:"timeout,omitzero"` // seconds
	Async     bool    `json:"async,omitzero"`
	OnFailure string  `json:"onFailure,omitempty"`
}

// Sources reads the settings files, from the one that the others override.
func (p Places) Sources() (sources []Source) {
	add := func(scope Scope, path string) {
		source := Source{Scope: scope, Path: path}
		if source.Err = ReadJSON(path, &source.Settings); source.Err == nil {
			source.Err = CheckKinds(path)
		}
		if !errors.Is(source.Err, fs.ErrNotExist) && !slices.ContainsFunc(sources, func(s Source) bool { return s.Path == path }) {
			sources = append(sources, source)
		}
	}
	add(User, p.SettingsFile(User))
	add(Project, p.SettingsFile(Project))
	add(Local, filepath.Join(p.Dir, claudefiles.LocalSettings))
	add(Local, p.SettingsFile(Local))
	add(Managed, p.SettingsFile(Managed))
	dropIns, _ := os.ReadDir(p.DropIns()) // most machines have none
	for _, file := range dropIns {
		if name := file.Name(); strings.HasSuffix(name, ".json") && !strings.HasPrefix(name, ".") {
			add(Managed, filepath.Join(p.DropIns(), name))
		}
	}
	return sources
}

// ReadJSON reads a file as the vendor does: a byte order mark and an empty file
// are fine, and of two equal keys the last one counts.
func ReadJSON(path string, into any) error {
	data, err := readRegular(path)
	if err != nil {
		return err
	}
	if data = text.TrimBOM(data); len(bytes.TrimSpace(data)) == 0 {
		return nil
	}
	if err := loosejson.Decode(data, into); err != nil {
		return fmt.Errorf("%s: %w", path, text.ExplainJSON(data, err))
	}
	return nil
}

// readRegular opens no pipe, which would never return.
func readRegular(path string) ([]byte, error) {
	const limit = 256 << 20 // a .claude.json can grow to tens of megabytes
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > limit) {
		return nil, fmt.Errorf("%s: not a regular file of at most %d MiB", path, limit>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, textfile.Explain(path, err)
	}
	return data, nil
}

// EachHook visits the hooks in the order of their events' names.
func (s Settings) EachHook(visit func(event, matcher string, hook Hook)) {
	for _, event := range slices.Sorted(maps.Keys(s.Hooks)) {
		for _, group := range s.Hooks[event] {
			for _, hook := range group.Hooks {
				visit(event, group.Matcher, hook)
			}
		}
	}
}

// SwitchedOn reads a variable that is a switch, as the vendor does: the settings'
// env lies over its own. By is the file that decides, if one does.
func SwitchedOn(name string, environ []string, sources []Source) (on bool, by string) {
	value := adapter.Host{Env: environ}.Getenv(name)
	for _, source := range sources {
		if raw := source.Env[name]; raw != nil && source.Err == nil {
			by = source.Path
			if loosejson.Decode(raw, &value) != nil {
				value = string(raw)
			}
		}
	}
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(strings.TrimSpace(value))), by
}

// IsOlder compares two versions. What is not a version is older than any that is.
func IsOlder(version, than string) bool { return semver.Compare("v"+version, "v"+than) < 0 }

// IsVersion reports whether s is like 2.1.358.
func IsVersion(s string) bool { return semver.Canonical("v"+s) == "v"+s }

// HookSwitches has the file of each key that stops a hook. Only the
// administrator's can stop a managed one.
func HookSwitches(sources []Source, managedHook bool) map[string]string {
	files := map[string]string{}
	for _, source := range sources {
		set := func(key string, on *bool) {
			if on != nil && *on {
				files[key] = source.Path
			} else if on != nil {
				delete(files, key)
			}
		}
		if source.Err == nil && (source.Scope == Managed || !managedHook) {
			set("disableAllHooks", source.DisableAllHooks)
		}
		if source.Err == nil && source.Scope == Managed && !managedHook {
			set("allowManagedHooksOnly", source.AllowManagedHooksOnly)
		}
	}
	return files
}
