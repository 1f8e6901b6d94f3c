package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/metaharness/metaharness/internal/base/text"
	"github.com/metaharness/metaharness/internal/decide/policy"
)

func (f *checkFlags) lintPolicy(found *policy.Policy, dir string) (err error) {
	tests, failures := found.RunTests(f.Environ, dir)
	problems := slices.Concat(found.Problems(dir), found.PackProblems(), failures)
	if f.json {
		err = printJSON(os.Stdout, struct {
			Files    []string         `json:"policy_files"`
			Problems []policy.Problem `json:"problems"`
			Tests    int              `json:"tests"`
			Failed   int              `json:"failed"`
		}{found.Files(), problems, tests, len(failures)})
	} else {
		for _, problem := range problems {
			fmt.Println(text.Line(problem.String(), 2000))
		}
		fmt.Printf("faulty rules: %d; tests passed: %d of %d\n", len(problems)-len(failures), tests-len(failures), tests)
		f.nameFiles(found)
	}
	return failsIf(len(problems) > 0, err)
}
