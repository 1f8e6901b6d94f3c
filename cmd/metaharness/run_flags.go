package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/google/shlex"
	"github.com/spf13/pflag"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/attach"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/console/machine"
	"github.com/metaharness/metaharness/internal/decide/policy"
	"github.com/metaharness/metaharness/internal/store/history"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/vendors"
	"github.com/metaharness/metaharness/internal/view/watch"
	"github.com/metaharness/metaharness/protocol"
)

// runFlags are the runner's options, and the flags that become some.
type runFlags struct {
	runner.Options
	vendor               vendorFlags
	hermetic             hermeticFlag
	promptFile           string
	policyFile           string
	forkPolicyFile       string
	allow, offer, failOn []string
	modelScript          string
	output               string
	json, dryRun         bool
	spans                spanFlags
	interrupts           watch.Interrupts
}

func (f *runFlags) register(set *pflag.FlagSet) {
	set.SortFlags = false
	set.StringVarP(&f.Prompt, "prompt", "p", "", "the prompt `TEXT`")
	set.StringVar(&f.promptFile, "prompt-file", "", "read the prompt from `FILE`; - is stdin")
	set.StringArrayVar(&f.PromptImages, "prompt-image", nil, "send the image in `FILE` with the prompt (repeatable)")
	set.BoolVar(&f.Stock, "stock", false, "give the agent its own tools and system prompt, and the workspace's instruction files, skills and subagents")
	f.hermetic.set = set
	set.VarPF(&f.hermetic, "hermetic", "", "shut out your own home, environment and settings: `MODE` is off, on or strict").NoOptDefVal = "on"
	set.StringVar((*string)(&f.Credentials), "credentials", "", "the one credential's `KIND`: operator-login (the default when hermetic), api-key, oauth-token, auth-token, bedrock, vertex, foundry or none")

	set.StringVar(&f.Workspace, "workspace", "", "work on a scratch copy of `DIR`, and record the changes as a patch")
	set.BoolVar(&f.KeepWorkspace, "keep-workspace", false, "keep that copy after the run")
	set.StringVar(&f.Cwd, "cwd", "", "work in `DIR` itself")

	f.registerTask(set)

	set.StringVar(&f.FrameFile, "frame", "", "allow only the operations in `FILE`, which frame seal has written")
	set.StringSliceVar(&f.allow, "allow", nil, "allow `OPS` such as file.edit, shell or tool:NAME, beside file.read, dir.list, search and task.todo; only --sandbox limits what a shell can reach")
	set.StringSliceVar(&f.offer, "offer", nil, "offer the model only the tools for `OPS`")
	set.StringArrayVar(&f.AddDirs, "add-dir", nil, "allow file operations in `DIR` too (repeatable)")
	set.StringVar((*string)(&f.Decisions), "decisions", "frame", "who decides calls: `MODE` is frame (by --allow or --frame), ask (you or your program) or observe (allow all)")

	set.StringVar(&f.policyFile, "policy", "", "judge calls by the policy in `FILE` (default: the built-in one when hermetic, else as for check)")
	set.BoolVar(&f.Enforce, "enforce", false, enforceUsage)

	set.BoolVar(&f.Sandbox, "sandbox", false, "confine the agent with bubblewrap: its workspace, no network, and no credential; implies --hermetic")
	set.StringVar(&f.Image, "image", "", "run the agent in a container of the image `REF`, confined as by --sandbox")
	set.StringVar(&f.Engine, "engine", "", "the `NAME` of the container engine: docker or podman (default: the one that answers)")
	set.StringVar(&f.Workdir, "workdir", "", "the `FOLDER` in the container where the agent works (default: the image's)")
	set.StringVar(&f.User, "user", "", "the container's `USER[:GROUP]` (default: the image's)")
	set.StringVar(&f.Memory, "memory", "", "the container's memory `LIMIT`, as in 4g")
	set.StringVar(&f.CPUs, "cpus", "", "the `NUMBER` of processors that the container may use")
	set.StringArrayVar(&f.Mounts, "mount", nil, "show `PATH` read-only in the sandbox (repeatable)")
	set.StringSliceVar(&f.AllowHosts, "allow-host", nil, "let the sandbox reach `NAME[:PORT]`, which may begin with *. or be * for the public network (repeatable)")

	set.StringVar(&f.Model, "model", "", "the model's `NAME`, for subagents too")
	set.StringVar(&f.Effort, "effort", "", "the reasoning `LEVEL`: low, medium, high, xhigh or max")
	set.IntVar(&f.MaxTurns, "max-turns", 0, "end a turn after `N` model requests")
	set.Float64Var(&f.MaxBudgetUSD, "max-budget-usd", 0, "end the run once it has cost `USD`")
	set.IntVar(&f.MaxTokensTotal, "max-tokens-total", 0, "end the run once it has used `N` tokens, in and out, cached or not")
	set.StringVar(&f.ModelEndpoint, "model-endpoint", "", "send model requests to `URL`; needs --credentials")
	set.StringVar(&f.modelScript, "model-script", "", "play the scripted model in `FILE` on loopback; demo is built in")

	set.Var(onceFlag{&f.SystemPromptFile}, "system-prompt-file", "replace the vendor's system prompt with `FILE`")
	set.Var(onceFlag{&f.Agents}, "agents", "define the subagents in the JSON `FILE`")
	set.StringArrayVar(&f.Context, "context", nil, "add `FILE` to the system prompt (repeatable)")
	set.StringArrayVar(&f.Env, "env", nil, "pass `NAME[=VALUE]` to the vendor and its shell (repeatable)")
	set.StringArrayVar(&f.MCPConfigs, "mcp-config", nil, "start the MCP servers in `FILE` (repeatable)")
	set.Var(onceFlag{&f.ToolsFile}, "tools", "offer the embedder's own tools in the JSON `FILE`, whose calls it answers on stdin")
	set.StringArrayVar(&f.PluginDirs, "plugin-dir", nil, "load the plugin in `DIR`, without its hooks and MCP servers (repeatable)")

	set.BoolVar(&f.Session, "session", false, "stay open between turns, until halt or the end of stdin")
	set.StringVar(&f.Resume, "resume", "", "go on from the run recorded in `DIR`, or the one with that id, or last")
	set.StringVar(&f.OutputSchema, "output-schema", "", "end with a structured answer that fits the JSON Schema in `FILE`")
	set.BoolVar(&f.Partial, "partial", false, "stream text as it is written")

	set.BoolVar(&f.Tape, "tape", false, "keep every request to the model, and every answer, in the record")
	set.StringVar(&f.Rerun, "rerun", "", "repeat the taped run in `RECORD` with no model; its tools run again, so say anew what the agent may do")
	set.StringVar(&f.ForkAt, "fork-at", "", "with --rerun, ask a live model from the answer that made `CALL`, which is an id or a number; -p adds a message there")
	set.StringVar(&f.ForkFrameFile, "fork-frame", "", "from the fork on, allow only the operations in `FILE`")
	set.StringVar(&f.forkPolicyFile, "fork-policy", "", "from the fork on, judge calls by the policy in `FILE`")

	f.vendor.register(set)
	set.StringArrayVar(&f.VendorArgs, "vendor-arg", nil, "add `ARG` to the vendor's command line, unless it would undo a control (repeatable)")
	set.BoolVar(&f.Install, "install", false, "fetch the tested version of the vendor if it is not installed")

	set.DurationVar(&f.Timeout, "timeout", 0, "end the run after this long")
	set.DurationVar(&f.IdleTimeout, "idle-timeout", runner.DefaultIdleTimeout, "end the run when the vendor is silent, or stdout unread, for this long")
	set.DurationVar(&f.DecisionTimeout, "decision-timeout", runner.DefaultDecisionTimeout, "deny a call that nobody decides in this long")
	set.DurationVar(&f.ToolTimeout, "tool-timeout", runner.DefaultToolTimeout, "fail a call of --tools that gets no answer in this long")
	registerApprovalTimeout(set, &f.ApprovalTimeout)
	set.DurationVar(&f.BackgroundTimeout, "background-timeout", runner.DefaultBackgroundTimeout, "end the run when only background commands have run for this long")
	set.StringSliceVar(&f.failOn, "fail-on", nil, "exit 5 on `CONDITION`, which is denial: a call was denied, or divergence: a rerun differs from its tape (repeatable)")

	set.StringVar(&f.RetainDir, "retain-dir", "", "put the record in `DIR` (default: a new folder under the state directory)")
	f.spans.register(set)
	set.StringVar(&f.output, "output", "auto", "`FORM` is jsonl, text, or auto: text when stdout is a terminal")
	set.BoolVar(&f.json, "json", false, "the same as --output jsonl")
	set.BoolVar(&f.dryRun, "dry-run", false, "print the launch plan as JSON, and start no run")
}

