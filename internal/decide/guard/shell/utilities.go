package shell

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/gitdir"
	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// utility follows what a program writes, to stdout and to files, as far as a
// later command may depend on it.
func (w *walker) utility(st state, name string, args []word) state {
	switch name {
	case "true", "false", ":", "cd", "sleep", "chmod", "rm", "touch", "shopt", "umask":
		return st
	case "mkdir":
		for _, folder := range options.Of(name).Parse(args).Operands {
			w.makeFolder(w.locate(st, folder))
		}
		return st.with(succeeded)
	case "echo", "printf":
		st.status = succeeded
	case "cp", "mv", "install", "ln":
		w.copyFiles(st, options.Of(name).Parse(args).Operands)
		return st
	case "tee":
		line, in := options.Of(name).Parse(args), w.read(w.stdin)
		for _, target := range line.Operands {
			w.write(w.locate(st, target), in, line.Has("append"))
		}
		return w.emit(st, in)
	case "sed", "perl":
		if line := options.Of(name).Parse(args); line.Has("in-place", "i") {
			for _, operand := range line.Operands {
				w.markEdited(w.locate(st, operand))
			}
		}
	case "curl", "wget", "fetch", "http", "https", "xh", "aria2c":
		return w.download(st, name, args)
	case "git":
		if len(args) > 1 && args[0].Text == "clone" {
			return w.clone(st, args[1:])
		}
	}
	if !w.captured {
		return st
	}
	return w.emit(st, w.stdout(st, name, args))
}

func (w *walker) stdout(st state, name string, args []word) word {
	line := options.Of(name).Parse(args)
	operands := line.Operands
	if listing := w.listing(st, name, args); listing != nil {
		return word{Unknown: true, Listing: listing}
	}
	switch name {
	case "echo":
		return echo(args)
	case "printf":
		return w.printf(withoutDashes(args))
	case "cat":
		if line.HasOnly("u") {
			return w.cat(st, operands)
		}
	case "pwd":
		return pathLine(st.dir)
	case "mktemp":
		return pathLine(w.mktemp(st, line))
	case "which":
		if len(operands) == 1 {
			return whereIs(operands[0])
		}
	case "dirname", "basename":
		if len(operands) > 0 && !operands[0].Unknown && line.HasOnly() {
			return concat(pathPart(name, operands), literal("\n"))
		}
	case "realpath", "readlink":
		if len(operands) == 1 && (name == "realpath" && line.HasOnly() || line.Has("canonicalize")) && w.spend(4*diskSteps, 0) {
			resolved, _ := w.scan.Files.Resolve(w.locate(st, operands[0]))
			return pathLine(resolved)
		}
	case "git":
		if slices.Equal(args, options.Literals("rev-parse", "--show-toplevel")) {
			return pathLine(w.repository(st.dir))
		}
	case "sort", "uniq", "grep", "egrep", "head", "tail":
		if in := w.stdin.content; in.Found {
			in.Narrowed = in.Narrowed || name != "sort" && name != "uniq" && !line.Has("invert-match")
			if line.HasOnly("invert-match") && line.Has("invert-match") && len(operands) == 1 && isPlainText(operands[0], ".") {
				in.Except = in.Except.With(guard.Exclusion{Pattern: "*" + operands[0].Text + "*"})
			}
			return in
		}
	}
	// What is made of a download is still one: curl … | base64 -d | sh.
	fromNetwork := func(arg word) bool { return w.written[w.locate(st, arg)].content.Downloaded }
	downloaded := w.stdin.content.Downloaded || w.written[w.stdin.path].content.Downloaded || slices.ContainsFunc(operands, fromNetwork)
	return word{Unknown: true, Downloaded: downloaded}
}

func pathLine(path string) word {
	if path == "" {
		return unknown("")
	}
	return literal(path + "\n")
}

