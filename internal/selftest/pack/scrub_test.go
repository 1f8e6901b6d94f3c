package pack

import "testing"

const scratch = "/var/tmp/metaharness-run-123"

func TestScrub(t *testing.T) {
	for screen, want := range map[string]string{
		"":                                   "",
		"a\x1b\x00\u009b\u202e\xffb  \n\n\n": "ab\n",
		"in " + scratch + "/user":            "in <scratch>/user\n",
		"in /var/tmp/meta  \n  harness-run-123/user":       "in <scratch>/user\n",
		"in /var/tmp/meta…":                                "in <scratch>…\n",
		"in …/metaharness-run-123/user":                    "in …/<scratch>/user\n",
		"--resume 0a1b2c3d-0000-4000-8000-0123456789ab":    "--resume <id>\n",
		"--resume 0a1b2c3d-0000-40\n 00-8000-0123456789ab": "--resume <id>\n",
		"claude.ai/code/session_01AbC-d?x":                 "claude.ai/code/<id>?x\n",
	} {
		if got := Scrub(screen, scratch); got != want {
			t.Errorf("%q became %q, want %q", screen, got, want)
		}
	}
}

func FuzzVerifyTakesWhatScrubLeaves(f *testing.F) {
	f.Add("sess\x00ion_1 0a1b2c3d-0000-4000-8000-0123456789absession_2")
	f.Fuzz(func(t *testing.T, screen string) {
		if what := unclean(Scrub(screen, scratch)); what != "" {
			t.Errorf("%q still has %s", screen, what)
		}
	})
}
