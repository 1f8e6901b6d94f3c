package live

import (
	"os"
	"strings"

	"github.com/metaharness/metaharness/protocol"
)

func workspaceVectors() []Vector {
	return []Vector{
		{"workspace/patch", "The agent commits in its copy of a linked worktree; the original and its branch stay as they were, and the patch applies.", nil, patch},
		{"workspace/go-test", "In a hermetic run with the shell admitted, go test works, and --keep-workspace keeps the copy.", nil, goTest},
		{"workspace/unreadable", "A folder that the user can't read is left out of the copy, with a warning.", nil, unreadable},
		{"resume/goes-on", "A resumed run has the conversation and the changes, a new home, its own context, and totals of its own.", nil, resume},
	}
}

func patch(s *stage) {
	s.write("main/a.txt", "one\n", "main/gone.txt", "x\n", "main/.gitignore", "*.log\n")
	s.repository("main", "first")
	s.tool("main", "git", "worktree", "add", "--quiet", "-b", "topic", s.path("linked"))
	state := func() string {
		return s.tool("linked", "git", "for-each-ref") + s.tool("linked", "git", "status", "--short", "--ignored") + s.tool("linked", "git", "count-objects")
	}
	before := state()
	s.script(bash(`echo two > a.txt && git rm -q gone.txt && git commit -qam second && printf 'a\0b' > new.bin && : > build.log && echo "on-$(git branch --show-current)-$(git rev-list --count HEAD)"`),
		"call: {op: file.write, path: sub/new.txt, content: new}", "call: {op: file.write, path: $DIR/linked/stray.txt, content: x}", done)
	r := s.run(0, "--workspace=$DIR/linked", "--decisions=observe")
	s.modelSaw("on-topic-2")
	r.row("h7", protocol.OK)
	s.require(state() == before, "the original changed:\n%s", state())
	s.tool("linked", "git", "apply", s.path(r.record+"/changes.patch"))
	got := s.read("linked/a.txt") + s.read("linked/new.bin") + s.read("linked/sub/new.txt")
	s.require(got == "two\na\x00bnew", "after the patch the files hold %q", got)
	s.absent("linked/gone.txt", "linked/build.log")
}

func unreadable(s *stage) {
	s.unprivileged()
	s.write("work/a.txt", "readable-text")
	s.must(os.Mkdir(s.path("work/volume"), 0))
	s.script("call: {op: file.read, path: a.txt}", done)
	s.run(0, "--workspace=$DIR/work").saw(warning("WORKSPACE_INCOMPLETE") + `,"message":"~volume"`)
	s.modelSaw("readable-text")
}

func goTest(s *stage) {
	s.tool("work", "go", "version")
	s.write("work/go.mod", "module sum\n\ngo 1.21\n",
		"work/sum_test.go", "package sum\n\nimport (\"os\"; \"testing\")\n\nfunc TestWrite(t *testing.T) { os.WriteFile(\"tested\", nil, 0o600) }\n")
	s.script(bash("go test -vet=off . && git add -A && git commit -qm tested && git log --format=by-%an -1"), done)
	r := s.run(0, "--workspace=$DIR/work", "--keep-workspace", "--allow=shell")
	s.modelSaw("by-metaharness")
	kept := *payload[*protocol.SessionStarted](r.saw(`"event":"session.started"`)).Cwd
	s.present(strings.TrimPrefix(kept, s.dir) + "/tested")
	s.absent("work/tested", "work/.git")
}

func resume(s *stage) {
	s.write("work/a.txt", "one\n", "context.md", "context-of-the-second-run")
	s.script(bash("echo two >> a.txt; echo ~ > $DIR/home-1"), "text: answer-of-the-first-run")
	first := s.run(0, "--workspace=$DIR/work", "--allow=shell", "--prompt=prompt-of-the-first-run")
	s.script(bash("echo three >> a.txt; echo ~ > $DIR/home-2"), done)
	second := s.run(0, "--resume=$DIR/"+first.record, "--allow=shell", "--context=$DIR/context.md", "--prompt=prompt-of-the-second-run")
	s.modelSaw("prompt-of-the-first-run", "answer-of-the-first-run", "prompt-of-the-second-run", "context-of-the-second-run")
	s.require(s.read("home-1") != s.read("home-2"), "both runs had the same home")
	second.saw(`"event":"session.started","resumed_from":"` + first.saw(`"seq":1`).Run + `"`)
	second.totalsAddUp()

	s.script(bash("cat a.txt | tr '\\n' -"), done)
	third := s.run(0, "--resume=$DIR/"+second.record, "--allow=shell")
	s.modelSaw("prompt-of-the-first-run", "prompt-of-the-second-run", "one-two-three-")
	third.totalsAddUp()
	s.tool("work", "git", "apply", s.path(third.record+"/changes.patch"))
	s.require(s.read("work/a.txt") == "one\ntwo\nthree\n", "the last patch gives %q", s.read("work/a.txt"))
}
