package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/world/toolchain"
)

// system are the machine's programs and libraries, and the files elsewhere without which they don't
// start. None configures a shell, git or a vendor, or is a place for a password, as Maven's settings.xml is.
var system = slices.Concat(toolchain.SystemFolders, strings.Fields(`
	/etc/alternatives /etc/ld.so.cache /etc/ld.so.conf /etc/ld.so.conf.d /etc/ld-musl-* /etc/group /etc/nsswitch.conf
	/etc/localtime /etc/timezone /etc/locale.alias /etc/os-release /etc/debian_version /etc/shells
	/etc/protocols /etc/services /etc/mime.types /etc/magic /etc/terminfo /etc/fonts /var/cache/fontconfig
	/etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/ca-certificates /etc/crypto-policies
	/etc/pki/tls/certs /etc/pki/tls/cert.pem /etc/pki/tls/openssl.cnf /etc/pki/ca-trust /etc/pki/java
	/etc/ssh/ssh_known_hosts

	/etc/java* /etc/maven/m2.conf /etc/maven/logging /etc/m2.conf /etc/groovy /etc/python3* /etc/php /etc/php.d
	/etc/R /etc/mono /etc/dotnet /etc/clang /etc/ocamlfind.conf* /var/lib/ghc /var/lib/gems
	/etc/chromium.d /etc/chromium/master_preferences /etc/chromium/chromium.conf /etc/firefox-esr /opt/google/chrome
	/etc/texmf /var/lib/texmf /etc/groff /etc/xml /etc/sgml /etc/papersize /etc/ImageMagick-*

	/run/current-system /run/opengl-driver /etc/static /etc/profiles /nix/var/nix/profiles`))

// ownProgram is where a sandbox has this program, for ssh.
const ownProgram = "/.metaharness/metaharness"

// mounts are bubblewrap's arguments, by the path inside.
type mounts map[string][]string

// mount goes from the outermost path inwards, so that a mount within another wins.
func mount(plan *adapter.LaunchPlan, o Options) {
	box, how := plan.Sandbox, mounts{}
	given := slices.Concat(box.Writable, box.ReadOnly)
	private := slices.DeleteFunc(slices.Clone(box.Hidden), func(path string) bool { return path == o.Home })
	for _, path := range o.Tools.Paths {
		if !realpath.WithinAny(given, path) && !realpath.WithinAny(private, path) {
			box.ReadOnly = append(box.ReadOnly, path)
		}
	}
	how.addSystem(box)
	how.addFolders(box)
	empty := how.addHidden(box, o.Ours)
	for _, path := range o.Tools.Covered {
		switch {
		case realpath.WithinAny(given, path): // the operator has asked for it
		case realpath.WithinAny(private, path): // it is not there
		case realpath.IsFolder(path):
			how[path], empty = []string{"--tmpfs", path}, append(empty, path)
		default:
			how.addFile(plan, path, blankFor(path))
		}
	}
	own := ownFiles(plan, o)
	for _, path := range slices.Sorted(maps.Keys(own)) {
		if !realpath.WithinAny(given, path) {
			how.addFile(plan, path, own[path])
		}
	}
	how[ownProgram] = []string{"--ro-bind-try", o.Self[0], ownProgram}
	if how["/var/tmp"] == nil {
		how["/var/tmp"] = []string{"--perms", "1777", "--tmpfs", "/var/tmp"}
	}
	how.addLinks(o.Tools.Links)
	for _, path := range slices.Sorted(maps.Keys(how)) {
		box.Argv = append(box.Argv, how[path]...)
	}
	for _, path := range empty {
		box.Argv = append(box.Argv, "--remount-ro", path)
	}
}

func (how mounts) addSystem(box *adapter.Sandbox) {
	for _, pattern := range system {
		matches, _ := filepath.Glob(pattern) // the patterns are well formed
		for _, path := range matches {
			if target, err := os.Readlink(path); err == nil && filepath.Dir(path) == "/" {
				how[path] = []string{"--symlink", target, path}
			} else if realpath.Leads(path) {
				box.ReadOnly = append(box.ReadOnly, path)
			}
		}
	}
}

func (how mounts) addFolders(box *adapter.Sandbox) {
	// One that is read-only already may be a link, on which nothing can be mounted.
	all := slices.Clone(box.ReadOnly)
	box.ReadOnly = slices.DeleteFunc(box.ReadOnly, func(path string) bool {
		return slices.ContainsFunc(all, func(outer string) bool {
			between := func(dir string) bool { return realpath.Within(outer, dir) && realpath.Within(dir, path) }
			return outer != path && realpath.Within(outer, path) &&
				!slices.ContainsFunc(slices.Concat(box.Writable, box.Hidden), between)
		})
	})
	for _, path := range box.Writable {
		how[path] = []string{"--bind", path, path}
	}
	for _, path := range box.ReadOnly {
		if how[path] == nil {
			how[path] = []string{"--ro-bind", path, path}
		}
	}
}

// addHidden covers, by an empty folder, what is hidden and lies within a mount.
func (how mounts) addHidden(box *adapter.Sandbox, ours []string) (covered []string) {
	for _, path := range box.Hidden {
		// The record is made after this plan, and the state with it.
		isFolder := realpath.IsFolder(path) || slices.Contains(ours, path)
		coveredAlready := slices.ContainsFunc(ours, func(dir string) bool { return dir != path && realpath.Within(dir, path) })
		if isFolder && !coveredAlready && realpath.WithinAny(slices.Concat(box.Writable, box.ReadOnly), path) {
			how[path], covered = []string{"--tmpfs", path}, append(covered, path)
		}
	}
	return covered
}

// addFile shows a file of our own making at a path.
func (how mounts) addFile(plan *adapter.LaunchPlan, path, content string) {
	made := filepath.Join(plan.Scratch.Root, "root", path)
	plan.Copies = append(plan.Copies, adapter.Copy{To: made, Content: []byte(content)})
	how[path] = []string{"--ro-bind", made, path}
}

// blankFor is what a file's reader takes for no settings.
func blankFor(path string) string {
	if filepath.Base(path) == "settings.xml" {
		return "<settings/>\n"
	}
	return ""
}

// addLinks leaves out a link that a mount has brought, or that one would have to be made through.
func (how mounts) addLinks(links map[string]string) {
	mounted := slices.Collect(maps.Keys(how))
	for link, target := range links {
		overlaps := func(path string) bool {
			return realpath.Within(link, path) || realpath.Within(path, link) && !slices.Contains(how[path], "--perms")
		}
		if !slices.ContainsFunc(mounted, overlaps) && !realpath.WithinAny([]string{"/proc", "/dev"}, link) && link != "/tmp" {
			how[link] = []string{"--symlink", target, link}
		}
	}
}