func pathPart(utility string, operands []word) word {
	path := operands[0]
	trimmed := cmp.Or(strings.TrimRight(path.Text, "/"), path.Text)
	if utility == "dirname" {
		path.Narrowed, path.Except = path.Glob, ""
		return retext(path, filepath.Dir(trimmed))
	}
	if path.Glob {
		return unknown("")
	}
	if len(operands) > 1 {
		trimmed = strings.TrimSuffix(trimmed, operands[1].Text)
	}
	return literal(filepath.Base(trimmed))
}

func (w *walker) cat(st state, operands []word) word {
	if len(operands) == 0 {
		return w.read(w.stdin)
	}
	var all builder
	for _, operand := range operands {
		if isStdin(operand.Text) {
			all.add(w.read(w.stdin))
		} else {
			all.add(w.content(w.locate(st, operand)))
		}
	}
	out := all.word()
	return retext(out, out.Text)
}

// mktemp invents a name in the folder that the real one would be in.
func (w *walker) mktemp(st state, line options.Line) string {
	folder, given := line.Value("p", "tmpdir")
	template := literal("tmp.XXXXXXXXXX")
	if len(line.Operands) > 0 {
		template = line.Operands[0]
	}
	if folder.Text == "" && (given || line.Has("t") || len(line.Operands) == 0) {
		if folder = literal("/tmp"); len(w.scan.Temp) > 0 {
			folder = literal(w.scan.Temp[0])
		}
	}
	if folder.Text != "" {
		template = concat(folder, literal("/"), template)
	}
	w.serial++
	path := concat(template, literal(fmt.Sprint(w.serial)))
	if w.remote && exact(path) {
		return path.Text
	}
	located := w.locate(st, path)
	if line.Has("directory") {
		w.makeFolder(located)
	}
	return located
}

func (w *walker) repository(dir string) string {
	exists := func(dotGit string) bool {
		return w.spend(diskSteps, 0) && (filepath.Dir(dotGit) == w.scan.Workspace || w.scan.Files.Exists(dotGit))
	}
	return gitdir.Disk{Exists: exists}.Top(dir)
}

// clone is taken to succeed, like mkdir, so that a cd into its folder does.
func (w *walker) clone(st state, args []word) state {
	operands := options.Of("git clone").Parse(args).Operands
	if len(operands) == 1 {
		name, _ := baseName(operands[0])
		operands = append(operands, literal(strings.TrimSuffix(name, ".git")))
	}
	if len(operands) > 1 {
		w.makeFolder(w.locate(st, operands[1]))
	}
	return st.with(succeeded)
}

func (w *walker) copyFiles(st state, operands []word) {
	if len(operands) < 2 {
		return
	}
	target := w.locate(st, operands[len(operands)-1])
	into := target != "" && w.isFolder(target)
	for _, operand := range operands[:len(operands)-1] {
		from, to := w.locate(st, operand), target
		if into {
			to = filepath.Join(target, filepath.Base(from))
		}
		switch f, written := w.written[from]; {
		case from == "" || target == "":
		case written:
			w.written[to] = f
		case w.isFolder(from):
			w.makeFolder(to)
		default:
			w.written[to] = file{copyOf: from}
			w.minded[from] = true
		}
	}
}

func (w *walker) markEdited(path string) {
	if f, written := w.written[path]; path != "" {
		if f.edited = true; !written {
			f.copyOf = path
		}
		w.written[path] = f
	}
}

// download marks what comes from the network, wherever it is put.
func (w *walker) download(st state, name string, args []word) state {
	body := word{Unknown: true, Downloaded: true}
	line := options.Of(name).Parse(args)
	targets := line.Values("output", "output-document")
	if len(targets) == 0 && (name == "wget" || name == "aria2c" || line.Has("remote-name")) {
		for _, url := range line.Operands {
			path, _, _ := strings.Cut(url.Text, "?")
			targets = append(targets, literal(filepath.Base(path)))
		}
	}
	folder, _ := line.Value("directory-prefix", "output-dir")
	for _, target := range targets {
		if target.Text == "-" || target.Text == "/dev/stdout" {
			return w.emit(st, body)
		}
		w.write(w.locate(w.enter(st, folder), target), body, false)
	}
	if len(targets) > 0 && !line.Has("write-out") {
		return st
	}
	return w.emit(st, body)
}
