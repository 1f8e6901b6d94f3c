package audit

import (
	"testing"

	"github.com/metaharness/metaharness/internal/store/journal"
)

func TestAToolIsSelectedByEitherOfItsNames(t *testing.T) {
	entry := journal.Entry{Asked: journal.Asked{Tool: "mcp__db__dropTable", Resource: "mcp:db/dropTable"}}
	for pattern, want := range map[string]bool{
		"mcp__db__*": true, "mcp__db__droptable": true, "mcp:db/drop*": true, "mcp:db": true, "mcp:*": true,
		"mcp:db/read": false, "mcp:d": false, "Bash": false,
	} {
		if got := (Filter{Tools: []string{pattern}}).Selects(entry); got != want {
			t.Errorf("%s: got %v", pattern, got)
		}
	}
}
