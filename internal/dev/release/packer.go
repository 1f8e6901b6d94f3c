package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// A platform is one target, in the words of Go, of npm and of a wheel's tags.
type platform struct{ os, arch, npmCPU, wheelTags string }

// A static binary fits every C library.
var platforms = []platform{
	{"linux", "amd64", "x64", "manylinux2014_x86_64.manylinux_2_17_x86_64.musllinux_1_1_x86_64"},
	{"linux", "arm64", "arm64", "manylinux2014_aarch64.manylinux_2_17_aarch64.musllinux_1_1_aarch64"},
	{"darwin", "amd64", "x64", "macosx_12_0_x86_64"},
	{"darwin", "arm64", "arm64", "macosx_12_0_arm64"},
}

func (p platform) String() string { return p.os + "/" + p.arch }

// A member is one file of a package.
type member struct {
	name    string
	mode    fs.FileMode
	content []byte
}

// Every member has this time, so that the same inputs give the same package.
var packedAt = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// A packer writes the wheels and npm packages of one version into a folder.
type packer struct {
	root, out                 string
	npmVersion, pythonVersion string
	license, notices          []byte
}

func newPacker(ctx context.Context, root, version, out string) (*packer, error) {
	p := &packer{root: root, out: out, npmVersion: npmVersion(version)}
	var errs [3]error
	p.pythonVersion, errs[0] = pythonVersion(version)
	p.license, errs[1] = os.ReadFile(filepath.Join(root, "LICENSE"))
	p.notices, errs[2] = gatherNotices(ctx, root)
	return p, errors.Join(errs[:]...)
}

// packBinary writes a platform's wheel, and its npm package.
func (p *packer) packBinary(target platform, file string) error {
	binary, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return errors.Join(p.packWheel(target, binary), p.packPlatform(target, binary))
}

// membersOf reads a tree, less the folders that tools leave in it.
func membersOf(dir, prefix string) (members []member, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == "__pycache__" || entry.Name() == "node_modules":
			return fs.SkipDir
		case entry.IsDir():
			return nil
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		members = append(members, member{prefix + name, 0o644, content})
		return err
	})
	return members, err
}
