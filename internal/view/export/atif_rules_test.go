package export

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/internal/dev/testkit"
	"github.com/metaharness/metaharness/protocol"
)

// The rules of ATIF v1, read from JSON with none of the writer's types.

type object = map[string]any

// A trialOnDisk is the files of agent/ by name, and the events that they were made from.
type trialOnDisk struct {
	files  map[string]object
	events []protocol.Event
}

func readTrial(t *testing.T, recordDir string) trialOnDisk {
	t.Helper()
	out, _ := export(t, Options{Format: ATIF}, recordDir)
	paths, err := filepath.Glob(filepath.Join(out, "*", "agent", "*"))
	testkit.Must(t, err)
	trial := trialOnDisk{map[string]object{}, eventsOf(t, recordDir)}
	for _, path := range paths {
		var root object
		testkit.Must(t, json.Unmarshal(testkit.Read(t, path), &root)) // which refuses bad UTF-8 and a repeated key
		trial.files[filepath.Base(path)] = root
	}
	if trial.main() == nil {
		t.Fatalf("no trajectory.json among %v", paths)
	}
	return trial
}

func (d trialOnDisk) main() object { return d.files["trajectory.json"] }

func (d trialOnDisk) steps() (steps []object) {
	for _, name := range slices.Sorted(maps.Keys(d.files)) {
		steps = append(steps, listAt(d.files[name], "steps")...)
	}
	return steps
}

func at(value any, path ...string) any {
	for _, key := range path {
		o, _ := value.(object)
		value = o[key]
	}
	return value
}

func listAt(value any, path ...string) (objects []object) {
	items, _ := at(value, path...).([]any)
	for _, item := range items {
		objects = append(objects, item.(object))
	}
	return objects
}

func count(value any, path ...string) int64 {
	n, _ := at(value, path...).(float64)
	return int64(n)
}

// shapes gives each object's keys with their types. A star marks one that is required, and [] a list.
var shapes = map[string]string{
	"root": "*schema_version:text *agent:agent *steps:[]step session_id:text trajectory_id:text notes:text " +
		"final_metrics:final continued_trajectory_ref:text subagent_trajectories:[]root extra:any",
	"agent": "*name:text *version:text model_name:text tool_definitions:[]any extra:any",
	"step": "*step_id:count *source:text *message:text timestamp:time model_name:text reasoning_effort:text " +
		"reasoning_content:text tool_calls:[]call observation:observation metrics:metrics llm_call_count:count extra:any",
	"call":        "*tool_call_id:text *function_name:text *arguments:any extra:any",
	"observation": "*results:[]result",
	"result":      "source_call_id:text content:text subagent_trajectory_ref:[]reference extra:any",
	"reference":   "trajectory_id:text trajectory_path:text session_id:text extra:any",
	"metrics":     "prompt_tokens:count completion_tokens:count cached_tokens:count cost_usd:number extra:any",
	"final": "total_prompt_tokens:count total_completion_tokens:count total_cached_tokens:count total_steps:count " +
		"total_cost_usd:number extra:any",
}

type complain func(format string, args ...any)

func checkShape(value any, shape, path string, fail complain) {
	var fits bool
	switch value := value.(type) {
	case string:
		_, err := time.Parse(time.RFC3339, value)
		fits = shape == "text" || shape == "time" && err == nil
	case float64:
		fits = shape == "number" || shape == "count" && value >= 0 && value == float64(int64(value))
	case []any:
		shape, fits = strings.CutPrefix(shape, "[]")
		for _, item := range value {
			checkShape(item, shape, path, fail)
		}
	case object:
		if fits = shape == "any" || shapes[shape] != ""; shape == "any" {
			break
		}
		rest := maps.Clone(value)
		for field := range strings.FieldsSeq(shapes[shape]) {
			key, inner, _ := strings.Cut(strings.TrimPrefix(field, "*"), ":")
			if member, has := rest[key]; has || field[0] == '*' {
				checkShape(member, inner, path+"."+key, fail)
			}
			delete(rest, key)
		}
		for key := range rest {
			fail("%s has the unknown key %s", path, key)
		}
	}
	if !fits {
		fail("%s is no %s: %v", path, shape, value)
	}
}

