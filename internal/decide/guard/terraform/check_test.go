package terraform

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/shell"
)

// judge gives the codes that this guard finds in a script, sorted.
func judge(site guard.Site, script string) string {
	s := &guard.Scan{Site: site}
	shell.Script(s, script, func(c guard.Command) { Check(s, c) })
	return codes(s)
}

func codes(s *guard.Scan) string {
	var found []string
	for _, f := range s.Findings {
		if strings.HasPrefix(f.Code, "TF_") || f.Code == guard.TooLarge.Code {
			found = append(found, f.Code)
		}
	}
	slices.Sort(found)
	return strings.Join(slices.Compact(found), " ")
}

// cases are scripts, a line each, by the codes that they earn.
var cases = map[string]string{
	"": `terraform
		terraform init -upgrade
		terraform plan -destroy -out destroy
		terraform plan -replace=a.b $FLAGS
		terraform -chdir="$DIR" validate
		terraform fmt -recursive
		terraform state list
		terraform state show "$ADDRESS"
		terraform state rm -dry-run a.b
		terraform workspace select destroy
		terraform output -raw apply
		terraform destroy -help
		terraform -h apply
		tofu show -json plan
		terragrunt run-all plan
		terragrunt --working-dir destroy plan
		TF_CLI_ARGS_apply=-destroy terraform plan
		echo terraform destroy`,
	"TF_DESTROY": `terraform destroy
		tofu -chdir=infra destroy -auto-approve -target a.b
		terraform destroy -var -help
		terraform apply -destroy
		terraform apply --destroy=true
		TF_CLI_ARGS=-destroy terraform apply
		export TF_CLI_ARGS_apply='-auto-approve "-destroy"'; tofu apply
		terragrunt destroy-all
		terragrunt --terragrunt-working-dir x run-all destroy
		terragrunt run --all -- apply -destroy
		terragrunt exec -- tofu destroy`,
	"TF_STATE_COMMAND": `terraform state rm x
		terraform state rm -dry-run=false x
		terraform -chdir=a state mv a b
		tofu state push -force old.tfstate
		tofu state replace-provider a b
		terraform import a.b "$ID"
		terraform taint a.b
		terraform untaint a.b
		terraform force-unlock -force 1234
		terraform workspace delete staging
		terraform init -force-copy
		terragrunt backend delete`,
	"TF_HCL_UNANALYZED": `terraform apply
		terraform apply -auto-approve
		terraform apply -destroy=false
		terraform apply -var "region=$REGION"
		tofu apply plan.out
		terragrunt run-all apply`,
	"TF_HCL_UNANALYZED TF_STATE_COMMAND": `terraform apply -replace a.b
		terraform apply -replace=a.b`,
	"TF_UNRESOLVED": `terraform $ACTION
		terraform state "$ACTION" x`,
	"TF_HCL_UNANALYZED TF_UNRESOLVED": `terraform apply $FLAGS
		TF_CLI_ARGS=$(curl x) terraform apply`,
}

func TestScripts(t *testing.T) {
	site := guard.Site{Dir: t.TempDir()}
	for want, scripts := range cases {
		for script := range strings.Lines(scripts) {
			if got := judge(site, script); got != want {
				t.Errorf("%s: got %q, want %q", strings.TrimSpace(script), got, want)
			}
		}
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
		if got := judge(guard.Site{Plan: planJSON}, test.script); got != test.want {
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
	site := guard.Site{Dir: f.TempDir()}
	for _, scripts := range cases {
		for script := range strings.Lines(scripts) {
			f.Add(script)
		}
	}
	f.Add(withActions(`"delete"`))
	f.Fuzz(func(_ *testing.T, text string) {
		judge(site, text)
		ShowArgs(strings.Fields(text))
		Plan(&guard.Scan{}, []byte(text))
	})
}
