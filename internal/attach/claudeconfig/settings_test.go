package claudeconfig

import (
	"io/fs"
	"maps"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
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

func TestSwitchedOn(t *testing.T) {
	for raw, want := range map[string]bool{`"1"`: true, `"\u0031"`: true, `true`: true, `"0"`: false, `null`: false} {
		source := Source{Path: "settings", Settings: Settings{Env: map[string]jsontext.Value{"A": jsontext.Value(raw)}}}
		if on, by := SwitchedOn("A", []string{"A=1"}, []Source{source}); on != want || by != source.Path {
			t.Errorf("%s: got %t by %q", raw, on, by)
		}
	}
}
