package redact

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

// Made up here, in pieces so that no scanner takes them for real ones.
var (
	githubToken = "ghp_" + strings.Repeat("a1", 18)
	awsKey      = "AKIA" + strings.Repeat("A2", 8)
	modelKey    = "sk-ant-" + "api03-" + strings.Repeat("x9", 10)
	webToken    = "eyJ" + "hbGciOiJub25lIn0.eyJzdWIiOiJ4In0.c2ln"
	keyBlock    = "-----BEGIN RSA " + "PRIVATE KEY-----\nMIIsecret\n-----END RSA PRIVATE KEY-----"
)

func TestText(t *testing.T) {
	// § is where the secret stands.
	for text, secret := range map[string]string{
		"git clone https://§@example.invalid/r": githubToken, "aws --id § ls": awsKey, "echo §": modelKey, "see §.": webToken, "cat <<E\n§\nE": keyBlock,
		"psql postgres://app:§@db/app -c x": "p@ss:w", "redis://:§@db": "hunter2",
		"PGPASSWORD=§ psql": "hunter2", `export API_KEY="§"; make`: "two words", "DB_PASS='§' x": "a b", "MYSQL_PWD=§ mysql": "x",
		"AWS_SECRET_ACCESS_KEY=§ aws": "wJal/rX+ut", "psql 'host=db password=§ user=x'": "hunter2", "x --token=§ y": "abc", "x --password § y": "abc",
		"x --client-secret '§' y": "a b", "terraform apply -var db_password=§": "abc", `curl -d '{"password":"§"}'`: "a b", `curl -d "{\"token\": \"§\"}"`: "abc",
		"curl 'https://x.invalid/?access_token=§&a=1'": "abc", "curl -H 'Authorization: Bearer §' x": "abc", `curl -H "X-Api-Key: §" x`: "abc",
		"curl -s -u me:§ x": "abc", "mysql -u root -p§ db": "abc", "sshpass -p § ssh x": "abc", "docker login -u me -p § r": "abc", "redis-cli -a § ping": "abc",
		"ALTER ROLE r PASSWORD '§';": "it''s", "CREATE USER u IDENTIFIED BY '§'": "abc", "password: §\nuser: x": "abc",
		"curl h \\\n -u admin:§": "abc", "mysql -u root \\\n -p§": "abc", "password:   §": "abc", "API_KEY   =   §": "abc", "secretKey=§": "abc", "Server=db;Pwd=§;x=1": "abc",
		"x --pwd §": "abc", "curl x?key=§": "abc", "DB_PW=§": "abc", "npm config set //r/:_authToken §": "abc", "keytool -storepass §": "abc", "sqlcmd -U u -P §": "abc",
		"git clone https://§@example.invalid/a": "0123456789abcdef0123", "curl -u §: x": "abc", "postgres://u:§@h/db": "a/b", "echo § | docker login --password-stdin r": "abc",
		"gh secret set X --body §": "abc", "ALTER ROLE r PASSWORD $$§$$": "abc",
		"aws configure set aws_secret_access_key §": "abc", "login §": "value-of-a-variable", "use §": "known-value",
	} {
		r := New([]string{"MY_TOKEN=value-of-a-variable"}, "known-value")
		if got, want := r.Text(strings.Replace(text, "§", secret, 1)), strings.Replace(text, "§", Mark, 1); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestOrdinaryTextStays(t *testing.T) {
	r := New([]string{"GIT_AUTHOR_NAME=metaharness", "SSH_AUTH_SOCK=/run/agent.sock", "PWD=/srv/project", "KEY=short"})
	for _, text := range []string{
		"git commit -m 'Fix the token parser' --author=metaharness", "mkdir -p a && ssh -p 22 host", "mysql -p db", `PGPASSWORD="$PW" psql`, "TOKEN=$(cat f) x",
		"grep -r password src/", "git clone git@example.invalid:a/b", "curl http://127.0.0.1:8080/a@b", "docker login --password-stdin r", "npm run task-management-application-x",
		"cd /srv/project; ls /run/agent.sock short", "if token == other; then", "go test -run TestPasses ./...",
	} {
		if got := r.Text(text); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestArgv(t *testing.T) {
	for _, c := range [][2][]string{
		{{"x", "--password", "two words", "y"}, {"x", "--password", Mark, "y"}},
		{{"env", "TOKEN=two words", "x"}, {"env", "TOKEN=" + Mark, "x"}},
		{{"sh", "-c", "cd a; TOKEN=abc make"}, {"sh", "-c", "cd a; TOKEN=" + Mark + " make"}},
		{{"curl", "-H", "Authorization: Bearer abc", "http://x.invalid", ""}, {"curl", "-H", "Authorization: Bearer " + Mark, "http://x.invalid", ""}},
		{{"x", "--password", "$abc"}, {"x", "--password", Mark}},
		{{"mysql", "-pabc", "db"}, {"mysql", "-p" + Mark, "db"}},
	} {
		if got := (Redactor{}).Argv(c[0]); !slices.Equal(got, c[1]) {
			t.Errorf("%q became %q, want %q", c[0], got, c[1])
		}
	}
}

func TestJSON(t *testing.T) {
	for input, want := range map[string]string{
		`{"a":["` + githubToken + `",1],"apiKey":{"x":1},"max_tokens":5,"token":null}`: `{"a":["[redacted]",1],"apiKey":"[redacted]","max_tokens":5,"token":null}`,
		`{"a":"` + strings.Repeat("é", 60) + `"}`:                                      `{"a":"` + strings.Repeat("é", 50) + `… [120 bytes in all]"}`,
		`{"password":"x"`: `"{\"password\":\"[redacted]\""`,
		`1 2`:             `"1 2"`,
	} {
		if got := string((Redactor{}).JSON([]byte(input), 100)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestASecretAcrossTheCutIsHidden(t *testing.T) {
	if got := (Redactor{}).Cut("1234 "+githubToken+strings.Repeat(" more", 10), 15); !strings.HasPrefix(got, "1234 "+Mark) {
		t.Error(got)
	}
}

func FuzzRedact(f *testing.F) {
	f.Add(`{"token":"x","a":"PASSWORD=y z"}`)
	f.Fuzz(func(t *testing.T, text string) {
		if argv := (Redactor{}).Argv([]string{text, githubToken}); strings.Contains(argv[1], "a1a1") {
			t.Errorf("%q", argv)
		}
		if out := (Redactor{}).JSON([]byte(text), 50); !json.Valid(out) {
			t.Errorf("not JSON: %s", out)
		}
	})
}
