package install

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/world/scratch"
)

// A Vendor is the command that starts a vendor, and its version.
type Vendor struct {
	Command []string
	Version string // empty when it would not say
}

// Locate resolves the given command, or else the installed pin, or else the
// vendor's program on PATH.
func (s Store) Locate(ctx context.Context, command []string) (Vendor, error) {
	fix := fmt.Sprintf("fetch it with `metaharness install %s` or --install, or name it with --vendor-bin", s.dist.Program)
	if len(command) == 0 {
		if binary, ok := s.Installed(s.Pin()); ok {
			return Vendor{[]string{binary}, s.Pin()}, nil
		}
		if _, err := s.lookPath(s.dist.Program); err != nil {
			return Vendor{}, fmt.Errorf("%s is neither installed nor on PATH; %s", s.dist.Program, fix)
		}
		command = []string{s.dist.Program}
	}
	program, err := s.lookPath(command[0])
	if err != nil {
		return Vendor{}, fmt.Errorf("the vendor's binary %s can't be run (%w); check the path, or leave the flag out and add --install", command[0], err)
	}
	vendor := Vendor{Command: append([]string{program}, command[1:]...)}
	// The vendor starts in another folder, where a script named from here is not.
	for i, word := range vendor.Command {
		if realpath.IsFile(word) {
			if vendor.Command[i], err = filepath.Abs(word); err != nil {
				return Vendor{}, err
			}
		}
	}
	if len(command) == 1 {
		vendor.Version = s.manifestVersion(program)
	}
	if vendor.Version == "" {
		vendor.Version, err = s.askVersion(ctx, vendor.Command)
	}
	return vendor, err
}

func (s Store) lookPath(name string) (string, error) {
	if strings.Contains(name, "/") {
		if _, err := exec.LookPath(name); err != nil {
			return "", rootCause(err)
		}
		return filepath.Abs(name)
	}
	if path, err := child.LookPath(name, s.host.Getenv("PATH"), ""); err == nil {
		return path, nil
	}
	return "", errors.New("it is not on PATH")
}

func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

var versionPattern = text.Pattern(`\d+\.\d+\.\d+\S*`)

// askVersion runs --version in a scratch home, once for each path, size and time.
func (s Store) askVersion(ctx context.Context, command []string) (string, error) {
	key := sha256.New()
	for _, word := range command {
		fmt.Fprintf(key, "%q\n", word)
		if info, err := os.Stat(word); err == nil && filepath.IsAbs(word) {
			fmt.Fprintln(key, info.Size(), info.ModTime().UnixNano())
		}
	}
	cached, noCache := s.dir("versions", fmt.Sprintf("%x", key.Sum(nil)))
	if version, err := os.ReadFile(cached); noCache == nil && err == nil {
		return string(version), nil
	}
	home, err := scratch.Temp("metaharness-version-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(home)
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	env := append([]string{"HOME=" + home, "TMPDIR=" + home, "PATH=" + s.host.Getenv("PATH")}, s.dist.ProbeEnv...)
	cmd := child.Command(ctx, home, env, slices.Concat(command, []string{"--version"})...)
	output, err := child.Output(cmd)
	if cmd.Process == nil {
		return "", fmt.Errorf("the vendor's binary %s can't be run (%w); check that it is built for this machine, or leave the flag out and add --install", command[0], rootCause(err))
	}
	version := versionPattern().Find(output)
	if err != nil || version == nil {
		return "", nil // row h9 says so, and the vendor's init record may still tell
	}
	if noCache == nil && os.MkdirAll(filepath.Dir(cached), 0o700) == nil {
		_ = renameio.WriteFile(cached, version, 0o600) // without the cache, the next run asks again
	}
	return string(version), nil
}
