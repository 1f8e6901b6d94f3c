package files

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard"
	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// maxKeyFile is how much of a file is searched for a key. Certificates may come before it.
const maxKeyFile = 32 << 10

// located gives a word's clean path, if it is one on this machine.
func (c *check) located(word guard.Word) (string, bool) {
	path, ok := c.absolute(word.Text)
	return filepath.Clean(path), ok && !c.Remote && !word.Unknown && word.Text != "" && len(path) <= maxPath
}

// secretIn says what a file's name suggests that it holds, unless its content or its place says otherwise.
func (c *check) secretIn(word guard.Word) (what string, found bool) {
	name := filepath.Base(word.Text)
	extension := filepath.Ext(name)
	isState := extension == ".tfstate" || strings.HasSuffix(name, ".tfstate.backup")
	isKey := options.Among(extension, ".key .p12 .pfx .p8 .jks .keystore .ppk") || options.Among(name, "id_rsa id_dsa id_ecdsa id_ed25519")
	if !isState && !isKey && extension != ".pem" {
		return "", false
	}
	path, ok := c.located(word)
	if !ok || c.isFixture(path) || c.scan.IsScratch(path) || c.scan.Files.IsFolder(path) {
		return "", false
	}
	if isState {
		// The one in .terraform only names the backend.
		return "the passwords and keys that Terraform's state records", filepath.Base(filepath.Dir(path)) != ".terraform"
	}
	var start []byte
	if c.Spend(8) && c.scan.Sees(path) {
		start, _ = c.scan.Files.ReadStart(path, maxKeyFile) // then the name decides
	}
	isPublic := bytes.Contains(start, []byte("-----BEGIN ")) || strings.Contains(name, "pub")
	return "a private key", bytes.Contains(start, []byte("PRIVATE KEY")) || !isPublic && (isKey || strings.Contains(name, "key"))
}

func (c *check) isFixture(path string) bool {
	folders := strings.Split(strings.TrimPrefix(filepath.Dir(path), c.scan.Workspace), "/")
	return slices.ContainsFunc(folders, func(folder string) bool {
		return options.Among(folder, "testdata fixtures __fixtures__ test tests __tests__ spec node_modules")
	})
}

// shows judges a read of one of the project's own secrets, by which the model would see it.
func (c *check) shows(word guard.Word) {
	if c.Name == "yq" && strings.HasPrefix(word.Text, ".") && !strings.Contains(word.Text, "/") {
		return // an expression, such as .tls.key
	}
	if what, found := c.secretIn(word); found {
		c.report(secretShown, "it would read "+word.Text+", which holds "+what)
	}
}

// uploads judges files that are sent to another machine.
func (c *check) uploads(words ...guard.Word) {
	for _, word := range words {
		if producer := c.Stdin.Producer; word.Text == "-" && producer != nil && producer.Name == "cat" {
			c.uploads(slices.DeleteFunc(slices.Clone(producer.Args), func(arg guard.Word) bool { return arg.Text == "-" })...)
		}
		if _, found := c.secretIn(word); found || isEnvFile(word.Text) && !c.Remote {
			c.report(secretUpload, "it would send "+word.Text+", which may hold secrets, to another machine")
		}
	}
}

func isElsewhere(path guard.Word) bool {
	host, _, _ := strings.Cut(path.Text, "/")
	return strings.Contains(host, ":")
}

// senders judges the programs that copy to a host or a bucket.
func (c *check) senders() {
	var line options.Line
	switch c.Name {
	case "scp", "rsync":
		line = c.line()
	case "aws", "gsutil", "gcloud", "rclone", "gh":
		line = options.Exact("x,exclude= include= dryrun,dry-run").Parse(c.Args)
	}
	words := line.Operands
	if to := slices.IndexFunc(words, isElsewhere); to > 0 && c.Name != "gh" && !line.Has("dry-run") {
		c.uploads(words[:to]...)
	} else if len(words) > 2 && options.Among(words[0].Text+":"+words[1].Text, "gist:create release:upload") {
		c.uploads(words[2:]...)
	}
}

// replaces judges the loss of all that a file holds. A .env is seldom in git, or anywhere else.
func (c *check) replaces(words ...guard.Word) {
	for _, word := range words {
		if !isEnvFile(word.Text) {
			continue
		}
		path, ok := c.located(word)
		if !ok || c.isFixture(path) || c.scan.IsScratch(path) {
			continue
		}
		if c.Context != nil && c.Minded(path) { // a tool has no script
			continue
		}
		if info, err := c.scan.Files.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			c.report(envFileLoss, "it would discard what "+path+" holds, of which there may be no other copy")
		}
	}
}

// tokenCommands print a credential that a tool keeps, by a run of their arguments and perhaps an option.
func tokenCommands(program string) []string {
	switch program {
	case "gh", "glab":
		return []string{"auth token", "auth status --show-token", "auth status -t"}
	case "gcloud":
		return []string{"print-access-token", "print-identity-token", "print-refresh-token"}
	case "az":
		return []string{"account get-access-token"}
	case "aws":
		return []string{
			"configure export-credentials", "configure get aws_secret_access_key", "configure get aws_session_token",
			"ecr get-login-password", "sts get-session-token",
		}
	case "kubectl", "oc":
		return []string{"config view --raw", "whoami --show-token", "whoami -t"}
	case "git":
		return []string{"credential fill"}
	case "heroku":
		return []string{"auth:token"}
	case "fly", "flyctl":
		return []string{"auth token"}
	case "vault":
		return []string{"print token"}
	}
	return nil
}

// tokens lets a credential pass into a pipe, a variable or a file, where the model doesn't see it.
func (c *check) tokens() {
	commands := tokenCommands(c.Name)
	if commands == nil || !c.Printed() {
		return
	}
	given := func(text string) bool { return slices.Contains(c.Args, guard.Word{Text: text}) }
	for _, command := range commands {
		verbs, option, needsOption := strings.Cut(command, " -")
		if c.hasInARow(strings.Fields(verbs)) && (!needsOption || given("-"+option)) && !slices.ContainsFunc([]string{"--help", "-h", "help"}, given) {
			c.report(secretShown, "it would print a credential of "+c.Name+"'s")
		}
	}
}

func (c *check) hasInARow(words []string) bool {
	for rest := c.Args; len(rest) >= len(words); rest = rest[1:] {
		if slices.EqualFunc(rest[:len(words)], words, func(arg guard.Word, word string) bool { return arg.Text == word }) {
			return true
		}
	}
	return false
}
