package xdg

import "testing"

func TestFolders(t *testing.T) {
	for _, c := range []struct {
		env          map[string]string
		state, cache string
	}{
		{map[string]string{"HOME": "/h"}, "/h/.local/state/metaharness", "/h/.cache/metaharness"},
		{map[string]string{"HOME": "/h", "XDG_STATE_HOME": "/s/", "XDG_CACHE_HOME": "relative"}, "/s/metaharness", "/h/.cache/metaharness"},
		{map[string]string{"HOME": "relative", "XDG_CACHE_HOME": "/c"}, "", "/c/metaharness"},
	} {
		getenv := func(name string) string { return c.env[name] }
		if got, err := State(getenv); got != c.state || (err != nil) != (got == "") {
			t.Errorf("%v: the state is in %q, %v; want %q", c.env, got, err, c.state)
		}
		if got, err := Cache(getenv); got != c.cache || err != nil {
			t.Errorf("%v: the cache is in %q, %v; want %q", c.env, got, err, c.cache)
		}
	}
}
