package mcpproxy

import (
	"path/filepath"
	"slices"
	"strings"
)

// DefaultName guesses a server's name from its command: the program, or the
// package or script that a launcher runs.
func DefaultName(argv []string) string {
	program := filepath.Base(argv[0])
	launchers := []string{"npx", "bunx", "pnpx", "uvx", "pipx", "uv", "node", "bun", "deno", "python", "ruby", "sh", "bash"}
	if !slices.Contains(launchers, strings.TrimRight(program, "0123456789.")) {
		return program
	}
	for _, arg := range argv[1:] {
		if slices.Contains([]string{"-y", "--yes", "-q", "--quiet", "-u", "-m", "run"}, arg) {
			continue
		}
		if strings.HasPrefix(arg, "-") {
			break // what follows may be its value, and a secret
		}
		// The last part of the path that says something.
		for _, part := range slices.Backward(strings.Split(arg, "/")) {
			part, _, _ = strings.Cut(strings.TrimPrefix(part, "@"), "@")
			part, _, _ = strings.Cut(part, "==")
			part, _, _ = strings.Cut(part, ".")
			if !slices.Contains([]string{"", "index", "main", "cli", "server", "mcp", "dist", "build", "src", "bin"}, part) {
				return part
			}
		}
		break
	}
	return program
}
