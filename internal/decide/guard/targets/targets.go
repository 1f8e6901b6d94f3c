// Package targets reads where a command would act, as its tool would: from its
// flags, then its variables, then its configuration.
package targets

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/git"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// A Kind is a sort of place, spelled as a policy's key.
type Kind string

// The kinds.
const (
	Kubernetes Kind = "kubernetes" // a context
	AWS        Kind = "aws"        // a profile
	GCP        Kind = "gcp"        // a project
	Azure      Kind = "azure"      // a subscription
	Database   Kind = "database"   // a host
	Branch     Kind = "branch"
	Terraform  Kind = "terraform" // a workspace
)

// Kinds lists them all.
func Kinds() []Kind { return []Kind{Kubernetes, AWS, GCP, Azure, Database, Branch, Terraform} }

// A Place is where a command would act. With no names it is not known.
type Place struct {
	Names []string // it may act on each
	Alias string   // another name for the only one
}

// KindOf gives the kind of place that a program's finding concerns, if there is one.
func KindOf(program, code string) Kind {
	family, _, _ := strings.Cut(code, "_")
	// What helm publishes goes to a registry, whatever the cluster.
	if kind, read := readerOf(program); read != nil && family != "REGISTRY" {
		return kind
	}
	// These act on such a place too, but which one is not read.
	switch family {
	case "KUBE":
		return Kubernetes
	case "AWS":
		return AWS
	case "GCP":
		return GCP
	case "AZURE":
		return Azure
	case "SQL", "DB":
		return Database
	case "GIT":
		return Branch
	case "TF":
		return Terraform
	}
	return ""
}

func readerOf(program string) (Kind, func(command) Place) {
	switch program {
	case "kubectl", "oc", "kubecolor", "helm", "flux":
		return Kubernetes, command.kubernetes
	case "aws", "cdk":
		return AWS, command.aws
	case "gcloud":
		return GCP, command.gcloud
	case "az":
		return Azure, command.azure
	case "psql", "dropdb", "pg_restore":
		return Database, command.postgres
	case "mysql", "mariadb", "mysqladmin", "mariadb-admin":
		return Database, command.mysql
	case "redis-cli", "valkey-cli", "keydb-cli":
		return Database, command.redis
	case "mongosh", "mongo":
		return Database, command.mongo
	case "git":
		return Branch, command.branch
	case "terraform", "tofu":
		return Terraform, command.terraform
	}
	return "", nil
}

// A Reader follows the commands of one call, since one may change where the next acts.
type Reader struct {
	switched      []Kind // whose configuration is no longer what is on disk
	hiddenEnviron bool
}

// Note is told of each command, once that has been judged.
func (r *Reader) Note(c guard.Command) {
	has := func(list string) bool { return options.AnyAmong(c.Args, list) }
	switched := func(kind Kind) {
		if !slices.Contains(r.switched, kind) {
			r.switched = append(r.switched, kind)
		}
	}
	switch c.Name {
	case "kubectx", "kubie", "kind", "minikube", "k3d", "k3s", "k0s", "microk8s", "eksctl", "kops", "tsh", "rancher":
		switched(Kubernetes)
	case "kubectl", "oc", "kubecolor":
		if has("use-context use set set-context rename-context unset ctx login project") {
			switched(Kubernetes)
		}
	case "aws", "gcloud", "az", "doctl":
		if has("update-kubeconfig get-credentials kubeconfig") {
			switched(Kubernetes)
		}
		if has("set unset activate init login configurations") {
			switched(GCP)
			switched(Azure)
		}
	case "terraform", "tofu":
		if has("workspace env") && has("select new") {
			switched(Terraform)
		}
	case "git", "gh":
		if has("checkout co switch symbolic-ref rebase bisect config branch clone worktree") {
			switched(Branch)
		}
	case "aws-vault", "direnv", "dotenv", "dotenvx", "dotenv-cli", "doppler", "op", "infisical", "mise", "chamber", "saml2aws", "env-cmd", "railway",
		"sudo", "su", "doas", "runuser":
		r.hiddenEnviron = true
	case "env":
		l := options.Of(c.Name).Leading().Parse(c.Args)
		if l.Has("ignore-environment", "unset") || len(l.Unresolved) > 0 || options.FirstAmong(l.Operands, "-") {
			r.hiddenEnviron = true
		}
	}
}

// Read gives the place of a command. The scan has what the call has been found to do so far.
func (r *Reader) Read(s *guard.Scan, c guard.Command) Place {
	kind, read := readerOf(c.Name)
	if read == nil || c.Remote || slices.ContainsFunc(c.Args, options.SuggestsOptions) {
		return Place{}
	}
	hidden := r.hiddenEnviron
	for _, f := range s.Findings {
		// Code that was not read may have set any variable.
		hidden = hidden || strings.HasPrefix(f.Code, "SHELL_")
	}
	doubted := false
	place := read(command{c, s, hidden, slices.Contains(r.switched, kind), &doubted})
	if doubted {
		return Place{}
	}
	return place
}

// A command is one whose place is being read. Whatever its methods can't resolve
// makes the place unknown, so a reader goes on as if all were known.
type command struct {
	guard.Command
	scan                    *guard.Scan
	hiddenEnviron, switched bool
	doubted                 *bool
}

func (c command) doubtIf(condition bool) { *c.doubted = *c.doubted || condition }

func (c command) text(word guard.Word) string {
	c.doubtIf(word.Unknown || word.Assumed)
	return word.Text
}

func (c command) parse(spec options.Spec) options.Line {
	l := spec.Parse(c.Args)
	c.doubtIf(len(l.Unresolved) > 0)
	return l
}

func (c command) flag(l options.Line, name string) string {
	value, _ := l.Value(name)
	return c.text(value)
}

func (c command) variable(name string) string {
	value, ok := c.Getenv(name)
	c.doubtIf(c.hiddenEnviron || !ok && c.scan.Withholds != nil && c.scan.Withholds(name))
	return c.text(value)
}

// setting gives a flag, or else a variable.
func (c command) setting(l options.Line, flag, variable string) string {
	if value := c.flag(l, flag); value != "" {
		return value
	}
	return c.variable(variable)
}

func (c command) inHome(path string) string {
	home := c.variable("HOME")
	c.doubtIf(home == "")
	return filepath.Join(home, path)
}

// configuration gives a file's text, which is empty if there is no such file.
func (c command) configuration(path ...string) string {
	text, err := c.ReadFile(guard.Word{Text: filepath.Join(path...)})
	c.doubtIf(c.switched || err != nil && !errors.Is(err, fs.ErrNotExist))
	return text
}

// named leaves out empty names.
func named(names ...string) Place {
	return Place{Names: slices.DeleteFunc(names, func(name string) bool { return name == "" })}
}

func (c command) branch() Place {
	names, fromHead := git.Branches(c.scan, c.Command)
	c.doubtIf(fromHead && c.switched)
	return named(names...)
}
