package live

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/selftest/rig"
	"github.com/metaharness/metaharness/protocol"
)

func containerVectors(prefix string) []Vector {
	return []Vector{
		{prefix + "container/own-files", "The image's own workdir is the workspace, for its ordinary user too. Paths are judged by the image's links, the record has the patch and the digest, and a resumed run starts from that digest.", nil, containerOwnFiles},
		{prefix + "container/docker", "Each of the world's vectors also passes through the docker client.", nil, containerDocker},
	}
}

var containerFaults = Vector{"container/faults", "No engine, no image, a failed pull, an image that can't run the vendor, an unknown user and a vendor that is killed each have their own message.", nil, containerRefusals}

const taskImage = "localhost/task"

// engine gives the stage a Podman of its own.
func (s *stage) engine() *rig.Podman {
	s.needsLinux()
	podman, err := rig.NewPodman()
	if errors.Is(err, exec.ErrNotFound) {
		s.skip("it needs podman")
	}
	s.must(err)
	s.cleanup = append(s.cleanup, podman.Close)
	s.setenv("PATH="+podman.Bin+":"+os.Getenv("PATH"), "DOCKER_HOST=unix://$DIR/no-docker")
	return podman
}

func (s *stage) image(podman *rig.Podman, image rig.Image) {
	image.LibrariesOf = s.Vendor.Command[:1]
	s.must(podman.Import(s.ctx, image))
}

func (s *stage) ask(podman *rig.Podman, args ...string) string {
	output, err := child.Output(podman.Command(s.ctx, args...))
	s.must(err)
	return strings.TrimSpace(string(output))
}

func (s *stage) containerWorld(podman *rig.Podman, engine string) world {
	s.image(podman, rig.Image{Name: taskImage, Programs: []string{"curl"}, Config: []string{"WORKDIR /app"}})
	return world{s, true, []string{"--image=" + taskImage, "--engine=" + engine}, func() string { return s.ask(podman, "ps", "--all", "--quiet") }}
}

func inContainer(s *stage) world { return s.containerWorld(s.engine(), "podman") }

func containerDocker(s *stage) {
	podman := s.engine()
	s.tool("work", "docker", "--version")
	host, err := podman.ServeDocker(s.ctx)
	s.must(err)
	s.setenv("DOCKER_HOST=" + host)
	w := s.containerWorld(podman, "docker")
	for _, c := range worldChecks {
		c.check(w)
	}
	s.holds(s.read("record-1/plan.json"), `"engine": "docker"`)
}

// inImage starts a run whose workspace is the image's own.
func (s *stage) inImage(exit int, image string, args ...string) *run {
	return s.run(exit, append([]string{"--image=" + image, "--engine=podman", "--allow=shell,file.write"}, args...)...)
}

func containerOwnFiles(s *stage) {
	podman := s.engine()
	s.image(podman, rig.Image{Name: taskImage, Programs: []string{"mkfifo"}, Config: []string{"WORKDIR /app", "USER " + rig.Agent, "ENV FROM_IMAGE=set"}, Files: map[string]string{
		"/app/edited": "before\n", "/app/deleted": "gone\n", "/app/out": "-> /home/agent", "/shortcut": "-> /app",
	}})
	digest := s.ask(podman, "image", "inspect", "--format={{.Id}}", taskImage)
	s.script(bash(`echo after > edited; rm deleted; mkfifo pipe; echo $(id -un)-$FROM_IMAGE-$HOME-$PWD`),
		`call: {op: file.write, path: /shortcut/made, content: "x\n"}`, `call: {op: file.write, path: /app/out/escaped, content: "x\n"}`, done)
	first := s.inImage(0, taskImage)
	s.modelSaw("agent-set-/home/agent-/app")
	s.holds(first.patch(), "-before\n+after", "-gone", "b/made")
	first.saw(`"event":"session.started","image_id":"sha256:`+digest+`"`, `"event":"tool.decided","decision":{"decision":"deny"}`)
	omitted := first.saw(warning("PATCH_INCOMPLETE") + `,"message":"~leaves out pipe (a pipe, socket or device)"`)
	s.must(os.RemoveAll(s.path("tmp/metaharness-omitted-" + omitted.Run)))
	first.count(`"event":"tool.decided","decision":{"decision":"deny"}`, 1)

	s.image(podman, rig.Image{Name: taskImage}) // the name moves on
	s.script(bash(`echo $(cat edited)-$FROM_IMAGE; echo again > second`), done)
	second := s.run(0, "--resume=$DIR/"+first.record, "--allow=shell")
	s.modelSaw("after-set")
	s.holds(second.patch(), "+after", "+again")

	s.write("work/file", "mine\n")
	s.script(bash(`echo $(id -u)-$PWD >> file; mkdir -m 700 shut; echo x > shut/file`), done)
	third := s.inImage(0, taskImage, "--workspace=$DIR/work", "--workdir=/src", "--user=4321")
	s.holds(third.patch(), "+4321-/src", "b/shut/file")
	left, err := os.ReadDir(s.path("tmp"))
	s.require(err == nil && len(left) == 0, "%v is left in TMPDIR", left)
}

func containerRefusals(s *stage) {
	podman := s.engine()
	s.image(podman, rig.Image{Name: taskImage})
	s.script(bash("kill -9 $PPID; sleep 200"), done)
	s.inImage(protocol.ExitUnknown, taskImage).closed(protocol.Errored, "raise --memory")

	s.script(done)
	s.must(podman.Import(s.ctx, rig.Image{Name: "localhost/old", Files: map[string]string{"/lib/x86_64-linux-gnu/libc.so.6": "", "/lib/aarch64-linux-gnu/libc.so.6": ""}}))
	s.image(podman, rig.Image{Name: "localhost/shell-less", Files: map[string]string{"/usr/bin/bash": "-> /gone"}})
	for image, words := range map[string][]string{
		"localhost/old":        {"can't run claude", "shared libraries", "GNU C library"},
		"localhost/shell-less": {"it has no bash"},
		"never-built":          {"there is no such image", "check its full name"},
		"localhost:1/project":  {"pulling localhost:1/project with podman", "Trying to pull", "its pull failed", "check the network"},
	} {
		r := s.inImage(protocol.ExitRefused, image)
		s.holds(r.stderr.String()+string(slices.Concat(r.events...)), words...)
	}
	s.holds(s.inImage(protocol.ExitRefused, taskImage, "--user=nobody-here").lastWords(), "could not start the container", "nobody-here")
	s.setenv("PATH=$DIR/work")
	s.holds(s.inImage(protocol.ExitRefused, taskImage).lastWords(), "there is no podman on PATH", "apt install podman")
	s.modelUnused()
}
