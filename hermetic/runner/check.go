package runner

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/store/record"
	"github.com/metaharness/metaharness/internal/world/grade"
	"github.com/metaharness/metaharness/internal/world/scratch"
	"github.com/metaharness/metaharness/internal/world/workspace"
	"github.com/metaharness/metaharness/protocol"
)

// A checking is a check under way.
type checking struct {
	*Run
	work  agentsWork
	dir   string   // for its score and its artifacts
	notes []string // for the grade's detail
}

// grade runs the check, and says what it made of the agent's work.
func (r *Run) grade(ctx context.Context, work agentsWork) *protocol.Grade {
	c := &checking{Run: r, work: work, dir: filepath.Join(r.folder.Tmp, "check-"+strings.ToLower(rand.Text()[:8]))}
	result, err := c.run(ctx)
	switch {
	case err != nil && ctx.Err() != nil:
		result = protocol.Grade{Status: protocol.GradeInterrupted, Detail: "the check was interrupted"}
	case err != nil:
		result = protocol.Grade{Status: protocol.GradeError, Detail: "the check could not be run: " + err.Error()}
	}
	result.Detail = text.Clauses(append([]string{result.Detail}, c.notes...)...)
	result.Flags = work.Flags
	return &result
}

func (c *checking) run(ctx context.Context) (protocol.Grade, error) {
	if err := inTurn(ctx, c.readyWorld, c.readyFiles); err != nil {
		return protocol.Grade{}, err
	}
	env, err := c.makeFolders(ctx)
	if err != nil {
		return protocol.Grade{}, err
	}
	req := c.req
	end, err := c.runScript(ctx, script{name: "check", text: req.Check, limit: req.CheckTimeout, env: env, distrusted: true})
	if err != nil {
		return protocol.Grade{}, err
	}
	check := grade.Check{
		Script: req.Check, ExitCode: end.code, Problem: end.problem, Output: string(end.output),
		AgentInstalls: req.Grade == GradeWorld && req.Cwd == "", PassAt: cmp.Or(req.PassAt, 1), Tests: c.readReports(),
		HasProgram: func(name string) bool { return c.hasProgram(end.env, name) },
	}
	if req.Hidden != "" {
		check.Hidden = os.DirFS(req.Hidden)
	}
	if score, err := c.world.Files().ReadStart(filepath.Join(c.dir, "score"), grade.MaxScoreSize); err == nil {
		check.Score = append([]byte{}, score...)
	}
	note, err := c.keepArtifacts(c.world.Files(), filepath.Join(c.dir, record.Artifacts), record.Artifacts, nil)
	c.notes = append(c.notes, note)
	return check.Judge(), err
}

// readyWorld leaves in the world just what --grade lets through of the agent's.
func (c *checking) readyWorld(ctx context.Context) (err error) {
	req, folders := c.req, c.req.foldersFor(c.req.Check)
	switch {
	case req.Regrade != "" && req.Cwd == "":
		return nil // no agent has been in it
	case req.Grade == GradePatch:
		return c.rewind(ctx, folders)
	case req.Cwd != "" && req.Grade == GradeFiles:
		if req.Regrade != "" {
			c.notes = append(c.notes, "the agent worked in place, so the check had that folder as it is now, with nothing put back")
		}
		err = workspace.Overlay(ctx, req.Cwd, c.workFolder, false)
		req.Cwd = "" // from here on, the run works on that copy
	case req.KeepWorkspace:
		c.agentsWork = c.private("kept")
		err = workspace.Copy(ctx, c.workFolder, c.agentsWork)
	}
	if moved := c.plan.Workdir.Path != c.req.workdir(c.workFolder).Path; err != nil || folders == nil && (!moved || !req.confined()) {
		return err
	}
	image, err := c.saveImage(ctx)
	if err != nil {
		return err
	}
	// Bubblewrap makes its mount points in /tmp, where the agent could have put links.
	c.closeWorld()
	if _, err := c.setAside(worldTmp(c.folder)); err != nil {
		return err
	}
	return c.reopenForScripts(ctx, image, folders)
}

