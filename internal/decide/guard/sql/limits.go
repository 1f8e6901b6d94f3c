package sql

const (
	maxInput     = 32 << 20 // bytes of one input, with COPY's data and comments
	maxSQL       = 1 << 20  // bytes of statements, over all that one call includes and generates
	maxDepth     = 400      // levels of one statement's tree
	maxNesting   = 8        // files, variables and dynamic SQL within one another
	maxShown     = 1 << 10  // bytes of a statement that are handed to a finding
	maxDelimiter = 15       // bytes that MySQL's client keeps of one
	maxBlocks    = 500      // blocks, branches and loops in one PL/pgSQL body
)

// tooDeep estimates, from above, the depth of a statement's tree. The parser
// prints its tree by recursion in C, where running out of stack ends the process.
func tooDeep(p phrase) bool {
	// A level is what a pair of brackets holds. Its items are siblings, each as
	// deep as its operators, while joins and set operations nest across items.
	type level struct{ item, inner, deepest, chain int }
	levels := []level{{}}
	closeLevel := func() {
		top := levels[len(levels)-1]
		levels = levels[:len(levels)-1]
		below := &levels[len(levels)-1]
		below.inner = max(below.inner, 1+top.chain+max(top.deepest, top.item+top.inner))
	}
	levels = append(levels, level{})
	for _, t := range p {
		switch top := &levels[len(levels)-1]; {
		case t.kind != word && t.kind != symbol:
		case t.is("( [ case"):
			if levels = append(levels, level{}); len(levels) > maxDepth {
				return true
			}
		case t.is(") ] end") && len(levels) > 2:
			closeLevel()
		case t.is(", ; and or when"):
			top.deepest, top.item, top.inner = max(top.deepest, top.item+top.inner), 0, 0
		case t.is("union intersect except join between"):
			top.chain++
		case t.kind == symbol || t.is("not is isnull notnull at collate like ilike similar in operator"):
			top.item++
		}
	}
	for len(levels) > 1 {
		closeLevel()
	}
	return levels[0].inner > maxDepth
}

// tooManyBlocks does the same for a PL/pgSQL body.
func tooManyBlocks(body phrase) bool {
	blocks := 0
	for i, t := range body {
		if t.is("begin if loop case") && !body.at(i-1).is("end") {
			blocks++
		}
	}
	return blocks > maxBlocks
}
