// Package live holds the vectors that run on a real vendor binary.
//
// Each starts metaharness as a user would, with a constructed environment, a
// scratch HOME, a placeholder key and the scripted model on loopback. It judges
// effects: a file that exists, bytes that reached the model. It says nothing
// about a real model or a real login.
package live

import (
	"context"
	"iter"
	"runtime"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/conformance"
	"github.com/metaharness/metaharness/internal/world/install"
)

// A Target is the pair of programs under test.
type Target struct {
	Metaharness string
	Kind        string // the adapter
	Vendor      install.Vendor
}

// A Vector is one claim, and the run that holds it.
type Vector struct {
	ID    string
	Claim string
	// Backs names the capabilities that rest on it, as "tier:call" or
	// "command:halt", with "session " in front for those of a session.
	Backs []string

	check func(*stage)
}

// Vectors lists those whose ids begin with the kind, or else the common ones.
func Vectors(kind string) []Vector {
	ofAnother := func(v Vector) bool { return !strings.HasPrefix(v.ID, kind+"/") }
	if own := slices.DeleteFunc(append(codexVectors(), codexMCPVector, codexToolsVector), ofAnother); len(own) > 0 {
		return own
	}
	return slices.Concat(
		seamVectors(), operationVectors(), isolationVectors(), credentialVectors(), workspaceVectors(),
		sessionVectors(), stockVectors(), modelVectors(), policyVectors(), surfaceVectors(), attachVectors(), protectVectors(), sandboxVectors(),
		embedderFaults(), processFaults(), apiFaults(), machineFaults(),
		loginVectors(), gatewayVectors(), mcpVectors(), toolVectors(""), []Vector{claudeToolsVector}, endingFaults(),
		worldVectors(""), containerVectors(""), []Vector{containerFaults}, claudeTaper.vectors(),
	)
}

// Run yields the result of each vector whose id is wanted, in order. A few run
// at a time.
func Run(ctx context.Context, target Target, wanted func(id string) bool) iter.Seq[conformance.Result] {
	return func(yield func(conformance.Result) bool) {
		ctx, cancel := context.WithCancel(ctx)
		running := make(chan chan conformance.Result, min(runtime.NumCPU(), 4)-1)
		go func() {
			defer close(running)
			for _, v := range Vectors(target.Kind) {
				if wanted(v.ID) && ctx.Err() == nil {
					result := make(chan conformance.Result, 1)
					running <- result
					go func() { result <- v.Run(ctx, target) }()
				}
			}
		}()
		for result := range running {
			if done := <-result; ctx.Err() == nil && !yield(done) {
				cancel()
			}
		}
		cancel()
	}
}
