package git

import (
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// maxAliases is how long a chain of aliases is followed.
const maxAliases = 16

// alias judges a subcommand that is not git's own. If no alias has its name it
// is another program, such as git-flow.
func (g *call) alias(name string, args []guard.Word) {
	name = strings.ToLower(name)
	body, ok := g.setting("alias." + name)
	if ok && !slices.Contains(g.aliases, name) { // git refuses a loop
		g.expand(name, body, args)
	} else if slices.ContainsFunc(g.given, func(s setting) bool { return s.unknownKey }) {
		g.report(unresolved, "runs git "+name+", which an unresolved setting may define")
	}
}

func (g *call) expand(name string, body guard.Word, args []guard.Word) {
	g.aliases = append(g.aliases, name)
	switch {
	case len(g.aliases) > maxAliases:
		g.report(guard.TooLarge, "git's aliases are nested too deeply")
	case body.Unknown:
		g.report(unresolved, "runs the alias "+name+", which can't be resolved")
	case strings.HasPrefix(body.Text, "!"):
		quoted := options.Quote(args...)
		g.shell(guard.Word{Text: "set -- " + quoted + "\n" + body.Text[1:] + " " + quoted})
	default:
		g.run(append(options.Split(body.Text), args...))
	}
}

// shell judges a script that git would run, with the folder and the settings
// that git would hand down to it.
func (g *call) shell(script guard.Word) {
	var setup string
	if g.Dir != "" {
		setup = "cd " + options.Quote(guard.Word{Text: g.Dir}) + "\n"
	}
	if len(g.given) > 0 {
		inherited, _ := g.Getenv("GIT_CONFIG_PARAMETERS")
		for _, s := range g.given {
			value := s.value.Text
			if s.value.Unknown {
				value = unresolvedValue
			}
			inherited.Text += " " + options.Quote(guard.Word{Text: s.key + "=" + value})
		}
		setup += "export GIT_CONFIG_PARAMETERS=" + options.Quote(inherited) + "\n"
	}
	if !script.Unknown {
		script.Text = setup + script.Text
	}
	g.Shell(script)
}

// runsOption judges the commands of rebase --exec and difftool --extcmd.
func (g *call) runsOption(l options.Line) {
	for _, script := range l.Values("exec", "extcmd") {
		g.shell(script)
	}
}

func (g *call) submodule(l options.Line) {
	switch action, rest := g.action(l); action {
	case "foreach":
		rest = options.Git("").Leading().Parse(rest).Operands
		if len(rest) == 1 {
			g.shell(rest[0])
		} else if len(rest) > 1 { // only the first word is shell text
			script := rest[0]
			script.Text += " " + options.Quote(rest[1:]...)
			g.shell(script)
		}
	case "deinit", "update":
		if options.Git("f,force").Parse(rest).Has("force") {
			g.report(discardFolder, "discards uncommitted changes in submodules")
		}
	}
}

func (g *call) bisect(l options.Line) {
	if len(l.Operands) > 1 && l.Operands[0].Text == "run" {
		g.shell(guard.Word{Text: options.Quote(l.Operands[1:]...)})
	}
}

func (g *call) forEachRepo(l options.Line) {
	args := options.Git("config=").Leading().Parse(l.Operands).Operands
	g.shell(guard.Word{Text: "git " + options.Quote(args...)})
}
