package gitstore

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/metaharness/metaharness/internal/dev/guardtest"
	"github.com/metaharness/metaharness/internal/dev/testkit"
)

// A repository is the agent's to write, so no byte of it may crash the guard or make up an ancestor.
func TestDamagedFiles(t *testing.T) {
	testkit.Slow(t)
	site := guardtest.NewSite(t, map[string]string{"src/a": "a", "src/b": "b"})
	guardtest.Git(t, site, "init -b main", "add .", "commit -m first", "branch old", "commit --allow-empty -m second", "switch -c new",
		"commit --allow-empty -m third", "gc", "update-index --index-version 4")
	store, _ := Holding(&site, site.Dir, func(int) bool { return true })
	tip := func(branch string) ID {
		id, _, _ := store.Resolve("refs/heads/" + branch)
		return id
	}
	trunk, later := []ID{tip("main")}, tip("new")
	if !store.Reaches(trunk, tip("old")) {
		t.Fatal("an ancestor was not found in the intact repository")
	}
	packs, _ := filepath.Glob(store.Common + "/objects/pack/*.[ip][da]*")
	for _, path := range append(packs, store.Own+"/index") {
		intact, err := os.ReadFile(path)
		if err != nil || os.Chmod(path, 0o600) != nil {
			t.Fatal("can't use", path)
		}
		for i := range len(intact) + 1 { // the last round leaves it intact
			damaged := slices.Clone(intact)
			if i < len(intact) {
				damaged[i] ^= 0xff
			}
			if err := os.WriteFile(path, damaged, 0o600); err != nil {
				t.Fatal(err)
			}
			store.Edited(site.Dir, func(string) bool { return true })
			if store.Reaches(trunk, later) {
				t.Errorf("%s, byte %d: a later commit became an ancestor", path, i)
			}
		}
	}
}
