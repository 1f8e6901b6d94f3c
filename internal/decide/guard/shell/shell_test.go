package shell_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/shell"
	"github.com/metaharness/metaharness/internal/dev/guardtest"
)

func walk(script string) (commands []guard.Command, codes string) {
	s := &guard.Scan{Site: guard.Site{Dir: "/nowhere", Home: "/home/u"}}
	shell.Script(s, script, func(c guard.Command) { commands = append(commands, c) })
	return commands, guardtest.Guard{}.Codes(s)
}

func spell(c guard.Command) string {
	words := []string{c.Name}
	for _, arg := range c.Args {
		words = append(words, arg.Text)
	}
	return strings.Join(words, " ")
}

func TestWrappers(t *testing.T) {
	for _, prefix := range []string{
		"sudo -Eu root", "doas", "env -i A=b", "nohup setsid stdbuf -oL", "time", "command", "exec", "busybox", "watch -n 1",
		"flock -w 1 lock", "npx -y", "pnpm dlx", "pnpm --filter api exec", "yarn", "bunx", "npm exec --", "bundle exec",
		"uv run --with x", "poetry run", "python3 -um", "dotenv -e .env --", "docker run --rm --name n -e A=b image",
		"docker compose -f c.yml exec -T web", "kubectl -n prod exec -it pod --", "ssh -p 22 host", "metaharness exec --resource db:prod --",
	} {
		commands, codes := walk(prefix + " prisma db push")
		if got := spell(commands[len(commands)-1]); got != "prisma db push" || codes != "" {
			t.Errorf("%s: got %q %s", prefix, got, codes)
		}
	}
}

func TestATasksCommandsAreScripts(t *testing.T) {
	for _, flag := range []string{"--setup", "--check", "--solution"} {
		commands, codes := walk("metaharness run claude " + flag + " 'cd app && prisma db push'")
		if got := spell(commands[len(commands)-1]); got != "prisma db push" || codes != "" {
			t.Errorf("%s: got %q %s", flag, got, codes)
		}
	}
}

func TestFindings(t *testing.T) {
	const tooLarge = "INPUT_TOO_LARGE"
	for script, want := range map[string]string{
		`$x a`: "SHELL_UNRESOLVED", `eval "$x"`: "SHELL_UNRESOLVED", `sh -c "$x"`: "SHELL_UNRESOLVED", `gen | sh`: "SHELL_UNRESOLVED",
		`gen > a.sh; sh a.sh`: "SHELL_UNRESOLVED", `(echo ls; gen) | sh`: "SHELL_PARTLY_SEEN SHELL_UNRESOLVED", `source "$x"`: "SHELL_UNRESOLVED",
		`echo "`: "SHELL_UNPARSED", `if true`: "SHELL_UNPARSED",
		`eval "$(ssh-agent -s)"`: "SHELL_PARTLY_SEEN", `source <(kubectl completion bash)`: "SHELL_PARTLY_SEEN",
		`sh -c "echo $x"`: "SHELL_PARTLY_SEEN", `sh missing.sh`: "SHELL_PARTLY_SEEN",

		"cat > f <<EOF\n" + strings.Repeat("({ $x\n", 200_000) + "EOF\n": "",
		strings.Repeat("a && ", 2000) + "b":                              "",
		strings.Repeat("if a; then x=$x.; fi\n", 200):                    "",

		`f() { f | f & }; f`:                           tooLarge,
		`x='eval "$x"'; eval "$x"`:                     tooLarge,
		"echo " + strings.Repeat("{a,b}", 40):          tooLarge,
		"x=a; " + strings.Repeat("x=$x$x; ", 64):       tooLarge,
		strings.Repeat("$(", 1<<20):                    tooLarge,
		strings.Repeat("sudo ", 1000) + "a":            tooLarge,
		strings.Repeat("a", 5<<20):                     tooLarge,
		strings.Repeat("a;", 1<<20):                    tooLarge,
		"echo $((" + strings.Repeat("1+", 1e5) + "1))": tooLarge,
	} {
		if _, got := walk(script); got != want {
			t.Errorf("%.60q: got %q, want %q", script, got, want)
		}
	}
}

func TestContext(t *testing.T) {
	commands, _ := walk("echo one > f; echo two >> f; hidden=1; cat f | A=b tool")
	c := commands[len(commands)-1]
	if text, err := c.ReadFile(guard.Word{Text: "f"}); text != "one\ntwo\n" || c.Stdin.Text != text || err != nil {
		t.Errorf("file %q, stdin %q, error %v", text, c.Stdin.Text, err)
	}
	if value, _ := c.Getenv("A"); value.Text != "b" {
		t.Errorf("A is %q", value.Text)
	}
	if _, ok := c.Getenv("hidden"); ok {
		t.Error("a variable that was not exported is inherited")
	}
}

func TestArgvHasNoShell(t *testing.T) {
	var got []string
	shell.Argv(&guard.Scan{}, []string{"env", "sh", "-c", `tool "$1"`, "_", "$(a); b"}, func(c guard.Command) { got = append(got, spell(c)) })
	if len(got) != 3 || got[2] != "tool $(a); b" {
		t.Errorf("got %q", got)
	}
}

// These words are given to a real bash, so they must stay harmless.
func TestExpansionAgreesWithBash(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		t.Skip("bash is not installed")
	}
	const setUp = `set -f; s=' a  b '; e=; unset u; p=/x/y.tar.gz; a=(1 '2 3' ''); set -- one 'two three'; `
	for _, words := range []string{
		`a\ b 'c d' "e\"f\g" "" \$s`, `$s "$s" x${s}y`, `$e "$e" $u`, `$'a\tb\x41\101\'\q'`, `~ ~/a "~" a~ k=~/b`,
		`{a,b}{1..3} {01..03} {c..a} {1..7..3} x{,y} {a} {~,b}/c`, `"$@" $@ "$*" "x$@y" $# "${@:2}" $2 "$3"`,
		`"${a[@]}" ${a[*]} "${a[1]}" "${a[-2]}" ${#a[@]} $a`, `${u:-a b} "${u:-a b}" ${e-x} ${e:-y} ${p:+z} ${u:+z} ${u:=n} $u`,
		`${p##*/} ${p#*/} ${p%.*} ${p%%.*} ${p/y/z} ${p//./_} ${p^^} ${p:3:2} ${p: -2} ${p%"*"}`,
		`$(echo a  b) "$(printf '%s-%s\n' 1 2 3)" $(dirname $p) $(basename $p .gz) "$(echo -n x; echo y)"`,
		`$(IFS=:; v='a::b:'; printf '[%s]' $v)`, "\"$(cat <<-E\n\t$p \\$p \"q\"\n\tE\n)\"",
		`$(f() { local p=1; shift; echo $p $1; }; f a b; echo $p)`, `$(for i in a b; do echo $i; done)`,
		`$(case $p in *.zip) echo z;; *.gz) echo g;; esac) $([[ $p == /x* ]] && echo y || echo n)`,
	} {
		script := setUp + `printf '<%s>' ` + words
		cmd := exec.Command(bash, "--norc", "-c", script)
		cmd.Dir, cmd.Env = t.TempDir(), []string{"HOME=/home/u", "PATH=/usr/bin:/bin"}
		want, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s: %v", words, err)
		}
		commands, _ := walk(script)
		var got strings.Builder
		for _, arg := range commands[len(commands)-1].Args[1:] {
			got.WriteString("<" + arg.Text + ">")
		}
		if got.String() != string(want) {
			t.Errorf("%s\n got %s\nwant %s", words, got.String(), want)
		}
	}
}
