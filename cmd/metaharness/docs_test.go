package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/metaharness/metaharness/internal/dev/clients"
	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/internal/dev/vendortest"
	"github.com/metaharness/metaharness/internal/selftest/rig"
)

var fence = regexp.MustCompile("(?ms)^```(\\w*)(?: (\\S+))?\\n(.*?)^```$")

func pages(t *testing.T) []string {
	t.Helper()
	docs, err := filepath.Glob("../../docs/*.md")
	if err != nil || len(docs) == 0 {
		t.Fatalf("no docs: %v", err)
	}
	return append(docs, "../../README.md")
}

func readText(t *testing.T, file string) string {
	t.Helper()
	return string(testkit.Read(t, file))
}

// Each page's examples run in order, in a folder of their own:
//
//	```yaml NAME   is saved as NAME
//	```sh          is run, and must succeed
//	```text output has lines that the block before it must have printed
//	```sh paid     needs a real model, so it is run with --dry-run
//	```sh checkout is for the checkout, as .ci/run does it
//	```sh bwrap    is run where there is bubblewrap
//	```sh engine   is run where there is Podman, which has the image localhost/project
//	```sh clients  is run with the Python and TypeScript clients installed
//	```go          must be part of the runner's Example
func TestDocsExamples(t *testing.T) {
	user := newNewcomer(t, true)
	for _, page := range pages(t) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			env, err := user.env(t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			var printed string
			for _, block := range fence.FindAllStringSubmatch(readText(t, page), -1) {
				switch language, note, body := block[1], block[2], block[3]; {
				case note == "checkout":
				case note == "bwrap":
					vendortest.Tool(t, "bwrap")
					printed = runExample(t, dir, append(env, "PATH="+filepath.Dir(user.program)+":"+os.Getenv("PATH")), body)
				case note == "engine":
					path := strings.Join([]string{filepath.Dir(user.program), projectImage(t, user.pin).Bin, os.Getenv("PATH")}, ":")
					printed = runExample(t, dir, append(env, "PATH="+path), body)
				case note == "clients":
					printed = runExample(t, dir, withClients(t, dir, env, user.program), body)
				case note == "paid":
					dry := `metaharness() { command metaharness "$@" --dry-run; }` + "\n"
					runExample(t, dir, append(env, "ANTHROPIC_API_KEY=placeholder"), dry+body)
				case language == "sh":
					printed = runExample(t, dir, env, strings.ReplaceAll(body, "go run ./cmd/metaharness", "metaharness"))
				case note == "output":
					wantLines(t, printed, body)
				case language == "go":
					wantLines(t, readText(t, "../../hermetic/runner/example_test.go"), body)
				case note != "":
					file := filepath.Join(dir, note)
					if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(body), 0o600)); err != nil {
						t.Fatal(err)
					}
				}
			}
		})
	}
}

func withClients(t *testing.T, dir string, env []string, program string) []string {
	t.Helper()
	python, source, noPython := clients.Python(t.Context())
	built, notBuilt := clients.TypeScript(t.Context())
	bin, modules := t.TempDir(), filepath.Join(dir, "node_modules")
	if err := errors.Join(noPython, notBuilt, os.RemoveAll(modules), os.Mkdir(modules, 0o700),
		os.Symlink(built, filepath.Join(modules, "metaharness")), os.Symlink(python, filepath.Join(bin, "python3"))); err != nil {
		t.Fatal(err)
	}
	path := env[slices.IndexFunc(env, func(v string) bool { return strings.HasPrefix(v, "PATH=") })]
	return append(slices.Clone(env), path+":"+bin, "PYTHONPATH="+source, "PYTHONDONTWRITEBYTECODE=1", "METAHARNESS_BIN="+program)
}

func TestTheReadmesClientExamplesAreShort(t *testing.T) {
	lengths := map[string]int{}
	for _, block := range fence.FindAllStringSubmatch(readText(t, "../../README.md"), -1) {
		lengths[block[1]] = max(lengths[block[1]], strings.Count(block[3], "\n"))
	}
	for _, language := range []string{"python", "js"} {
		if lines := lengths[language]; lines == 0 || lines > 12 {
			t.Errorf("the example in %s has %d lines, and should have at most 12", language, lines)
		}
	}
}

func projectImage(t *testing.T, pin string) *rig.Podman {
	t.Helper()
	podman := vendortest.Podman(t)
	image := rig.Image{Name: "localhost/project", LibrariesOf: []string{pin}}
	if err := podman.Import(t.Context(), image); err != nil {
		t.Fatal(err)
	}
	return podman
}

func runExample(t *testing.T, dir string, env []string, script string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	// The pages show what a terminal would.
	script = strings.ReplaceAll(script, "--model-script demo", "--model-script demo --output text")
	cmd := exec.CommandContext(ctx, "bash", "-e", "-o", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = dir, env
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s\n%v:\n%s", script, err, out)
	}
	return string(out)
}

// wantLines wants each line in order, up to any ellipsis in it.
func wantLines(t *testing.T, whole, lines string) {
	t.Helper()
	rest := whole
	for line := range strings.Lines(lines) {
		line, _, _ = strings.Cut(strings.TrimSpace(line), "…")
		_, after, found := strings.Cut(rest, line)
		if !found {
			t.Fatalf("the page shows %q, which is not in:\n%s", line, whole)
		}
		rest = after
	}
}

func TestEveryVerbAndFlagIsDocumented(t *testing.T) {
	var manual strings.Builder
	for _, page := range pages(t) {
		manual.WriteString(readText(t, page))
	}
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		if verb := strings.TrimPrefix(cmd.CommandPath(), "metaharness "); !strings.Contains(manual.String(), "`"+verb) {
			t.Errorf("no page has the verb %s", verb)
		}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if !regexp.MustCompile(`--` + flag.Name + `[^\w-]`).MatchString(manual.String()) {
				t.Errorf("no page has %s --%s", cmd.CommandPath(), flag.Name)
			}
		})
		for _, sub := range cmd.Commands() {
			check(sub)
		}
	}
	check(rootCommand())
}
