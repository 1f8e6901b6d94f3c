package main

import (
	"context"
	"os"

	"github.com/metaharness/metaharness/internal/batch"
)

func (f *batchFlags) showSteps(ctx context.Context, suite *batch.Suite) error {
	steps, err := whileLookingUp(func() ([]batch.Step, error) { return batch.DryRun(ctx, suite, f.Options) })
	if err != nil {
		return err
	}
	if !f.json {
		return batch.PrintSteps(os.Stdout, steps)
	}
	return printJSON(os.Stdout, struct {
		Format string       `json:"format"`
		Steps  []batch.Step `json:"steps"`
	}{batch.StepsFormat, steps})
}

// validateChecks keeps a folder of its own making only if there is something to look at in it.
func (f *batchFlags) validateChecks(ctx context.Context, suite *batch.Suite) (err error) {
	var problems []batch.Problem
	if f.Out == "" {
		if f.Out, err = os.MkdirTemp("", "metaharness-"); err != nil {
			return err
		}
		defer func() {
			if len(problems) == 0 {
				_ = os.RemoveAll(f.Out) // it is in TMPDIR
			}
		}()
	}
	validation, err := whileLookingUp(func() (*batch.Validation, error) { return batch.OpenValidation(ctx, suite, f.Options) })
	if err != nil {
		return err
	}
	results, err := carryOut(ctx, validation.Batch)
	if err != nil {
		return err
	}
	if problems = validation.Problems(results); f.json {
		err = printJSON(os.Stdout, struct {
			Format   string          `json:"format"`
			Tasks    int             `json:"tasks"`
			Problems []batch.Problem `json:"problems"`
		}{batch.ValidationFormat, validation.Tasks, problems})
	} else {
		err = batch.PrintProblems(os.Stdout, problems, validation.Tasks)
	}
	return failsIf(len(problems) > 0, err)
}
