package toolchain

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/textfile"
)

// A manager keeps versions of tools in a folder that it finds by HOME.
// It is in use if its program is on PATH, or if PATH leads into that folder.
type manager struct {
	program  string
	variable string // moves its folder
	inHome   string
	linked   []string // patterns of the parts that it needs
	installs string   // a pattern of the installations among them
	// settings writes, into the scratch home, which versions the operator has chosen.
	settings func(t *Tools, root string)
}

var managers = []manager{
	{"rustup", "RUSTUP_HOME", ".rustup", []string{"toolchains/*"}, "", rustupSettings},
	{"", "NVM_DIR", ".nvm", []string{"versions/*/*", "alias", "nvm.sh", "nvm-exec"}, "versions/*/*", nil},
	{"fnm", "FNM_DIR", ".local/share/fnm", []string{"node-versions/*", "aliases/*"}, "node-versions/*/installation", nil},
	{"", "", ".fnm", []string{"node-versions/*", "aliases/*"}, "node-versions/*/installation", nil},
	{
		"volta", "VOLTA_HOME", ".volta",
		[]string{"bin", "tools/image/*/*", "tools/inventory/*/*", "tools/shared", "tools/user/bins", "tools/user/packages"},
		"tools/image/*/*", voltaSettings,
	},
	{
		"asdf", "ASDF_DATA_DIR", ".asdf",
		[]string{"installs/*/*", "plugins/*", "shims", "bin", "lib", "asdf.sh", "version.txt"}, "installs/*/*", toolVersions,
	},
	{
		"mise", "MISE_DATA_DIR", ".local/share/mise",
		[]string{"installs/*/*", "plugins/*", "shims"}, "installs/*/*", miseSettings,
	},
	{"", "SDKMAN_DIR", ".sdkman", []string{"candidates/*/*"}, "candidates/*/*", nil},
	{"uv", "UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", []string{"*-*"}, "*-*", nil},
}

func (t *Tools) addManager(m manager) {
	root := t.folder(m.variable, m.inHome)
	real, err := filepath.EvalSymlinks(root)
	if err != nil {
		return
	}
	leadsIn := func(dir string) bool {
		dir, _ = realpath.Resolve(dir) // a relative one leads nowhere
		return realpath.Within(real, dir)
	}
	if !slices.ContainsFunc(filepath.SplitList(t.o.Getenv("PATH")), leadsIn) && (m.program == "" || !t.has(m.program)) {
		return
	}
	for _, pattern := range m.linked {
		t.link(root, m.inHome, pattern)
	}
	t.coverCredentials(root, m.installs)
	if m.settings != nil {
		m.settings(t, root)
	}
}

func rustupSettings(t *Tools, root string) {
	t.copy(filepath.Join(root, "settings.toml"), ".rustup/settings.toml")
	for _, linked := range glob(root, "toolchains/*") {
		if isLink(filepath.Join(root, linked)) {
			t.addInstallation(filepath.Join(root, linked))
		}
	}
}

func voltaSettings(t *Tools, root string) {
	for _, file := range append(glob(root, "layout.v*"), "tools/user/platform.json") {
		t.copy(filepath.Join(root, file), filepath.Join(".volta", file))
	}
}

func toolVersions(t *Tools, _ string) { t.copy(t.folder("", ".tool-versions"), ".tool-versions") }

const miseTrust = "MISE_TRUSTED_CONFIG_PATHS"

// miseSettings takes only the versions from a file that also sets variables, such as tokens.
func miseSettings(t *Tools, root string) {
	toolVersions(t, root)
	trusted := filepath.Join(t.folder("MISE_STATE_DIR", ".local/state/mise"), "trusted-configs")
	t.trustsProject = slices.ContainsFunc(glob(trusted, "*"), func(name string) bool {
		dir, _ := os.Readlink(filepath.Join(trusted, name)) // anything else trusts nothing
		return realpath.Within(dir, t.o.Project)
	})
	file := filepath.Join(t.folder("MISE_CONFIG_DIR", ".config/mise"), "config.toml")
	var config struct {
		Tools map[string]any `toml:"tools"`
	}
	if !readTOML(file, &config) {
		return
	}
	for name, wanted := range config.Tools {
		config.Tools[name] = versionsOf(wanted)
	}
	if content, err := toml.Marshal(config); err == nil {
		t.write(".config/mise/config.toml", content)
		t.inputs = append(t.inputs, file)
	}
}

// versionsOf reads a version, a table that has one, or a list of either.
func versionsOf(wanted any) (versions []string) {
	switch wanted := wanted.(type) {
	case string:
		return []string{wanted}
	case map[string]any:
		return versionsOf(wanted["version"])
	case []any:
		for _, one := range wanted {
			versions = append(versions, versionsOf(one)...)
		}
	}
	return versions
}

// readTOML passes over a file that its own tool could not read either.
func readTOML(file string, into any) bool {
	if !realpath.IsFile(file) {
		return false
	}
	content, err := textfile.Read(file)
	return err == nil && toml.Unmarshal(content, into) == nil
}
