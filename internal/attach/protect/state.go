// Package protect routes one of a project's MCP servers through the proxy, by a
// local override in the user's Claude Code, so that its named tools need approval.
// A server's tools are one set, with one state and one lease.
package protect

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/renameio/v2"

	"github.com/metaharness/metaharness/internal/attach/claudeconfig"
	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/base/filelock"
)

const format = "metaharness.protection/1"

// A State is that of a server's whole set of tools.
type State string

// The six states.
const (
	Unprotected    State = "UNPROTECTED"
	PendingRestart State = "PENDING RESTART" // no client has started it through the proxy yet
	Active         State = "ACTIVE"          // a proxy holds the lease
	Stale          State = "STALE"           // one did, and none does now
	Drifted        State = "DRIFTED"         // the server's configuration or our override has changed
	Broken         State = "BROKEN"          // a tool has vanished, or the proxy can't start
)

// A protection is what is stored for one server.
type protection struct {
	Format string   `json:"format"`
	Server string   `json:"server"`
	Tools  []string `json:"tools"`
	Settings

	Launcher string `json:"launcher"`
	// Config is the digest of the server's own entry. Displaced is that entry
	// itself, when it was a local one and the override has taken its place.
	Config    string         `json:"config_sha256"`
	Displaced jsontext.Value `json:"displaced,omitzero"`

	Lease  *Lease `json:"lease"`
	Broken string `json:"broken,omitempty"`

	file string
}

// Settings are the flags that the proxy gets.
type Settings struct {
	Enforce    bool   `json:"enforce"`
	Policy     string `json:"policy,omitempty"`
	ApprovalMS int64  `json:"approval_timeout_ms"`
}

// A Lease names the last proxy to start. Any number of sessions may hold it at
// once, by a shared lock that the kernel frees when they die.
type Lease struct {
	Generation int       `json:"generation"`
	PID        int       `json:"pid"`
	Since      time.Time `json:"since"`
}

func folderOf(state, project string) string {
	return filepath.Join(state, "protections", digest.Of([]byte(project))[:32])
}

func fileOf(folder, server string) string {
	return filepath.Join(folder, url.PathEscape(server)+".json")
}

func leaseOf(file string) string { return strings.TrimSuffix(file, ".json") + ".lease" }

func load(file string) (*protection, error) {
	p := &protection{file: file}
	if err := claudeconfig.ReadJSON(file, p); err != nil {
		return nil, err
	}
	switch {
	case p.Format != format && strings.HasPrefix(p.Format, "metaharness.protection/"):
		return nil, fmt.Errorf("%s has the format %q, and this release reads %q; upgrade metaharness", file, p.Format, format)
	case p.Format != format || len(p.Tools) == 0 || p.ApprovalMS <= 0:
		return nil, fmt.Errorf("%s is damaged", file)
	}
	return p, nil
}

func (p *protection) save() error {
	data, err := json.Marshal(p, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	return renameio.WriteFile(p.file, append(data, '\n'), 0o600, renameio.WithTempDir(filepath.Dir(p.file)))
}

// change has the project's files to itself. It is never held while a server starts.
func change(folder string, work func() error) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	held, err := filelock.Open(filepath.Join(folder, "lock"), os.O_CREATE, filelock.Exclusive.Wait)
	if err != nil {
		return err
	}
	defer held.Close()
	return work()
}

// leased is asked within change, since two askers would see each other.
func leased(file string) bool {
	f, err := filelock.Open(leaseOf(file), os.O_CREATE, filelock.Exclusive.Try)
	if err == nil {
		_ = f.Close() // it was only tried
	}
	return errors.Is(err, filelock.ErrHeld)
}
