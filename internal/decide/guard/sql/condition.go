package sql

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/metaharness/metaharness/internal/decide/guard/options"
)

// A truth says which rows a condition holds for. In this order, AND is the
// least of its operands and OR the greatest.
type truth int

const (
	never truth = iota
	sometimes
	unknowable // a hole stands for a whole predicate
	always     // but for rows where a column is null
)

func (t truth) not() truth { return [...]truth{always, sometimes, unknowable, never}[t] }

func truthOf(holds bool) truth {
	if holds {
		return always
	}
	return never
}

// A condition is the WHERE clause of a write to a table.
type condition struct{ table *node }

func (c condition) truth(n *node) truth {
	if v, ok := constant(n); ok {
		return v.truth()
	}
	t := sometimes
	switch kind, body := n.unwrap(); kind {
	case "ColumnRef", "A_Const":
		if body.hasHole() {
			return unknowable
		}
	case "TypeCast":
		return c.truth(body.get("arg"))
	case "BoolExpr":
		return c.logic(body.str("boolop"), body.get("args").list())
	case "BooleanTest":
		switch body.str("booltesttype") {
		case "IS_TRUE", "IS_NOT_FALSE":
			return c.truth(body.get("arg"))
		case "IS_FALSE", "IS_NOT_TRUE":
			return c.truth(body.get("arg")).not()
		}
	case "NullTest":
		if v, ok := constant(body.get("arg")); ok {
			return truthOf(v.null == (body.str("nulltesttype") == "IS_NULL"))
		}
	case "A_Expr":
		t = comparison(body)
	case "SubLink":
		t = c.subquery(body)
	}
	// What names no column holds for every row or for none.
	if t == sometimes && !n.contains(varies) {
		return always
	}
	return t
}

func varies(n *node) bool {
	switch n.key {
	case "ColumnRef", "ParamRef", "CurrentOfExpr":
		return true
	case "funcname":
		return options.Among(n.lastName(), "random rand")
	}
	return hasHole(n.text)
}

func (c condition) logic(operator string, args []*node) truth {
	truths := make([]truth, len(args))
	for i, arg := range args {
		truths[i] = c.truth(arg)
	}
	switch {
	case len(args) == 0:
		return sometimes
	case operator == "NOT_EXPR":
		return truths[0].not()
	case operator == "AND_EXPR":
		return slices.Min(truths)
	}
	seen := map[claim]bool{}
	for _, arg := range args {
		claim := claimOf(arg)
		if seen[claim.opposite()] && !arg.hasHole() {
			return always
		}
		seen[claim] = true
	}
	return slices.Max(truths)
}

// A claim is a predicate in a form where its opposite is easy to find.
type claim struct {
	test        string
	left, right uint64
	negated     bool
}

func (c claim) opposite() claim {
	c.negated = !c.negated
	return c
}

func claimOf(n *node) claim {
	kind, body := n.unwrap()
	left, right := body.get("lexpr"), body.get("rexpr")
	switch args := body.get("args").list(); {
	case kind == "BoolExpr" && body.str("boolop") == "NOT_EXPR" && len(args) == 1:
		return claimOf(args[0]).opposite()
	case kind == "NullTest" && body.get("arg") != nil:
		return claim{test: "null", left: body.get("arg").shape, negated: body.str("nulltesttype") != "IS_NULL"}
	case kind == "A_Expr" && body.str("kind") == "AEXPR_OP" && left != nil && right != nil:
		operator := body.get("name").lastName()
		for _, pair := range [...][2]string{{"=", "<>"}, {"<", ">="}, {">", "<="}} {
			if slices.Contains(pair[:], operator) {
				return claim{pair[0], left.shape, right.shape, operator == pair[1]}
			}
		}
	}
	return claim{left: n.shape}
}

