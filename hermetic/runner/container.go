package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/metaharness/metaharness/adapter"
	"github.com/metaharness/metaharness/internal/base/advice"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/world"
	"github.com/metaharness/metaharness/internal/world/container"
	"github.com/metaharness/metaharness/internal/world/inside"
	"github.com/metaharness/metaharness/internal/world/keeper"
	"github.com/metaharness/metaharness/internal/world/sandbox"
	"github.com/metaharness/metaharness/protocol"
)

// defaultWorkdir is for an image that names none.
const defaultWorkdir = "/workspace"

// An image is the one that a run's container starts from.
type image struct {
	container.Image
	engine container.Engine
}

func (req *request) findImage(ctx context.Context) (err error) {
	if req.Image == "" {
		return nil
	}
	source := container.Source{Engine: req.Engine, Env: req.Environ, Progress: req.Progress}
	var found container.Found
	if task := req.harbor; task != nil {
		found, task.verifiers, err = task.Images(ctx, source, task.given.Image)
		req.Image = found.Ref
	} else {
		found, err = source.Find(ctx, cmp.Or(req.image.ID, req.Image))
	}
	req.image = image{found.Image, found.Engine}
	return err
}

// namedWorkdir is empty if neither the operator nor the image names one.
func (req *request) namedWorkdir() string {
	if dir := path.Clean("/" + cmp.Or(req.Workdir, req.image.Config.Workdir)); dir != "/" {
		return dir
	}
	return ""
}

func (req *request) containerWorkdir() string { return cmp.Or(req.namedWorkdir(), defaultWorkdir) }

// worksOnImage reports whether the image's own files are the workspace.
func (req *request) worksOnImage() bool {
	return req.Image != "" && req.Workspace == "" && req.namedWorkdir()+req.Harbor != ""
}

// forContainer leaves out the operator's variables that describe this machine.
func forContainer(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		return strings.HasPrefix(entry, "PATH=") || strings.HasPrefix(entry, "LANG=")
	})
}

// contain puts a launch in its container. The vendor's files come at paths of their
// own, since the image may have others at theirs, or a user who can't reach them.
func (req *request) contain(plan *adapter.LaunchPlan) {
	plan.Container = &adapter.Container{
		Image: req.Image, ID: req.image.ID, Digests: req.image.Digests, Engine: cmp.Or(req.image.engine.Name, req.Engine),
		User: req.User, Memory: req.Memory, CPUs: req.CPUs, OwnFiles: req.worksOnImage(),
	}
	brought := sandbox.VendorFiles(plan, req.host.Getenv)
	moved := func(word string) string {
		if realpath.WithinAny(brought, word) {
			return container.Brought(word).To
		}
		return word
	}
	for i, word := range plan.Argv {
		plan.Argv[i] = moved(word)
	}
	for i, variable := range plan.Env {
		plan.Env[i].Value = moved(variable.Value)
	}
	plan.Container.Brought = brought
}

func (r *Run) newContainerName() string {
	return "metaharness-" + r.req.host.Run + "-" + strings.ToLower(rand.Text()[:4])
}

// containerOptions takes the folders that a task's command is shown.
func (r *Run) containerOptions(plan *adapter.LaunchPlan, folders []string) container.Options {
	req := r.req
	o := container.Options{
		Engine: req.image.engine, Image: req.image.Image, User: req.User, Memory: req.Memory, CPUs: req.CPUs, Names: req.hostNames(),
	}
	for _, file := range plan.Container.Brought {
		o.Mounts = append(o.Mounts, container.Brought(file))
	}
	for _, file := range slices.Concat(req.AddDirs, req.Mounts, req.PluginDirs, folders) {
		o.Mounts = append(o.Mounts, container.Mount{From: file, To: file, Writable: slices.Contains(req.AddDirs, file)})
	}
	return o
}

// openContainer takes a saved image, or else the run's own.
func (r *Run) openContainer(ctx context.Context, plan *adapter.LaunchPlan, image string, folders []string) error {
	req, folder := r.req, r.folder
	r.containerName = r.newContainerName()
	shared := []container.Mount{{From: folder.Root, To: folder.Root, Writable: true}}
	if !req.worksOnImage() {
		shared = append(shared, container.Mount{From: r.workFolder, To: req.containerWorkdir(), Writable: true})
	}
	o := r.containerOptions(plan, folders)
	o.Name, o.Image.ID = r.containerName, cmp.Or(image, o.Image.ID)
	if req.harbor != nil {
		o.User = rootUser
	}
	confined, err := world.Container(ctx, r.keeper, o, shared...)
	if err != nil {
		problem := fmt.Errorf("%w: %s could not start the container, so nothing was run (%w)", advice.Flag("image"), o.Engine.Name, err)
		return advice.With(problem, "it must run on this machine's own kernel, and take --user, --memory and --cpus as they were given")
	}
	r.world, r.confined, req.self = confined, confined, confined.Self
	if req.harbor != nil {
		if err := cmp.Or(r.agentsBox().become(req.User), confined.TakeBack()); err != nil {
			return err
		}
	}
	if req.worksOnImage() {
		return r.mirrorImage(ctx)
	}
	return nil
}

