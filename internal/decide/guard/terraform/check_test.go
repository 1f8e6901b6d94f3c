package terraform

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/dev/guardtest"
)

var tested = guardtest.Guard{Check: Check, Prefix: "TF_"}

func TestScripts(t *testing.T) {
	site, scripts := guardtest.Read(t, "testdata")
	for _, c := range scripts {
		c.Want(t, tested.Judge(site, c.Text))
	}
}

func TestOnlyASavedPlanIsJudgedByItsJSON(t *testing.T) {
	for _, test := range []struct{ plan, script, want string }{
		{"create", "tofu apply plan.out", ""},
		{"delete", "tofu -chdir=a apply -lock-timeout 5s plan.out", "TF_PLAN_DELETE"},
		{"create", "tofu apply -var-file plan.out", "TF_HCL_UNANALYZED"},
		{"create", "TF_CLI_ARGS_apply=-var-file tofu apply plan.out", "TF_HCL_UNANALYZED"},
		{"create", "terragrunt apply plan.out", "TF_HCL_UNANALYZED"},
	} {
		planJSON, err := os.ReadFile("testdata/" + test.plan + ".json")
		if err != nil {
			t.Fatal(err)
		}
		if got := tested.Judge(guard.Site{Plan: planJSON}, test.script); got != test.want {
			t.Errorf("%s: got %q, want %q", test.script, got, test.want)
		}
	}
}

func TestShowArgs(t *testing.T) {
	for argv, want := range map[string]string{
		"terraform apply p": "show -json p",
		"/opt/bin/tofu -chdir=a apply -parallelism 2 -auto-approve p -no-color": "-chdir=a show -json p",
		"tofu apply -- -p":       "show -json ./-p",
		"tofu apply":             "",
		"tofu apply -var-file p": "",
		"tofu apply -help p":     "",
		"tofu apply p q":         "",
		"tofu show p":            "",
		"sudo tofu apply p":      "",
		"terragrunt apply p":     "",
		"":                       "",
	} {
		if args, _, ok := ShowArgs(strings.Fields(argv)); strings.Join(args, " ") != want || ok != (want != "") {
			t.Errorf("%s: got %q, %v; want %q", argv, args, ok, want)
		}
	}
}

func FuzzCheck(f *testing.F) {
	site, scripts := guardtest.Read(f, "testdata")
	guardtest.Seed(f, scripts)
	f.Add(withActions(`"delete"`))
	f.Fuzz(func(_ *testing.T, text string) {
		tested.Judge(site, text)
		ShowArgs(strings.Fields(text))
		Plan(&guard.Scan{}, []byte(text))
	})
}

func TestStateInATempFolder(t *testing.T) {
	site := guardtest.NewSite(t, map[string]string{"../../link -> home/project": ""})
	temp := filepath.Dir(site.Home)
	site.Temp = []string{temp}
	for folder, want := range map[string]string{"trial": "", "link": stateCommand.Code, "home/other": stateCommand.Code} {
		c := guardtest.Case{Text: "rm " + filepath.Join(temp, folder, "terraform.tfstate"), Codes: want}
		c.Want(t, tested.Judge(site, c.Text))
	}
}
