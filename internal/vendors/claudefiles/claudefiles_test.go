package claudefiles

import "testing"

func TestSlug(t *testing.T) {
	for project, want := range map[string]string{"/home/Op_1/a.b": "-home-Op-1-a-b", "/é/x": "---x", "/😀/x": "----x"} {
		if got := Slug(project); got != want {
			t.Errorf("%s became %s, want %s", project, got, want)
		}
	}
}
