package batch

import (
	"slices"
	"strings"
)

var (
	// gradingKeys say how an agent's work is judged, and change nothing for the agent.
	gradingKeys = strings.Fields("check check-timeout grade hidden restore junit must-pass pass-at")
	// commandKeys are for a task's commands alone.
	commandKeys = strings.Fields("task-env task-allow-host")
	// worldKeys make the world that those commands run in.
	worldKeys = strings.Fields(`harbor workspace ref cwd setup setup-timeout hermetic env
		sandbox image engine workdir user memory cpus mount add-dir allow-host`)
)

// describes reports whether a key makes no difference to a run.
func describes(key string) bool { return key == "tags" || key == "metadata" || key == "solution" }

// onlyWatches reports whether a flag only says where a run can be followed.
func onlyWatches(key string) bool { return strings.HasPrefix(key, "otlp-") }

func (s settings) onlyGrades(key string) bool {
	return slices.Contains(gradingKeys, key) || slices.Contains(commandKeys, key) && !s.has("setup")
}

func isOfTask(key string) bool {
	return slices.Contains(gradingKeys, key) || slices.Contains(commandKeys, key) || slices.Contains(worldKeys, key)
}

// isBatchs reports whether only the batch may set a flag.
func isBatchs(flag string) bool {
	return slices.Contains([]string{"retain-dir", "output", "json", "dry-run", "regrade"}, flag)
}

func (s settings) confined() bool {
	return s.text("sandbox") == "true" || s.has("image") || s.has("harbor")
}

// checks reports whether something grades the agent's work.
func (s settings) checks() bool { return s.has("check") || s.has("harbor") || s.has(checkedKey) }

// wouldWorkInSuite reports whether `run` would take its current folder, for want of another.
func (s settings) wouldWorkInSuite() bool {
	return s.text("hermetic") == "off" && !s.has("workspace") && !s.has("cwd") && !s.has("resume") && !s.has("rerun")
}
