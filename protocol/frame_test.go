package protocol

import (
	"strings"
	"testing"
)

func TestTheModelIsToldTheWholeFrame(t *testing.T) {
	for name, parts := range map[string][]string{
		"frame-1-artifact.json": {
			`"audit" in the workflow "release" (version 3): step 2, attempt 1`, "(from ticket)\n- the build is green\n",
			"You must:\n- change no table (asked by owner)\n", "- list every index\n", "- ship\n- mend\n",
			"(from schema):\n- users\n- orders\n", "the artifact: audit.md\n",
			"Admitted operations: file.read, mcp.call:db, mcp.call:db/query, search.",
		},
		"frame-1-structured.json": {"End with a structured answer.", "Admitted operations: none."},
	} {
		text := loadSample(t, name).Text()
		for _, part := range parts {
			if !strings.Contains(text, part) {
				t.Errorf("%s does not say %q:\n%s", name, part, text)
			}
		}
	}
}
