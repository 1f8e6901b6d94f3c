package pack

import (
	"fmt"
	"strings"
)

// label is the one sentence that a pack may claim.
func label(r Report, release bool) string {
	var unobserved []string
	for _, result := range r.Cases {
		if !result.Passed {
			unobserved = append(unobserved, result.ID)
		}
	}
	if unobserved != nil {
		return "FAIL: not observed: " + strings.Join(unobserved, ", ") + "."
	}
	client := "a client that calls itself Claude Code"
	if release {
		client = "the real Claude Code"
	}
	return fmt.Sprintf("PASS: all eight cases were observed on %s %s (%s, sha256 %s), with a scripted model, and with keys pressed by a program. "+
		"This is an instrument against mistakes, not against forgery.", client, r.Client.Version, r.Platform, r.Client.SHA256)
}

func limits() []string {
	return []string{
		"No person saw the dialog, and no real model or login took part.",
		"It holds for these two binaries, offline, with the client's default settings.",
		"Nothing in a pack is signed: whoever can write the folder can make one that passes.",
	}
}
