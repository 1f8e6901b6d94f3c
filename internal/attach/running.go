package attach

import (
	"slices"

	"github.com/metaharness/metaharness/internal/decide/policy"
	"github.com/metaharness/metaharness/internal/surface/hook"
)

// A RunningHook tells one hook's process about the attachments around it. It reads
// the settings once, since each call waits for that.
type RunningHook struct {
	Search  PolicySearch
	Enforce bool

	read     bool
	user     User
	attached []Attachment
}

func (r *RunningHook) lookIn(project string) {
	if !r.read {
		r.user, r.attached = r.Search.attachedIn(project)
		r.read = true
	}
}

// FindPolicy is [PolicySearch.Find].
func (r *RunningHook) FindPolicy(dirs ...string) (*policy.Policy, error) {
	r.lookIn(dirs[0])
	return r.Search.among(r.user, r.attached, dirs)
}

// Company says which other hooks of ours get the project's events too.
func (r *RunningHook) Company(project string) hook.Company {
	r.lookIn(project)
	stricter := func(a Attachment) bool {
		if a.Enforce != r.Enforce {
			return a.Enforce
		}
		return a.Policy != "" && r.Search.Named == ""
	}
	switch {
	case len(r.attached) < 2:
		return hook.Alone
	case slices.ContainsFunc(r.attached, stricter):
		return hook.Behind
	}
	return hook.Beside
}
