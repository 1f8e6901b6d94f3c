package main

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/dev/testkit"
)

// releaseDir is what the release wrote and printed. Its make.sh says how.
const releaseDir = "testdata/release"

var releasedFormats = strings.Fields(`event command frame plan manifest journal approval policy script suite
	batch attempt result summary attachment dropin protection pack install inventory`)

// Each open/NAME.sh uses a copy of the sample, and must print all that it did with the release.
func TestReleasedSamplesOpenWhole(t *testing.T) {
	testkit.Slow(t)
	if _, err := exec.LookPath("bwrap"); err != nil && os.Getenv("CI") == "" {
		t.Skip("needs bwrap on PATH")
	}
	bin := t.TempDir()
	build := exec.CommandContext(t.Context(), "go", "build", "-o", bin, ".", "./"+releaseDir+"/reread")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	scripts, err := filepath.Glob(releaseDir + "/open/*.sh")
	if err != nil || len(scripts) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, script := range scripts {
		name := strings.TrimSuffix(filepath.Base(script), ".sh")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			released := readText(t, releaseDir+"/open/"+name+".want")
			if strings.TrimSpace(released) == "" {
				t.Fatal("the release printed nothing, so nothing would be compared")
			}
			for _, loss := range losses(released, openSample(t, bin, name)) {
				t.Error(loss)
			}
		})
	}
}

func openSample(t *testing.T, bin, name string) string {
	t.Helper()
	sample := t.TempDir()
	if err := os.CopyFS(sample, os.DirFS(releaseDir+"/sample")); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, releaseDir+"/enter.sh", bin, sample, "sh", "-eu", "/opt/release/open/"+name+".sh")
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	t.Logf("stderr:\n%s", &stderr)
	if err != nil {
		t.Fatalf("%v, after:\n%s", err, out)
	}
	return string(out)
}

func TestEveryReleasedFormatHasASample(t *testing.T) {
	sampled := tagsIn(t, releaseDir, isSample)
	for _, name := range releasedFormats {
		if tag := "metaharness." + name + "/1"; !slices.Contains(sampled, tag) {
			t.Errorf("%s has no sample of %s", releaseDir, tag)
		}
		if _, err := os.Stat(releaseDir + "/open/" + name + ".sh"); err != nil {
			t.Errorf("nothing opens the sample of %s: %v", name, err)
		}
	}
}

func TestEveryFormatInTheSourceHasASample(t *testing.T) {
	sampled := tagsIn(t, "testdata", isSample)
	named := tagsIn(t, "../..", isSource)
	if len(named) == 0 {
		t.Fatal("the source names no format")
	}
	for _, tag := range named {
		if !slices.Contains(sampled, tag) {
			t.Errorf("the source names %s; keep a sample of it under cmd/metaharness/testdata", tag)
		}
	}
}

// A format that is only ever printed has its sample in a .want file.
func isSample(path string) bool { return filepath.Ext(path) != ".sh" && filepath.Ext(path) != ".go" }

func isSource(path string) bool {
	return strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") && !strings.Contains(path, "/testdata/")
}

var formatTag = regexp.MustCompile(`metaharness\.[a-z][a-z_-]*/[0-9]+`)

func tagsIn(t *testing.T, root string, counts func(path string) bool) (tags []string) {
	t.Helper()
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && counts(path) {
			tags = append(tags, formatTag.FindAllString(readText(t, path), -1)...)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}
