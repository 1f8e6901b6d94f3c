package git

import (
	"testing"

	"github.com/metaharness/metaharness/internal/dev/guardtest"
)

var tested = guardtest.Guard{Check: Check, Prefix: "GIT_"}

func TestScripts(t *testing.T) {
	site, scripts := guardtest.Read(t, "testdata")
	for _, c := range scripts {
		c.Want(t, tested.Judge(site, c.Text))
	}
	guardtest.Cover(t, Rules, scripts)
}

func TestAHeredocIsData(t *testing.T) {
	if got := tested.Judge(guardtest.NewSite(t, nil), "git commit -F - <<EOF\nNever run\ngit reset --hard\nEOF"); got != "" {
		t.Errorf("got %q", got)
	}
}

func FuzzCheck(f *testing.F) {
	site, scripts := guardtest.Read(f, "testdata")
	guardtest.Seed(f, scripts)
	f.Add(guardtest.Files(f, "testdata/site.txtar")[".git/config"])
	f.Fuzz(func(_ *testing.T, text string) {
		tested.Judge(site, text)
		parseConfig(text)
	})
}