func (f *runFlags) registerTask(set *pflag.FlagSet) {
	set.StringVar(&f.Harbor, "harbor", "", "run the Harbor task in `DIR`: its image, instruction and verifier, with --stock and every tool admitted")
	set.StringVar(&f.Ref, "ref", "", "take the workspace as it is at this git branch, tag or `COMMIT`")
	set.StringVar(&f.Setup, "setup", "", "prepare the agent's world with the shell command `CMD`")
	set.DurationVar(&f.SetupTimeout, "setup-timeout", 0, "the time limit of the setup (default 10m)")
	set.StringVar(&f.Check, "check", "", "after the agent, exit 5 unless the shell command `CMD` passes")
	set.DurationVar(&f.CheckTimeout, "check-timeout", 0, "the time limit of the check (default 10m)")
	set.StringVar((*string)(&f.Grade), "grade", "", "`WHAT` of the agent's reaches the check: its patch (the default), its files, or its world with its processes")
	set.StringVar(&f.Hidden, "hidden", "", "lay the files in `DIR` over the workspace, before the check")
	set.StringArrayVar(&f.Restore, "restore", nil, "put the paths of `GLOB` back as they were, before the check (repeatable)")
	set.StringVar(&f.JUnit, "junit", "", "judge the check by the JUnit `REPORT` that it writes too; it may be a glob")
	set.StringArrayVar(&f.MustPass, "must-pass", nil, "want the `TEST` in that report, and passed (repeatable)")
	set.Float64Var(&f.PassAt, "pass-at", 0, "the lowest `SCORE` that passes (default 1)")
	set.StringArrayVar(&f.TaskEnv, "task-env", nil, "give `NAME=VALUE` to the setup, the solution and the check alone (repeatable)")
	set.StringSliceVar(&f.TaskAllowHosts, "task-allow-host", nil, "let those alone reach `NAME[:PORT]` (repeatable)")
	set.StringVar(&f.Solution, "solution", "", "run the shell command `CMD` in the agent's place, with no model")
	set.StringVar(&f.Regrade, "regrade", "", "check the work of the run recorded in `DIR` again, with no agent; or give its id, or last")
}

