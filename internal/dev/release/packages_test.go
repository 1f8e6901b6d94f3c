package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
)

func thisPlatform(t *testing.T) platform {
	t.Helper()
	at := slices.IndexFunc(platforms, func(p platform) bool { return p.os == runtime.GOOS && p.arch == runtime.GOARCH })
	if at < 0 {
		t.Skip("there is no package for this platform")
	}
	return platforms[at]
}

// TestPackages packs an ordinary build, which spares the cross-compiling. TestDist is the whole test.
func TestPackages(t *testing.T) {
	pin := vendortest.Binary(t, claude.Adapter{}, claude.Adapter{}.Capabilities(false).VersionsPinned[0])
	dist, own := t.TempDir(), thisPlatform(t)
	p, err := newPacker(t.Context(), checkout, "v1.2.4-0.20260102030405-0123456789ab", dist)
	testkit.Must(t, err)
	testkit.Must(t, p.packClient(t.Context()))
	for _, target := range platforms {
		binary := checkout + "/LICENSE" // which can't be run, should the wrong package be picked
		if target == own {
			binary = vendortest.Metaharness(t)
		}
		testkit.Must(t, p.packBinary(target, binary))
	}
	if !strings.Contains(string(p.notices), "==== github.com/spf13/cobra: LICENSE") {
		t.Error("the notices lack a module that is linked")
	}
	getVendor := fmt.Sprintf("mkdir -p .cache/metaharness/claude; ln -s '%s' .cache/metaharness/claude", filepath.Dir(pin))
	installsAndRuns(t, dist, getVendor, "metaharness version v")
}

// installsAndRuns tries the wheel and the npm packages, as docs/install.md has them.
func installsAndRuns(t *testing.T, dist, getVendor, version string) {
	works := func(u *user) {
		u.Helper()
		u.runs("metaharness --version", version)
		u.runs(getVendor)
		u.runsTheMainJob()
	}
	t.Run("wheel", func(t *testing.T) {
		t.Parallel()
		python, err := exec.Command(vendortest.Tool(t, "python3"), "-c", "import sys; print(sys.executable, end='')").Output()
		testkit.Must(t, err)
		u := newUser(t, dist)
		u.runs("'" + string(python) + `' -m venv venv; venv/bin/pip install --no-index --find-links "$DIST" --pre metaharness`)
		u.runs(`ln -s "$HOME/venv/bin/metaharness" bin`)
		works(u)
		u.runsTheExample("python", "example.py", "venv/bin/python")
		u.runs("venv/bin/pip uninstall --yes metaharness; test ! -e venv/bin/metaharness")
	})
	t.Run("npm from a registry", func(t *testing.T) {
		t.Parallel()
		u := newUser(t, dist, "node", "npm")
		u.runs("echo {} >package.json; npm install --no-audit --no-update-notifier --registry " + serveRegistry(t, dist) + " metaharness")
		u.runs("echo node_modules/*", "node_modules/metaharness node_modules/"+thisPlatform(t).npmName()+"\n")
		u.runs(`ln -s "$HOME/node_modules/.bin/metaharness" bin`)
		works(u)
		u.runsTheExample("(?:ts|typescript|js)", "example.mjs", "node")
	})
	t.Run("npm from files", func(t *testing.T) {
		t.Parallel()
		u := newUser(t, dist, "node", "npm")
		u.runs(`npm install --global --prefix . --offline "$DIST"/metaharness-[0-9]*.tgz "$DIST"/` + thisPlatform(t).npmName() + "-*.tgz")
		u.runs("metaharness --version", version)
		// The clients hand over a prompt so, and may find this command on PATH.
		u.runs("echo 'unheard_of: 1' >policy; metaharness check --policy=/dev/fd/7 --shell ls 7<policy || true", "unheard_of")
	})
}

// serveRegistry offers the packages in dist to npm, on loopback.
func serveRegistry(t *testing.T, dist string) (url string) {
	mux := http.NewServeMux()
	mux.Handle("/-/", http.StripPrefix("/-/", http.FileServer(http.Dir(dist))))
	mux.HandleFunc("/{name}", func(w http.ResponseWriter, r *http.Request) {
		files, _ := filepath.Glob(filepath.Join(dist, r.PathValue("name")+"-[0-9]*.tgz"))
		if len(files) != 1 {
			http.NotFound(w, r)
			return
		}
		manifest, err := output(r.Context(), "", "tar", "-xzOf", files[0], "package/package.json")
		if err != nil || strings.Contains(manifest, `"scripts"`) {
			t.Errorf("%s has a script, or no manifest: %v", files[0], err)
		}
		version := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(files[0]), r.PathValue("name")+"-"), ".tgz")
		fmt.Fprintf(w, `{"name":%q,"dist-tags":{"latest":%q},"versions":{%[2]q:{"dist":{"tarball":%q},%s}}`,
			r.PathValue("name"), version, "http://"+r.Host+"/-/"+filepath.Base(files[0]), strings.TrimPrefix(manifest, "{"))
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}