// mirrorImage takes the image's own files for the workspace's original.
func (r *Run) mirrorImage(ctx context.Context) error {
	dir := r.req.containerWorkdir()
	real, err := r.world.Files().Resolve(dir)
	if err == nil {
		err = r.confined.MakeFolder(real, 0o755)
	}
	if err == nil {
		r.req.Workdir, r.mirror = real, r.confined.Mirror(real, r.workFolder)
		err = r.mirror.Pull(ctx)
	}
	if err != nil {
		problem := fmt.Errorf("%w %s can't be the workspace: %w", advice.Flag("workdir"), dir, err)
		return advice.With(problem, "name a folder that the image's user can write, or give --workspace")
	}
	return nil
}

// pullImageFiles brings the mirror up to date, if there is one. It reports whether a patch can be made.
func (r *Run) pullImageFiles() bool {
	if r.mirror == nil {
		return true
	}
	err := r.mirror.Pull(context.Background())
	r.locked(func() {
		if err != nil {
			r.say(&protocol.Warning{Code: "PATCH_LOST", Message: fmt.Sprintf("the changes to the image's files could not be read: %v", err)})
		} else if left := r.mirror.Unreadable; len(left) > 0 {
			r.say(&protocol.Warning{Code: "WORKSPACE_INCOMPLETE", Message: "the patch lacks what the image's user can't read: " + text.Line(text.List(left), 500)})
		}
		if err != nil && !errors.Is(err, inside.ErrLost) {
			r.refuse(fmt.Errorf("reading the changes to the image's files: %w", err))
		}
	})
	return err == nil
}

// settleIn lays the plan's environment over the image's. The image's user keeps
// its own home, where its tools are set up.
func (r *Run) settleIn(plan *adapter.LaunchPlan) *adapter.LaunchPlan {
	if plan == nil || plan.Container == nil || r.confined == nil {
		return plan
	}
	plan.Env, plan.Sandbox.Argv = inImage(r.req.image.Image, plan.Env, r.confined.Home), r.confined.Argv
	return plan
}

// inImage keeps the planned home for an empty one.
func inImage(image container.Image, planned []adapter.Var, home string) []adapter.Var {
	env := map[string]adapter.Var{}
	set := func(entries ...string) {
		for _, entry := range entries {
			name, value, _ := strings.Cut(entry, "=")
			env[name] = adapter.Var{Name: name, Value: value, Secret: adapter.LooksSecret(name, value)}
		}
	}
	set("PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
	set(image.Config.Env...)
	for _, variable := range planned {
		env[variable.Name] = variable
	}
	if home != "" {
		set("HOME=" + home)
	}
	// The workspace may be another user's, as the container sees it.
	if count, err := strconv.Atoi(env["GIT_CONFIG_COUNT"].Value); err == nil {
		n := strconv.Itoa(count)
		set("GIT_CONFIG_KEY_"+n+"=safe.directory", "GIT_CONFIG_VALUE_"+n+"=*", "GIT_CONFIG_COUNT="+strconv.Itoa(count+1))
	}
	return adapter.SortedEnv(env)
}

// checkPrograms refuses an image that lacks what the vendor would start.
func (r *Run) checkPrograms() error {
	for _, program := range r.plan.Programs {
		if !r.hasProgram(r.environ(), program) {
			return r.cannotRunVendor("it has no "+program, "install "+program+" in it")
		}
	}
	return nil
}

func (r *Run) cannotRunVendor(cause, fix string) error {
	return advice.With(fmt.Errorf("%w %s can't run %s: %s", advice.Flag("image"), r.req.Image, r.plan.Adapter, cause), fix)
}

const libraryFix = "use an image with a recent GNU C library, such as Debian's or Ubuntu's, or name a binary that fits this one with --vendor-bin"

// whyNotStarted explains the kernel's refusal to start the vendor in an image.
func (r *Run) whyNotStarted(err error) error {
	if refused, ok := errors.AsType[*keeper.StartError](err); ok && refused.Errno == syscall.ENOENT {
		return r.cannotRunVendor("it lacks the C library or the interpreter that the vendor's binary is built for", libraryFix)
	}
	return r.cannotRunVendor(err.Error(), "see that the image's user may run the vendor's binary and enter the workdir")
}

// explainDeath gives the cause of a vendor's end in a container, where it is more than "no result".
func (r *Run) explainDeath(process protocol.Process, lastWords string) (detail string, refusal error) {
	if r.req.Image == "" || r.stopped != nil || r.session.Evidence().Ending != nil {
		return "", nil
	}
	killed := process.Signal != nil && *process.Signal == int(syscall.SIGKILL) && !r.killedVendor.Load()
	switch {
	case killed || process.Kind == "unknown" && r.confined.WasKilled():
		return fmt.Sprintf("the vendor was killed by signal 9 in its container, as happens when that runs out of memory (%s); raise --memory, or give the engine more",
			cmp.Or(r.req.Memory, "no --memory was given")), nil
	case !r.begun && process.Kind != "unknown":
		return "", r.cannotRunVendor(noResult(process, lastWords), libraryFix)
	}
	return "", nil
}
