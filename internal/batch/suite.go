package batch

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/textfile"
	"github.com/metaharness/metaharness/internal/base/yamldoc"
)

// A suite without a tag has the first format. The two differ only in their defaults.
const (
	firstSuiteFormat = "metaharness.suite/1"
	suiteFormat      = "metaharness.suite/2"
)

// A Suite is tasks, and the variants under which each is run.
type Suite struct {
	format   string
	dir      string // what its relative paths start from
	defaults settings
	variants []*entry
	tasks    []*entry

	source string // its file, or its folder of Harbor tasks
	reruns []*job // in the place of its own, for the rerun of a batch
}

type suiteReader struct {
	keyReader
	*Suite
	ids map[string]bool
}

// Load reads a suite and its files of tasks.
func Load(path string, vocabulary Vocabulary) (*Suite, error) {
	data, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	root, err := yamldoc.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	suite, err := readSuite(place{file: path, node: root}, filepath.Dir(path), vocabulary)
	if err != nil {
		return nil, err
	}
	suite.source = filepath.Join(suite.dir, filepath.Base(path))
	return suite, nil
}

func readSuite(top place, dir string, vocabulary Vocabulary) (_ *Suite, err error) {
	root := top.node
	r := suiteReader{keyReader{vocabulary.Kinds, vocabulary.keys(), vocabulary.Flags()}, &Suite{format: firstSuiteFormat}, map[string]bool{}}
	if r.dir, err = realpath.Abs(dir); err != nil {
		return nil, err
	}
	var tasks []yamldoc.Node
	root.Read("a suite", yamldoc.Fields{
		"format": func(n yamldoc.Node) {
			if r.format = n.String(); r.format != suiteFormat && r.format != firstSuiteFormat {
				n.Fail("this release reads the formats %s and %s, not %q; correct it, or upgrade metaharness", suiteFormat, firstSuiteFormat, r.format)
			}
		},
		"defaults": func(n yamldoc.Node) { r.defaults = r.layer(top.at(n)) },
		"variants": func(n yamldoc.Node) {
			n.Each(func(name, value yamldoc.Node) {
				r.variants = append(r.variants, &entry{place: top.at(name), name: readName(name), settings: r.layer(top.at(value))})
			})
		},
		"tasks": func(n yamldoc.Node) {
			if tasks = []yamldoc.Node{n}; n.IsList() || n.IsNull() {
				tasks = yamldoc.List(n, func(item yamldoc.Node) yamldoc.Node { return item })
			} else if n.IsMap() {
				n.Fail("want a list of tasks here, each beginning with `- id:`, or the name of a JSON Lines file")
			}
		},
	})
	for _, item := range tasks {
		read := r.readTaskFile
		if item.IsMap() {
			read = r.readTask
		}
		if err := read(top.at(item)); err != nil {
			return nil, err
		}
	}
	if len(r.tasks) == 0 {
		root.Fail("the suite has no tasks; list some under `tasks`")
	}
	if len(r.variants) == 0 {
		r.variants = []*entry{{place: top, name: "default"}}
	}
	return r.Suite, top.err()
}

func (s *Suite) path(written string) string {
	if filepath.IsAbs(written) {
		return written
	}
	return filepath.Join(s.dir, written)
}

func readName(n yamldoc.Node) string {
	name := n.String()
	if !isName(name) {
		n.Fail("want a name here: " + nameRule)
	}
	return name
}

// readTask takes a task, or an entry that stands for those of a benchmark.
func (r suiteReader) readTask(p place) error {
	task := &entry{place: p, settings: settings{}}
	var swebench swebenchEntry
	p.node.Each(func(key, value yamldoc.Node) {
		switch key.String() {
		case "id":
			if task.name = readName(value); r.ids[task.name] {
				value.Fail("an earlier task has the id %q too; give each its own", task.name)
			}
		case "swebench":
			swebench.file = new(p.at(value))
		case "repos":
			swebench.repos = new(p.at(value))
		default:
			r.read(task.settings, key, p.at(value))
		}
	})
	switch {
	case p.err() != nil:
	case swebench.file != nil:
		return r.readSWEbench(task, swebench)
	case swebench.repos != nil:
		swebench.repos.node.Fail("repos goes with swebench; for any other task, use workspace and ref")
	case task.settings.has("harbor"):
		return r.readHarbor(task)
	case task.name == "":
		p.node.Fail("the task has no id; give it one, which its results will go by")
	default:
		r.add(task)
	}
	return p.err()
}

func (r suiteReader) add(task *entry) {
	if r.ids[task.name] {
		task.node.Fail("two tasks have the name %q; list one of them apart, with an id", task.name)
	}
	r.ids[task.name] = true
	r.tasks = append(r.tasks, task)
}

func (r suiteReader) readTaskFile(named place) error {
	name := named.node.String()
	if err := named.err(); err != nil {
		return err
	}
	data, err := os.ReadFile(r.path(name))
	if err != nil {
		return named.errorf("want a task, or a JSON Lines file of them: %v", textfile.Explain(name, err))
	}
	if data, err = text.Decode(data); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return named.errorf("%s holds no tasks; write it again, or leave it out", name)
	}
	p := place{file: name}
	for line := range bytes.Lines(data) {
		p.line++
		if line = bytes.TrimRight(line, " \t\r\n"); len(line) == 0 {
			continue
		}
		if bytes.HasSuffix(line, []byte(",")) {
			return fmt.Errorf("%s: line %d: it ends in a comma, and JSON Lines has none between its lines; take it out", name, p.line)
		}
		if value := jsontext.Value(line); value.Kind() != '{' || !value.IsValid(jsontext.AllowDuplicateNames(true)) {
			return fmt.Errorf("%s: line %d: not a JSON object; write each task as one, on a line of its own", name, p.line)
		}
		if p.node, err = yamldoc.Parse(line); err != nil {
			return fmt.Errorf("%s: line %d: %w", name, p.line, err)
		}
		if err := r.readTask(p); err != nil {
			return err
		}
	}
	return nil
}
