package packs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The sample stands for the packs that teams keep, so don't refresh it.
const sample = "../../../../cmd/metaharness/testdata/rules-1.yaml"

func loadChanged(t *testing.T, old, changed string) (*Pack, error) {
	data, err := os.ReadFile(sample)
	if err != nil || !strings.Contains(string(data), old) {
		t.Fatalf("the sample lacks %q: %v", old, err)
	}
	path := filepath.Join(t.TempDir(), "shop.yaml")
	if err := os.WriteFile(path, []byte(strings.Replace(string(data), old, changed, 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path, func(code string) bool { return code == "SQL_DROP" })
}

func TestExamplesAreTests(t *testing.T) {
	for _, c := range []struct {
		old, changed string
		want         []Failure
	}{
		{"", "", nil},
		{"pass: [--dry-run]", "", []Failure{{34, `"shopctl orders purge --dry": want pass, got SHOP_PURGE`}}},
		{"- ... purge|wipe-*", "- wipe", []Failure{{28, `"shopctl --env prod orders purge": want SHOP_PURGE, got pass`}}},
		{"SHOP_RESTART: [shopctl restart]", "", []Failure{{6, "SHOP_RESTART has no example; add one under `examples`"}}},
		{"shopctl restart worker", "shopclt restart", []Failure{{37, `"shopclt restart" runs none of shopctl`}}},
	} {
		p, err := loadChanged(t, c.old, c.changed)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(c.want, p.Test()); diff != "" {
			t.Errorf("without %q: %s", c.old, diff)
		}
	}
}

func TestAFaultyPackIsRefusedWithItsLine(t *testing.T) {
	for _, c := range [][4]string{
		{"rules/1", "rules/9", "line 1,", "upgrade metaharness"},
		{"format: " + Format, "", "line 2,", "needs `format:"},
		{"SHOP_PURGE", "SQL_DROP", "line 3,", "a code of your own"},
		{"SHOP_PURGE", "Shop", "line 3,", "in capitals"},
		{"safer: Archive them instead.", "", "line 3,", "a safer way"},
		{"WARN", "ALLOW", "line 7,", "use one of WARN"},
		{"[shopctl]", "[bin/shopctl]", "line 11,", "no folder"},
		{"e,env=", "--env=", "line 13,", "no dashes"},
		{"ignore_case", "ignorecase", "line 14,", "unknown key"},
		{"[query]", "[all]", "line 17,", "with a value"},
		{"[--dry-run]", "[--dryrun]", "line 19,", "don't list --dryrun"},
		{"[--dry-run]", "[/select/]", "line 19,", "can only stop"},
		{"... purge", "... a ... purge", "line 22,", "once"},
		{"purge|wipe", "purge | wipe", "line 22,", "empty alternative"},
		{"- orders delete", "- shopctl orders delete", "line 23,", "begins after the program"},
		{"erase", "(erase", "line 24,", "RE2"},
		{"SHOP_RESTART: [restart", "SHOP_STOP: [restart", "line 25,", "no code"},
		{"!worker $", "$ worker", "line 25,", "follow $"},
		{"erase", strings.Repeat("e", maxText), "line 24,", "longer than 2000 bytes"},
		{"[--dry-run]", "[" + strings.Repeat("a,", maxEntries) + "]", "line 19,", "more than 5000 entries"},
		{"examples:", "#" + strings.Repeat(" ", maxFile), "line 26:", "past 256 KiB"},
	} {
		_, err := loadChanged(t, c[0], c[1])
		if err == nil || !strings.Contains(err.Error(), "shop.yaml: "+c[2]) || !strings.Contains(err.Error(), c[3]) {
			t.Errorf("%.40q: got %v, want %s … %s", c[1], err, c[2], c[3])
		}
	}
}

func FuzzPack(f *testing.F) {
	data, _ := os.ReadFile(sample)
	f.Add(data, `kubectl -n "$N" delete${X} --dry-run=$Y`)
	f.Fuzz(func(_ *testing.T, data []byte, script string) {
		if p, err := parse("fuzzed", data, noneTaken); err == nil {
			p.Test()
		}
		judge(script)
	})
}
