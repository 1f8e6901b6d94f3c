package options

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A helpOption is a long option as a program's --help shows it.
type helpOption struct {
	letter, name string
	takesValue   bool
}

// helpLine matches "  -s, --signal=SIGNAL", "  -n, --interval <secs>" and "  -p NUM  --strip=NUM".
var helpLine = regexp.MustCompile(`(?m)^ {1,8}(?:-(\w)(?: [\w-]+)?,? +)?--([a-z0-9][\w-]+)(=| <| [A-Z]+\b| \w+\|)?`)

func readHelp(t *testing.T, program string) (listed []helpOption, names []string) {
	path, err := exec.LookPath(program)
	if err != nil {
		t.Skip("it is not installed")
	}
	cmd := exec.Command(path, "--help")
	if program == "curl" {
		cmd.Args = append(cmd.Args, "all")
	}
	cmd.Env = []string{"LC_ALL=C", "PATH=" + os.Getenv("PATH")}
	help, _ := cmd.CombinedOutput() // some exit with a failure after their help
	for _, match := range helpLine.FindAllStringSubmatch(string(help), -1) {
		if !Among(program+":"+match[2], misleading) {
			listed = append(listed, helpOption{match[1], match[2], match[3] != ""})
		}
	}
	if len(listed) == 0 {
		t.Skip("its help is not in GNU's form")
	}
	return listed, regexp.MustCompile(`--[\w-]+`).FindAllString(string(help), -1)
}

// misleading are the options whose line in the help doesn't say whether they take the next word.
const misleading = "xargs:max-lines mktemp:tmpdir sort:check curl:proxy strace:quiet strace:daemonize " +
	"strace:decode-fds strace:decode-pids strace:absolute-timestamps strace:strings-in-hex"

// spellings are an option's letter, and each start of its name that fits no other.
func (o helpOption) spellings(names []string) []string {
	spellings := []string{"--" + o.name}
	if o.letter != "" {
		spellings = append(spellings, "-"+o.letter)
	}
	for n := 1; n < len(o.name); n++ {
		fitsAnother := func(name string) bool { return name[2:] != o.name && strings.HasPrefix(name[2:], o.name[:n]) }
		if !slices.ContainsFunc(names, fitsAnother) {
			spellings = append(spellings, "--"+o.name[:n])
		}
	}
	return spellings
}

// Every spelling of an option must be read alike, and take the next word just when the program does.
func TestTablesAgreeWithTheProgramsHelp(t *testing.T) {
	const (
		whole = "env timeout nice ionice taskset chrt chroot stdbuf strace unshare nsenter systemd-run watch flock setsid " +
			"nohup xargs su runuser script fakeroot rm rmdir chmod chown chgrp cp mv ln install mkdir mkfifo touch truncate " +
			"shred fallocate tee mktemp readlink gzip xz patch diff sort grep sed wipefs"
		// Where these have a value that is taken for an operand, no guard is misled.
		partial = "curl wget tar ls realpath"
	)
	for program := range strings.FieldsSeq(whole + " " + partial) {
		t.Run(program, func(t *testing.T) {
			all, names := readHelp(t, program)
			spec := Of(program)
			for _, option := range all {
				full := spec.Parse(Split("--" + option.name + " next"))
				takes := len(full.Operands) == 0
				if takes != option.takesValue && (takes || Among(program, whole)) {
					t.Errorf("--%s: the table says that it takes a value: %t; the help says: %t", option.name, takes, !takes)
				}
				for _, spelling := range option.spellings(names) {
					if got := describe(spec.Parse(Split(spelling + " next"))); got != describe(full) {
						t.Errorf("%s is read as %q, and --%s as %q", spelling, got, option.name, describe(full))
					}
				}
			}
		})
	}
}
