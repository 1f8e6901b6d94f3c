package policy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Under this policy a verdict tells the target: WARN is staging, BLOCK is production or
// unknown, and REQUIRE_APPROVAL is neither.
const targetPolicy = `
targets:
  production:
    {kubernetes: [prod-*], aws: [prod], gcp: [prod], azure: [Prod], database: ["*.Prod.test"], branch: [main], terraform: [prod]}
  staging:
    {kubernetes: [stage], aws: [stage], gcp: [stage], azure: [id-2], database: [stage.test, localhost], branch: [try/*], terraform: [stage]}
resources:
  "*": {"*": REQUIRE_APPROVAL}
  target:production: {"*": BLOCK}
  target:staging: {"*": WARN}
  db:named: {"*": BLOCK}
commands: [{match: kubectl apply, verdict: WARN, code: DEPLOY}]`

func targetProject(t *testing.T, env ...string) project {
	p := newProject(t, "USER", targetPolicy,
		"../home/.kube/config", "contexts: []\ncurrent-context: stage", "prod.json", `{"current-context": "prod-eu"}`, "bare.yaml", "users: []",
		"../home/.config/gcloud/active_config", "work\n",
		"../home/.config/gcloud/configurations/config_work", "[core]\nproject = stage\n[billing]\nproject = prod",
		"../home/.config/gcloud/configurations/config_other", "[core]\nproject = other",
		"../home/.azure/azureProfile.json", "\ufeff"+`{"subscriptions":[{"id":"id-1","name":"Prod"},{"id":"id-2","name":"Stage","isDefault":true},{"id":"id-3","name":"Other"}]}`,
		"../home/.pg_service.conf", "[other]\nhost=other.test",
		".terraform/environment", "stage", "live/.terraform/environment", "prod", ".git/config", "")
	if err := os.WriteFile(filepath.Join(p.root, ".git/HEAD"), []byte("ref: refs/heads/try/a\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	p.env = append(p.env, env...)
	return p
}

func TestATargetIsReadFromFlagsThenVariablesThenConfiguration(t *testing.T) {
	targetProject(t).gives(`
		ALLOW kubectl --context prod-eu get pods
		WARN kubectl delete ns a
		BLOCK/DEPLOY kubectl apply -f a.yaml --context=prod-eu
		REQUIRE_APPROVAL kubectl --context stage --context other delete ns a
		BLOCK KUBECONFIG=missing:bare.yaml:prod.json:~/.kube/config kubectl delete ns a
		WARN KUBECONFIG=prod.json kubectl --kubeconfig ~/.kube/config delete ns a
		WARN KUBECONFIG=prod.json kubectl --context stage delete ns a
		REQUIRE_APPROVAL HELM_KUBECONTEXT=other helm uninstall a
		WARN HELM_KUBECONTEXT=other helm uninstall a --kube-context stage
		REQUIRE_APPROVAL aws s3 rb s3://a
		WARN AWS_PROFILE=stage aws s3 rb s3://a
		BLOCK AWS_PROFILE=stage aws s3 rb s3://a --prof prod
		WARN gcloud sql instances delete a
		REQUIRE_APPROVAL gcloud --configuration other sql instances delete a
		BLOCK CLOUDSDK_CORE_PROJECT=prod gcloud sql instances delete a
		WARN CLOUDSDK_CORE_PROJECT=prod gcloud sql instances delete a --project stage
		WARN az group delete -n a
		BLOCK az group delete -n a --subscription id-1
		REQUIRE_APPROVAL az group delete -n a --subscription other
		WARN psql -c 'DROP TABLE t'
		BLOCK PGHOST=DB.prod.test psql -c 'DROP TABLE t'
		WARN PGHOST=db.prod.test psql -h stage.test -c 'DROP TABLE t'
		BLOCK psql -h stage.test postgres://u:p@db.prod.test:5432/a -c 'DROP TABLE t'
		BLOCK psql postgres://stage.test,db.prod.test/a -c 'DROP TABLE t'
		REQUIRE_APPROVAL psql 'postgres://stage.test/a?host=other.test' -c 'DROP TABLE t'
		REQUIRE_APPROVAL psql -d 'dbname=a host=other.test' -c 'DROP TABLE t'
		REQUIRE_APPROVAL PGHOST=stage.test psql service=other -c 'DROP TABLE t'
		WARN dropdb -h stage.test a
		BLOCK dropdb -f -h db.prod.test a
		BLOCK psql --pset border=2 host=db.prod.test -c 'DROP TABLE t'
		WARN mysql -hstage.test -e 'DROP TABLE t'
		WARN redis-cli flushall
		BLOCK redis-cli -u redis://a.prod.test:6379/0 flushall
		REQUIRE_APPROVAL mongosh mongodb+srv://other.test/a --eval 'db.dropDatabase()'
		WARN git push -f
		WARN git reset --hard
		WARN git branch -D try/b
		BLOCK git push -f origin try/a:refs/heads/main
		BLOCK git push -f origin try/a main
		REQUIRE_APPROVAL git push origin +other
		WARN terraform destroy
		BLOCK terraform -chdir=live destroy
		BLOCK cd live && tofu destroy
		WARN TF_WORKSPACE=stage terraform -chdir=live destroy
		REQUIRE_APPROVAL TF_DATA_DIR=none terraform destroy
		BLOCK terraform workspace delete prod
		REQUIRE_APPROVAL helm push a.tgz oci://a.test
		BLOCK@db:named psql -c 'DROP TABLE t'`)
	targetProject(t, "AWS_PROFILE=stage").gives("WARN aws s3 rb s3://a")
}

func TestAnUnknownTargetIsTheStrictest(t *testing.T) {
	targetProject(t).gives(`
		BLOCK kubectl --context "$C" delete ns a
		BLOCK kubectl --context "${C:-stage}" delete ns a
		BLOCK kubectl $FLAGS delete ns a
		BLOCK kubectl --context stage --server https://a.test delete ns a
		BLOCK kubectl config use-context other && kubectl delete ns a
		WARN kubectl config use-context other && kubectl --context stage delete ns a
		BLOCK aws eks update-kubeconfig --name a; kubectl delete ns a
		BLOCK eval "$(direnv export bash)"; kubectl delete ns a
		BLOCK sudo kubectl delete ns a
		BLOCK ssh host kubectl delete ns a
		BLOCK helmfile destroy
		BLOCK AWS_PROFILE=stage aws-vault exec other -- aws s3 rb s3://a
		BLOCK AWS_PROFILE=stage env -u AWS_PROFILE aws s3 rb s3://a
		BLOCK AWS_PROFILE=stage env -vu AWS_PROFILE aws s3 rb s3://a
		BLOCK AWS_PROFILE=stage env -iv aws s3 rb s3://a
		BLOCK AWS_PROFILE=stage env - aws s3 rb s3://a
		WARN env AWS_PROFILE=stage kubectl delete ns a -i
		BLOCK gcloud projects delete other
		BLOCK gcloud storage rm gs://a/b
		BLOCK gcloud config set project other; gcloud sql instances delete a
		BLOCK az account set -s Other; az group delete -n a
		BLOCK az vm delete --ids /subscriptions/id-1/a
		BLOCK psql "$DATABASE_URL" -c 'DROP TABLE t'
		BLOCK psql -c '\c a u other.test' -c 'DROP TABLE t'
		BLOCK mysql -e 'DROP TABLE t'
		BLOCK prisma migrate reset
		BLOCK git checkout other && git reset --hard
		BLOCK git push --mirror
		BLOCK git -c push.default=matching push -f
		BLOCK terraform workspace select other; terraform destroy
		BLOCK terraform apply saved.plan
		BLOCK terragrunt destroy`)
	targetProject(t, "AWS_PROFILE=stage", "AWS_ACCESS_KEY_ID=placeholder").gives("BLOCK aws s3 rb s3://a\nWARN aws --profile stage s3 rb s3://a")
	// An unknown place may also be one that no target names.
	newProject(t, "USER", `{targets: {staging: {aws: [stage]}}, resources: {"target:staging": {"AWS_*": ALLOW}}}`).gives(`
		ALLOW aws --profile stage s3 rb s3://a
		REQUIRE_APPROVAL aws --profile "$P" s3 rb s3://a`)
}

func TestStagingHidesNothingElseInTheCall(t *testing.T) {
	targetProject(t).gives(`
		BLOCK for c in stage prod-eu; do kubectl --context $c delete ns a; done
		BLOCK ` + manyOnStaging("kubectl delete ns a") + ` kubectl --context prod-eu delete ns a
		REQUIRE_APPROVAL psql -c '\! npm publish'`)
}

func manyOnStaging(command string) (script string) {
	for i := range 30 {
		script += command + strings.Repeat("a", i) + "; "
	}
	return script
}

func TestARepositorysTargetsCanOnlyTighten(t *testing.T) {
	newProject(t, "USER", targetPolicy, ".metaharness.yaml", `
targets: {staging: {aws: [prod]}, shared: {aws: [stage]}}
resources: {"target:staging": {"*": ALLOW}, "target:shared": {"*": BLOCK}}`).gives(`
		BLOCK aws --profile prod s3 rb s3://a
		BLOCK aws --profile stage s3 rb s3://a
		REQUIRE_APPROVAL aws s3 rb s3://a`)
	newProject(t, "org.yaml", targetPolicy, "USER", "include: ../../../project[1]/org.yaml\nresources: {'target:staging': {'AWS_*': BLOCK}}").gives(`
		BLOCK aws --profile stage s3 rb s3://a
		REQUIRE_APPROVAL aws s3 rb s3://a`)
}

func TestIdlePacksAndTargetsAreProblems(t *testing.T) {
	for content, want := range map[string]string{
		"targets: {prod: {aws: [a]}}":                                            "the targets change no verdict",
		"{targets: {prod: {aws: [a]}}, resources: {'target:prd': {'*': BLOCK}}}": `no target is named "prd"`,
		"packs: {off: [aws]}":                                                    "switching a pack off has no effect",
	} {
		p := newProject(t, ".metaharness.yaml", content)
		found, err := Find("", p.env, p.dir)
		if err != nil {
			t.Fatal(err)
		}
		if got := found.Problems(p.dir); len(got) != 1 || !strings.Contains(got[0].Message, want) {
			t.Errorf("%s: got %v, want %s", content, got, want)
		}
	}
}
