package main

import (
	"debug/buildinfo"
	"debug/elf"
	"debug/macho"
	"flag"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/internal/base/build"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
)

var testDist = flag.Bool("dist", false, "test what the release command has built in .dist")

// TestDist installs each package as a user with no Go would, and runs the README's main job on the real vendor.
func TestDist(t *testing.T) {
	if !*testDist {
		t.Skip("needs -dist, after `go run ./internal/dev/release`")
	}
	root, err := filepath.Abs(checkout)
	testkit.Must(t, err)
	id, err := build.OfCheckout(t.Context(), root)
	testkit.Must(t, err)
	dist, own := filepath.Join(root, distDir), thisPlatform(t)
	version := "metaharness version " + id.Version + " (commit " + id.Commit + ")"

	fetched := t.TempDir()
	spec := claude.Adapter{}.Distribution().Releases[0].Packages[own.os+"-"+own.npmCPU].Spec
	name, err := output(t.Context(), fetched, "npm", "pack", "--ignore-scripts", "--loglevel=error", spec)
	testkit.Must(t, err)
	getVendor := "metaharness install claude --from '" + filepath.Join(fetched, name) + "'"

	t.Run("checksums", func(t *testing.T) {
		checked := newUser(t, dist, "shasum").runs(`cd "$DIST"; shasum -a 256 -c checksums.txt`)
		if got, want := strings.Count(checked, ": OK"), 3*len(platforms)+1; got != want {
			t.Errorf("%d files are listed, want %d:\n%s", got, want, checked)
		}
	})
	for _, target := range platforms {
		t.Run("archive/"+target.String(), func(t *testing.T) {
			u := newUser(t, dist, "tar", "gzip")
			u.runs(`tar -xzf "$DIST"/metaharness_*_` + target.os + "_" + target.arch + `.tar.gz; ln -s "$HOME/metaharness" bin`)
			u.runs("echo completions/* [LN]*", "metaharness.bash completions/metaharness.fish completions/metaharness.zsh LICENSE NOTICES")
			checkBinary(t, target, u.home+"/metaharness")
			if target.os == "linux" && own.os == "linux" {
				u.startsInAnEmptyRoot(target, version)
			}
			if target != own {
				return
			}
			u.runs("metaharness --version; bash -ec '. completions/metaharness.bash; complete -p metaharness'", version)
			// Nearly as deep as the guard parses, since a C library's default stack may be too small for that.
			deep := "DELETE FROM t WHERE " + strings.Repeat("NOT ", 390) + "true"
			u.runs("metaharness check --sql '"+deep+"' || [ $? = 1 ]", "SQL_")
			u.runs(getVendor)
			u.runsTheMainJob()
		})
	}
	t.Run("go install from a git URL", func(t *testing.T) {
		const module = "github.com/metaharness/metaharness"
		u := newUser(t, dist)
		builder := *u
		builder.env = append(os.Environ(), "GOBIN="+u.home+"/bin", "GOPRIVATE="+filepath.Dir(module), "GIT_CONFIG_COUNT=1",
			"GIT_CONFIG_KEY_0=url.file://"+root+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
		builder.runs("go install " + module + "/cmd/metaharness@" + id.Commit)
		u.runs("metaharness --version", "metaharness version "+strings.TrimSuffix(id.Version, "+dirty")+" (commit ")
		u.runs(getVendor)
		u.runsTheMainJob()
	})
	installsAndRuns(t, dist, getVendor, version)
}

// startsInAnEmptyRoot runs a Linux binary where there is no C library, and another processor's under QEMU.
func (u *user) startsInAnEmptyRoot(target platform, version string) {
	u.Helper()
	command := "'" + vendortest.Tool(u.T, "bwrap") + `' --proc /proc --dev /dev --dir "$HOME" --ro-bind metaharness /metaharness `
	if target.arch != runtime.GOARCH {
		name := map[string]string{"amd64": "qemu-x86_64-static", "arm64": "qemu-aarch64-static"}[target.arch]
		command += "--ro-bind '" + vendortest.Tool(u.T, name) + "' /qemu /qemu "
	}
	u.runs(command+"/metaharness --version", version)
	u.runs(command+"/metaharness check --sql 'DELETE FROM t' || [ $? = 1 ]", "SQL_")
}

// checkBinary finds what can be known of a binary without running it.
func checkBinary(t *testing.T, target platform, file string) {
	t.Helper()
	info, err := buildinfo.ReadFile(file)
	testkit.Must(t, err)
	for _, want := range []string{"GOOS=" + target.os, "GOARCH=" + target.arch, "CGO_ENABLED=1", "pganalyze/pg_query_go"} {
		if !strings.Contains(info.String(), want) {
			t.Errorf("its build lacks %s:\n%s", want, info)
		}
	}
	if target.os == "linux" {
		program, err := elf.Open(file)
		testkit.Must(t, err)
		defer program.Close()
		if slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
			t.Error("it is not static")
		}
		return
	}
	program, err := macho.Open(file)
	testkit.Must(t, err)
	defer program.Close()
	libraries, err := program.ImportedLibraries()
	testkit.Must(t, err)
	foreign := func(library string) bool {
		return !strings.HasPrefix(library, "/usr/lib/") && !strings.HasPrefix(library, "/System/Library/")
	}
	if len(libraries) != 4 || slices.ContainsFunc(libraries, foreign) {
		t.Errorf("it needs %v, want the system's libSystem, resolver and two frameworks", libraries)
	}
	const codeSignature = 0x1d
	signed := slices.ContainsFunc(program.Loads, func(l macho.Load) bool { return program.ByteOrder.Uint32(l.Raw()) == codeSignature })
	if target.arch == "arm64" && !signed {
		t.Error("it has no ad hoc signature, without which macOS kills it")
	}
}
