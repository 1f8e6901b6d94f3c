package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/internal/world/container"
	"github.com/metaharness/metaharness/protocol"
)

// The limits that hold unless [Options] sets others.
const (
	DefaultIdleTimeout       = 15 * time.Minute
	DefaultDecisionTimeout   = 10 * time.Minute
	DefaultApprovalTimeout   = 120 * time.Second
	DefaultBackgroundTimeout = 10 * time.Minute
	DefaultToolTimeout       = 10 * time.Minute
)

const longestDecisionTimeout = 24 * time.Hour

// Options describes a run. Each field is the flag of `metaharness run` with
// the same name, and errors speak of it as that flag.
type Options struct {
	Prompt       string
	PromptImages []string // files
	Stock        bool
	Hermetic     protocol.HermeticMode // empty: off, or that of the resumed run
	Credentials  adapter.CredentialKind

	Workspace     string // work on a scratch copy of this folder
	KeepWorkspace bool
	Cwd           string // work in this folder itself
	// Seeds are files, by relative path, for the folder of a hermetic run that
	// has neither Workspace nor Cwd.
	Seeds map[string]string

	Task
	// Regrade is the record of an earlier run, whose work is checked again with no agent.
	Regrade string

	Tape bool
	// Rerun is the record of a taped run, whose tape answers in the model's place. It implies Tape.
	Rerun string
	// ForkAt is a call of that run, by its id or number. From the answer that made it, a live model
	// is asked, with Prompt as a further message, and these two take the place of the frame and the policy.
	ForkAt        string
	ForkFrameFile string
	ForkPolicy    Policy

	Decisions  protocol.DecisionMode // empty: by frame
	Frame      *protocol.Frame       // sealed
	FrameFile  string                // loaded in place of Frame, and pinned
	Allow      []protocol.Operation  // added to the default, in place of a frame
	AllowTools []string              // admitted by the vendor's name for them, as by --allow tool:NAME
	Offer      []protocol.Op         // nil: all
	AddDirs    []string
	// Attended records the answers to held calls as a person's.
	Attended bool
	// Decide answers each held call, in a goroutine of its own, and implies Decisions by asking. A call
	// is denied if Decide panics, or outlasts the time-out. ctx ends when the call is no longer held.
	Decide func(ctx context.Context, call protocol.ToolRequested) protocol.Decision

	Tools     []Tool // the embedder's own
	ToolsFile string // more of them, as --tools has them

	// Policy finds what calls would do, and stops none without Enforce. A run
	// that has one is also written to the user's journal.
	Policy  Policy
	Enforce bool

	Sandbox bool // implies a hermetic run
	// Image confines the run in a container, with or without Sandbox.
	Image              string
	Engine             string // empty: the one that answers
	Workdir            string // empty: the image's
	User, Memory, CPUs string
	Mounts             []string // read-only
	AllowHosts         []string

	Model          string
	Effort         string
	MaxTurns       int
	MaxBudgetUSD   float64
	MaxTokensTotal int
	ModelEndpoint  string

	SystemPromptFile string
	Agents           string   // a file
	Context          []string // files
	Env              []string // NAME=VALUE, or NAME for the operator's value
	MCPConfigs       []string // files
	PluginDirs       []string

	Session      bool
	Resume       string // the record of an earlier run
	OutputSchema string // a file
	Partial      bool

	// Vendor is the command that starts the vendor. Without one, it is the
	// installed pin, or else the vendor's program on PATH.
	Vendor     []string
	VendorArgs []string
	Install    bool      // fetch the pin if it is not installed
	Progress   io.Writer // of that fetch

	Timeout           time.Duration // zero: none
	IdleTimeout       time.Duration
	DecisionTimeout   time.Duration
	ApprovalTimeout   time.Duration
	BackgroundTimeout time.Duration
	ToolTimeout       time.Duration

	FailOn []Condition
	// NeedsReader has a run count as finished only if its reader took the events up to
	// the last turn's end. The record is then not sealed before it has.
	NeedsReader bool

	RetainDir string // empty: a new folder under the state directory

	// Environ is the operator's environment. Nil means this process's.
	Environ []string
}

