// Command typecheck checks a module and its tests for another system, from source.
// That takes seconds, where go vet would first compile every dependency again.
//
//	typecheck DIR GOOS GOARCH
package main

import (
	"fmt"
	"log"
	"os"

	"golang.org/x/tools/go/packages"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 4 {
		log.Fatal("usage: typecheck DIR GOOS GOARCH")
	}
	env := append(os.Environ(), "GOOS="+os.Args[2], "GOARCH="+os.Args[3], "CGO_ENABLED=0")
	loaded, err := packages.Load(&packages.Config{Dir: os.Args[1], Env: env, Mode: packages.LoadAllSyntax, Tests: true}, "./...")
	if err != nil || len(loaded) == 0 {
		log.Fatalf("found %d packages: %v", len(loaded), err)
	}
	if packages.PrintErrors(loaded) > 0 {
		os.Exit(1)
	}
	fmt.Printf("%d packages have no type error on %s/%s\n", len(loaded), os.Args[2], os.Args[3])
}
