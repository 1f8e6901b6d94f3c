// Package xdg names the folders in which metaharness keeps things.
package xdg

import (
	"fmt"
	"path"
)

// State holds run records, the journal and waiting approvals.
func State(getenv func(string) string) (string, error) {
	return dir(getenv, "XDG_STATE_HOME", ".local/state")
}

// Cache holds installed vendor binaries and what is known about others.
func Cache(getenv func(string) string) (string, error) {
	return dir(getenv, "XDG_CACHE_HOME", ".cache")
}

// Config holds the user's policy.
func Config(getenv func(string) string) (string, error) {
	return dir(getenv, "XDG_CONFIG_HOME", ".config")
}

// Data holds a lasting copy of this program, for hooks and overrides to name.
func Data(getenv func(string) string) (string, error) {
	return dir(getenv, "XDG_DATA_HOME", ".local/share")
}

func dir(getenv func(string) string, variable, underHome string) (string, error) {
	if base := getenv(variable); path.IsAbs(base) {
		return path.Join(base, "metaharness"), nil
	}
	if home := getenv("HOME"); path.IsAbs(home) {
		return path.Join(home, underHome, "metaharness"), nil
	}
	return "", fmt.Errorf("neither HOME nor %s is an absolute path; set one", variable)
}
