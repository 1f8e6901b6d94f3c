package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// An npmManifest is a package.json. What it doesn't name is kept as it is.
type npmManifest struct {
	Name        string            `json:"name"`
	Version     string            `json:"version"`
	Description string            `json:"description"`
	License     string            `json:"license"`
	OS          []string          `json:"os,omitempty"`
	CPU         []string          `json:"cpu,omitempty"`
	Optional    map[string]string `json:"optionalDependencies,omitempty"`
	Scripts     map[string]string `json:"scripts,omitempty"`
	Development map[string]string `json:"devDependencies,omitempty"`
	// Unplugged has Yarn put the package on disk, where its binary can be started.
	Unplugged bool `json:"preferUnplugged,omitzero"`

	Rest jsontext.Value `json:",embed"`
}

// npmName is the package in which the client looks for the binary.
func (p platform) npmName() string { return "metaharness-" + p.os + "-" + p.npmCPU }

// packClient writes the package that users name. Of its optional dependencies, npm
// installs the one for their platform, so no script runs.
func (p *packer) packClient(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "metaharness-npm-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := buildClient(ctx, filepath.Join(p.root, "protocol/typescript"), dir); err != nil {
		return err
	}
	members, unbuilt := membersOf(dir+"/dist", "dist/")
	written, unread := os.ReadFile(dir + "/package.json")
	var manifest npmManifest
	if err := errors.Join(unbuilt, unread, json.Unmarshal(written, &manifest)); err != nil {
		return err
	}
	manifest.Scripts, manifest.Development, manifest.Optional = nil, nil, map[string]string{}
	for _, target := range platforms {
		manifest.Optional[target.npmName()] = p.npmVersion
	}
	return p.writeNPM(manifest, members)
}

// buildClient works on a copy, so that nothing stale is packed, and the checkout stays as it is.
func buildClient(ctx context.Context, source, dir string) error {
	files, err := membersOf(source, dir+"/")
	for _, file := range files {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(file.name), 0o755), os.WriteFile(file.name, file.content, file.mode))
	}
	if err := errors.Join(err, os.RemoveAll(dir+"/dist")); err != nil {
		return err
	}
	if _, err := output(ctx, dir, "npm", "ci", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund"); err != nil {
		return err
	}
	_, err = output(ctx, dir, "npm", "run", "build")
	return err
}

func (p *packer) packPlatform(target platform, binary []byte) error {
	manifest := npmManifest{
		Name: target.npmName(), Description: "The metaharness program for " + target.String(), License: "Apache-2.0",
		OS: []string{target.os}, CPU: []string{target.npmCPU}, Unplugged: true,
	}
	return p.writeNPM(manifest, []member{{"bin/metaharness", 0o755, binary}, {"NOTICES", 0o644, p.notices}})
}

func (p *packer) writeNPM(manifest npmManifest, members []member) error {
	manifest.Version = p.npmVersion
	written, err := json.Marshal(manifest, jsontext.WithIndent("  "), json.Deterministic(true))
	if err != nil {
		return err
	}
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	for _, m := range append(members, member{"LICENSE", 0o644, p.license}, member{"package.json", 0o644, written}) {
		err := archive.WriteHeader(&tar.Header{Name: "package/" + m.name, Mode: int64(m.mode), Size: int64(len(m.content)), ModTime: packedAt})
		if err == nil {
			_, err = archive.Write(m.content)
		}
		if err != nil {
			return err
		}
	}
	if err := errors.Join(archive.Close(), compressed.Close()); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(p.out, manifest.Name+"-"+p.npmVersion+".tgz"), packed.Bytes(), 0o644)
}
