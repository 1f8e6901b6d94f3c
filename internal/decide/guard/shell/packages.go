package shell

import (
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// maxMembers is how many packages of a workspace are looked at.
const maxMembers = 256

// A nodePackage is what a package.json says of its scripts.
type nodePackage struct {
	dir        string
	Name       string                    `json:"name"`
	Scripts    map[string]jsontext.Value `json:"scripts"`
	Workspaces jsontext.Value            `json:"workspaces"`
}

func (w *walker) packageIn(dir string) (nodePackage, bool) {
	content := w.content(filepath.Join(dir, "package.json"))
	if content.Unknown || !w.spend(len(content.Text)>>10, 0) {
		return nodePackage{}, false
	}
	p := loosejson.Glean[nodePackage]([]byte(strings.TrimPrefix(content.Text, "\ufeff")))
	p.dir = dir
	return p, true
}

func (w *walker) nearestPackage(st state) (nodePackage, bool) {
	for dir := st.dir; dir != "" && dir != "/" && !w.remote && !w.spent; dir = filepath.Dir(dir) {
		if p, ok := w.packageIn(dir); ok {
			return p, true
		}
	}
	return nodePackage{}, false
}

// A scriptRequest is what a package manager's command line asks for.
type scriptRequest struct {
	names   []string
	args    []word
	members []word // patterns of the workspace's packages; none for the package at hand
}

func requestOf(manager string, line options.Line) (r scriptRequest) {
	words := line.Operands
	r.members = line.Values("workspace", "filter")
	if line.Has("workspaces", "recursive") && r.members == nil {
		r.members = options.Literals("*")
	}
	if len(words) > 2 && manager == "yarn" && words[0].Text == "workspace" {
		r.members, words = words[1:2], words[2:]
	}
	if name, ok := line.Value("run"); ok {
		words = slices.Concat([]word{literal("run"), name}, words)
	}
	if len(words) == 0 && manager == "yarn" {
		words = options.Literals("install")
	}
	const builtIn = "add remove rm exec dlx x create init link unlink publish pack update upgrade audit info why list ls config"
	switch {
	case len(words) == 0:
	case len(words) > 1 && options.Among(words[0].Text, "run run-script rum urn"):
		r.names, r.args = []string{words[1].Text}, words[2:]
	case manager == "node", manager == "bun" && options.Among(words[0].Text, "test build"):
	case options.Among(words[0].Text, "install i ci"):
		if len(words) == 1 && !line.Has("ignore-scripts") {
			r.names = []string{"install", "prepare"}
		}
	case options.Among(words[0].Text, "t tst"):
		r.names, r.args = []string{"test"}, words[1:]
	case options.Among(words[0].Text, "test start stop restart"), manager != "npm" && !options.Among(words[0].Text, builtIn):
		r.names, r.args = []string{words[0].Text}, words[1:]
	}
	return r
}

// packageScript follows the scripts of a package.json that npm or one of its kin would run.
// It reports whether the command names one.
func (w *walker) packageScript(st state, manager string, args []word) (state, bool) {
	line := parseManager(manager, args)
	request := requestOf(manager, line)
	if len(request.names) == 0 || line.Has("help", "version") {
		return st, false
	}
	inner, found := st, false
	after := w.indirectly(st, func() {
		if folder, ok := line.Value("dir"); ok {
			inner = w.enter(inner, folder)
		}
		root, ok := w.nearestPackage(inner)
		if !ok {
			return
		}
		for _, p := range w.members(root, request.members) {
			for _, name := range request.names {
				found = found || p.Scripts[name] != nil
				if p.Scripts[name] != nil || name == "install" {
					w.runScript(inner, p, name, request.args)
				}
			}
		}
	})
	return after, found
}

// parseManager leaves to the script what follows its name. Only npm takes options from there.
func parseManager(manager string, args []word) options.Line {
	const common = "h,help v,version ignore-scripts "
	switch manager {
	case "npm":
		return options.Exact(common + "C,prefix,dir= w,workspace= ws,workspaces loglevel= registry= cache= userconfig=").Parse(args)
	case "node":
		return options.Exact("run=").Leading().Parse(args)
	}
	spec := options.Exact(common + "C,cwd,dir= F,filter= r,recursive reporter=").Leading()
	line := spec.Parse(args)
	if options.FirstAmong(line.Operands, "run install i") {
		rest := spec.Parse(line.Operands[1:])
		line.Options = append(line.Options, rest.Options...)
		line.Operands = append(line.Operands[:1:1], rest.Operands...)
	}
	return line
}

func (w *walker) runScript(st state, p nodePackage, name string, args []word) {
	st.dir, w.zsh = p.dir, false
	for _, stage := range []string{"pre" + name, name, "post" + name} {
		script := literal(loosejson.Glean[string](p.Scripts[stage]))
		if script.Text == "" {
			continue
		}
		if stage == name && len(args) > 0 {
			script = concat(script, literal(" "), quoted(withoutDashes(args)))
		}
		w.child(st, script, nil)
	}
}

// members gives the workspace's packages that are wanted by name or by folder, and with no wish the root.
func (w *walker) members(root nodePackage, wanted []word) (members []nodePackage) {
	if len(wanted) == 0 {
		return []nodePackage{root}
	}
	for _, dir := range w.memberFolders(root) {
		p, ok := w.packageIn(dir)
		isWanted := func(wish word) bool {
			pattern := strings.TrimSuffix(strings.TrimPrefix(wish.Text, "..."), "...")
			byName, _ := path.Match(pattern, p.Name)
			byLastName, _ := path.Match(pattern, path.Base(p.Name))
			byFolder, _ := path.Match(filepath.Join(root.dir, pattern), dir)
			return byName || byLastName || byFolder || filepath.Join(root.dir, pattern) == dir
		}
		if ok && w.spend(len(wanted)/8, 0) && slices.ContainsFunc(wanted, isWanted) {
			members = append(members, p)
		}
	}
	return members
}

func (w *walker) memberFolders(root nodePackage) (folders []string) {
	patterns := loosejson.Glean[[]string](root.Workspaces)
	patterns = append(patterns, loosejson.Glean[struct {
		Packages []string `json:"packages"`
	}](root.Workspaces).Packages...)
	for line := range strings.Lines(w.content(filepath.Join(root.dir, "pnpm-workspace.yaml")).Text) {
		if item, ok := strings.CutPrefix(strings.TrimSpace(line), "- "); ok {
			patterns = append(patterns, strings.Trim(item, `"' `))
		}
	}
	for _, pattern := range patterns {
		dir := filepath.Join(root.dir, strings.TrimRight(pattern, "*"))
		if !strings.HasSuffix(pattern, "*") {
			folders = append(folders, dir)
		} else if w.spend(diskSteps, 0) && w.scan.Sees(dir) {
			for _, entry := range w.scan.Files.List(dir, maxMembers) {
				folders = append(folders, filepath.Join(dir, entry.Name()))
			}
		}
		if len(folders) >= maxMembers {
			return folders[:maxMembers]
		}
	}
	return folders
}

// scriptRunner follows the programs by which one package script starts several.
func (w *walker) scriptRunner(st state, name string, args []word) state {
	spec := options.Exact("n,names= c,prefix-colors= p,prefix= s,success= m,max-processes=")
	if name != "concurrently" {
		spec = options.Exact("max-parallel= npm-path=")
	}
	return w.indirectly(st, func() {
		p, _ := w.nearestPackage(st)
		for _, operand := range spec.Parse(args).Operands {
			task, isScript := strings.CutPrefix(operand.Text, "npm:")
			if name == "concurrently" && !isScript {
				w.child(st, operand, nil)
				continue
			}
			pattern, _, _ := strings.Cut(task, " ")
			// Matching backtracks, and no task is named with so many stars.
			if !w.spend(1+len(p.Scripts)/8, 0) || strings.Count(pattern, "*")+strings.Count(pattern, "{") > 4 {
				continue
			}
			for _, script := range slices.Sorted(maps.Keys(p.Scripts)) {
				// A star stops at a colon, as it does at a slash in a path.
				if doublestar.MatchUnvalidated(strings.ReplaceAll(pattern, ":", "/"), strings.ReplaceAll(script, ":", "/")) {
					w.runScript(st, p, script, nil)
				}
			}
		}
	})
}
