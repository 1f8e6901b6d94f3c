package harbor

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/metaharness/metaharness/internal/base/textfile"
)

// settings are a task.toml as it is written. An `any` is a key that has several forms.
type settings struct {
	SchemaVersion any `toml:"schema_version"`
	Version       any `toml:"version"`
	Source        any `toml:"source"`
	Task          struct {
		Name        string   `toml:"name"`
		Keywords    []string `toml:"keywords"`
		Version     any      `toml:"version"`
		Description any      `toml:"description"`
		Authors     any      `toml:"authors"`
	} `toml:"task"`
	Metadata any `toml:"metadata"`

	Strategy    string           `toml:"multi_step_reward_strategy"`
	Artifacts   []any            `toml:"artifacts"`
	Agent       phaseTable       `toml:"agent"`
	Verifier    verifierTable    `toml:"verifier"`
	Environment environmentTable `toml:"environment"`
	Solution    struct {
		Env map[string]any `toml:"env"`
	} `toml:"solution"`
	Steps []stepTable `toml:"steps"`
}

type networkKeys struct {
	NetworkMode  string   `toml:"network_mode"`
	AllowedHosts []string `toml:"allowed_hosts"`
}

type phaseTable struct {
	networkKeys
	Timeout *float64 `toml:"timeout_sec"`
	User    any      `toml:"user"`
}

type verifierTable struct {
	phaseTable
	Env         map[string]any    `toml:"env"`
	Mode        string            `toml:"environment_mode"`
	Environment *environmentTable `toml:"environment"`
	Collect     []struct {
		Command string   `toml:"command"`
		Service string   `toml:"service"`
		Timeout *float64 `toml:"timeout_sec"`
		User    any      `toml:"user"`
	} `toml:"collect"`
}

type environmentTable struct {
	networkKeys
	AllowInternet *bool          `toml:"allow_internet"`
	Image         string         `toml:"docker_image"`
	BuildTimeout  *float64       `toml:"build_timeout_sec"`
	OS            string         `toml:"os"`
	CPUs          float64        `toml:"cpus"`
	MemoryMB      int64          `toml:"memory_mb"`
	Memory        string         `toml:"memory"`
	StorageMB     int64          `toml:"storage_mb"`
	Storage       string         `toml:"storage"`
	GPUs          int            `toml:"gpus"`
	GPUTypes      []string       `toml:"gpu_types"`
	TPU           any            `toml:"tpu"`
	Workdir       string         `toml:"workdir"`
	SkillsDir     string         `toml:"skills_dir"`
	Env           map[string]any `toml:"env"`
	Health        *healthTable   `toml:"healthcheck"`
	Servers       []struct {
		Name      string   `toml:"name"`
		Transport string   `toml:"transport"`
		URL       string   `toml:"url"`
		Command   string   `toml:"command"`
		Args      []string `toml:"args"`
	} `toml:"mcp_servers"`
}

type healthTable struct {
	Command       string   `toml:"command"`
	Interval      *float64 `toml:"interval_sec"`
	Timeout       *float64 `toml:"timeout_sec"`
	StartPeriod   *float64 `toml:"start_period_sec"`
	StartInterval *float64 `toml:"start_interval_sec"`
	Retries       *int     `toml:"retries"`
}

type stepTable struct {
	Name      string        `toml:"name"`
	MinReward any           `toml:"min_reward"`
	Agent     phaseTable    `toml:"agent"`
	Verifier  verifierTable `toml:"verifier"`
	Health    *healthTable  `toml:"healthcheck"`
	Artifacts []any         `toml:"artifacts"`
}

// readSettings also returns the text, and the keys that it does not know.
func readSettings(path string) (s settings, content []byte, unknown []string, err error) {
	if content, err = textfile.Read(path); err != nil {
		return s, nil, nil, err
	}
	err = toml.NewDecoder(bytes.NewReader(content)).DisallowUnknownFields().Decode(&s)
	if missing, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		for _, key := range missing.Errors {
			unknown = append(unknown, strings.Join(key.Key(), "."))
		}
		return s, content, unknown, nil
	}
	if malformed, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := malformed.Position()
		return s, nil, nil, fmt.Errorf("%s: line %d, column %d: %s", path, line, column, plainly(malformed))
	} else if err != nil {
		return s, nil, nil, fmt.Errorf("%s: %s", path, plainly(err))
	}
	return s, content, nil, nil
}

// plainly leaves our Go types out of the parser's words.
func plainly(err error) string {
	words := strings.TrimPrefix(err.Error(), "toml: ")
	given, isMismatch := strings.CutPrefix(words, "cannot decode TOML ")
	if !isMismatch {
		return words
	}
	given, _, _ = strings.Cut(given, " into ")
	wanted := "a table"
	switch goType := words[strings.LastIndex(words, " ")+1:]; {
	case strings.HasPrefix(goType, "[]"):
		wanted = "a list"
	case strings.Contains(goType, "float"):
		wanted = "a number"
	case strings.HasPrefix(strings.TrimPrefix(goType, "*"), "int"):
		wanted = "a whole number"
	case goType == "string":
		wanted = "text in quotes"
	case strings.HasSuffix(goType, "bool"):
		wanted = "true or false"
	}
	return fmt.Sprintf("want %s here, and found a TOML %s", wanted, given)
}
