package sql

import (
	"testing"

	"github.com/metaharness/metaharness/internal/dev/guardtest"
)

var tested = guardtest.Guard{Check: Check, Prefix: "SQL_"}

func TestScripts(t *testing.T) {
	site, scripts := guardtest.Read(t, "testdata")
	for _, c := range scripts {
		c.Want(t, tested.Judge(site, c.Text))
	}
}

func FuzzCheck(f *testing.F) {
	site, scripts := guardtest.Read(f, "testdata")
	guardtest.Seed(f, scripts)
	f.Fuzz(func(_ *testing.T, script string) { tested.Judge(site, script) })
}
