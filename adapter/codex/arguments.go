package codex

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/advice"
)

// refusedFlags would undo a control, or are lost on the app server. A * stands for any ending.
var refusedFlags = strings.Fields(`--listen --ws-* --remote* --code-mode-host --cloud* --startup-* --print-startup-config
	--analytics-default-enabled --dangerously-* --yolo --full-auto --approve-for-me --search --worktree --add-dir --oss
	--local-provider --profile -p --sandbox -s --ask-for-approval -a --cd -C --model -m --image -i`)

// controlledKeys are the settings that a run relies on, beside those that it sets in every case.
var controlledKeys = strings.Fields(`hooks projects project_root_markers project_doc_* mcp_* notify otel profile*
	approval* auto_review sandbox_* permissions default_permissions shell_environment_policy allow_login_shell zsh_path
	model model_provider* model_catalog_json model_instructions_file instructions developer_instructions *_base_url
	forced_* experimental_* plugins marketplaces apps memories skills agents
	web_search tools.web_search sqlite_home log_dir
	features.hooks features.codex_hooks features.connectors features.web_search* features.standalone_web_search
	features.imagegen* features.memor* features.config_tools features.shell_snapshot* features.non_prefixed_mcp_tool_names
	features.guardian* features.*_permission* features.code_mode_host`)

// planArguments checks the operator's own words and makes the command line.
func (l *launch) planArguments() error {
	// The words before the program are those of a wrapper, such as npx.
	command := l.host.Vendor
	program := slices.IndexFunc(command, func(word string) bool { return strings.HasPrefix(path.Base(word), "codex") })
	start := min(len(command), max(program, 0)+1)
	if err := l.checkWords("vendor-cmd", command[start:]); err != nil {
		return err
	}
	for i, word := range l.spec.VendorArgs {
		isValue := i > 0 && strings.HasPrefix(l.spec.VendorArgs[i-1], "-") && !strings.Contains(l.spec.VendorArgs[i-1], "=")
		if word == "--" || !isValue && !strings.HasPrefix(word, "-") {
			return fmt.Errorf("%w %s: it is neither a flag nor a flag's value; give each word a --vendor-arg of its own",
				advice.Flag("vendor-arg"), word)
		}
	}
	others, features := partFeatures(command[start:])
	server := []string{"app-server", "--strict-config", "--enable", "hooks"}
	l.plan.Argv = slices.Concat(command[:start], others, server, features, l.spec.VendorArgs)
	return l.checkWords("vendor-arg", l.spec.VendorArgs)
}

func (l *launch) checkWords(ours advice.Flag, words []string) error {
	for i, word := range words {
		flag, value := splitFlag(word)
		if value == "" && i+1 < len(words) {
			value = words[i+1]
		}
		key, _, _ := strings.Cut(value, "=")
		refused := ""
		switch {
		case slices.ContainsFunc(refusedFlags, func(pattern string) bool { return matches(pattern, flag) }):
			refused = flag
		case (flag == "-c" || flag == "--config") && l.reliesOn(key),
			(flag == "--enable" || flag == "--disable") && l.reliesOn("features."+key):
			refused = flag + " " + key
		}
		if refused != "" {
			return fmt.Errorf("%w: %s would undo a control, or set what the run sets; leave it out, "+
				"and see `metaharness run --help` for a flag of ours", ours, refused)
		}
	}
	return nil
}

// partFeatures takes out --enable and --disable, which Codex forgets before a
// subcommand that has one too (live: codex/arguments).
func partFeatures(words []string) (others, features []string) {
	for i, word := range words {
		isValue := i > 0 && (words[i-1] == "--enable" || words[i-1] == "--disable")
		if flag, _ := splitFlag(word); isValue || flag == "--enable" || flag == "--disable" {
			features = append(features, word)
		} else {
			others = append(others, word)
		}
	}
	return others, features
}

// splitFlag reads --name=value, -xvalue and -x=value. The flag is empty for any other word.
func splitFlag(word string) (flag, value string) {
	switch {
	case strings.HasPrefix(word, "--"):
		flag, value, _ = strings.Cut(word, "=")
	case strings.HasPrefix(word, "-") && len(word) > 1:
		flag, value = word[:2], strings.TrimPrefix(word[2:], "=")
	}
	return flag, value
}

// reliesOn reports whether a dotted key is one of ours, lies within one, or holds one.
func (l *launch) reliesOn(key string) bool {
	given := strings.Split(strings.NewReplacer(`"`, "", "'", "", " ", "", "\t", "").Replace(key), ".")
	ours := slices.AppendSeq(slices.Clone(controlledKeys), maps.Keys(l.config))
	for line := range strings.Lines(l.switches()) {
		ours = append(ours, strings.Fields(line)[0])
	}
	// The limits of subagents are plain keys beside their roles.
	isLimit := len(given) == 2 && given[0] == "agents" && strings.HasPrefix(given[1], "max_")
	return !isLimit && slices.ContainsFunc(ours, func(own string) bool {
		patterns := strings.Split(own, ".")
		shared := min(len(patterns), len(given))
		return slices.EqualFunc(patterns[:shared], given[:shared], matches)
	})
}

func matches(pattern, word string) bool {
	matched, _ := path.Match(pattern, word) // the patterns are ours, and well formed
	return matched
}