// readyFiles brings the patch if the world lacks it, puts back what the agent may not decide, and adds the hidden files.
func (c *checking) readyFiles(ctx context.Context) error {
	req := c.req
	var undone []string
	if c.workspace != nil {
		for _, change := range grade.Changes(c.work.patch, c.workspace.Prefix()) {
			if req.restorer.Covers(change.Name) {
				undone = append(undone, change.Name)
			}
		}
	}
	if undone != nil {
		c.notes = append(c.notes, "put back before the check: "+text.Some(undone))
	}
	err := c.edit(ctx, func() error {
		if c.workspace != nil && (req.Regrade != "" || req.Grade == GradePatch) {
			if err := c.applyWork(ctx); err != nil {
				return err
			}
		}
		return req.restorer.Restore(ctx, cmp.Or(req.Cwd, c.workFolder))
	})
	if err != nil {
		return err
	}
	// A report that is there already would pass for the check's.
	for _, report := range c.reports() {
		err = cmp.Or(err, c.world.Remove(report))
	}
	return err
}

func (c *checking) applyWork(ctx context.Context) error {
	if err := c.workspace.Apply(ctx, c.work.patch); err != nil {
		return fmt.Errorf("the patch does not fit the workspace as the setup leaves it: %w", err)
	}
	switch {
	case c.req.Grade != GradeFiles:
		return nil
	case c.work.ignored == nil:
		c.notes = append(c.notes, "the workspace was rebuilt from the patch, without the agent's ignored files")
		return nil
	}
	return c.workspace.Unarchive(bytes.NewReader(c.work.ignored), c.req.earlier.workdir, c.plan.Workdir.Path)
}

func (c *checking) makeFolders(ctx context.Context) (env []string, err error) {
	artifacts, recordDir := filepath.Join(c.dir, record.Artifacts), cmp.Or(c.req.Regrade, c.record.Dir)
	if info, err := os.Lstat(c.folder.Tmp); err != nil || !info.IsDir() {
		// An agent that removed it, or left a link there, is graded like any other.
		if err := cmp.Or(os.RemoveAll(c.folder.Tmp), os.Mkdir(c.folder.Tmp, 0o700)); err != nil {
			return nil, err
		}
	}
	err = os.MkdirAll(artifacts, 0o700)
	if c.req.confined() && strings.Contains(c.req.Check, "METAHARNESS_RECORD") {
		err = errors.Join(err, workspace.Copy(ctx, recordDir, filepath.Join(c.dir, "record")))
		recordDir = filepath.Join(c.dir, "record")
	}
	return []string{
		"METAHARNESS_SCORE=" + filepath.Join(c.dir, "score"), "METAHARNESS_ARTIFACTS=" + artifacts, "METAHARNESS_RECORD=" + recordDir,
	}, err
}

// reports lists the files of --junit, by their paths in the world.
func (c *checking) reports() (files []string) {
	if c.req.JUnit == "" {
		return nil
	}
	dir, pattern := c.req.workdir(c.workFolder).Path, path.Clean(c.req.JUnit)
	if path.IsAbs(pattern) {
		dir, pattern = doublestar.SplitPattern(pattern)
	}
	names, _ := doublestar.Glob(c.world.Files().Below(dir), pattern, doublestar.WithFilesOnly(), doublestar.WithNoFollow()) // then none is found
	for _, name := range names {
		files = append(files, path.Join(dir, name))
	}
	return files
}

func (c *checking) readReports() *grade.Tests {
	if c.req.JUnit == "" {
		return nil
	}
	tests := &grade.Tests{Pattern: c.req.JUnit, MustPass: slices.Clone(c.req.MustPass)}
	for _, report := range c.reports() {
		if content, err := c.world.Files().ReadStart(report, grade.MaxReportSize); err == nil {
			tests.Read(path.Base(report), content)
		}
	}
	return tests
}

// handBackWork puts the agent's own workspace in the place of the check's, for --keep-workspace.
func (r *Run) handBackWork() error {
	if !r.req.KeepWorkspace || r.agentsWork == "" {
		return nil
	}
	return errors.Join(scratch.Remove(r.workFolder), os.Rename(r.agentsWork, r.workFolder))
}
