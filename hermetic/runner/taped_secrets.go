package runner

import (
	"cmp"
	"context"

	"github.com/metaharness/metaharness/adapter"
)

// credentialKind is that of the nearest run that had one, among a rerun's parents.
func (t *tapedRun) credentialKind() adapter.CredentialKind {
	if kind := t.plan.Credential.Kind; kind != adapter.NoCredential {
		return kind
	}
	return cmp.Or(t.tape.Start.Masks, adapter.NoCredential)
}

// findTapedSecrets looks up the taped run's credential, only to mask it. A call that
// came upon it there, as in a .env file, comes upon it again.
func (req *request) findTapedSecrets(ctx context.Context) {
	if req.taped == nil || req.taped.credentialKind() == adapter.NoCredential {
		return
	}
	signedIn := *req
	signedIn.spec.Credentials = req.taped.credentialKind()
	signedIn.host.Found = signedIn.survey(ctx).Found
	if plan, err := signedIn.preview(); err == nil { // a rerun does not need it to be here
		req.taped.secrets = plan.Credential.Secrets
	}
}

func (req *request) maskTapedSecrets(plan *adapter.LaunchPlan) {
	if req.taped != nil {
		plan.Masked = append(plan.Masked, req.taped.secrets...)
	}
}
