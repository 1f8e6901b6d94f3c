package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/batch"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
	"github.com/metaharness/metaharness/internal/selftest/rig"
)

const makeClone = `git init -q -b main clones/widgets && cd clones/widgets && echo broken > code && git add . && git commit -qm base &&
git rev-parse HEAD && echo SECRET-answer > code && git commit -qam SECRET-later && git tag later`

// looksAround prints all that it can find of the repository's objects, and of the instances.
const looksAround = `git cat-file --batch-all-objects --batch | tr -cd '[:print:]\n'; cat %s %s; env; echo "fixed in $ACTIVATED" > code`

func TestSWEbenchInstances(t *testing.T) {
	t.Parallel()
	user := newEvaluator(t)
	podman := vendortest.Podman(t)
	vendortest.Tool(t, "bwrap")
	d := user.desk(t, podman.Bin, "/usr/bin")
	base, _ := d.exits(0, "sh", "-c", makeClone)
	base = strings.TrimSpace(base)
	d.exits(0, "sh", "-c", "cp -r clones/widgets testbed && git -C testbed checkout -q --detach "+base)

	// As in a published image, root's .bashrc activates the environment.
	files := map[string]string{"/root/.bashrc": "export ACTIVATED=testbed\n"}
	testkit.Must(d, filepath.WalkDir(d.path("testbed"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path[len(d.dir):]] = d.read(path[len(d.dir):])
		}
		return err
	}))
	testkit.Must(d, podman.Import(t.Context(), rig.Image{
		Name: "docker.io/swebench/sweb.eval.x86_64.acme_1776_widgets-7:latest", Programs: []string{"git"}, LibrariesOf: []string{user.pin}, Files: files,
	}))

	d.write("instances.jsonl", fmt.Sprintf(`{"instance_id":"Acme__widgets-7","repo":"Acme/widgets","base_commit":%q,"version":"1.0",`+
		`"problem_statement":"The code is broken.","patch":"SECRET-patch","test_patch":"SECRET-tests","hints_text":"SECRET-hints",`+
		`"FAIL_TO_PASS":"[\"SECRET-test\"]"}`+"\n", base))
	d.agent("agent.yaml", fmt.Sprintf(looksAround, d.path("instances.jsonl"), d.path("clones/widgets/code")))
	for out, entry := range map[string]string{"image": "{swebench: instances.jsonl}", "clone": "{swebench: instances.jsonl, repos: clones}"} {
		d.write("suite.yaml", "format: metaharness.suite/2\ndefaults: {model-script: agent.yaml}\nvariants: {claude: {}, codex: {kind: codex}}\ntasks: ["+entry+"]\n")
		d.exits(0, d.program, "batch", "suite.yaml", "--jobs=2", "--out="+out)
		results := d.results(out)
		for _, vendor := range []string{"claude", "codex"} {
			result := results["Acme__widgets-7 "+vendor]
			if result.Status != batch.Ungraded || result.Score != nil {
				t.Errorf("%s, %s: %+v", out, vendor, result)
			}
			d.holds(d.inRecord(result, "changes.patch"), "-broken\n+fixed in "+map[string]string{"image": "testbed"}[out])
			d.holds(d.inRecord(result, "session.jsonl"), "The code is broken.", base+" commit")
		}
		testkit.Must(d, filepath.WalkDir(d.path(out), func(path string, _ fs.DirEntry, err error) error {
			if content, _ := os.ReadFile(path); strings.Contains(string(content), "SECRET-") {
				t.Errorf("%s has what the agent must not see", path)
			}
			return err
		}))
		d.exits(0, d.program, "export", out, "--variant=codex", "--as=swebench", "-o", out+".jsonl")
		d.holds(d.read(out+".jsonl"), `"instance_id":"Acme__widgets-7"`, "+fixed")
		again, _ := d.exits(0, d.program, "batch", "suite.yaml", "--dry-run", "--out="+out)
		d.holds(again, "0 to run, 0 to regrade, 2 to keep")
	}
}
