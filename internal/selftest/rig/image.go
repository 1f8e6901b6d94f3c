package rig

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/text"
)

// shellPrograms are what a vendor's shell, and most scripts, expect.
const shellPrograms = "bash sh cat chmod cp env grep head id ln ls mkdir mv rm sed setsid sleep touch tr wc"

// An Image says what to make one of.
type Image struct {
	Name string
	// Programs are brought from this machine into /usr/bin with their libraries, beside a shell's usual ones.
	Programs []string
	// LibrariesOf are programs that stay outside, and must be able to start there.
	LibrariesOf []string
	// Files are contents by absolute path. One that begins with "-> " is a link.
	Files map[string]string
	// Config are lines of a Dockerfile, such as "WORKDIR /app".
	Config []string
}

// Agent is the ordinary user of each image. It owns all below /app and /home.
const Agent = "agent"

const (
	agentID = 1000
	users   = "root:x:0:0::/root:/bin/bash\n" + Agent + ":x:1000:1000::/home/agent:/bin/bash\n"
)

var libraryPath = text.Pattern(`(?m)(/\S+) \(0x`)

// Import makes an image.
func (p *Podman) Import(ctx context.Context, image Image) error {
	files := map[string]string{"/etc/passwd": users, "/bin": "-> usr/bin"}
	folders := map[string]bool{"/tmp": true, "/root": true, "/home/agent": true}
	copies := map[string]string{}
	for _, name := range append(strings.Fields(shellPrograms), image.Programs...) {
		program, err := exec.LookPath(name)
		if err != nil {
			return err
		}
		copies["/usr/bin/"+path.Base(name)] = program
	}
	ldd := slices.Concat([]string{"ldd"}, slices.Collect(maps.Values(copies)), image.LibrariesOf)
	listed, _ := child.Command(ctx, "", nil, ldd...).Output() // it fails for a program that needs no library
	for _, match := range libraryPath().FindAllStringSubmatch(string(listed), -1) {
		copies[match[1]] = match[1]
	}
	for to, from := range copies {
		content, err := os.ReadFile(from)
		if err != nil {
			return err
		}
		files[to] = string(content)
	}
	maps.Copy(files, image.Files)
	for file := range files {
		folders[path.Dir(file)] = true
	}
	archive, err := pack(folders, files)
	if err != nil {
		return err
	}
	args := []string{"import", "--quiet"}
	for _, line := range image.Config {
		args = append(args, "--change="+line)
	}
	cmd := p.Command(ctx, append(args, "-", image.Name)...)
	cmd.Stdin = archive
	_, err = child.Output(cmd)
	return err
}

func pack(folders map[string]bool, files map[string]string) (*bytes.Buffer, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(folders)), slices.Sorted(maps.Keys(files))) {
		header, content := &tar.Header{Name: "." + name, Mode: 0o755}, files[name]
		if strings.HasPrefix(name, "/app") || strings.HasPrefix(name, "/home/") {
			header.Uid, header.Gid = agentID, agentID
		}
		switch target, isLink := strings.CutPrefix(content, "-> "); {
		case name == "/tmp":
			header.Typeflag, header.Mode = tar.TypeDir, 0o1777
		case folders[name]:
			header.Typeflag = tar.TypeDir
		case isLink:
			header.Typeflag, header.Linkname, content = tar.TypeSymlink, target, ""
		}
		header.Size = int64(len(content))
		unwritten := w.WriteHeader(header)
		if _, err := w.Write([]byte(content)); unwritten != nil || err != nil {
			return nil, errors.Join(unwritten, err)
		}
	}
	return &archive, w.Close()
}
