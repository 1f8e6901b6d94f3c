// Package container runs a world in an image, through the user's own docker or
// podman program.
package container

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/text"
)

// Engines are in the order in which they are tried.
func Engines() []string { return []string{"docker", "podman"} }

// An Engine is the program of one.
type Engine struct {
	Name, Path string
	Env        []string // the operator's, which says how to reach it
}

// An Image is one that an engine has.
type Image struct {
	ID           string   `json:"Id"`
	Digests      []string `json:"RepoDigests"`
	OS           string   `json:"Os"`
	Architecture string   `json:"Architecture"`
	Config       struct {
		Env        []string            `json:"Env"`
		Workdir    string              `json:"WorkingDir"`
		User       string              `json:"User"`
		Entrypoint []string            `json:"Entrypoint"`
		Volumes    map[string]struct{} `json:"Volumes"`
	} `json:"Config"`
}

// answerPatience is how long an engine gets for a simple question.
const answerPatience = 30 * time.Second

func (e Engine) command(ctx context.Context, args ...string) *exec.Cmd {
	return child.Command(ctx, "", e.Env, append([]string{e.Path}, args...)...)
}

func (e Engine) ask(ctx context.Context, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	return child.Output(e.command(ctx, args...))
}

// installed lists the engines on PATH: the named one, or else all.
func installed(name string, env []string) (engines []Engine, err error) {
	names := Engines()
	if name != "" {
		names = []string{name}
	}
	if runtime.GOOS != "linux" {
		problem := fmt.Errorf("%w needs Linux, since the container runs this machine's own binaries", advice.Flag("image"))
		return nil, advice.With(problem, "run metaharness in a Linux virtual machine")
	}
	for _, name := range names {
		if path, err := child.LookPath(name, adapter.Host{Env: env}.Getenv("PATH"), ""); err == nil {
			engines = append(engines, Engine{name, path, env})
		}
	}
	if engines == nil {
		problem := fmt.Errorf("%w needs a container engine, and there is no %s on PATH", advice.Flag("image"), strings.Join(names, " or "))
		return nil, advice.With(problem, "install one, as with `apt install podman`")
	}
	return engines, nil
}

// Answering returns the first engine that answers. name may be empty.
func Answering(ctx context.Context, name string, env []string) (Engine, error) {
	engines, err := installed(name, env)
	if err != nil {
		return Engine{}, err
	}
	var silences []string
	for _, engine := range engines {
		_, err := engine.ask(ctx, "images", "--quiet", "--filter=reference=metaharness-none")
		if err == nil {
			return engine, nil
		}
		silences = append(silences, engine.Name+": "+text.Line(err.Error(), 300))
	}
	problem := fmt.Errorf("%w: no container engine answers (%s)", advice.Flag("image"), strings.Join(silences, "; "))
	return Engine{}, advice.With(problem, "start its daemon, and let your user reach it")
}

// Inspect fails for an image that the engine does not have.
func (e Engine) Inspect(ctx context.Context, ref string) (Image, error) {
	output, err := e.ask(ctx, "image", "inspect", "--", ref)
	var images []Image
	if err == nil {
		err = json.Unmarshal(output, &images)
	}
	if err != nil || len(images) == 0 || images[0].ID == "" {
		return Image{}, fmt.Errorf("%s can't describe the image %s: %w", e.Name, ref, cmp.Or(err, io.ErrUnexpectedEOF))
	}
	images[0].ID = "sha256:" + strings.TrimPrefix(images[0].ID, "sha256:")
	return images[0], nil
}

// Commit saves a running container's files as an image with no name, and returns its id.
func (e Engine) Commit(ctx context.Context, container string) (string, error) {
	output, err := child.Output(e.command(ctx, "commit", "--pause=false", container))
	words := strings.Fields(string(output))
	if err != nil || len(words) == 0 {
		return "", fmt.Errorf("%s could not save the container's files: %w", e.Name, cmp.Or(err, io.ErrUnexpectedEOF))
	}
	return words[len(words)-1], nil
}

// Removal is the command that removes such an image.
func (e Engine) Removal(id string) []string {
	return []string{e.Path, "rmi", "--force", "--no-prune", id}
}
