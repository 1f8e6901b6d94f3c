package toolchain

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/realpath"
)

// searchPaths say where programs and libraries are looked for.
var searchPaths = strings.Fields(`PATH VIRTUAL_ENV CONDA_PREFIX PYTHONPATH NODE_PATH GEM_HOME GEM_PATH CLASSPATH`)

// LeadIntoCopy moves the original's folders in a launch's search paths, such as an active
// environment's. Otherwise the agent would test the original, and install into it.
//
// PATH moves only if the run may execute the workspace's code. If not, an agent
// that can only write files could put a program there for the vendor to start.
func LeadIntoCopy(plan *adapter.LaunchPlan, mayRunCode bool) {
	const separator = string(filepath.ListSeparator)
	original := plan.Workdir.Source
	for i, variable := range plan.Env {
		if !slices.Contains(searchPaths, variable.Name) || variable.Name == "PATH" && !mayRunCode {
			continue
		}
		dirs := strings.Split(variable.Value, separator)
		for j, dir := range dirs {
			if real, err := realpath.Resolve(dir); err == nil && realpath.Within(original, real) {
				dirs[j] = plan.Workdir.Path + strings.TrimPrefix(real, original)
			}
		}
		plan.Env[i].Value = strings.Join(dirs, separator)
	}
}
