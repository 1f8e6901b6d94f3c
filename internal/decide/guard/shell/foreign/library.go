package foreign

import (
	"path"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// maxDirs is how many changes of folder are followed.
const maxDirs = 32

func moduleName(specifier string) string {
	name := strings.TrimSuffix(strings.TrimPrefix(specifier, "node:"), "/promises")
	return strings.TrimSuffix(name, "-extra")
}

func (r *reader) member(of value, name string) value {
	switch {
	case of.isText && name == "parent" && path.IsAbs(of.text) && !strings.Contains(of.text, Hole):
		return textValue(path.Dir(of.text))
	case of.isText:
		return value{name: "." + name, self: &of}
	case of.name == "process.env":
		return r.inherited(name)
	case of.name == "fs" && name == "promises", name == "default" && r.Language == JavaScript:
		return of
	case of.name == "" || len(of.name) > maxItems:
		return value{}
	}
	return value{name: of.name + "." + name}
}

func (r *reader) inherited(name string) value {
	if text, ok := r.Getenv(name); ok {
		return textValue(text)
	}
	return value{}
}

// call does what the standard libraries would.
func (r *reader) call(function, args value) value {
	if function.self != nil {
		return r.method(function.name, *function.self, args)
	}
	first := args.item(0)
	switch name := strings.TrimPrefix(function.name, "pathlib."); name {
	case "require", "import", "__import__":
		return value{name: moduleName(first.text)}
	case "str", "String", "os.fspath", "os.path.abspath", "os.path.realpath", "os.path.normpath":
		return first
	case "Path", "PosixPath", "os.path.join", "path.resolve", "path.join":
		return joinPaths(name != "path.join", args.items...)
	case "Path.home", "os.homedir":
		return r.inherited("HOME")
	case "Path.cwd", "os.getcwd", "process.cwd":
		if r.Dir != "" && r.dirs == nil {
			return textValue(r.Dir)
		}
	case "os.getenv", "os.environ.get":
		return r.inherited(first.String())
	case "os.path.expanduser":
		return r.method(".expanduser", first, value{})
	case "shlex.split":
		return r.method(".split", first, value{})
	case "os.chdir", "process.chdir":
		if len(r.dirs) >= maxDirs {
			r.dirs = []string{Hole}
		}
		r.dirs = append(r.dirs, first.String())
	default:
		r.effect(name, args)
	}
	return value{}
}

func (r *reader) effect(function string, args value) {
	first := args.item(0)
	settings := args.fields
	for _, item := range args.items {
		if r.Language == JavaScript && item.fields != nil {
			settings = item.fields
		}
	}
	isSet := func(name string) bool { return strings.EqualFold(settings[name].name, "true") }
	for _, keyword := range []string{"args", "path", "file"} {
		if given, ok := args.fields[keyword]; ok {
			first = given
		}
	}
	switch strings.TrimSuffix(function, "Sync") {
	case "os.system", "os.popen", "subprocess.getoutput", "subprocess.getstatusoutput", "child_process.exec":
		r.start(Script, settings, first)
	case "subprocess.run", "subprocess.call", "subprocess.check_call", "subprocess.check_output", "subprocess.Popen":
		if first.isText && isSet("shell") {
			r.start(Script, settings, first)
		} else {
			r.start(Argv, settings, first.items...)
		}
	case "child_process.spawn", "child_process.execFile":
		argv := append([]value{first}, args.item(1).items...)
		if isSet("shell") {
			r.start(Script, settings, textValue(strings.Join(texts(argv), " ")))
		} else {
			r.start(Argv, settings, argv...)
		}
	case "shutil.rmtree", "fs.remove":
		r.act(Argv, "rm", "-r", "--", first.String())
	case "fs.rm", "fs.rmdir", "fs.unlink", "os.remove", "os.unlink":
		if isSet("recursive") {
			r.act(Argv, "rm", "-r", "--", first.String())
		} else {
			r.act(Argv, "rm", "--", first.String())
		}
	case "shutil.move", "os.rename", "os.replace", "fs.rename":
		r.act(Argv, "mv", "--", first.String(), args.item(1).String())
	case "open", "io.open":
		r.open(first, args.item(1).text+args.fields["mode"].text)
	case "fs.readFile":
		r.open(first, "r")
	case "fs.writeFile":
		r.open(first, "w")
	case "fs.appendFile":
		r.open(first, "a")
	}
}

// method is call for a string's or a path's own.
func (r *reader) method(name string, self, args value) value {
	switch name {
	case ".resolve", ".absolute":
		return self
	case ".joinpath":
		return joinPaths(true, append([]value{self}, args.items...)...)
	case ".expanduser":
		if self.text == "~" || strings.HasPrefix(self.text, "~/") {
			return textValue(r.inherited("HOME").String() + self.text[1:])
		}
		return self
	case ".split":
		if len(args.items) == 0 || args.item(0).text == " " {
			var list value
			for _, word := range options.Split(self.String()) {
				list.items = append(list.items, textValue(word.Text))
			}
			return list
		}
	case ".unlink":
		r.act(Argv, "rm", "--", self.text)
	case ".read_text", ".read_bytes":
		r.open(self, "r")
	case ".write_text", ".write_bytes":
		r.open(self, "w")
	case ".open":
		r.open(self, args.item(0).text+args.fields["mode"].text)
	}
	return value{}
}

// joinPaths may begin anew at a part that is absolute.
func joinPaths(restarts bool, parts ...value) value {
	var joined string
	for i, part := range parts {
		if i == 0 || restarts && strings.HasPrefix(part.text, "/") {
			joined = part.String()
		} else if joined += "/" + part.String(); len(joined) > maxText {
			return value{}
		}
	}
	return textValue(joined)
}

func texts(values []value) []string {
	all := make([]string, len(values))
	for i, v := range values {
		all[i] = v.String()
	}
	return all
}

func (r *reader) open(file value, mode string) {
	switch {
	case !file.isText:
	case strings.Contains(mode, "w"):
		r.act(Write, file.text)
	case strings.ContainsAny(mode, "ax+"):
		r.act(Append, file.text)
	default:
		r.act(Read, file.text)
	}
}

func (r *reader) start(kind Kind, settings map[string]value, words ...value) {
	outer := r.dirs
	if dir, given := settings["cwd"]; given {
		r.dirs = append(slices.Clip(outer), dir.String())
	}
	if len(words) > 0 {
		r.act(kind, texts(words)...)
	}
	r.dirs = outer
}

func (r *reader) act(kind Kind, words ...string) {
	r.stopped = r.stopped || !r.yield(Act{kind, words, r.dirs})
}
