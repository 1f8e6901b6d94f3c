package recent

import (
	"strconv"
	"testing"
)

func TestSetKeepsTheLatest(t *testing.T) {
	const added = 2*Size + 7
	var s Set
	for i := range added {
		if id := strconv.Itoa(i); s.Has(id) || !s.Add(id) || s.Add(id) {
			t.Fatalf("%s was not new exactly once", id)
		}
	}
	for i := range added {
		if want := i >= added-Size; s.Has(strconv.Itoa(i)) != want {
			t.Fatalf("%d is remembered: %t", i, !want)
		}
	}
}
