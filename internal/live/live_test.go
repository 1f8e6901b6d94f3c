package live

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/adapter/claude"
	"github.com/metaharness/metaharness/internal/install"
	"github.com/metaharness/metaharness/internal/vendortest"
)

var update = flag.Bool("update", false, "rewrite the matrix in docs/ from the results")

const matrixFile = "../../docs/matrix.md"

func TestLive(t *testing.T) {
	all := claude.Adapter{}.Capabilities(false).VersionsPinned
	versions := all
	if vendortest.Racing() {
		versions = all[len(all)-1:] // the races would be ours, and the newest starts fastest
	}
	var mu sync.Mutex
	cells := map[string]string{}
	for _, version := range versions {
		t.Run(version, func(t *testing.T) {
			vendor := install.Vendor{Command: []string{vendortest.Binary(t, claude.Adapter{}, version)}, Version: version}
			target := Target{Metaharness: vendortest.Metaharness(t), Kind: "claude", Vendor: vendor}
			for _, v := range Vectors() {
				t.Run(v.ID, func(t *testing.T) {
					t.Parallel()
					result, cell := v.Run(t.Context(), target), "pass"
					if result.Skipped && os.Getenv("CI") == "" {
						t.Skip(result.Detail)
					}
					if !result.Passed {
						cell = "FAIL"
						t.Error(result.Detail)
					}
					mu.Lock()
					defer mu.Unlock()
					cells[version+v.ID] = cell
				})
			}
		})
	}
	if len(cells) == len(all)*len(Vectors()) {
		checkMatrix(t, all, cells)
	}
}

func checkMatrix(t *testing.T, versions []string, cells map[string]string) {
	var table strings.Builder
	fmt.Fprintf(&table, "| Vector | Claim | Backs | %s |\n|---|---|---|%s\n", strings.Join(versions, " | "), strings.Repeat("---|", len(versions)))
	for _, v := range Vectors() {
		fmt.Fprintf(&table, "| `%s` | %s | %s |", v.ID, strings.ReplaceAll(v.Claim, "~", `\~`), strings.Join(v.Backs, ", "))
		for _, version := range versions {
			fmt.Fprintf(&table, " %s |", cells[version+v.ID])
		}
		table.WriteString("\n")
	}
	page, err := os.ReadFile(matrixFile)
	if err != nil {
		t.Fatal(err)
	}
	intro, _, _ := strings.Cut(string(page), "| Vector |")
	if want := intro + table.String(); *update {
		if err := os.WriteFile(matrixFile, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Errorf("%s is not what the vectors gave; run `go test ./internal/live -update`", matrixFile)
	}
}

func TestEveryCapabilityHasAVector(t *testing.T) {
	var backed []string
	for _, v := range Vectors() {
		backed = append(backed, v.Backs...)
	}
	var claimed []string
	for session, prefix := range map[bool]string{false: "", true: "session "} {
		c := claude.Adapter{}.Capabilities(session)
		for name, tier := range map[string]adapter.Tier{"registration": c.Tiers.Registration, "call": c.Tiers.Call, "turn": c.Tiers.Turn, "kill": c.Tiers.Kill} {
			if tier == adapter.Delivered {
				claimed = append(claimed, prefix+"tier:"+name)
			}
		}
		for name, support := range c.Commands {
			if support.Refused == "" {
				claimed = append(claimed, prefix+"command:"+name)
			}
		}
	}
	slices.Sort(backed)
	slices.Sort(claimed)
	if backed = slices.Compact(backed); !slices.Equal(claimed, backed) {
		t.Errorf("the capabilities claim\n%q\nand the vectors back\n%q", claimed, backed)
	}
}

func TestCitedVectorsExist(t *testing.T) {
	citation, cited := regexp.MustCompile("\\(live:\\s+(?://\\s+)?`?([\\w./*-]+)"), 0
	err := filepath.WalkDir("../..", func(file string, _ fs.DirEntry, err error) error {
		if ext := filepath.Ext(file); err != nil || ext != ".go" && ext != ".md" {
			return err
		}
		content, err := os.ReadFile(file)
		for _, match := range citation.FindAllStringSubmatch(string(content), -1) {
			cited++
			if !slices.ContainsFunc(Vectors(), func(v Vector) bool { ok, _ := path.Match(match[1], v.ID); return ok }) {
				t.Errorf("%s cites %s, which is no vector", file, match[1])
			}
		}
		return err
	})
	if err != nil || cited == 0 {
		t.Fatalf("found %d citations: %v", cited, err)
	}
}

func TestVectorsFailOnAVendorThatDoesNothing(t *testing.T) {
	target := Target{vendortest.Metaharness(t), install.Vendor{Command: []string{"/bin/true"}, Version: "2.1.240"}}
	for _, v := range Vectors() {
		if result := v.Run(t.Context(), target); result.Passed {
			t.Errorf("%s passed", v.ID)
		}
	}
}
