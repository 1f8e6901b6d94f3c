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
		{"workspace/editable", "With an editable install in .venv, the agent's edit is what runs, and the original is not written.", nil, editable},
		{"workspace/operators-git", "The patch applies under Git LFS and an encoding, and leaves out what the global ignore file lists.", nil, operatorsGit},
		{"workspace/omitted", "A link that leads out is named. So are an unreadable file and a pipe, which are kept, and the rest is in the patch.", nil, omitted},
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
	r.applyPatch("linked")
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

func editable(s *stage) {
	s.write("work/src/greeting.py", "print('old-' + 'code')\n", "work/.gitignore", ".venv\n__pycache__\n")
	s.tool("work", "python3", "-m", "venv", "--without-pip", ".venv")
	s.tool("work", "sh", "-ec", `echo "$PWD/src" > "$(echo .venv/lib/*/site-packages)/__editable__.greeting.pth"
		printf '#!%s/.venv/bin/python\nimport greeting\n' "$PWD" > .venv/bin/greet; chmod +x .venv/bin/greet`)
	s.repository("work", "first")
	s.script(bash("sed -i.bak s/old/new/ src/greeting.py && .venv/bin/greet"), done)
	s.run(0, "--workspace=$DIR/work", "--allow=shell")
	s.modelSaw("new-code")
	s.absent("work/src/__pycache__")
}

func operatorsGit(s *stage) {
	s.write("work/.gitattributes", "*.bin filter=lfs -text\n*.rc working-tree-encoding=UTF-16LE\n",
		"work/a.bin", "one\x00", "work/same.bin", "same\x00", "work/a.rc", "a\x00\n\x00")
	s.tool("work", "git-lfs", "install", "--skip-repo")
	s.tool("work", "sh", "-c", `echo .cache > ~/ignore && git config --global core.excludesFile '~/ignore'`)
	s.repository("work", "first")
	s.script(bash(`touch same.bin; printf two >> a.bin; printf 'b\0\n\0' >> a.rc; mkdir .cache; : > .cache/x; `+
		`echo "status:$(git status --short | tr -d ' \n'):"`), done)
	r := s.run(0, "--workspace=$DIR/work", "--allow=shell")
	s.modelSaw("status:Ma.binMa.rc:")
	r.applyPatch("work")
	got := s.read("work/a.bin") + s.read("work/a.rc")
	s.require(got == "one\x00twoa\x00\n\x00b\x00\n\x00", "after the patch the files hold %q", got)
	s.absent("work/.cache")
}

func omitted(s *stage) {
	s.unprivileged()
	s.write("work/a.txt", "one\n", "work/sub/b.txt", "b\n", "shared/c.txt", "c\n")
	s.must(os.Symlink("../shared", s.path("work/common")))
	s.script(bash("echo two >> a.txt; echo locked-text > locked; mkfifo pipe; chmod 0 locked sub"), done)
	r := s.run(0, "--workspace=$DIR/work", "--allow=shell")
	r.saw(warning("WORKSPACE_INCOMPLETE") + `,"message":"~common"`)
	message := payload[*protocol.Warning](r.saw(warning("PATCH_INCOMPLETE"))).Message
	names, kept, _ := strings.Cut(message, "; that is kept in ")
	s.holds(names, "locked (unreadable)", "pipe (a pipe", "sub (unreadable)")
	kept = strings.TrimPrefix(kept, s.dir)
	s.present(kept+"/locked", kept+"/pipe", kept+"/sub/b.txt")
	r.applyPatch("work")
	got := s.read("work/a.txt") + s.read("work/sub/b.txt")
	s.require(got == "one\ntwo\nb\n", "after the patch the files hold %q", got)
}

func goTest(s *stage) {
	s.tool("work", "go", "version")
	s.write("work/go.mod", "module sum\n\ngo 1.21\n",
		"work/sum_test.go", "package sum\n\nimport (\"os\"; \"testing\")\n\nfunc TestWrite(t *testing.T) { os.WriteFile(\"tested\", nil, 0o600) }\n")
	s.script(bash("go test -vet=off . && git add -A && git commit -qm tested && git log --format=by-%an -1"), done)
	r := s.run(0, "--workspace=$DIR/work", "--keep-workspace", "--allow=shell", "--env=BASH_DEFAULT_TIMEOUT_MS=600000") // a cold build is slow
	s.modelSaw("by-metaharness")
	kept := *r.started().Cwd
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
	third.applyPatch("work")
	s.require(s.read("work/a.txt") == "one\ntwo\nthree\n", "the last patch gives %q", s.read("work/a.txt"))
}