func (f *runFlags) options(set *pflag.FlagSet) (options runner.Options, err error) {
	if err := refuseEmpty(set); err != nil {
		return options, err
	}
	if f.json && f.output == "auto" {
		f.output = "jsonl"
	}
	if !slices.Contains([]string{"auto", "jsonl", "text"}, f.output) {
		return options, fmt.Errorf("%w: unknown value %q; use one of auto, jsonl, text",
			advice.Flag("output"), f.output)
	}
	options = f.Options
	options.Hermetic, options.Progress = protocol.HermeticMode(f.hermetic.value), os.Stderr
	if f.Harbor != "" && !set.Changed("decisions") {
		options.Decisions = "" // the runner admits all, unless --allow or --frame says what
	}
	if f.Harbor != "" && !set.Changed("stock") {
		options.Stock = !set.Changed("offer")
	}
	for _, name := range f.failOn {
		options.FailOn = append(options.FailOn, runner.Condition(strings.TrimSpace(name)))
	}
	for _, name := range f.allow {
		if tool, named := strings.CutPrefix(strings.TrimSpace(name), "tool:"); named {
			options.AllowTools = append(options.AllowTools, tool)
			continue
		}
		operation, err := protocol.ParseOperation(name)
		if err != nil {
			return options, fmt.Errorf("%w: %w", advice.Flag("allow"), err)
		}
		options.Allow = append(options.Allow, operation)
	}
	if set.Changed("offer") {
		options.Offer = []protocol.Op{}
	}
	for _, name := range f.offer {
		options.Offer = append(options.Offer, protocol.Op(strings.TrimSpace(name)))
	}
	if options.Vendor, err = f.vendor.command(); err != nil {
		return options, err
	}
	if err := f.loadPolicy(&options); err != nil {
		return options, err
	}
	if f.forkPolicyFile != "" {
		if options.ForkPolicy, err = policy.Load(f.forkPolicyFile); err != nil {
			return options, err
		}
	}
	options.Prompt, err = f.readPrompt()
	return options, err
}

func (f *runFlags) loadPolicy(options *runner.Options) error {
	found, err := f.findPolicy(options)
	if err == nil {
		options.Policy = policyWithConsole{found, machine.Console{Environ: os.Environ()}}
	}
	return err
}

// A policyWithConsole gives the runner the way to the approvers that the policy may name.
type policyWithConsole struct {
	*policy.Policy
	machine.Console
}

// findPolicy lets nothing ambient into a hermetic run, which a resumed one may be.
func (f *runFlags) findPolicy(options *runner.Options) (*policy.Policy, error) {
	mode, project := options.Hermetic, cmp.Or(f.Cwd, ".")
	isConfined := options.Harbor != "" || options.Sandbox || options.Image != ""
	if earlier := planOf(cmp.Or(options.Rerun, options.Resume)); earlier != nil && !isConfined {
		mode, project = cmp.Or(mode, earlier.Hermetic.Mode), cmp.Or(earlier.Workdir.Original(), project)
	}
	if mode != protocol.HermeticOff && (mode != "" || options.Resume+options.Regrade != "" || isConfined) {
		return policy.Load(f.policyFile)
	}
	dir, _ := realpath.Abs(cmp.Or(f.Workspace, project)) // the runner explains a bad one
	options.Enforce = options.Enforce || attach.Enforces(os.Environ(), dir)
	return attach.PolicySearch{Named: f.policyFile, Environ: os.Environ()}.Find(dir)
}

