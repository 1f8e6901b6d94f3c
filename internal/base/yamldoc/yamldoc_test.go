package yamldoc

import (
	"fmt"
	"strings"
	"testing"
)

func asJSON(source string) (string, error) {
	root, err := Parse([]byte(source))
	if err != nil {
		return "", err
	}
	value := root.JSON()
	return string(value), root.Err()
}

func TestJSON(t *testing.T) {
	longKey := strings.Repeat("k", 2000)
	for source, want := range map[string]string{
		"":                                        `null`,
		"# a comment":                             `null`,
		"[yes, true, ~, 0x10, 1.5, '1']":          `["yes",true,null,16,1.5,"1"]`,
		"when: 2001-02-03":                        `{"when":"2001-02-03"}`,
		"{a: &x [1], b: *x, c: [], d: {}}":        `{"a":[1],"b":[1],"c":[],"d":{}}`,
		`["\ud83d\ude00","\/","\\ud83d"]`:         `["😀","/","\\ud83d"]`,
		"[\"a\u2028 b\u0085c\x7f\"]":              "[\"a\\u2028 b\u0085c\x7f\"]",
		`{"` + longKey + `":"null"}`:              `{"` + longKey + `":"null"}`,
		`[123456789012345678901234567890,1e3]`:    `[123456789012345678901234567890,1e3]`,
		"\t{\n\t\"a\"\n\t:\t[true,null,{},[]]\n}": `{"a":[true,null,{},[]]}`,
	} {
		if got, err := asJSON(source); err != nil || got != want {
			t.Errorf("%.60q: got %.60q, %v; want %.60q", source, got, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for source, want := range map[string]string{
		"a: 1\na: 2":             `line 2, column 1: the key "a" appears twice`,
		"{\"é\":1,\r\n \"é\":2}": `line 2, column 2: the key "é" appears twice`,
		"a: .inf":                "line 1, column 4: this value has no JSON form",
		"[a]: b":                 "line 1, column 1: want text",
		"&a [*a]":                "holds itself",
		"&a [&b [*a, *b]]":       "holds itself",
		"a: *missing":            "not valid YAML or JSON",
	} {
		if _, err := asJSON(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", source, err, want)
		}
	}
}

func TestAliasesCannotExpandWithoutEnd(t *testing.T) {
	source := []byte("- &a0 []\n")
	for i := range 12 {
		source = fmt.Appendf(source, "- &a%d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 20))
	}
	root, err := Parse(source)
	if err != nil {
		t.Fatal(err)
	}
	var walk func(Node) int
	walk = func(n Node) int { return len(List(n, walk)) }
	if walk(root); root.Err() == nil || !strings.Contains(root.Err().Error(), "use fewer aliases") {
		t.Errorf("got %v, want the expansion refused", root.Err())
	}
}