// Each rule comes with a change to a good trial that it must notice.
var atifRules = []struct {
	name  string
	check func(trialOnDisk, complain)
	spoil func(root object, steps []object)
}{
	{"no unknown key, no null, and each of its type", func(d trialOnDisk, fail complain) {
		for name, root := range d.files {
			if checkShape(root, "root", name, fail); root["schema_version"] != "ATIF-v1.7" {
				fail("%s has the version %v", name, root["schema_version"])
			}
		}
	}, func(_ object, steps []object) { steps[1]["decision"] = "allow" }},

	{"steps are numbered from 1", func(d trialOnDisk, fail complain) {
		for name, root := range d.files {
			steps := listAt(root, "steps")
			if len(steps) == 0 || count(root, "final_metrics", "total_steps") != int64(len(steps)) {
				fail("%s has %d steps", name, len(steps))
			}
			for i, step := range steps {
				if count(step, "step_id") != int64(i+1) {
					fail("step %d of %s has the id %v", i+1, name, step["step_id"])
				}
			}
		}
	}, func(_ object, steps []object) { steps[1]["step_id"] = 3.0 }},

	{"only an agent's step has a model, reasoning, calls or metrics", func(d trialOnDisk, fail complain) {
		for _, step := range d.steps() {
			for key := range strings.FieldsSeq("model_name reasoning_effort reasoning_content tool_calls metrics") {
				if source := step["source"]; source != "agent" && (step[key] != nil || source != "user" && source != "system") {
					fail("a step of the %v has %s", source, key)
				}
			}
		}
	}, func(_ object, steps []object) { steps[1]["source"] = "user" }},

	{"a result is in the step of its call", func(d trialOnDisk, fail complain) {
		results := 0
		for _, step := range d.steps() {
			for _, result := range listAt(step, "observation", "results") {
				id := result["source_call_id"]
				if id != nil && !slices.ContainsFunc(listAt(step, "tool_calls"), func(c object) bool { return c["tool_call_id"] == id }) {
					fail("step %v has the result of %v", step["step_id"], id)
				}
				if result["content"] != nil {
					results++
				}
			}
		}
		if want := len(payloads[*protocol.ToolResult](d.events)); results != want {
			fail("%d results of %d", results, want)
		}
	}, func(_ object, steps []object) {
		steps[2]["observation"], steps[1]["observation"] = steps[1]["observation"], steps[2]["observation"]
	}},

	{"a step with no request has no metrics or reasoning", func(d trialOnDisk, fail complain) {
		for _, step := range d.steps() {
			if step["llm_call_count"] == 0.0 && (step["metrics"] != nil || step["reasoning_content"] != nil) {
				fail("step %v", step["step_id"])
			}
		}
	}, func(_ object, steps []object) { steps[1]["llm_call_count"] = 0.0 }},

	{"each subagent is a file with an id of its own, which one result leads to", func(d trialOnDisk, fail complain) {
		ids, reached := map[any]bool{}, map[string]int{}
		var follow func(name string)
		follow = func(name string) {
			if reached[name]++; reached[name] > 1 {
				fail("%s is reached twice", name)
				return
			}
			for _, step := range listAt(d.files[name], "steps") {
				for _, result := range listAt(step, "observation", "results") {
					for _, ref := range listAt(result, "subagent_trajectory_ref") {
						path := fmt.Sprint(ref["trajectory_path"])
						if follow(path); d.files[path] == nil || d.files[path]["trajectory_id"] != ref["trajectory_id"] {
							fail("%v leads to no such trajectory", ref)
						}
					}
				}
			}
		}
		follow("trajectory.json")
		for name, root := range d.files {
			if ids[root["trajectory_id"]] || reached[name] == 0 || root["subagent_trajectories"] != nil {
				fail("%s has a sibling's id, is not referred to, or embeds another", name)
			}
			ids[root["trajectory_id"]] = true
		}
	}, func(_ object, steps []object) { delete(steps[1], "observation") }},

	{"each call is there with its decision, and no id is twice in a step", func(d trialOnDisk, fail complain) {
		var got, want []string
		calls := 0
		for _, step := range d.steps() {
			ids := map[any]bool{}
			for _, call := range listAt(step, "tool_calls") {
				if calls++; ids[call["tool_call_id"]] {
					fail("step %v has %v twice", step["step_id"], call["tool_call_id"])
				}
				if ids[call["tool_call_id"]] = true; at(call, "extra", "decision") != nil {
					got = append(got, fmt.Sprintln(call["tool_call_id"], at(call, "extra", "decision"), at(call, "extra", "decided_by")))
				}
			}
		}
		for _, decided := range payloads[*protocol.ToolDecided](d.events) {
			want = append(want, fmt.Sprintln(decided.CallID, decided.Decision.Kind, decided.DecidedBy))
		}
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) || calls != len(payloads[*protocol.ToolRequested](d.events)) {
			fail("%d calls with the decisions %q, want %q", calls, got, want)
		}
	}, func(_ object, steps []object) {
		calls := listAt(steps[1], "tool_calls")
		calls[1]["tool_call_id"] = calls[0]["tool_call_id"]
	}},

	{"prompt tokens include the cached ones", func(d trialOnDisk, fail complain) {
		var got, want tally
		for _, step := range d.steps() {
			got.input += count(step, "metrics", "prompt_tokens")
			got.read += count(step, "metrics", "cached_tokens")
			got.written += count(step, "metrics", "extra", "cache_write_tokens")
			got.reasoning += count(step, "metrics", "extra", "reasoning_tokens")
			got.output += count(step, "metrics", "completion_tokens") + count(step, "metrics", "extra", "provisional_completion_tokens")
		}
		for _, usage := range payloads[*protocol.Usage](d.events) {
			want.add(usage.Usage)
		}
		if got != want {
			fail("the steps have %+v, and the requests %+v", got, want)
		}
		final := d.main()["final_metrics"]
		if total, known := totalOf(d.events); known && (count(final, "total_prompt_tokens") != total.input ||
			count(final, "total_completion_tokens") != total.output || count(final, "total_cached_tokens") != total.read) {
			fail("the totals are %v, and the run's %+v", final, total)
		}
	}, func(_ object, steps []object) { steps[1]["metrics"].(object)["prompt_tokens"] = 10.0 }},

	{"one step for each request", func(d trialOnDisk, fail complain) {
		steps := slices.DeleteFunc(d.steps(), func(step object) bool { return step["llm_call_count"] != 1.0 })
		if want := len(payloads[*protocol.Usage](d.events)); len(steps) != want {
			fail("%d steps for %d requests", len(steps), want)
		}
	}, func(_ object, steps []object) { steps[1]["llm_call_count"] = 2.0 }},

	{"a compaction is a system step", func(d trialOnDisk, fail complain) {
		steps := slices.DeleteFunc(d.steps(), func(step object) bool {
			how := at(step, "extra", "context_management")
			return step["source"] != "system" || at(how, "type") != "compaction" || at(how, "boundary") != "replace"
		})
		compactions := slices.DeleteFunc(payloads[*protocol.Warning](d.events), func(w *protocol.Warning) bool {
			return w.Code != "CONTEXT_COMPACTED" || strings.Contains(w.Message, "could not")
		})
		if len(steps) != len(compactions) {
			fail("%d steps for %d compactions", len(steps), len(compactions))
		}
	}, func(_ object, steps []object) { delete(steps[3], "extra") }},
}

// A tally counts cached tokens as input.
type tally struct{ input, output, read, written, reasoning int64 }

func (t *tally) add(tokens protocol.Tokens) {
	for to, from := range map[*int64]*int64{
		&t.output: tokens.OutputTokens, &t.read: tokens.CacheReadInputTokens,
		&t.written: tokens.CacheCreationInputTokens, &t.reasoning: tokens.ThinkingTokens,
	} {
		if from != nil {
			*to += *from
		}
	}
	tokens.OutputTokens = nil
	t.input += tokens.Total()
}

func totalOf(events []protocol.Event) (total tally, known bool) {
	for _, ended := range payloads[*protocol.SessionEnded](events) {
		if ended.Usage != nil {
			total.add(*ended.Usage)
			known = true
		}
	}
	return total, known
}

func checkATIF(t *testing.T, recordDir string) trialOnDisk {
	t.Helper()
	trial := readTrial(t, recordDir)
	for _, rule := range atifRules {
		rule.check(trial, func(format string, args ...any) { t.Errorf("%s: %s", rule.name, fmt.Sprintf(format, args...)) })
	}
	return trial
}
