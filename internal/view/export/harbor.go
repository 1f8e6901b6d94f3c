package export

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/view/export/atif"
)

// writeTrials gives each run a folder as Harbor lays one out.
func (e *exporter) writeTrials() error {
	if err := e.runs.CheckOutside(e.Out); err != nil {
		return err
	}
	if realpath.IsFile(e.Out) {
		return fmt.Errorf("%s is a file, and atif is a folder with a trial for each run; give -o another name", e.Out)
	}
	if err := os.MkdirAll(e.Out, 0o700); err != nil {
		return textfile.Explain(e.Out, err)
	}
	taken := map[string]bool{}
	for _, t := range e.trials {
		collector := &atif.Collector{}
		if !e.readOrLeaveOut(&t, collector) {
			continue
		}
		name := t.folderName()
		for n := 2; taken[strings.ToLower(name)]; n++ { // as some file systems see names
			name = fmt.Sprintf("%s-%d", t.folderName(), n)
		}
		taken[strings.ToLower(name)] = true
		if err := e.replaceTrial(name, t.files(name, collector)); err != nil {
			return err
		}
		e.outcome.Runs++
	}
	return nil
}

var unsafeInName = text.Pattern(`^[.-]|[^\w.-]`)

// folderName adds a digest to a name that had to be changed, so that it stays that run's alone.
func (t *trial) folderName() string {
	const longest = 200
	name := t.run.ID
	if t.inBatch {
		name = fmt.Sprintf("%s__%s__%d", t.Task, t.Variant, t.Repeat)
	}
	safe := unsafeInName().ReplaceAllString(name, "_")
	if safe == name && name != "" && len(name) <= longest {
		return name
	}
	return fmt.Sprintf("%.*s-%.4x", longest, safe, sha256.Sum256([]byte(name)))
}

// A trialFile has a path within its trial, and what writes it.
type trialFile struct {
	name  string
	write func(io.Writer) error
}

func jsonFile(name string, v any, options ...json.Options) trialFile {
	return trialFile{name, func(w io.Writer) error {
		if err := json.MarshalWrite(w, v, append(options, loosejson.Options, json.Deterministic(true))...); err != nil {
			return err
		}
		_, err := io.WriteString(w, "\n")
		return err
	}}
}

func plainFile(name string, content []byte) trialFile {
	return trialFile{name, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}}
}

func (t *trial) files(name string, collector *atif.Collector) []trialFile {
	result, indented := t.harborResult(name), jsontext.WithIndent("  ")
	config := trialConfig{TrialName: name}
	config.Task.Path, config.Agent.Name, config.Agent.ModelName = result.TaskName, t.run.Vendor(), t.run.Model()
	files := []trialFile{jsonFile(trialResultName, result, indented), jsonFile("config.json", config, indented)}
	for _, trajectory := range collector.Trajectories(t.run) {
		files = append(files, jsonFile("agent/"+trajectory.File, trajectory))
	}
	if result.VerifierResult != nil {
		files = append(files, plainFile("verifier/reward.txt", []byte(decimal(t.Points())+"\n")))
	}
	if result.VerifierResult != nil && len(t.Scores) > 0 {
		files = append(files, jsonFile("verifier/reward.json", result.VerifierResult.Rewards))
	}
	return append(files, t.checksFiles()...)
}

// checksFiles are the check's output and what it kept. After a regrade they are not in the agent's record.
func (t *trial) checksFiles() (files []trialFile) {
	log := cmp.Or(t.CheckLog, filepath.Join(t.Record, record.CheckLog))
	if info, err := os.Lstat(log); err == nil && info.Mode().IsRegular() {
		files = append(files, copiedFile("verifier/test-stdout.txt", log))
	}
	dir := filepath.Dir(log)
	_ = filepath.WalkDir(filepath.Join(dir, record.Artifacts), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() { // most records have no such folder
			name, _ := filepath.Rel(dir, path)
			files = append(files, copiedFile(name, path))
		}
		return nil
	})
	return files
}

func copiedFile(name, from string) trialFile {
	return trialFile{name, func(w io.Writer) error {
		file, err := os.Open(from)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(w, file)
		return err
	}}
}

// replaceTrial leaves no half of a trial, and removes no folder but one that an export wrote.
func (e *exporter) replaceTrial(name string, files []trialFile) error {
	dir := filepath.Join(e.Out, name)
	if realpath.Exists(dir) && !isOurTrial(dir) {
		return fmt.Errorf("%s is there already, and no export wrote it; move it, or give -o another folder", dir)
	}
	staging, err := os.MkdirTemp(e.Out, ".trial-")
	if err != nil {
		return textfile.Explain(e.Out, err)
	}
	defer os.RemoveAll(staging)
	for _, file := range files {
		if err := file.create(staging); err != nil {
			return fmt.Errorf("writing %s: %w", filepath.Join(dir, file.name), err)
		}
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return os.Rename(staging, dir)
}

func isOurTrial(dir string) bool {
	var result trialResult
	data, err := textfile.Read(filepath.Join(dir, trialResultName))
	return err == nil && json.Unmarshal(data, &result) == nil && result.Ours.Format == trialFormat
}

func (f trialFile) create(dir string) error {
	path := filepath.Join(dir, f.name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 64<<10)
	return errors.Join(f.write(out), out.Flush(), file.Close())
}
