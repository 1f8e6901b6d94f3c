package jsonmatch

import "testing"

func TestMatch(t *testing.T) {
	for _, c := range []struct{ want, got, complaint string }{
		{`{"a":1}`, `{"b":2, "a":1.0}` + "\n", ""},
		{`{"a":"~ell"}`, `{"a":"hello"}`, ""},
		{`{"a":"é"}`, `{"a":"\u00e9"}`, ""},
		{`{"a":"(absent)"}`, `{}`, ""},
		{`{"a":[{"b":null}]}`, `{"a":[{"b":null,"c":1}]}`, ""},

		{`{"a":1}`, `{"a":2}`, `a is 2, want 1`},
		{`{"a":1}`, `{"a":"1"}`, `a is "1", want 1`},
		{`{"a":true}`, `{"a":false}`, `a is false, want true`},
		{`{"a":"ell"}`, `{"a":"hello"}`, `a is "hello", want "ell"`},
		{`{"a":"~x"}`, `{"a":"hello"}`, `a is "hello", want "~x"`},
		{`{"a":null}`, `{}`, `a is absent, want null`},
		{`{"a":"(absent)"}`, `{"a":null}`, `a is null, want "(absent)"`},
		{`{"a":[]}`, `{"a":null}`, `a is null, want []`},
		{`{"a":[1]}`, `{"a":[1,2]}`, `a is [1,2], want [1]`},
		{`{"a":[{"b":1}]}`, `{"a":[{"b":2}]}`, `a[0].b is 2, want 1`},
		{`{}`, `{"a":`, `the value is {"a":, want {}`},
		{`{"a":`, `{}`, `the value is {}, want {"a":`},
	} {
		complaint := ""
		if err := Match([]byte(c.want), []byte(c.got)); err != nil {
			complaint = err.Error()
		}
		if complaint != c.complaint {
			t.Errorf("Match(%s, %s) says %q, want %q", c.want, c.got, complaint, c.complaint)
		}
	}
}
