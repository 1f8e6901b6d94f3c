package main

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/metaharness/metaharness/internal/dev/clienttypes"
)

var updateClients = flag.Bool("update-clients", false, "rewrite the clients' generated types")

func TestClientTypesAreThoseOfTheWireAndTheFlags(t *testing.T) {
	files, err := clienttypes.Files(runCommand().Flags())
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range files {
		file := filepath.Join("../..", name)
		if *updateClients {
			if err := os.WriteFile(file, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if diff := cmp.Diff(want, readText(t, file)); diff != "" {
			t.Errorf("%s has drifted; run `go test ./cmd/metaharness -run TestClientTypes -update-clients`\n%s", name, diff)
		}
	}
}