func (o *Options) fillDefaults() {
	if o.confined() {
		o.Hermetic = cmp.Or(o.Hermetic, protocol.HermeticOn)
	}
	o.Hermetic = cmp.Or(o.Hermetic, protocol.HermeticOff)
	o.Decisions = cmp.Or(o.Decisions, protocol.DecideByFrame)
	o.ToolTimeout = cmp.Or(o.ToolTimeout, DefaultToolTimeout)
	o.IdleTimeout = cmp.Or(o.IdleTimeout, DefaultIdleTimeout)
	o.DecisionTimeout = cmp.Or(o.DecisionTimeout, DefaultDecisionTimeout)
	o.ApprovalTimeout = cmp.Or(o.ApprovalTimeout, DefaultApprovalTimeout)
	o.BackgroundTimeout = cmp.Or(o.BackgroundTimeout, DefaultBackgroundTimeout)
	if o.Progress == nil {
		o.Progress = io.Discard
	}
}

func (o *Options) confined() bool { return o.Sandbox || o.Image != "" }

func (o *Options) hasFrame() bool { return o.Frame != nil || o.FrameFile != "" }

type rule struct {
	broken bool
	flag   advice.Flag // for the %w in fix
	fix    string
}

// validate finds what is wrong without looking at any file.
func (o *Options) validate() error {
	problems := []error{
		oneOf("hermetic", o.Hermetic, protocol.HermeticOff, protocol.HermeticOn, protocol.HermeticStrict),
		oneOf("decisions", o.Decisions, protocol.DecideByFrame, protocol.DecideByAsking, protocol.DecideByObserve),
		oneOf("credentials", o.Credentials, adapter.CredentialKinds()...),
		checkEndpoint(o.ModelEndpoint),
	}
	for _, op := range o.Offer {
		problems = append(problems, oneOf("offer", op, protocol.Ops()...))
	}
	for _, operation := range o.Allow {
		problems = append(problems, flagError("allow", operation.Validate()))
	}
	problems = append(problems, oneOf("engine", o.Engine, container.Engines()...))
	for _, condition := range o.FailOn {
		problems = append(problems, oneOf("fail-on", cmp.Or(condition, `""`), Conditions()...))
	}
	allows := len(o.Allow)+len(o.AllowTools) > 0
	inPlace := o.Cwd != "" || o.Workspace == "" && o.Hermetic == protocol.HermeticOff
	problems = append(problems, oneOf("grade", o.Grade, GradePatch, GradeFiles, GradeWorld))
	rules := []rule{
		{strings.TrimSpace(o.Prompt) == "" && !o.Session && !o.agentless(), "", `there is no prompt; give one with -p "…" or --prompt-file FILE`},
		{len(o.Prompt) > textfile.MaxSize, "", fmt.Sprintf("the prompt is over the limit of %d MiB; put the bulk in the workspace for the agent to read", textfile.MaxSize>>20)},
		{o.Workspace != "" && o.Cwd != "", "workspace", "%w works on a copy and --cwd works in place; give one of them"},
		{o.KeepWorkspace && inPlace, "keep-workspace", "%w keeps a scratch copy, and this run works in place; add --workspace DIR"},
		{o.Frame != nil && o.FrameFile != "", "", "Frame and FrameFile are both set; give one of them"},
		{o.hasFrame() && allows, "allow", "%w would widen the sealed --frame; add the operations to the frame and seal it again, or drop --frame"},
		{o.Decisions == protocol.DecideByObserve && (o.hasFrame() || allows), "decisions", "%w observe allows every call, so --frame or --allow would go unenforced; drop one or the other"},
		{o.Decide != nil && o.Decisions != protocol.DecideByAsking && !o.Enforce, "", "Decide would never be asked, since Decisions is " + string(o.Decisions) + "; leave one of them out"},
		{o.ModelEndpoint != "" && o.Credentials == "", "model-endpoint", "%w needs an explicit --credentials, so that no credential goes there by default; use none for a placeholder key"},
		{o.Sandbox && o.Hermetic == protocol.HermeticOff, "sandbox", "%w hides your home, which a run that is not hermetic needs; give --hermetic"},
		{!o.confined() && len(o.Mounts)+len(o.AllowHosts) > 0, "mount", "%w and --allow-host open parts of a sandbox, and without one nothing is closed; add --sandbox"},
		{o.Install && len(o.Vendor) > 0, "install", "%w fetches the pinned binary, and --vendor-bin or --vendor-cmd names another; give one of them"},
		{o.Image != "" && o.Hermetic == protocol.HermeticOff, "image", "%w hides your home, which a run that is not hermetic needs; give --hermetic"},
		{o.Image != "" && o.Cwd != "", "cwd", "%w is a folder of this machine's; in an image, use --workspace for a copy of it, or --workdir for the image's own"},
		{o.Image == "" && o.Engine+o.Workdir+o.User+o.Memory+o.CPUs != "", "image", "--engine, --workdir, --user, --memory and --cpus are for a container; add %w REF"},
		{o.Workdir != "" && (!path.IsAbs(o.Workdir) || path.Clean(o.Workdir) == "/"), "workdir", "%w must be an absolute path below /, such as /app"},
		{o.MaxTokensTotal < 0, "max-tokens-total", "%w must be a positive number"},
		{o.BackgroundTimeout < 0, "background-timeout", "%w must be positive, such as 90s or 10m"},
		{o.Stock && o.Offer != nil, "offer", "%w narrows the tools, and --stock offers the vendor's own; give one of them"},
		{len(o.PromptImages) > 0 && o.Prompt == "", "prompt-image", "%w goes with the prompt, and there is none; add -p, or send it in message.inject"},
		{slices.Contains(o.AllowTools, ""), "allow", "%w tool: names no tool; write tool:NAME"},
		{o.MaxTurns < 0, "max-turns", "%w must be a positive number"},
		{!(o.MaxBudgetUSD >= 0) || math.IsInf(o.MaxBudgetUSD, 0), "max-budget-usd", "%w must be a positive amount, such as 2.50"},
		{min(o.Timeout, o.IdleTimeout, o.DecisionTimeout, o.ApprovalTimeout) < 0, "timeout", "%w, --idle-timeout, --decision-timeout and --approval-timeout must be positive, such as 90s or 10m"},
		{max(o.DecisionTimeout, o.ApprovalTimeout) > longestDecisionTimeout, "decision-timeout", "%w and --approval-timeout can be at most 24h"},
		{o.ToolTimeout < 0, "tool-timeout", "%w must be positive, such as 90s or 10m"},
		{o.Enforce && o.Policy == nil, "", "Enforce is set and there is no Policy; package hermetic/policy loads one"},
	}
	return cmp.Or(cmp.Or(problems...), firstBroken(append(rules, o.taskRules(inPlace)...)))
}

func firstBroken(rules []rule) error {
	for _, rule := range rules {
		switch {
		case rule.broken && rule.flag == "":
			return errors.New(rule.fix)
		case rule.broken:
			return fmt.Errorf(rule.fix, rule.flag)
		}
	}
	return nil
}

func oneOf[S ~string](flag advice.Flag, value S, known ...S) error {
	if value == "" || slices.Contains(known, value) {
		return nil
	}
	return fmt.Errorf("%w: unknown value %q; use one of %s", flag, value, text.List(known))
}

func checkEndpoint(endpoint string) error {
	u, err := url.Parse(endpoint)
	switch {
	case endpoint == "":
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return fmt.Errorf("%w must be an http or https URL, such as http://127.0.0.1:8080",
			advice.Flag("model-endpoint"))
	case u.User != nil:
		return fmt.Errorf("%w holds a user or password, which would end up in the record; pass it with --credentials auth-token",
			advice.Flag("model-endpoint"))
	}
	return nil
}

func flagError(flag advice.Flag, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w %w", flag, err)
}
