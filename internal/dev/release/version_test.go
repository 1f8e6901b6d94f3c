package main

import "testing"

func TestVersions(t *testing.T) {
	for version, want := range map[string][2]string{
		"v1.2.3":        {"1.2.3", "1.2.3"},
		"v1.2.3+dirty":  {"1.2.3+dirty", "1.2.3-dirty"},
		"v1.3.0-beta.2": {"1.3.0b2", "1.3.0-beta.2"},
		"v0.0.0-20260102030405-0123456789ab+dirty":  {"0.0.0.dev20260102030405+g0123456789ab.dirty", "0.0.0-20260102030405-0123456789ab-dirty"},
		"v1.2.4-0.20260102030405-0123456789ab":      {"1.2.4.dev20260102030405+g0123456789ab", "1.2.4-0.20260102030405-0123456789ab"},
		"v1.3.0-rc.1.0.20260102030405-0123456789ab": {"1.3.0rc1.post0.dev20260102030405+g0123456789ab", "1.3.0-rc.1.0.20260102030405-0123456789ab"},
		"v1.3.0-nightly": {"", "1.3.0-nightly"},
	} {
		python, err := pythonVersion(version)
		if got := [2]string{python, npmVersion(version)}; got != want || (err != nil) != (python == "") {
			t.Errorf("%s: got %q, %v; want %q", version, got, err, want)
		}
	}
}
