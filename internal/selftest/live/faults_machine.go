package live

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/protocol"
)

func machineFaults() []Vector {
	return []Vector{
		{"size/prompt", "A 2 MB prompt arrives whole, and one over the limit is refused before anything starts.", nil, bigPrompt},
		{"machine/disk-full", "When the record's disk fills, the run stops with exit 2, and every call that ran has its decision in the record.", nil, diskFull},
		{"machine/sixteen-at-once", "Sixteen runs at once on one operator's home each keep to their own workspace and record, and leave the home as it was.", nil, sixteenAtOnce},
	}
}

func bigPrompt(s *stage) {
	var prompt strings.Builder
	for i := 0; prompt.Len() < 2<<20; i++ {
		fmt.Fprint(&prompt, "word", i, " ")
	}
	prompt.WriteString("end")
	s.write("prompt.txt", prompt.String(), "huge.txt", strings.Repeat("x", textfile.MaxSize+1))
	s.script(done)
	s.run(0, "--prompt-file=$DIR/prompt.txt")
	s.modelSaw(prompt.String())
	s.script(done)
	s.holds(s.run(protocol.ExitRefused, "--prompt-file=$DIR/huge.txt").lastWords(), "limit of 16 MiB")
	s.modelUnused()
}

func diskFull(s *stage) {
	s.write("disk/.keep", "")
	s.mounting("mount -t tmpfs -o size=160k tmpfs '$DIR/disk'")
	// The disk lives only in the namespace, so the record is copied out of it.
	s.wrapper = append(s.wrapper, "sh", "-c", s.expand(`"$@"; status=$?; cp -r '$DIR/disk/record' '$DIR/copy'; exit $status`), "sh")
	s.script("{repeat: 500, "+bash("touch {n}")+"}", done)
	r := s.run(protocol.ExitRefused, "--allow=shell", "--retain-dir=$DIR/disk/record")
	r.closed(protocol.Errored, "no space left")
	ran, err := os.ReadDir(s.path("work"))
	s.must(err)
	recorded := strings.Count(s.read("copy/events.jsonl"), `"decision":{"decision":"allow"}`)
	s.require(0 < len(ran) && len(ran) <= recorded && recorded < 500, "%d calls ran, and %d allows are in the record", len(ran), recorded)
	s.absent("copy/manifest.json")
}

func sixteenAtOnce(s *stage) {
	s.alone()
	s.write(loginFile, login("placeholder-login", "placeholder-refresh", time.Hour), "work/shared.txt", "")
	home := func() string { return s.tool("home", "sh", "-c", "find .claude* -type f -exec cksum {} +") }
	before := home()
	s.script(bash("echo run-$RUN >> shared.txt; echo run-$RUN >> ~/note; sleep 1; cat ~/note >> shared.txt"), done)
	var runs []*run
	for i := range 16 {
		runs = append(runs, s.start("--workspace=$DIR/work", "--allow=shell", "--credentials=operator-login", fmt.Sprint("--env=RUN=", i)))
	}
	for i, r := range runs {
		patch := r.finish(0).patch()
		s.require(strings.Count(patch, "+run-") == 2 && strings.Count(patch, fmt.Sprintf("+run-%d\n", i)) == 2, "the patch of run %d is:\n%s", i, patch)
	}
	s.require(home() == before && s.read("work/shared.txt") == "", "the operator's files changed")
}
