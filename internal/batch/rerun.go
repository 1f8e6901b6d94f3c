package batch

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/store/record"
)

// A rerun makes a job of one taped run.
type rerun struct {
	repeat   int
	settings settings // have the last word
}

// checkedKey marks a rerun whose record brings a check. No suite can write it.
const checkedKey = "(checked)"

var (
	// tapedKeys are those for which a rerun has its record, or needs nothing.
	tapedKeys = strings.Fields("prompt prompt-file prompt-image ref cwd resume fork-at fork-frame fork-policy credentials model-endpoint model-script")
	// A flag after -- replaces all of the suite's keys in its group, since they rule each other out.
	rivalKeys = [][]string{{"frame", "allow", "decisions"}, {"vendor-bin", "vendor-cmd", "install"}}
)

// repeats numbers a job's runs.
func (j *job) repeats(count int) (numbers []int) {
	if j.rerun != nil {
		return []int{j.rerun.repeat}
	}
	for i := range count {
		numbers = append(numbers, i+1)
	}
	return numbers
}

// Tape has every run taped.
func (s *Suite) Tape() {
	for _, variant := range s.variants {
		variant.settings = merge(variant.settings, settings{"tape": flagAt(variant.place, "true")})
	}
}

// noteSuite lets a rerun find the suite.
func (b *Batch) noteSuite(suite *Suite, chosen []*job) error {
	tapes := func(j *job) bool { return j.settings().text("tape") == "true" || j.rerun != nil }
	if !slices.ContainsFunc(chosen, tapes) {
		return nil
	}
	return writeJSON(filepath.Join(b.options.Out, labelName), label{labelFormat, b.options.Shard, suite.source})
}

// SuiteOf is the path of the suite that a taped batch was started with.
func SuiteOf(dir string) (string, error) {
	if _, err := readTaped(dir); err != nil {
		return "", err
	}
	l, _ := readLabel(dir) // then it names none
	if !realpath.Exists(l.Suite) {
		return "", fmt.Errorf("--rerun %s: its suite %s is gone; name it where it is now, as in `batch SUITE --rerun DIR`", dir, l.Suite)
	}
	return l.Suite, nil
}

func readTaped(dir string) ([]Result, error) {
	results, err := Read(dir)
	if err != nil {
		return nil, fmt.Errorf("--rerun: %w", err)
	}
	if !slices.ContainsFunc(results, isTaped) {
		return nil, fmt.Errorf("--rerun %s: none of its runs has a tape; only a batch that was started with --tape can be repeated", dir)
	}
	return results, nil
}

// OfRerun has a job for each run of the batch in dir. What the agents may do comes from
// the suite, and from words, which are flags of `run`.
func OfRerun(dir, out string, suite *Suite, words []string, vocabulary Vocabulary) (*Suite, error) {
	results, err := readTaped(dir)
	if err != nil {
		return nil, err
	}
	if out != "" && realpath.Within(realpath.AbsOrAsIs(dir), realpath.AbsOrAsIs(out)) {
		return nil, errors.New("--out is the batch that --rerun reads; name a new folder")
	}
	given, err := readOverrides(words, vocabulary)
	if err != nil {
		return nil, err
	}
	jobs := map[Key]*job{}
	for _, j := range suite.jobs() {
		jobs[j.pair()] = j
	}
	for _, result := range results {
		j := jobs[Key{Task: result.Task, Variant: result.Variant}]
		if j == nil { // it can still be left out by --task or --variant
			j = &job{suite: suite, task: &entry{place: given.place, name: result.Task}, variant: &entry{name: result.Variant}}
			j.task.obstacle = &obstacle{Unsupported, "the suite no longer has this task under this variant"}
		}
		suite.reruns = append(suite.reruns, j.repeating(result, given.settings))
	}
	return suite, nil
}

func isTaped(result Result) bool {
	return result.Record != "" && realpath.IsFile(filepath.Join(result.Record, record.Tape))
}

// readOverrides makes paths absolute, since a run starts in the suite's folder.
func readOverrides(words []string, vocabulary Vocabulary) (*entry, error) {
	keys, err := parseFlags(words, vocabulary)
	if err != nil {
		return nil, err
	}
	top, err := asDocument(keys)
	if err != nil {
		return nil, err
	}
	given := keyReader{vocabulary.Kinds, vocabulary.keys(), vocabulary.Flags()}.layer(top)
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if slices.Contains(tapedKeys, key) || key == "rerun" || key == "kind" {
			return nil, fmt.Errorf("after --: a batch's rerun takes its prompts, files and answers from the records; leave out %s", key)
		}
		for i, value := range given[key].values {
			if given[key].isPath && (key != "vendor-bin" || strings.Contains(value, "/")) {
				given[key].values[i] = realpath.AbsOrAsIs(value)
			}
		}
	}
	for _, rivals := range rivalKeys {
		for _, key := range rivals {
			if !given.has(key) && slices.ContainsFunc(rivals, given.has) {
				given[key] = setting{}
			}
		}
	}
	return &entry{place: top, settings: given}, top.err()
}

// repeating is the job that reruns one of j's runs.
func (j *job) repeating(result Result, given settings) *job {
	again, task, at := *j, *j.task, j.task.place
	again.task, again.rerun = &task, &rerun{result.Repeat, settings{}}
	if !isTaped(result) && task.obstacle == nil {
		task.obstacle = &obstacle{Unsupported, fmt.Sprintf("the run has no tape, and its status was %s", result.Status)}
	}
	own := again.rerun.settings
	for _, key := range tapedKeys {
		own[key] = setting{}
	}
	maps.Copy(own, given)
	own["rerun"] = flagAt(at, result.Record)

	var stored struct {
		Adapter string `json:"adapter"`
		Ref     string `json:"ref"`
		Check   string `json:"check"`
		Harbor  string `json:"harbor"`
	}
	// The run itself refuses a damaged record.
	peek(filepath.Join(result.Record, record.Plan), &stored)
	peek(filepath.Join(result.Record, record.Task), &stored)
	if stored.Adapter != "" {
		own["kind"] = setting{place: at, values: []string{stored.Adapter}}
	}
	if stored.Ref != "" && again.settings().has("workspace") {
		own["ref"] = flagAt(at, stored.Ref) // the suite's branch has moved on
	}
	if stored.Check+stored.Harbor != "" {
		own[checkedKey] = setting{place: at, values: []string{"true"}}
	}
	return &again
}
