package container

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/child"
	"github.com/metaharness/metaharness/internal/base/digest"
	"github.com/metaharness/metaharness/internal/base/filelock"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/base/xdg"
)

// A Source is where images come from: the engines of an operator.
type Source struct {
	Engine   string // empty: any
	Env      []string
	Progress io.Writer // of a pull or a build
}

// A Found is an image, and the engine that has it.
type Found struct {
	Image
	Engine Engine
	Ref    string
}

// Local finds the first of some images that an engine has already.
func (s Source) Local(ctx context.Context, refs ...string) (Found, bool) {
	engines, _ := installed(s.Engine, s.Env) // a pull or a build then says so
	for _, ref := range refs {
		for _, engine := range engines {
			if image, err := engine.Inspect(ctx, ref); err == nil {
				return Found{image, engine, ref}, true
			}
		}
	}
	return Found{}, false
}

// Find pulls an image that no engine has.
func (s Source) Find(ctx context.Context, ref string) (Found, error) {
	return s.get(ctx, ref, func(engine Engine) error { return engine.pull(ctx, ref, s.Progress) })
}

// Build makes an image of the Dockerfile in dir, unless an engine has one of that name.
func (s Source) Build(ctx context.Context, ref, dir string, limit time.Duration) (Found, error) {
	return s.get(ctx, ref, func(engine Engine) error {
		lock, err := s.lockImage(ctx, ref)
		if err != nil {
			return err
		}
		defer lock.Close()
		if _, err := engine.Inspect(ctx, ref); err == nil {
			return nil // another run has just built it
		}
		return engine.build(ctx, ref, dir, limit, s.Progress)
	})
}

func (s Source) get(ctx context.Context, ref string, bring func(Engine) error) (Found, error) {
	if found, isHere := s.Local(ctx, ref); isHere {
		return found, found.CheckPlatform()
	}
	engine, err := Answering(ctx, s.Engine, s.Env)
	if err == nil {
		err = bring(engine)
	}
	if err != nil {
		return Found{}, err
	}
	image, err := engine.Inspect(ctx, ref)
	found := Found{image, engine, ref}
	return found, cmp.Or(err, found.CheckPlatform())
}

func (s Source) lockImage(ctx context.Context, ref string) (*os.File, error) {
	cache, err := xdg.Cache(adapter.Host{Env: s.Env}.Getenv)
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(cache, "builds")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return filelock.Open(filepath.Join(dir, digest.Of([]byte(ref))), os.O_RDWR|os.O_CREATE, func(file *os.File) error {
		return filelock.Exclusive.Until(file, func(time.Duration) bool { return ctx.Err() != nil })
	})
}

// CheckPlatform refuses an image for another machine.
func (f Found) CheckPlatform() error {
	if f.OS == "linux" && f.Architecture == runtime.GOARCH {
		return nil
	}
	problem := fmt.Errorf("%w %s is for %s/%s, and the vendor's binary is for linux/%s",
		advice.Flag("image"), f.Ref, f.OS, f.Architecture, runtime.GOARCH)
	return advice.With(problem, "use an image for this machine")
}

// noSuchImage has the ways in which registries and engines say that. They give no code for it.
var noSuchImage = text.Pattern(`(?i)manifest unknown|name unknown|not found|does not exist|access.* denied|did not resolve|invalid reference`)

func (e Engine) pull(ctx context.Context, ref string, progress io.Writer) error {
	fmt.Fprintf(progress, "pulling %s with %s\n", text.Inert(ref), e.Name)
	words, err := e.show(ctx, progress, "pull", "--", ref)
	if err == nil {
		return nil
	}
	if noSuchImage().MatchString(words) {
		problem := fmt.Errorf("%w %s: there is no such image, here or where you may pull from (%s)", advice.Flag("image"), ref, words)
		return advice.With(problem, fmt.Sprintf("check its full name and tag, build it, or sign in with `%s login`", e.Name))
	}
	problem := fmt.Errorf("%w %s is not here, and its pull failed (%s)", advice.Flag("image"), ref, words)
	return advice.With(problem, fmt.Sprintf("check the network and the engine's proxy, or bring the image in with `%s load`", e.Name))
}

func (e Engine) build(ctx context.Context, ref, dir string, limit time.Duration, progress io.Writer) error {
	fmt.Fprintf(progress, "building %s from %s with %s\n", ref, text.Inert(dir), e.Name)
	limited, stop := context.WithTimeout(ctx, limit)
	defer stop()
	words, err := e.show(limited, progress, "build", "--tag="+ref, dir)
	switch {
	case err == nil || ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(limited.Err(), context.DeadlineExceeded):
		words = fmt.Sprint("it took longer than ", limit)
	}
	problem := fmt.Errorf("the image of %s could not be built (%s)", dir, words)
	return advice.With(problem, fmt.Sprintf("try `%s build --tag %s` on that folder; that image is then used", e.Name, ref))
}

// show runs a long command, and returns its last line of complaint.
func (e Engine) show(ctx context.Context, progress io.Writer, args ...string) (string, error) {
	var said text.Tail
	cmd := e.command(ctx, args...)
	cmd.Stdout = io.MultiWriter(progress, &said)
	cmd.Stderr = cmd.Stdout
	err := child.Run(cmd)
	return said.LastLine(), err
}
