package live

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/realpath"
)

const rollOutDraft = `commands:
  - {match: "%s", verdict: BLOCK}
tests:
  - {shell: touch release, verdict: BLOCK}
`

// become switches to another user's home and folder, with or without our program on the PATH.
func (s *stage) become(name, folder string, installed bool) {
	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		return realpath.Exists(filepath.Join(dir, "metaharness"))
	})
	if installed {
		path = append(path, s.path("bin"))
	}
	s.must(os.MkdirAll(s.path(name), 0o700))
	s.setenv("HOME=$DIR/"+name, "METAHARNESS_PRINCIPAL="+name, "PATH="+strings.Join(path, ":"))
	s.in = folder
}

func (s *stage) unchanged(repository string) {
	changes := s.tool(repository, "git", "status", "--porcelain", "--untracked-files=no")
	s.require(changes == "", "the committed files were changed: %s", changes)
}

func attachRollOut(s *stage) {
	const clone = "the mate's clone"
	s.Metaharness = s.bring(s.Metaharness, "metaharness")
	project := []string{"--scope=project", "--policy=team policy.yaml"}
	pull := func() { s.tool(clone, "git", "pull", "--quiet", "--ff-only") }

	// The lead observes, reads the log, and tries a draft on it.
	s.become("lead", "work", true)
	s.repository("work", "first")
	s.setup("--scope=project")
	s.asUser(bash("touch release"), bash("ls"))
	s.present("work/release")
	s.must(os.Remove(s.path("work/release")))
	s.holds(s.verb(0, "log", "--user=lead", "--tool=Bash", "--since=1h"), "allow     Bash touch release")
	s.holds(s.verb(1, "status", "--check", s.vendorFlag()), "no hook enforces")
	s.write("work/team policy.yaml", fmt.Sprintf(rollOutDraft, "Bash(touch release:*)"))
	s.holds(s.verb(1, "check", "--lint", project[1]), "never matches")
	s.write("work/team policy.yaml", fmt.Sprintf(rollOutDraft, "touch release"))
	s.holds(s.verb(0, "check", "--lint", project[1]), "tests passed: 1 of 1")
	s.holds(s.verb(0, "log", "--would-block", project[1]), "Of 2 calls", "blocked 1", "`touch release`")
	s.repository("work", "observe")

	// A teammate who has not installed it is told once, and works on.
	s.tool(".", "git", "clone", "--quiet", "work", clone)
	s.become("mate", clone, false)
	s.script(bash("touch observed"), done)
	host := s.host()
	host.reads("not on the PATH", "SessionStart", "no call is recorded")
	host.end()
	s.present(clone + "/observed")

	s.become("lead", "work", true)
	s.holds(s.setup(append(project, "--enforce")...), "from observing to enforcing", "one that it stopped did not run")
	s.require(!strings.Contains(s.read("work/.claude/settings.json"), s.dir), "the settings name a path of the lead's")
	s.repository("work", "enforce")

	s.become("mate", clone, false)
	pull()
	s.asUser(bash("touch early"))
	s.absent(clone + "/early")
	s.modelSaw("Install metaharness")
	s.holds(s.verb(1, "status", "--check", s.vendorFlag()), "not on the PATH, so every call is blocked")

	// Once it is on the PATH they are covered, by their own clone's policy, and with hooks of their own too.
	s.become("mate", clone, true)
	s.must(os.Rename(s.path("work"), s.path("moved")))
	s.verb(0, "status", "--check", s.vendorFlag())
	s.setup()
	s.asUser(bash("touch release"), bash("touch ordinary"))
	s.must(os.Rename(s.path("moved"), s.path("work")))
	s.absent(clone + "/release")
	s.present(clone + "/ordinary")
	s.holds(s.verb(0, "teardown", "claude"), "still has our hooks")
	s.unchanged(clone)

	// The lead reads a copy of their journal, which has each call once.
	s.become("lead", "work", true)
	s.must(os.CopyFS(s.path("copy"), os.DirFS(s.path("mate/.local/state/metaharness/journal"))))
	log := s.verb(0, "log", "--journal=$DIR/copy", "--user=mate")
	for _, entry := range []string{"Bash touch release", "deny      Bash touch release", "Bash touch ordinary", "SessionStart"} {
		s.require(strings.Count(log, entry) == 1, "%q is not once in: %s", entry, log)
	}

	s.verb(0, "teardown", "claude")
	s.repository("work", "detach")
	s.become("mate", clone, false)
	pull()
	s.asUser(bash("touch release"))
	s.present(clone + "/release")
}
