package inventory

import (
	"strconv"
	"strings"

	"github.com/metaharness/metaharness/internal/base/loosejson"
	"github.com/metaharness/metaharness/internal/base/yamldoc"
)

// A document is a Markdown file, with the front matter that decides its loading.
type document struct {
	name, description string
	conditional       bool // it has paths, and waits for a file that matches
	unparsed          bool // the vendor has another parser, which may accept it
	hooks             hookEvents
	body              string
}

func (c *census) readDocument(path string) (doc document, ok bool) {
	if doc.body, ok = c.readMarkdown(path); !ok {
		return doc, false
	}
	first, rest, _ := strings.Cut(doc.body, "\n")
	front, body, closed := strings.Cut("\n"+rest, "\n---") // the newline keeps the lines' numbers
	if strings.TrimSpace(first) != "---" || !closed {
		return doc, true
	}
	doc.body = body
	node, err := yamldoc.Parse([]byte(front))
	if err != nil {
		if node, err = yamldoc.Parse([]byte(quoteValues(front))); err != nil {
			c.problem("%s: front matter: %v", path, err)
			doc.unparsed = true
			return doc, true
		}
	}
	if !node.IsMap() {
		return doc, true
	}
	node.Each(func(key, value yamldoc.Node) {
		if value.IsNull() {
			return
		}
		switch key.String() {
		case "name":
			doc.name = value.String()
		case "description":
			doc.description = string(value.JSON())
		case "paths":
			doc.conditional = !matchesAll(value)
		case "hooks":
			if loosejson.Decode([]byte(value.JSON()), &doc.hooks) != nil {
				value.Fail("hooks must map each event to a list of matchers")
			}
		}
	})
	if err := node.Err(); err != nil {
		c.problem("%s: front matter: %v", path, err)
	}
	return doc, true
}

func matchesAll(paths yamldoc.Node) bool {
	return strings.Trim(strings.ReplaceAll(string(paths.JSON()), `"**"`, ""), `[], "`) == ""
}

// quoteValues forgives what the vendor does: "description: use when: ...".
func quoteValues(front string) string {
	lines := strings.Split(front, "\n")
	for i, line := range lines {
		key, value, _ := strings.Cut(line, ": ")
		if value = strings.TrimSpace(value); value != "" && !strings.ContainsAny(key, " \t") && !strings.ContainsAny(value[:1], `"'|>`) {
			lines[i] = key + ": " + strconv.Quote(value)
		}
	}
	return strings.Join(lines, "\n")
}
