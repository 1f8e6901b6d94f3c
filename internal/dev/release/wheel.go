package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// A pythonProject is the table [project] of the client's pyproject.toml.
type pythonProject struct {
	Name           string
	Version        string // a placeholder
	Description    string
	RequiresPython string `toml:"requires-python"`
	License        struct{ Text string }
}

// readProject refuses a key that the wheel would lose.
func readProject(file string) (project pythonProject, err error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return project, err
	}
	var whole struct{ Project map[string]any }
	if err := toml.Unmarshal(content, &whole); err != nil {
		return project, err
	}
	table, _ := toml.Marshal(whole.Project) // it was TOML a moment ago
	if err := toml.NewDecoder(bytes.NewReader(table)).DisallowUnknownFields().Decode(&project); err != nil {
		return project, fmt.Errorf("%s has a key in [project] that the wheel would lose; add it to pythonProject: %w", file, err)
	}
	return project, nil
}

// packWheel makes the binary one of the wheel's scripts, which an installer puts on PATH as it is.
func (p *packer) packWheel(target platform, binary []byte) error {
	source := filepath.Join(p.root, "protocol/python")
	project, err := readProject(source + "/pyproject.toml")
	if err != nil {
		return err
	}
	members, err := membersOf(filepath.Join(source, project.Name), project.Name+"/")
	if err != nil {
		return err
	}
	metadata := fmt.Appendf(nil, "Metadata-Version: 2.1\nName: %s\nVersion: %s\nSummary: %s\nLicense: %s\nRequires-Python: %s\n",
		project.Name, p.pythonVersion, project.Description, project.License.Text, project.RequiresPython)
	wheel := []byte("Wheel-Version: 1.0\nGenerator: metaharness-release\nRoot-Is-Purelib: false\n")
	for tag := range strings.SplitSeq(target.wheelTags, ".") {
		wheel = fmt.Appendf(wheel, "Tag: py3-none-%s\n", tag)
	}
	stem := project.Name + "-" + p.pythonVersion
	info := stem + ".dist-info/"
	members = append(members,
		member{stem + ".data/scripts/metaharness", 0o755, binary},
		member{info + "licenses/LICENSE", 0o644, p.license},
		member{info + "licenses/NOTICES", 0o644, p.notices},
		member{info + "METADATA", 0o644, metadata},
		member{info + "WHEEL", 0o644, wheel},
	)
	var listing []byte
	for _, m := range members {
		sum := sha256.Sum256(m.content)
		listing = fmt.Appendf(listing, "%s,sha256=%s,%d\n", m.name, base64.RawURLEncoding.EncodeToString(sum[:]), len(m.content))
	}
	members = append(members, member{info + "RECORD", 0o644, append(listing, info+"RECORD,,\n"...)})
	return writeZip(filepath.Join(p.out, stem+"-py3-none-"+target.wheelTags+".whl"), members)
}

func writeZip(file string, members []member) error {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, m := range members {
		header := &zip.FileHeader{Name: m.name, Method: zip.Deflate, Modified: packedAt}
		header.SetMode(m.mode)
		entry, err := archive.CreateHeader(header)
		if err == nil {
			_, err = entry.Write(m.content)
		}
		if err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return os.WriteFile(file, packed.Bytes(), 0o644)
}
