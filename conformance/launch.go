package conformance

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/jsonmatch"
	"github.com/metaharness/metaharness/internal/world/scratch"
)

// A launchCase is each file of a launch vector.
type launchCase struct {
	Spec     adapter.Spec      `json:"spec"`
	Operator []string          `json:"operator"` // the environment
	Files    map[string]string `json:"files"`    // on the machine

	Refusal string         `json:"refusal"` // a part of the error
	Plan    jsontext.Value `json:"plan"`
	Piped   *string        `json:"piped"`
	Given   []string       `json:"given"` // somewhere in the argv, environment or files
	Never   []string       `json:"never"` // nowhere in those, nor in the plan's JSON
}

func (v vector) checkLaunch(context.Context) error {
	// A document's content is written as text.
	asText := json.WithUnmarshalers(json.UnmarshalFunc(func(data []byte, content *[]byte) error {
		var s string
		err := json.Unmarshal(data, &s)
		*content = []byte(s)
		return err
	}))
	for _, file := range v.Files {
		var c launchCase
		err := json.Unmarshal(file.Data, &c, json.RejectUnknownMembers(true), asText)
		if err == nil {
			err = c.check(v.adapter)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", file.Name, err)
		}
	}
	return nil
}

func (c launchCase) check(a adapter.Adapter) error {
	host := adapter.Host{
		OS: "linux", Env: c.Operator, Now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), Run: "run",
		Vendor: []string{"/bin/vendor"}, Version: a.Capabilities(false).VersionsPinned[0],
		Scratch: scratch.Layout("/scratch"), Workdir: adapter.Workdir{Path: "/scratch/work", Scratch: true},
		Found: map[string][]byte{},
	}
	for path, content := range c.Files {
		host.Found[path] = []byte(content)
	}
	plan, err := a.PlanLaunch(c.Spec, host)
	switch {
	case c.Refusal == "" && err != nil:
		return fmt.Errorf("refused: %w", err)
	case c.Refusal != "" && err == nil:
		return errors.New("it was not refused")
	case c.Refusal != "" && !strings.Contains(err.Error(), c.Refusal):
		return fmt.Errorf("the refusal does not say %q: %w", c.Refusal, err)
	case c.Refusal != "":
		return nil
	}
	return c.checkPlan(plan)
}

func (c launchCase) checkPlan(plan *adapter.LaunchPlan) error {
	printed, err := json.Marshal(plan)
	if err == nil && c.Plan != nil {
		err = jsonmatch.Match(c.Plan, printed)
	}
	if err != nil {
		return err
	}
	if c.Piped != nil && plan.Credential.Piped != *c.Piped {
		return fmt.Errorf("the piped credential is %q, want %q", plan.Credential.Piped, *c.Piped)
	}
	lines := []string{strings.Join(plan.Argv, " ")}
	for _, v := range plan.Env {
		lines = append(lines, v.Name+"="+v.Value)
	}
	for _, file := range plan.Copies {
		lines = append(lines, string(file.Content))
	}
	given := strings.Join(lines, "\n") + "\n"
	for _, part := range c.Given {
		if !strings.Contains(given, part) {
			return fmt.Errorf("the vendor is not given %q", part)
		}
	}
	for _, part := range c.Never {
		if strings.Contains(given+string(printed), part) {
			return fmt.Errorf("the launch holds %q", part)
		}
	}
	return nil
}