func comparison(n *node) truth {
	operator, left, right := n.get("name").lastName(), n.get("lexpr"), n.get("rexpr")
	items := right.get("List", "items").list()
	switch n.str("kind") {
	case "AEXPR_OP":
		return compare(operator, left, right)
	case "AEXPR_NOT_DISTINCT":
		return compare("=", left, right)
	case "AEXPR_DISTINCT":
		return compare("<>", left, right)
	case "AEXPR_LIKE", "AEXPR_ILIKE":
		if pattern := right.str("A_Const", "sval", "sval"); pattern != "" && strings.Trim(pattern, "%") == "" {
			return truthOf(operator[0] != '!')
		}
	case "AEXPR_IN":
		found := never
		for _, item := range items {
			found = max(found, compare("=", left, item))
		}
		if operator == "<>" {
			return found.not()
		}
		return found
	case "AEXPR_BETWEEN":
		if len(items) == 2 {
			return min(compare(">=", left, items[0]), compare("<=", left, items[1]))
		}
	}
	return sometimes
}

func compare(operator string, left, right *node) truth {
	order := 0
	a, leftKnown := constant(left)
	b, rightKnown := constant(right)
	switch {
	case leftKnown && rightKnown && (a.null || b.null):
		return never
	case leftKnown && rightKnown:
		order = a.compare(b)
	case !left.same(right) || left.hasHole():
		return sometimes
	}
	switch operator {
	case "=", "<>":
		return truthOf((order == 0) == (operator == "="))
	case "<", ">=":
		return truthOf((order < 0) == (operator == "<"))
	case ">", "<=":
		return truthOf((order > 0) == (operator == ">"))
	}
	return sometimes
}

// subquery knows one that filters nothing: EXISTS (SELECT * FROM t), and
// id IN (SELECT id FROM t) where t is the table being written.
func (c condition) subquery(n *node) truth {
	query := n.get("subselect", "SelectStmt")
	for _, clause := range []string{"larg", "limitCount", "limitOffset", "havingClause", "distinctClause", "valuesLists"} {
		if query.get(clause) != nil {
			return sometimes
		}
	}
	rows := always
	if where := query.get("whereClause"); where != nil {
		rows = c.truth(where)
	}
	from, targets := query.get("fromClause").list(), query.get("targetList").list()
	if len(from) > 1 || len(from) == 1 && from[0].get("RangeVar") == nil {
		return sometimes
	}
	switch kind := n.str("subLinkType"); {
	case kind == "EXISTS_SUBLINK":
		return rows
	case len(targets) != 1:
	case kind == "EXPR_SUBLINK" && len(from) == 0:
		return min(rows, c.truth(targets[0].get("ResTarget", "val")))
	case kind == "ANY_SUBLINK" && len(from) == 1 && from[0].name() == c.table.name():
		tested, selected := n.get("testexpr", "ColumnRef"), targets[0].get("ResTarget", "val", "ColumnRef")
		if tested != nil && tested.lastName() == selected.lastName() && options.Among(cmp.Or(n.get("operName").lastName(), "="), "= <= >=") {
			return rows
		}
	}
	return sometimes
}

// A value is a constant. A boolean is the text 1 or 0.
type value struct {
	text string
	null bool
}

func constant(n *node) (value, bool) {
	kind, body := n.unwrap()
	if kind != "A_Const" || body.hasHole() {
		return value{}, false
	}
	switch kind, body = body.unwrap(); {
	case kind == "isnull":
		return value{null: true}, true
	case kind == "boolval" && body.str(kind) == "true":
		return value{text: "1"}, true
	case kind == "sval":
		return value{text: body.str(kind)}, true
	}
	return value{text: cmp.Or(body.str(kind), "0")}, true // the JSON leaves out what is zero
}

func (v value) truth() truth {
	if number, err := strconv.ParseFloat(v.text, 64); err == nil {
		return truthOf(number != 0)
	}
	return truthOf(options.Among(strings.ToLower(v.text), "t true y yes on"))
}

func (v value) compare(other value) int {
	a, errA := strconv.ParseFloat(v.text, 64)
	b, errB := strconv.ParseFloat(other.text, 64)
	if errA != nil || errB != nil {
		return strings.Compare(v.text, other.text)
	}
	return cmp.Compare(a, b)
}
