package makefile

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Its recipes are given to the real make, if only to print, so they must stay harmless.
const sample = `# a comment: with a colon
include more.mk
-include absent.mk
TOOL ?= echo
NOW := $(LATE)early
LATE = late $(STAGE)
STAGE = dev # and a comment
LIST = a.c \
	b.c
LIST += c.c
.DEFAULT_GOAL := second
ifeq ($(STAGE),prod)
  WHERE = far
else ifdef NEAR
  WHERE = near
else
  WHERE = here
endif
define greet
@echo hello $(1)
echo bye $(2)
endef
.PHONY: first second
first: ; echo first
second: first | order
	@$(TOOL) $@ $< ${LATE} $(WHERE) '$$HOME' $(MORE) $(EXTRA_FLAGS)end

ifneq ($(WHERE),here)
	-echo moved
endif
order:
	echo $(LIST:.c=.o) $(addprefix x/,$(LIST)) $(foreach f,$(LIST),[$(f)]) $(if $(NEAR),y,n) $(patsubst %.c,%,$(LIST))
called:
	$(call greet,a,b)
own: STAGE = own
own: deploy-eu
deploy-%:
	echo $* $(STAGE) \
	  continued
one two: %: more.mk
	echo $* $^
twice::
	echo once
twice::
	echo again
more.mk:
	echo never
stale: first
	echo stale
`

type folder struct {
	dir      string
	commands []string
	steps    int
}

func (f *folder) ReadFile(name string) (string, bool) {
	data, err := os.ReadFile(filepath.Join(f.dir, name))
	return string(data), err == nil
}

func (f *folder) Modified(name string) (time.Time, bool) {
	_, ok := f.ReadFile(name)
	return time.Time{}, ok
}

func (f *folder) Getenv(string) (string, bool)    { return "", false }
func (f *folder) Shell(script string, _ []string) { f.commands = append(f.commands, script) }
func (f *folder) Output(string) string            { return "" }

func (f *folder) Spend(steps, bytes int) bool {
	f.steps += steps + bytes>>10
	return f.steps < 2000
}

func write(t testing.TB, dir string, files map[string]string) {
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAgainstMake(t *testing.T) {
	program, err := exec.LookPath("make")
	if err != nil {
		t.Skip("make is not installed")
	}
	dir := t.TempDir()
	write(t, dir, map[string]string{"Makefile": sample, "more.mk": "MORE = more\n", "stale": ""})
	for _, operands := range []string{"NEAR=", "NEAR=1", "second STAGE=prod TOOL=true NEAR=", "called first", "own", "deploy-us", "two twice", "stale"} {
		cmd := exec.Command(program, strings.Fields("-n "+operands)...)
		cmd.Dir, cmd.Env = dir, []string{}
		want, err := cmd.Output()
		host := &folder{dir: dir}
		Run{Dir: dir, Operands: strings.Fields(operands)}.Follow(host)
		got := strings.Join(host.commands, "\n")
		if err != nil || strings.Join(strings.Fields(got), " ") != strings.Join(strings.Fields(string(want)), " ") {
			t.Errorf("make %s: %v\n got %s\nwant %s", operands, err, got, want)
		}
	}
}

func FuzzFollow(f *testing.F) {
	for _, text := range []string{sample, "include Makefile\ninclude Makefile", "A = $(A)$(A)\na:\n\t$(A)", "%: %.x\n\ta\nb: b", "$(", "else\nendif\ndefine"} {
		f.Add(text)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		write(t, dir, map[string]string{"Makefile": text})
		Run{Dir: dir}.Follow(&folder{dir: dir})
	})
}
