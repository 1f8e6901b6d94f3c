package claudeconfig

import (
	"io/fs"
	"maps"
	"testing"
)

func TestHookSwitches(t *testing.T) {
	allOff := func(scope Scope, on bool) Source {
		return Source{Scope: scope, Path: string(scope), Settings: Settings{DisableAllHooks: &on}}
	}
	managedOnly := func(scope Scope) Source {
		return Source{Scope: scope, Path: string(scope), Settings: Settings{AllowManagedHooksOnly: new(true)}}
	}
	dropped := allOff(User, true)
	dropped.Err = fs.ErrInvalid
	type files = map[string]string
	for name, c := range map[string]struct {
		sources      []Source
		own, managed files
	}{
		"a user's":           {[]Source{allOff(User, true)}, files{"disableAllHooks": "user"}, nil},
		"undone later":       {[]Source{allOff(User, true), allOff(Local, false)}, nil, nil},
		"in a dropped file":  {[]Source{dropped}, nil, nil},
		"not a user's key":   {[]Source{managedOnly(User)}, nil, nil},
		"managed hooks only": {[]Source{managedOnly(Managed)}, files{"allowManagedHooksOnly": "managed"}, nil},
		"an administrator's": {
			[]Source{allOff(Managed, true)}, files{"disableAllHooks": "managed"}, files{"disableAllHooks": "managed"},
		},
	} {
		own, managed := HookSwitches(c.sources, false), HookSwitches(c.sources, true)
		if !maps.Equal(own, c.own) || !maps.Equal(managed, c.managed) {
			t.Errorf("%s: a user's hook is stopped by %v, and a managed one by %v", name, own, managed)
		}
	}
}
