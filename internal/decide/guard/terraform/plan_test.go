package terraform

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/dev/testkit"
)

var update = flag.Bool("update", false, "rewrite testdata with the plans that tofu makes")

const (
	kept     = "resource \"terraform_data\" \"kept\" {}\n"
	baseline = kept + `resource "terraform_data" "db" { triggers_replace = 1 }`
)

// Each scenario is planned against the state that the baseline leaves.
var scenarios = []struct{ name, config, flag, want string }{
	{"unchanged", baseline, "", ""},
	{"create", baseline + "\n" + `resource "terraform_data" "new" {}`, "", ""},
	{"move", kept + `resource "terraform_data" "renamed" { triggers_replace = 1 }
		moved {
			from = terraform_data.db
			to   = terraform_data.renamed
		}`, "", ""},
	{"delete", kept, "", "TF_PLAN_DELETE terraform_data.db"},
	{"destroy", baseline, "-destroy", "TF_PLAN_DELETE terraform_data.db, TF_PLAN_DELETE terraform_data.kept"},
	{"replace", kept + `resource "terraform_data" "db" { triggers_replace = 2 }`, "", "TF_PLAN_REPLACE terraform_data.db"},
	{"create-first", kept + `resource "terraform_data" "db" {
			triggers_replace = 2
			lifecycle { create_before_destroy = true }
		}`, "", "TF_PLAN_REPLACE terraform_data.db"},
	{"forget", kept + `removed { from = terraform_data.db }`, "", "TF_PLAN_FORGET terraform_data.db"},
	{"errored", kept + `resource "terraform_data" "db" {
			lifecycle {
				precondition {
					condition     = terraform_data.kept.id == ""
					error_message = "Never."
				}
			}
		}`, "", "TF_PLAN_INVALID"},
}

func judgePlan(planJSON []byte) string {
	var s guard.Scan
	Plan(&s, planJSON)
	var found []string
	for _, f := range s.Findings {
		found = append(found, strings.TrimSpace(f.Code+" "+f.Part))
	}
	return strings.Join(found, ", ")
}

func TestFreshPlans(t *testing.T) {
	testkit.Slow(t)
	program, err := exec.LookPath("tofu")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("tofu is not installed")
	} else if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	tofu := func(args ...string) ([]byte, error) {
		cmd := exec.Command(program, args...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "CHECKPOINT_DISABLE=1"}
		return cmd.Output()
	}
	write := func(path, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(filepath.Join(dir, "main.tf"), baseline)
	if out, err := tofu("apply", "-auto-approve"); err != nil {
		t.Fatalf("apply: %v\n%s", err, out)
	}
	for _, s := range scenarios {
		write(filepath.Join(dir, "main.tf"), s.config)
		// A plan that fails is still saved; show fails if it was not.
		_, _ = tofu(strings.Fields("plan -out=" + s.name + " " + s.flag)...)
		args, _, _ := ShowArgs([]string{program, "-chdir=.", "apply", "-auto-approve", s.name})
		planJSON, err := tofu(args...)
		if got := judgePlan(planJSON); err != nil || got != s.want {
			t.Errorf("%s: got %q, %v; want %q", s.name, got, err, s.want)
		} else if *update {
			write("testdata/"+s.name+".json", string(planJSON))
		}
	}
	if state, err := tofu("show", "-json"); err != nil || judgePlan(state) != planInvalid.Code {
		t.Errorf("state: got %q, %v", judgePlan(state), err)
	}
}

func TestSavedPlans(t *testing.T) {
	for _, s := range scenarios {
		planJSON, err := os.ReadFile("testdata/" + s.name + ".json")
		if got := judgePlan(planJSON); err != nil || got != s.want {
			t.Errorf("%s: got %q, %v; want %q", s.name, got, err, s.want)
		}
	}
}

func withActions(actions string) string {
	return `{"format_version":"1.2","resource_changes":[{"address":"a.b","change":{"actions":[` + actions + `]}}]}`
}

func TestOddPlans(t *testing.T) {
	for planJSON, want := range map[string]string{
		``:                             "TF_PLAN_INVALID",
		`{}`:                           "TF_PLAN_INVALID",
		`null`:                         "TF_PLAN_INVALID",
		`[]`:                           "TF_PLAN_INVALID",
		`{"format_version":"1.0"}`:     "TF_PLAN_INVALID",
		`{"version":4,"resources":[]}`: "TF_PLAN_INVALID",
		withActions(`"create"`) + `{}`: "TF_PLAN_INVALID",
		withActions(`"delete"],"actions":["create"`): "TF_PLAN_INVALID",
		withActions(``):                                                 "TF_PLAN_INVALID a.b",
		withActions(`"vaporize"`):                                       "TF_PLAN_INVALID a.b",
		withActions(`"create","forget"`):                                "TF_PLAN_FORGET a.b",
		withActions(`"update"`):                                         "",
		`{"format_version":"2.0","planned_values":{}}`:                  "TF_PLAN_INVALID 2.0",
		`{"format_version":"1.2","planned_values":{},"complete":false}`: "TF_PLAN_INCOMPLETE",
	} {
		if got := judgePlan([]byte(planJSON)); got != want {
			t.Errorf("%s: got %q, want %q", planJSON, got, want)
		}
	}
	if got := judgePlan(make([]byte, maxPlan+1)); got != guard.TooLarge.Code {
		t.Errorf("a huge plan: got %q", got)
	}
}

func TestAnUpdateThatEmptiesBlocks(t *testing.T) {
	const emptied = "TF_PLAN_EMPTIES a.b"
	for values, want := range map[string]string{
		`"before":{"rule":[{"a":1}]},"after":{"rule":[]}`:                                   emptied,
		`"before":{"rule":[{"a":1}]},"after":{"rule":null}`:                                 emptied,
		`"before":{"spec":[{"disk":[{"a":1}]}]},"after":{"spec":[{"disk":[]}]}`:             emptied,
		`"before":{"rule":[{"a":1},{"a":2}]},"after":{"rule":[{"a":2}]}`:                    "",
		`"before":{"rule":[]},"after":{"rule":[]}`:                                          "",
		`"before":{"tags":["a"]},"after":{"tags":[]}`:                                       "",
		`"before":{"rule":[{"a":1}]},"after":{},"after_unknown":{"rule":true}`:              "",
		`"before":{"s":[{"d":[{}]}]},"after":{"s":[{}]},"after_unknown":{"s":[{"d":true}]}`: "",
	} {
		planJSON := `{"format_version":"1.2","resource_changes":[{"address":"a.b","change":{"actions":["update"],` + values + `}}]}`
		if got := judgePlan([]byte(planJSON)); got != want {
			t.Errorf("%s: got %q, want %q", values, got, want)
		}
	}
}
