// Package container runs a world in an image, through the user's own docker or
// podman program.
package container

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"regexp"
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
		Env     []string `json:"Env"`
		Workdir string   `json:"WorkingDir"`
		User    string   `json:"User"`
	} `json:"Config"`
}

// answerPatience is how long an engine gets for a simple question.
const answerPatience = 30 * time.Second

func (e Engine) ask(ctx context.Context, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	return child.Output(child.Command(ctx, "", e.Env, append([]string{e.Path}, args...)...))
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

// Find returns the first engine that has an image. If none has, the first that answers pulls it.
func Find(ctx context.Context, ref, engineName string, env []string, progress io.Writer) (Engine, Image, error) {
	engines, err := installed(engineName, env)
	if err != nil {
		return Engine{}, Image{}, err
	}
	for _, engine := range engines {
		if image, err := engine.Inspect(ctx, ref); err == nil {
			return engine, image, image.checkPlatform(ref)
		}
	}
	engine, err := Answering(ctx, engineName, env)
	if err == nil {
		err = engine.pull(ctx, ref, progress)
	}
	if err != nil {
		return Engine{}, Image{}, err
	}
	image, err := engine.Inspect(ctx, ref)
	return engine, image, cmp.Or(err, image.checkPlatform(ref))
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
	output, err := child.Output(child.Command(ctx, "", e.Env, e.Path, "commit", "--pause=false", container))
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

func (i Image) checkPlatform(ref string) error {
	if i.OS == "linux" && i.Architecture == runtime.GOARCH {
		return nil
	}
	problem := fmt.Errorf("%w %s is for %s/%s, and the vendor's binary is for linux/%s", advice.Flag("image"), ref, i.OS, i.Architecture, runtime.GOARCH)
	return advice.With(problem, "use an image for this machine")
}

// noSuchImage has the ways in which registries and engines say that. They give no code for it.
var noSuchImage = regexp.MustCompile(`(?i)manifest unknown|name unknown|not found|does not exist|access.* denied|did not resolve|invalid reference`)

func (e Engine) pull(ctx context.Context, ref string, progress io.Writer) error {
	fmt.Fprintf(progress, "pulling %s with %s\n", text.Inert(ref), e.Name)
	var said text.Tail
	cmd := child.Command(ctx, "", e.Env, e.Path, "pull", "--", ref)
	cmd.Stdout, cmd.Stderr = progress, io.MultiWriter(progress, &said)
	if child.Run(cmd) == nil {
		return nil
	}
	words := said.LastLine()
	if noSuchImage.MatchString(words) {
		problem := fmt.Errorf("%w %s: there is no such image, here or where you may pull from (%s)", advice.Flag("image"), ref, words)
		return advice.With(problem, fmt.Sprintf("check its full name and tag, build it, or sign in with `%s login`", e.Name))
	}
	problem := fmt.Errorf("%w %s is not here, and its pull failed (%s)", advice.Flag("image"), ref, words)
	return advice.With(problem, fmt.Sprintf("check the network and the engine's proxy, or bring the image in with `%s load`", e.Name))
}
