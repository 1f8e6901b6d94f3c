// Apidiff compares the public packages of the module in two folders, and exits 1
// on an incompatible change. It is a module of its own to keep its needs out of
// the project's go.mod.
//
// The stock command won't do: it exits 0 whatever it finds, and it takes a type
// that moved to another package, leaving an alias, for another type.
package main

import (
	"errors"
	"fmt"
	"go/types"
	"log"
	"maps"
	"os"
	"regexp"
	"slices"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

var private = regexp.MustCompile(`/(internal|cmd)(/|$)`)

// An api is a module's public packages, by path.
type api map[string]*types.Package

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: apidiff OLD NEW")
	}
	released, err := load(os.Args[1])
	if err != nil {
		log.Fatalf("loading the release: %v", err)
	}
	today, err := load(os.Args[2])
	if err != nil {
		log.Fatalf("loading this tree: %v", err)
	}
	paths := slices.Sorted(maps.Keys(released))
	for _, path := range paths {
		released.bringHome(released[path], today[path])
	}
	broken := false
	for _, path := range paths {
		for _, message := range incompatible(released[path], today[path]) {
			fmt.Printf("%s: %s\n", path, message)
			broken = true
		}
	}
	if broken {
		os.Exit(1)
	}
	fmt.Printf("%d public packages are compatible with the release\n", len(paths))
}

func load(dir string) (api, error) {
	listed, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedFiles}, "./...")
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, p := range listed {
		if !private.MatchString(p.PkgPath) && len(p.GoFiles) > 0 {
			paths = append(paths, p.PkgPath)
		}
	}
	if len(paths) == 0 {
		return nil, errors.New("it has no public package")
	}
	config := &packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes}
	loaded, err := packages.Load(config, paths...)
	if err != nil {
		return nil, err
	}
	if packages.PrintErrors(loaded) > 0 {
		return nil, errors.New("it does not compile")
	}
	public := api{}
	for _, p := range loaded {
		public[p.PkgPath] = p.Types
	}
	return public, nil
}

// bringHome gives its released name back to each type that has become an alias of
// one that the release did not have, so that its fields and methods are still compared.
func (release api) bringHome(released, today *types.Package) {
	if today == nil {
		return
	}
	for _, name := range released.Scope().Names() {
		was, wasType := released.Scope().Lookup(name).(*types.TypeName)
		is, isType := today.Scope().Lookup(name).(*types.TypeName)
		if !wasType || !isType || was.IsAlias() {
			continue
		}
		moved, named := types.Unalias(is.Type()).(*types.Named)
		if named && moved.Obj().Pkg() != nil && !release.has(moved.Obj()) {
			*moved.Obj() = *types.NewTypeName(is.Pos(), today, name, moved)
		}
	}
}

func (release api) has(name types.Object) bool {
	home := release[name.Pkg().Path()]
	return home != nil && home.Scope().Lookup(name.Name()) != nil
}

func incompatible(released, today *types.Package) (messages []string) {
	if today == nil {
		return []string{"the package was removed"}
	}
	for _, change := range apidiff.Changes(released, today).Changes {
		if !change.Compatible {
			messages = append(messages, change.Message)
		}
	}
	return messages
}
