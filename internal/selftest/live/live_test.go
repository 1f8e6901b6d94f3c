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

	"github.com/google/go-cmp/cmp"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
	"github.com/metaharness/metaharness/internal/vendors"
	"github.com/metaharness/metaharness/internal/world/install"
)

var update = flag.Bool("update", false, "rewrite the matrix in docs/ from the results")

const matrixFile = "../../../docs/matrix.md"

func TestLive(t *testing.T) {
	program := vendortest.Metaharness(t)
	var tables []string
	for _, a := range vendors.All {
		if table, whole := runVectors(t, program, a); whole {
			tables = append(tables, table)
		}
	}
	if len(tables) == len(vendors.All) {
		checkMatrix(t, strings.Join(tables, "\n"))
	}
}

// Under the race detector, the races would be ours: one version serves, and the
// vectors in which the most goes on at once.
var racy = regexp.MustCompile(`^(session|steering|decisions|embedder|process)/|parallel|^sandbox/(network|credential)|^codex/(code-mode|session|interrupt)|^tape/(rerun-host|fork)`)

// These try our own side alone, so the newest version, which starts soonest, serves for all.
var ours = regexp.MustCompile(`^(embedder|signals|cleanup|vendor|machine|workspace|policy|surfaces)/` +
	`|^world/(host|sandbox)-|^container/(docker|faults|own-files)|^attach/roll-out|^protect/states` +
	`|^sandbox/(build|refuses)|-unprivileged$|^tape/(rerun-(sandbox|container)|killed|image|tools)`)

const notRun = "-"

// released pairs our program with a vendor's real binary.
func released(t *testing.T, program string, a vendors.Vendor, version string) Target {
	return Target{program, a.Kind(), install.Vendor{Command: []string{vendortest.Binary(t, a, version)}, Version: version}}
}

func runVectors(t *testing.T, program string, a vendors.Vendor) (table string, whole bool) {
	all, vectors := a.Capabilities(false).VersionsPinned, Vectors(a.Kind())
	var cells sync.Map
	for i, version := range all {
		if vendortest.Racing() && i < len(all)-1 {
			continue
		}
		t.Run(version, func(t *testing.T) {
			target := released(t, program, a, version)
			for _, v := range vectors {
				if vendortest.Racing() && !racy.MatchString(v.ID) {
					continue
				}
				if ours.MatchString(v.ID) && i < len(all)-1 {
					cells.Store(version+v.ID, notRun)
					continue
				}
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
					cells.Store(version+v.ID, cell)
				})
			}
		})
	}
	var b strings.Builder
	fmt.Fprintf(&b, "| Vector | Claim | Backs | %s |\n|---|---|---|%s\n", strings.Join(all, " | "), strings.Repeat("---|", len(all)))
	for _, v := range vectors {
		fmt.Fprintf(&b, "| `%s` | %s | %s |", v.ID, strings.ReplaceAll(v.Claim, "~", `\~`), strings.Join(v.Backs, ", "))
		for _, version := range all {
			cell, ran := cells.Load(version + v.ID)
			if !ran {
				return "", false
			}
			fmt.Fprintf(&b, " %s |", cell)
		}
		b.WriteString("\n")
	}
	return b.String(), true
}

func checkMatrix(t *testing.T, tables string) {
	page, err := os.ReadFile(matrixFile)
	if err != nil {
		t.Fatal(err)
	}
	intro, _, _ := strings.Cut(string(page), "| Vector |")
	if want := intro + tables; *update {
		if err := os.WriteFile(matrixFile, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(string(page), want); diff != "" {
		t.Errorf("%s is not what the vectors gave; run `go test ./internal/selftest/live -update`\n%s", matrixFile, diff)
	}
}

func TestEveryCapabilityHasAVector(t *testing.T) {
	for _, a := range vendors.All {
		t.Run(a.Kind(), func(t *testing.T) { compareClaims(t, a) })
	}
}

func compareClaims(t *testing.T, a vendors.Vendor) {
	var backed []string
	for _, v := range Vectors(a.Kind()) {
		backed = append(backed, v.Backs...)
	}
	var claimed []string
	for session, prefix := range map[bool]string{false: "", true: "session "} {
		c := a.Capabilities(session)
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
	err := filepath.WalkDir("../../..", func(file string, _ fs.DirEntry, err error) error {
		if ext := filepath.Ext(file); err != nil || ext != ".go" && ext != ".md" {
			return err
		}
		content, err := os.ReadFile(file)
		for _, match := range citation.FindAllStringSubmatch(string(content), -1) {
			cited++
			if !slices.ContainsFunc(append(Vectors("claude"), Vectors("codex")...), func(v Vector) bool { ok, _ := path.Match(match[1], v.ID); return ok }) {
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
	if testing.Short() {
		t.Skip("stages every vector")
	}
	program := vendortest.Metaharness(t)
	for _, a := range vendors.All {
		target := Target{program, a.Kind(), install.Vendor{Command: []string{"/bin/true"}, Version: a.Capabilities(false).VersionsPinned[0]}}
		for _, v := range Vectors(target.Kind) {
			t.Run(v.ID, func(t *testing.T) {
				t.Parallel()
				if v.Run(t.Context(), target).Passed {
					t.Error("it passed")
				}
			})
		}
	}
}
