package claude

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/advice"
)

// refusedFlags are those that would undo a control, by the reason.
var refusedFlags = map[string]string{
	"it would switch off the hook or the permission prompt": `--bare --safe-mode --dangerously-skip-permissions
		--allow-dangerously-skip-permissions --permission-mode --permission-prompt-tool --permission-prompts
		--enable-auto-mode --plan-mode-required --allowedTools --allowed-tools`,
	"it would load what runs with no decision": `--settings --setting-sources --managed-settings --project-config-root
		--plugin-url --init --init-only --maintenance --channels --dangerously-load-development-channels --chrome --ide --file`,
	"the run speaks to the vendor through it": `-p --print --input-format --output-format --verbose --replay-user-messages
		--no-session-persistence --messaging-socket-path -h --help -v --version --`,
	"the agent would work outside the run": `--bg --background --cloud --remote --remote-control --rc --teleport --desktop
		--environment --sdk-url --tmux -w --worktree --cwd`,
	"use --stock or --offer":   "--tools",
	"use --resume":             "-c --continue -r --resume --from-pr --fork-session",
	"use --plugin-dir":         "--plugin-dir --plugin-dir-no-mcp",
	"use --mcp-config":         "--mcp-config",
	"use --add-dir":            "--add-dir",
	"use --agents":             "--agents",
	"use --output-schema":      "--json-schema",
	"use --partial":            "--include-partial-messages",
	"use --model":              "--model",
	"use --system-prompt-file": "--system-prompt --system-prompt-file",
	"use --context":            "--append-system-prompt --append-system-prompt-file",
}

// whyRefused is empty for a word that is none of those flags.
func whyRefused(word string) (flag, why string) {
	flag, _, _ = strings.Cut(word, "=")
	if len(flag) > len("-p") && flag[0] == '-' && flag[1] != '-' {
		flag = flag[:len("-p")] // its value or more letters follow
	}
	for reason, listed := range refusedFlags {
		if slices.Contains(strings.Fields(listed), flag) {
			return flag, reason
		}
	}
	return flag, ""
}

// planVendorArgs comes last, so that it knows the flags that we set.
func (l *launch) planVendorArgs() error {
	ours := l.plan.Argv[len(l.host.Vendor):]
	words := argumentsOf(l.host.Vendor)
	for i, word := range words {
		// What --vendor-cmd could always add stays, unless we would override it.
		flag, why := whyRefused(word)
		if strings.HasPrefix(flag, "-") && slices.Contains(ours, flag) || why != "" && !strings.HasPrefix(why, "use ") {
			return fmt.Errorf("%w: %s is refused: %s", advice.Flag("vendor-cmd"), flag, cmp.Or(why, "the run sets it"))
		}
		if l.hermetic && startsUndeclared(flag, words[i:]) {
			return fmt.Errorf("%w: %s is refused in a hermetic run, since it could start what the run did not declare: %s",
				advice.Flag("vendor-cmd"), flag, why)
		}
	}
	for i, word := range l.spec.VendorArgs {
		flag, why := whyRefused(word)
		switch {
		case why != "":
		case strings.HasPrefix(flag, "-") && slices.Contains(ours, flag):
			why = "the run sets it"
		case i == 0 && !strings.HasPrefix(flag, "-"):
			why = "the vendor would take it for a prompt or a command; begin with a flag"
		default:
			continue
		}
		return fmt.Errorf("%w %s is refused: %s", advice.Flag("vendor-arg"), flag, why)
	}
	l.arg(l.spec.VendorArgs...)
	return nil
}

// startsUndeclared takes a flag, and the words from that one on.
func startsUndeclared(flag string, words []string) bool {
	if flag != "--agents" {
		return flag == "--mcp-config" || flag == "--plugin-dir" || flag == "--plugin-dir-no-mcp"
	}
	_, agents, joined := strings.Cut(words[0], "=")
	if !joined && len(words) > 1 {
		agents = words[1]
	}
	isFile := !strings.HasPrefix(strings.TrimSpace(agents), "{")
	var defined map[string]struct {
		Servers jsontext.Value `json:"mcpServers"`
	}
	if isFile || !decode([]byte(agents), &defined) {
		return true
	}
	for _, agent := range defined {
		if agent.Servers != nil {
			return true
		}
	}
	return false
}

// argumentsOf leaves out the words of a wrapper, as in "env -i claude".
func argumentsOf(command []string) []string {
	for i, word := range slices.Backward(command) {
		if name := path.Base(word); name == identity.ID || name == "cli.js" || strings.HasPrefix(name, "claude-code") {
			return command[i+1:]
		}
	}
	return slices.DeleteFunc(slices.Clone(command), func(word string) bool { return !strings.HasPrefix(word, "--") || word == "--" })
}