// planOf is nil for no record, and for a bad one, which is refused later.
func planOf(name string) (plan *adapter.LaunchPlan) {
	dir, err := history.Resolve(os.Getenv, name)
	if name == "" || err != nil {
		return nil
	}
	stored, err := os.ReadFile(filepath.Join(dir, record.Plan))
	if err != nil || json.Unmarshal(stored, &plan) != nil {
		return nil
	}
	return plan
}

// refuseEmpty catches an unset shell variable, which would otherwise switch a
// control off in silence, as in --frame "$FRAME".
func refuseEmpty(set *pflag.FlagSet) (err error) {
	set.Visit(func(flag *pflag.Flag) {
		switch value, kind := flag.Value.String(), flag.Value.Type(); {
		case kind == "string" && value == "" && flag.Name != "prompt":
			err = fmt.Errorf("--%s is empty; give it a value, or leave it out", flag.Name)
		case (value == "0" || value == "0s") && kind != "string" && flag.Name != "timeout":
			err = fmt.Errorf("--%s must be more than zero; leave it out for the default", flag.Name)
		}
	})
	return err
}

func (f *runFlags) readPrompt() (string, error) {
	var prompt []byte
	var err error
	switch {
	case f.promptFile == "":
		prompt, err = text.Decode([]byte(f.Prompt))
		if err != nil {
			return "", errors.New("--prompt is not UTF-8 text; check the terminal's encoding, or use --prompt-file")
		}
	case f.Prompt != "":
		return "", errors.New("there is a prompt in both --prompt and --prompt-file; give one of them")
	case f.promptFile == "-" && (f.Session || f.Decisions == protocol.DecideByAsking):
		return "", errors.New("--prompt-file - uses up stdin, which --session and --decisions ask need for commands; put the prompt in a file")
	default:
		prompt, err = readFileOrStdin(f.promptFile)
	}
	if err != nil {
		return "", fmt.Errorf("%w %w", advice.Flag("prompt-file"), err)
	}
	return string(prompt), nil
}

// onceFlag names a file that a second one would replace in silence.
type onceFlag struct{ file *string }

func (o onceFlag) String() string { return *o.file }
func (onceFlag) Type() string     { return "string" }

func (o onceFlag) Set(file string) error {
	if *o.file != "" {
		return fmt.Errorf("it takes one file, and has %s already; join the two", *o.file)
	}
	*o.file = file
	return nil
}

// hermeticFlag takes its value after a space too, which pflag leaves among the
// arguments when a value is optional.
type hermeticFlag struct {
	set   *pflag.FlagSet
	value string
	next  int // the index of the argument that follows the flag
}

func (h *hermeticFlag) String() string { return h.value }
func (*hermeticFlag) Type() string     { return "string" }

func (h *hermeticFlag) Set(value string) error {
	h.value, h.next = value, h.set.NArg()
	return nil
}

func (h *hermeticFlag) takeValue(args []string) []string {
	if h.value != "on" || len(args) < 2 || h.next >= len(args) || slices.Contains(vendors.Kinds(), args[h.next]) || strings.Contains(args[h.next], " ") {
		return args
	}
	h.value = args[h.next]
	return slices.Delete(args, h.next, h.next+1)
}

// vendorFlags name the vendor's binary.
type vendorFlags struct{ bin, cmd string }

func (v *vendorFlags) register(set *pflag.FlagSet) {
	set.StringVar(&v.bin, "vendor-bin", "", "the vendor's binary at `PATH` (default: the one that install fetched, else the one on PATH)")
	set.StringVar(&v.cmd, "vendor-cmd", "", "a `COMMAND` that starts the vendor, split as a shell would")
}

// registerOwn is for a verb about the user's own Claude Code.
func (v *vendorFlags) registerOwn(set *pflag.FlagSet) {
	v.register(set)
	set.Lookup("vendor-bin").Usage = "the vendor's binary at `PATH` (default: the one on PATH, else the one that install fetched)"
}

func (v *vendorFlags) command() ([]string, error) {
	switch {
	case v.bin != "" && v.cmd != "":
		return nil, fmt.Errorf("%w and --vendor-cmd both name the vendor; give one of them", advice.Flag("vendor-bin"))
	case v.bin != "":
		return []string{v.bin}, nil
	case v.cmd == "":
		return nil, nil
	}
	words, err := shlex.Split(v.cmd)
	if err != nil || len(words) == 0 {
		return nil, fmt.Errorf("%w %q is not a command; check its quotes", advice.Flag("vendor-cmd"), v.cmd)
	}
	return words, nil
}
