package toolchain

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/textfile"
)

var gradleMarkers = []string{"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"}

// addCaches lets a build read what the operator has downloaded, and keep what it adds in the
// scratch home. A cache can hold private code, so only a project of its language gets it.
func (t *Tools) addCaches() {
	if t.projectHas("go.sum") {
		t.addGoModules()
	}
	if t.projectHas("Cargo.lock") {
		t.addCrates()
	}
	if t.projectHas("pom.xml") {
		t.addMavenRepository()
		t.link(t.folder("MAVEN_USER_HOME", ".m2"), ".m2", "wrapper/dists/*/*")
	}
	if t.projectHas(gradleMarkers...) {
		if caches := filepath.Join(t.gradleHome(), "caches"); t.lend(filepath.Join(caches, "modules-2")) {
			t.env["GRADLE_RO_DEP_CACHE"] = caches
		}
		t.link(t.gradleHome(), ".gradle", "wrapper/dists/*/*/{*.ok,gradle-*[0-9]}")
	}
	if t.projectHas("package.json") {
		t.link(t.folder("COREPACK_HOME", ".cache/node/corepack"), ".cache/node/corepack", "v1/*/*")
	}
	if t.projectHas("package.json") || t.projectHas(pythonMarkers...) {
		t.link(t.folder("PLAYWRIGHT_BROWSERS_PATH", ".cache/ms-playwright"), ".cache/ms-playwright", "*-[0-9]*")
	}
	if t.projectHas("Gemfile") {
		for _, gems := range []string{".gem/ruby", ".local/share/gem/ruby"} {
			t.link(t.folder("", gems), gems, "*/{gems,specifications,extensions}/*")
		}
	}
}

func (t *Tools) cargoHome() string  { return t.folder("CARGO_HOME", ".cargo") }
func (t *Tools) gradleHome() string { return t.folder("GRADLE_USER_HOME", ".gradle") }

// goSetting is as `go env` has it.
func (t *Tools) goSetting(name string) string {
	if value := t.o.Getenv(name); value != "" {
		return value
	}
	written, _ := textfile.Read(t.folder("GOENV", ".config/go/env")) // few have one
	for line := range strings.Lines(string(written)) {
		if value, ok := strings.CutPrefix(strings.TrimSpace(line), name+"="); ok {
			return value
		}
	}
	return ""
}

func (t *Tools) goPath() string {
	first, _, _ := strings.Cut(t.goSetting("GOPATH"), string(filepath.ListSeparator))
	return cmp.Or(first, t.folder("", "go"))
}

func fileURL(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }

// addGoModules links the archives that go.sum names. The clones beside them may have a token in their address.
func (t *Tools) addGoModules() {
	cache := cmp.Or(t.goSetting("GOMODCACHE"), filepath.Join(t.goPath(), "pkg/mod"))
	downloads := filepath.Join(cache, "cache/download")
	if !t.lend(downloads) {
		return
	}
	for _, file := range t.markers["go.sum"] {
		sums, _ := textfile.Read(file) // go will say why not
		for line := range strings.Lines(string(sums)) {
			for _, name := range goDownloads(line) {
				if realpath.Exists(filepath.Join(downloads, name)) {
					t.linkLent(downloads, "go/pkg/mod/cache/download", name)
				}
			}
		}
	}
}

// goDownloads are the files that a line of go.sum is about.
func goDownloads(line string) []string {
	name, rest, _ := strings.Cut(line, " ")
	version, _, _ := strings.Cut(rest, " ")
	version, onlyMod := strings.CutSuffix(version, "/go.mod")
	name, badName := module.EscapePath(name)
	version, badVersion := module.EscapeVersion(version)
	switch stem := name + "/@v/" + version; {
	case badName != nil || badVersion != nil:
		return nil
	case onlyMod:
		return []string{stem + ".mod"}
	default:
		return []string{stem + ".zip", stem + ".ziphash", stem + ".info"}
	}
}

// crateWord keeps a lock file from naming other files than crates.
var crateWord = text.Pattern(`^\w[\w.+-]*$`)

// addCrates links the locked crates one by one, since cargo has no second place to look in.
func (t *Tools) addCrates() {
	wanted := map[string]bool{} // by the name of a crate's archive, its index file or its clone
	for _, file := range t.markers["Cargo.lock"] {
		var lock struct {
			Package []struct{ Name, Version, Source string }
		}
		readTOML(file, &lock)
		for _, crate := range lock.Package {
			if source, err := url.Parse(crate.Source); err == nil && strings.HasPrefix(source.Scheme, "git+") {
				if name := strings.TrimSuffix(path.Base(source.Path), ".git"); crateWord().MatchString(name) {
					wanted["git/db/"+name+"-*/{HEAD,objects,refs,packed-refs}"] = true
				}
			} else if crate.Source != "" && crateWord().MatchString(crate.Name) && crateWord().MatchString(crate.Version) {
				wanted["registry/cache/*/"+crate.Name+"-"+crate.Version+".crate"] = true
				wanted["registry/index/*/.cache/"+indexPath(crate.Name)] = true
				wanted["registry/index/*/config.json"] = true
			}
		}
	}
	for _, pattern := range slices.Sorted(maps.Keys(wanted)) {
		t.link(t.cargoHome(), ".cargo", pattern)
	}
	// A clone's own files can have a password in its address.
	for _, file := range glob(t.cargoHome(), "git/db/*/{FETCH_HEAD,config}") {
		t.cover(filepath.Join(t.cargoHome(), file))
	}
}

// indexPath is where a registry's index has a crate.
func indexPath(name string) string {
	switch name = strings.ToLower(name); len(name) {
	case 1, 2:
		return fmt.Sprintf("%d/%s", len(name), name)
	case 3:
		return "3/" + name[:1] + "/" + name
	}
	return name[:2] + "/" + name[2:4] + "/" + name
}

// mavenSettings make the operator's local repository the first remote one. It keeps no checksums for that.
const mavenSettings = `<settings><profiles><profile>
  <id>operator</id>
  <repositories><repository>%[1]s</repository></repositories>
  <pluginRepositories><pluginRepository>%[1]s</pluginRepository></pluginRepositories>
</profile></profiles><activeProfiles><activeProfile>operator</activeProfile></activeProfiles></settings>
`

const mavenRepository = `<id>operator</id><url>%s</url>
    <releases><checksumPolicy>ignore</checksumPolicy></releases>
    <snapshots><checksumPolicy>ignore</checksumPolicy></snapshots>`

func (t *Tools) addMavenRepository() {
	if dir := t.folder("", ".m2/repository"); realpath.IsFolder(dir) && t.lend(dir) {
		repository := fmt.Sprintf(mavenRepository, strings.ReplaceAll(fileURL(dir), "&", "&amp;"))
		t.write(".m2/settings.xml", fmt.Appendf(nil, mavenSettings, repository))
	}
}
