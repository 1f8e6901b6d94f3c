package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/base/gitdir"
	"github.com/metaharness/metaharness/internal/base/realpath"
	"github.com/metaharness/metaharness/internal/base/textfile"
)

var (
	// The main worktree's own state is not a linked one's.
	mainWorktreeOnly = []string{
		"HEAD", "index", "config.worktree", "logs/HEAD", "info/sparse-checkout",
		"MERGE_HEAD", "CHERRY_PICK_HEAD", "rebase-merge", "rebase-apply",
	}
	tiesToOtherTrees = []string{"worktrees", "modules", "commondir", "gitdir", "locked"}
)

// copyGitDir makes a whole git directory from the source's .git of that name.
func (w *Workspace) copyGitDir(ctx context.Context, dotGit string, tree *workTree) error {
	own, common, ok := gitdir.Of(filepath.Join(w.source, dotGit))
	if !ok {
		return nil // a dead pointer is no repository, and the copy does without
	}
	dest := filepath.Join(w.dir, dotGit)
	var parts []*copier
	// When git repacks meanwhile, what vanishes is in a pack that we may have missed.
	for range 3 {
		parts = []*copier{gitCopier(ctx, own, dest, nil)}
		if own != common {
			parts = []*copier{gitCopier(ctx, common, dest, mainWorktreeOnly), parts[0]}
		}
		err := os.RemoveAll(dest)
		for _, part := range parts {
			err = errors.Join(err, part.run(ctx))
		}
		if err != nil {
			return fmt.Errorf("copying the git directory: %w", err)
		}
		if !parts[0].vanished {
			break
		}
	}
	for _, part := range parts {
		tree.add(dotGit, part)
	}
	hooks, _ := readFolder(filepath.Join(dest, "hooks")) // there may be none
	tree.mu.Lock()
	tree.repositories = append(tree.repositories, filepath.Dir(dotGit))
	tree.mentions = append(tree.mentions, filepath.Join(dotGit, "config"))
	for _, hook := range hooks {
		tree.mentions = append(tree.mentions, filepath.Join(dotGit, "hooks", hook.Name()))
	}
	tree.mu.Unlock()
	return detach(ctx, dest)
}

func gitCopier(ctx context.Context, from, to string, without []string) *copier {
	return &copier{from: from, to: to, intercept: func(name string, kind fs.FileMode) (bool, error) {
		isListed := slices.Contains(tiesToOtherTrees, name) || slices.Contains(without, name)
		if isListed || strings.HasSuffix(name, ".lock") {
			return true, nil
		}
		if kind != fs.ModeSymlink {
			return false, nil
		}
		// What git writes through a link would land in the original's repository.
		// A hook is only run, and may go by where its link leads.
		target, err := filepath.EvalSymlinks(filepath.Join(from, name))
		if err != nil || name == "HEAD" || strings.HasPrefix(name, "hooks") || realpath.Within(target, from) {
			return false, nil
		}
		if realpath.IsFile(target) {
			return true, CopyFile(target, filepath.Join(to, name), 0o644)
		}
		return true, Copy(ctx, target, filepath.Join(to, name))
	}}
}

// squeezed is a configuration file in lower case, with no white space.
func squeezed(file string) string {
	content, _ := os.ReadFile(file) // an absent file sets nothing
	return strings.ToLower(strings.Join(strings.Fields(string(content)), ""))
}

// hashOfRepository reads which hash names the objects of a git directory.
func hashOfRepository(gitDir string) objectFormat {
	if strings.Contains(squeezed(filepath.Join(gitDir, "config")), "objectformat=sha256") {
		return sha256Format
	}
	return sha1Format
}

// detach removes the settings that would tie a git directory to another tree.
func detach(ctx context.Context, gitDir string) error {
	const noSuchKey = 5
	for _, name := range []string{"config", "config.worktree"} {
		file := filepath.Join(gitDir, name)
		settings := squeezed(file)
		for key, present := range map[string]string{"core.worktree": "worktree=", "core.bare": "bare=true"} {
			if !strings.Contains(settings, present) {
				continue
			}
			_, err := git{dir: "/"}.run(ctx, "", "config", "--file", file, "--unset-all", key)
			if err != nil && !exitedWith(err, noSuchKey) {
				return err
			}
		}
	}
	return nil
}

// prependInfo puts lines at the start of a file in a git directory's info
// folder, where the lines that it has outrank them.
func prependInfo(gitDir, name, lines string) error {
	if strings.TrimSpace(lines) == "" {
		return nil
	}
	file := filepath.Join(gitDir, "info", name)
	return writeFile(file, []byte(lines+"\n"+readRules(file)), 0o644)
}

// readRules reads a file of ignore rules or attributes, which may be absent.
func readRules(file string) string {
	content, _ := textfile.ReadStart(file, maxRules)
	if len(content) == 0 {
		return ""
	}
	return strings.TrimPrefix(string(content), "\ufeff") + "\n"
}
