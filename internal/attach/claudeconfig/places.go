// Package claudeconfig finds and reads the configuration of the Claude Code that
// a user starts themselves. It starts nothing and writes nothing.
package claudeconfig

import (
	"errors"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/gitdir"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/vendors/claudefiles"
)

// Places are where Claude Code looks when it is started in Dir.
type Places struct {
	Dir     string
	Home    string
	Config  string // CLAUDE_CONFIG_DIR, or ~/.claude
	State   string // .claude.json, which has the user's and the local MCP servers
	Managed string
}

// Find takes an absolute, resolved dir.
func Find(environ []string, dir string) (Places, error) {
	getenv := adapter.Host{Env: environ}.Getenv
	absolute := func(path string) string {
		if moved := getenv(claudefiles.ConfigVariable); moved != "" && !filepath.IsAbs(moved) {
			return filepath.Join(dir, path)
		}
		return path
	}
	p := Places{
		Dir: dir, Home: getenv("HOME"), Managed: claudefiles.ManagedFolder(runtime.GOOS),
		Config: absolute(claudefiles.UserFolder(getenv)), State: absolute(claudefiles.StateFile(getenv)),
	}
	if !filepath.IsAbs(p.Config) {
		return p, errors.New("neither HOME nor CLAUDE_CONFIG_DIR is an absolute path; set one")
	}
	return p, nil
}

// Project is the folder under which the vendor files local state: the top of the
// git repository, and for a linked worktree that of the main one.
func (p Places) Project() string {
	top := gitdir.Top(p.Dir)
	if top == "" {
		return p.Dir
	}
	if own, common, _ := gitdir.Of(filepath.Join(top, ".git")); own != common && realpath.IsFolder(common) {
		return strings.TrimSuffix(common, "/.git")
	}
	return top
}

// A Scope is whose settings a file holds.
type Scope string

// The scopes, from the one that the others override.
const (
	User    Scope = "user"
	Project Scope = "project"
	Local   Scope = "local"
	Managed Scope = "managed"
)

// Scopes lists them all, in that order.
func Scopes() []Scope { return []Scope{User, Project, Local, Managed} }

// DropIns is the folder of managed files that are merged over the main one.
func (p Places) DropIns() string { return filepath.Join(p.Managed, claudefiles.ManagedDropIns) }

// SettingsFile is a scope's main file.
func (p Places) SettingsFile(scope Scope) string {
	switch scope {
	case Project:
		return filepath.Join(p.Dir, claudefiles.ProjectSettings)
	case Local:
		return filepath.Join(p.Project(), claudefiles.LocalSettings)
	case Managed:
		return filepath.Join(p.Managed, claudefiles.ManagedSettings)
	}
	return filepath.Join(p.Config, claudefiles.Settings)
}
