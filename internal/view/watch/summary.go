package watch

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/shell"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/view/calltext"
	"github.com/metaharness/metaharness/protocol"
)

func (s *screen) field(name, format string, args ...any) {
	s.line("%s %s", s.paint(bold, fmt.Sprintf("%-7s", name)), fmt.Sprintf(format, args...))
}

func (s *screen) summarize(result runner.Result) {
	s.line("")
	if ended := s.ended; ended != nil {
		if answer := calltext.StructuredAnswer(ended); answer != nil {
			s.field("answer", "")
			s.quote(string(answer))
		}
		s.field("cost", "%s", s.cost(ended, result.Rerun))
	}
	for _, swap := range s.swaps {
		s.field("model", "%s", s.paint(yellow, oneLine(swap)))
	}
	if result.Rerun != nil {
		s.showRerun(result.Rerun)
	}
	if result.Floor != nil {
		s.showFloor(result.Floor)
	}
	if result.Grade != nil {
		s.showGrade(result.Grade, filepath.Join(result.RecordDir, record.CheckLog))
	}
	s.field("record", "%s", oneLine(result.RecordDir))
	if s.Options.Tape && s.Options.Rerun == "" {
		s.field("tape", "to repeat the run for free, give its record to --rerun, with what the agent may do")
	}
	if result.Patch != "" && result.Original != "" {
		s.field("patch", "git -C %s apply %s", quoted(result.Original), quoted(result.Patch))
	} else if result.Patch != "" {
		s.field("patch", "git apply %s", quoted(result.Patch))
	}
	if result.Workspace != "" {
		s.field("kept", "%s", oneLine(result.Workspace))
	}
	if s.run != nil { // a record lacks the flags that this goes by
		s.suggest(result.Original)
	}
	color := green
	if result.ExitCode != protocol.ExitOK {
		color = red
	}
	s.field("exit", "%s", s.paint(color, fmt.Sprintf("%d, %s", result.ExitCode, or(result.Detail, string(result.Reason)))))
}

func (s *screen) cost(ended *protocol.SessionEnded, rerun *protocol.Rerun) string {
	if rerun != nil && rerun.Played > 0 && rerun.Live == 0 {
		return "nothing: the tape answered"
	}
	words := "not reported"
	if ended.TotalCostUSD != nil {
		words = fmt.Sprintf("$%.4f", *ended.TotalCostUSD)
	}
	if u := ended.Usage; u != nil && u.InputTokens != nil && u.OutputTokens != nil {
		in := u.Total() - *u.OutputTokens
		words += fmt.Sprintf(" for %d tokens in and %d out", in, *u.OutputTokens)
	}
	if s.Scripted {
		words += " (the vendor's figure; a scripted model is free)"
	}
	return words
}

func (s *screen) showRerun(rerun *protocol.Rerun) {
	words := fmt.Sprintf("of %s: the tape answered %d of %d requests", rerun.Of, rerun.Played, rerun.Played+rerun.Live)
	if rerun.First == nil {
		words += ", and nothing diverged"
	}
	if rerun.Noise > 0 {
		words += fmt.Sprintf(" (outcomes that differ only in noise: %d)", rerun.Noise)
	}
	s.field("rerun", "%s", oneLine(words))
	if rerun.First != nil {
		s.field("differs", "%s", s.paint(yellow, oneLine(rerun.First.Detail)))
	}
	if rerun.Divergences > 1 {
		s.line("        that is the first of %d divergences", rerun.Divergences)
	}
}

func (s *screen) showGrade(grade *protocol.Grade, log string) {
	color, words := red, grade.Detail
	if grade.Status == protocol.GradePassed {
		color = green
	}
	if grade.Score != nil {
		words = text.Clauses(fmt.Sprint("score ", *grade.Score), words)
	}
	s.field("check", "%s: %s", s.paint(color, oneLine(string(grade.Status))), oneLine(words))
	if grade.Status != protocol.GradePassed && realpath.Exists(log) {
		s.line("        its output is in %s", oneLine(log))
	}
	for _, flag := range grade.Flags {
		s.field("flagged", "%s", s.paint(yellow, oneLine(flag.Detail)))
	}
}

func (s *screen) showFloor(floor *protocol.Floor) {
	held, required := 0, 0
	for _, row := range floor.Rows {
		if row.Gating {
			required++
			if row.Verdict == protocol.OK {
				held++
			}
		}
	}
	color := map[protocol.Verdict]string{protocol.OK: green, protocol.Unknown: yellow, protocol.Gap: red}[floor.Verdict]
	s.field("floor", "%s: %d of %d required checks hold", s.paint(color, oneLine(string(floor.Verdict))), held, required)
	for _, row := range floor.Rows {
		// With a gap, the rows that were never reached only bury it.
		if row.Gating && row.Verdict == floor.Verdict && row.Verdict != protocol.OK {
			s.line("        %s", oneLine(fmt.Sprintf("%-3s %s: %s", row.Row, row.Verdict, row.Detail)))
		}
	}
}

// suggest gives the flags that would have admitted the denied calls.
func (s *screen) suggest(original string) {
	var flags []string
	if denied := s.refusals.operations; len(denied) > 0 {
		allow := "--allow " + quoted(strings.Join(denied, ","))
		switch {
		case s.Options.FrameFile == "":
			flags = append(flags, allow)
		case slices.ContainsFunc(denied, func(name string) bool { return strings.HasPrefix(name, "tool:") }):
			s.field("denied", "a frame admits no tool by name; to admit that, replace --frame with %s", allow)
		default:
			s.field("denied", "to admit that, add %s to the frame's operations and seal it again, or replace --frame with %s",
				oneLine(strings.Join(denied, ", ")), allow)
		}
	}
	// What lies beside a scratch workspace is gone with the run.
	own := []string{s.cwd}
	if strings.HasPrefix(filepath.Base(filepath.Dir(s.cwd)), "metaharness-") {
		own = []string{filepath.Dir(s.cwd)}
	}
	own = append(own, original) // the agent has its copy
	for _, dir := range s.Options.AddDirs {
		if real, err := realpath.Abs(dir); err == nil {
			own = append(own, real)
		}
	}
	for _, dir := range s.refusals.paths {
		if dir != "/" && !realpath.WithinAny(own, dir) {
			flags = append(flags, "--add-dir "+quoted(dir))
		}
	}
	if len(flags) > 0 {
		s.field("denied", "to admit that, add %s", strings.Join(flags, " "))
	}
	if slices.Contains(s.refusals.operations, string(protocol.Shell)) && !s.Options.Sandbox {
		s.line("        (path limits don't bind an admitted shell)")
	}
}

// quoted is safe to paste into a shell.
func quoted(word string) string { return oneLine(shell.Quote(word)) }
