package shell

import "mvdan.cc/sh/v3/syntax"

// Programs lists the programs that a script names in command position, each
// once. It describes a call and decides nothing: a name that is computed is
// left out.
func Programs(script string) ([]string, error) {
	stmts, err := Parse(script)
	if err != nil {
		return nil, err
	}
	var programs []string
	seen := map[string]bool{}
	for node := range syntax.Preorder(&syntax.File{Stmts: stmts}) {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 {
			continue
		}
		if name, _ := literal(call.Args[0].Parts, ""); name != "" && !seen[name] {
			seen[name] = true
			programs = append(programs, name)
		}
	}
	return programs, nil
}

// FirstCommand returns the words of the first command in a script. One that is
// computed is empty.
func FirstCommand(script string) []string {
	stmts, err := Parse(script)
	if err != nil {
		return nil
	}
	for node := range syntax.Preorder(&syntax.File{Stmts: stmts}) {
		if call, ok := node.(*syntax.CallExpr); ok {
			words, _ := literals(call.Args)
			return words
		}
	}
	return nil
}
