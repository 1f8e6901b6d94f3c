package policy

import (
	"fmt"
	"slices"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/decide/gate"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/files"
	"github.com/metaharness/metaharness/internal/decide/guard/git"
	"github.com/metaharness/metaharness/internal/decide/guard/shell"
	"github.com/metaharness/metaharness/internal/decide/guard/sql"
	"github.com/metaharness/metaharness/internal/decide/guard/terraform"
	"github.com/metaharness/metaharness/protocol"
)

// Judge is Examine for a run, whose calls are all an agent's.
func (p *Policy) Judge(call adapter.Call, site adapter.Site) protocol.Findings {
	return p.Examine(gate.Call{Call: call}, site)
}

// Examine puts a call to the guards, and gives each finding its verdict.
func (p *Policy) Examine(call gate.Call, site adapter.Site) protocol.Findings {
	resources := resourcesOf(call)
	s := &guard.Scan{Site: p.site(site, call.Call)}
	s.Insists = func(c guard.Command, f protocol.Finding) bool { return p.insists(c, f, resources, s.Targets[f]) }
	func() {
		defer func() {
			if cause := recover(); cause != nil {
				s.Report(guardFailed, "", fmt.Sprintf("a guard crashed on it (%v)", cause))
			}
		}()
		p.read(s, call, resources)
		p.checkTools(s, call, resources)
	}()
	for i, finding := range s.Findings {
		s.Findings[i] = p.bind(finding, resources, s.Targets[finding])
	}
	if p.broken != nil {
		s.Report(invalid, "", p.broken.Error())
	}
	if p.also != nil {
		return appendNew(s.Findings, p.also.Examine(call, site))
	}
	return s.Findings
}

// read hands each part of a call to the guard that understands it.
func (p *Policy) read(s *guard.Scan, call gate.Call, resources []string) {
	toolAllowed := p.allowsTool(call, resources)
	commands := p.commands(s, call.Instructions, toolAllowed)
	switch {
	case call.Argv != nil:
		s.Plan, s.Stdin = call.Plan, call.Stdin
		shell.Argv(s, call.Argv, commands)
	case call.Plan != nil:
		terraform.Plan(s, call.Plan)
	case call.SQL != "":
		sql.Text(s, call.SQL)
	case call.Operation.Op == protocol.Shell:
		shell.Script(s, call.Command, commands)
	case call.Operation.Op == protocol.MCPCall:
		p.readArguments(s, call, resources, commands)
	case call.Name == "PowerShell":
		readPowerShell(s, call.Input, commands)
	}
	for _, use := range call.Paths {
		if call.Name == "Write" && use.Write {
			files.Replace(s, use.Path)
		} else {
			files.Access(s, use.Path, use.Write)
		}
		checkInstructions(s, call.Instructions, func(s *guard.Scan) { files.Access(s, use.Path, use.Write) })
	}
	if toolAllowed {
		s.Findings = slices.DeleteFunc(s.Findings, isExemptible)
	}
}

// commands puts each command to every guard.
func (p *Policy) commands(s *guard.Scan, loaded []string, toolAllowed bool) func(guard.Command) {
	exemptionOf := func(c guard.Command) exemption {
		if toolAllowed {
			return exemptFromGuards
		}
		return p.exemptionOf(c)
	}
	checkAct := p.aiming(s, func(s *guard.Scan, c guard.Command) { p.checkAct(s, c, exemptionOf(c)) })
	return func(c guard.Command) {
		checkInstructions(s, loaded, func(s *guard.Scan) { files.Check(s, c) })
		before := len(s.Findings)
		files.Check(s, c)
		if len(s.Findings) > before && exemptionOf(c) == exemptFromGuards {
			kept := slices.DeleteFunc(s.Findings[before:], isExemptible)
			s.Findings = s.Findings[:before+len(kept)]
		}
		checkAct(c)
	}
}

// checkAct judges what a command does, apart from the files that it reaches.
func (p *Policy) checkAct(s *guard.Scan, c guard.Command, spared exemption) {
	if spared != exemptFromGuards {
		git.Check(s, c)
		sql.Check(s, c)
		terraform.Check(s, c)
		if spared != exemptFromOurPacks {
			p.checkOurPacks(s, c)
		}
		p.user.check(s, c)
	}
	for _, repository := range p.repository {
		repository.check(s, c)
	}
}

// check puts a command to the file's own packs and command rules.
func (f *file) check(s *guard.Scan, c guard.Command) {
	for _, pack := range f.Packs.added {
		pack.Check(s, c)
	}
	for _, rule := range f.Commands {
		rule.check(s, c)
	}
}

// checkInstructions has the files guard protect the loaded instruction files, under a code of their own.
func checkInstructions(s *guard.Scan, loaded []string, check func(*guard.Scan)) {
	if len(loaded) == 0 {
		return
	}
	apart := &guard.Scan{Site: s.Site}
	apart.Protected = nil
	for _, path := range slices.Concat(loaded, resolvedAll(loaded...)) {
		apart.Protected = append(apart.Protected, literal(path))
	}
	check(apart)
	for _, f := range apart.Findings {
		if f.Code == files.Protected.Code {
			s.Report(instructions, f.Part, "it would change an instruction file that this session has loaded")
		}
	}
}
