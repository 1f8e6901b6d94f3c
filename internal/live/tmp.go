package live

import (
	"context"
	"github.com/metaharness/metaharness/conformance"
)

type stage struct{}

func (v Vector) Run(context.Context, Target) conformance.Result { return conformance.Result{} }
func x() []Vector                                               { return nil }

var seamVectors, operationVectors, isolationVectors, credentialVectors, workspaceVectors, sessionVectors, embedderFaults, processFaults, apiFaults, machineFaults = x, x, x, x, x, x, x, x, x, x
