package policy

import (
	"fmt"
	"slices"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/hermetic/runner"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/files"
	"github.com/metaharness/metaharness/internal/decide/guard/git"
	"github.com/metaharness/metaharness/internal/decide/guard/shell"
	"github.com/metaharness/metaharness/internal/decide/guard/sql"
	"github.com/metaharness/metaharness/internal/decide/guard/terraform"
	"github.com/metaharness/metaharness/protocol"
)

// Judge reads an agent's call.
func (p *Policy) Judge(call adapter.Call, site runner.Site) protocol.Findings {
	return p.scan(call.Resources(), site, call.Dir, func(s *guard.Scan, resources []string) {
		switch call.Operation.Op {
		case protocol.Shell:
			shell.Script(s, call.Command, p.commands(s))
		case protocol.MCPCall:
			p.readArguments(s, call.Input, resources)
		}
		for _, use := range call.Paths {
			files.Access(s, use.Path, use.Write)
			p.checkInstructions(s, func(s *guard.Scan) { files.Access(s, use.Path, use.Write) })
		}
	})
}

// JudgeArgv reads a command that no shell will. Plan is the JSON of the saved
// plan that it would apply, or nil.
func (p *Policy) JudgeArgv(resource string, argv []string, plan []byte, stdin guard.Input, site runner.Site, dir string) protocol.Findings {
	return p.scan([]string{resource}, site, dir, func(s *guard.Scan, _ []string) {
		s.Plan, s.Stdin = plan, stdin
		shell.Argv(s, argv, p.commands(s))
	})
}

// JudgeSQL reads statements.
func (p *Policy) JudgeSQL(statements string, site runner.Site, dir string) protocol.Findings {
	return p.scan(nil, site, dir, func(s *guard.Scan, _ []string) { sql.Text(s, statements) })
}

// JudgePlan reads the JSON of a Terraform or OpenTofu plan.
func (p *Policy) JudgePlan(plan []byte) protocol.Findings {
	return p.scan(nil, runner.Site{}, "", func(s *guard.Scan, _ []string) { terraform.Plan(s, plan) })
}

func (p *Policy) scan(resources []string, site runner.Site, dir string, read func(*guard.Scan, []string)) protocol.Findings {
	if p.Resource != "" {
		resources = append([]string{p.Resource}, resources...)
	}
	s := &guard.Scan{Site: p.site(site, dir)}
	func() {
		defer func() {
			if cause := recover(); cause != nil {
				s.Report(guardFailed, "", fmt.Sprintf("a guard crashed on it (%v)", cause))
			}
		}()
		read(s, resources)
	}()
	for i, finding := range s.Findings {
		s.Findings[i] = p.bind(finding, resources)
	}
	if p.broken != nil {
		s.Report(invalid, "", p.broken.Error())
	}
	return s.Findings
}

// commands puts each command to every guard.
func (p *Policy) commands(s *guard.Scan) func(guard.Command) {
	return func(c guard.Command) {
		p.checkInstructions(s, func(s *guard.Scan) { files.Check(s, c) })
		before := len(s.Findings)
		files.Check(s, c)
		if slices.ContainsFunc(p.user.Commands, func(r commandRule) bool { return r.exempts(c) }) {
			// An exemption is for what the command does, not for the paths that it reaches.
			kept := slices.DeleteFunc(s.Findings[before:], func(f protocol.Finding) bool {
				return f.Code != files.SelfProtection.Code && f.Code != files.Protected.Code &&
					f.Code != files.ProtectedListed.Code && f.Code != files.Secret.Code
			})
			s.Findings = s.Findings[:before+len(kept)]
		} else {
			git.Check(s, c)
			sql.Check(s, c)
			terraform.Check(s, c)
			for _, rule := range p.user.Commands {
				rule.check(s, c)
			}
		}
		for _, repository := range p.repository {
			for _, rule := range repository.Commands {
				rule.check(s, c)
			}
		}
	}
}

// checkInstructions has the files guard protect them, under a code of their own.
func (p *Policy) checkInstructions(s *guard.Scan, check func(*guard.Scan)) {
	if len(p.Instructions) == 0 {
		return
	}
	apart := &guard.Scan{Site: s.Site}
	apart.Protected = nil
	for _, path := range slices.Concat(p.Instructions, resolvedAll(p.Instructions...)) {
		apart.Protected = append(apart.Protected, literal(path))
	}
	check(apart)
	for _, f := range apart.Findings {
		if f.Code == files.Protected.Code {
			s.Report(instructions, f.Part, "it would change an instruction file that this session has loaded")
		}
	}
}
