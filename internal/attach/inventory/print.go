package inventory

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/metaharness/metaharness/internal/base/text"
)

type section struct {
	title string
	rows  []row
}

type row struct {
	*Item
	details []string
}

func (r *Report) sections() []section {
	plain := func(items []Item) (rows []row) {
		for i := range items {
			rows = append(rows, row{Item: &items[i]})
		}
		return rows
	}
	var servers, hooks, plugins []row
	for i, s := range r.Servers {
		servers = append(servers, row{&r.Servers[i].Item, []string{
			cmp.Or(strings.Join(s.Command, " "), s.URL), labelled("env", names(s.Env)), labelled("headers", names(s.Headers)),
		}})
	}
	for i, h := range r.Hooks {
		action := cmp.Or(strings.Join(append([]string{h.Command}, h.Args...), " "), h.URL, h.Prompt, strings.TrimSpace(h.Server+" "+h.Tool))
		hooks = append(hooks, row{&r.Hooks[i].Item, []string{labelled("matcher", h.Matcher), labelled("if", h.If), labelled(h.Type, action)}})
	}
	for i, p := range r.Plugins {
		plugins = append(plugins, row{&r.Plugins[i].Item, []string{labelled("version", p.Version)}})
	}
	return []section{
		{"Settings", plain(r.Settings)}, {"MCP servers", servers}, {"Hooks", hooks}, {"Plugins", plugins},
		{"Skills", plain(r.Skills)}, {"Commands", plain(r.Commands)}, {"Agents", plain(r.Agents)},
		{"Instructions", plain(r.Instructions)}, {"Memory", plain(r.Memory)},
	}
}

func names(values map[string]string) string {
	return strings.Join(slices.Sorted(maps.Keys(values)), ", ")
}

func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + ": " + value
}

// Print writes the report for a person, with paths from its folder or from home.
func (r Report) Print(w io.Writer, home string) error {
	const maxName, maxLine = 48, 400
	out := bufio.NewWriter(w)
	short := func(path string) string {
		if rest, ok := strings.CutPrefix(path, r.Dir+"/"); ok && r.Dir != home {
			path = "./" + rest
		} else if rest, ok := strings.CutPrefix(path, home+"/"); ok && home != "" {
			path = "~/" + rest
		}
		return text.Line(path, maxLine)
	}
	var empty []string
	for _, section := range r.sections() {
		if len(section.rows) == 0 {
			empty = append(empty, strings.Replace(strings.ToLower(section.title), "mcp", "MCP", 1))
			continue
		}
		width := 0
		for _, row := range section.rows {
			width = max(width, utf8.RuneCountInString(text.Line(row.Name, maxName)))
		}
		fmt.Fprintln(out, section.title)
		for _, row := range section.rows {
			fmt.Fprintf(out, "  %-10s  %-*s  %-7s  %s\n", row.Status, width, text.Line(row.Name, maxName), text.Line(string(row.Scope), maxName), cmp.Or(short(row.Path), "-"))
			why := row.Reason
			if row.By != "" && why == "" {
				why = "named in " + short(row.By)
			} else if row.By != "" {
				why += " (" + short(row.By) + ")"
			}
			for _, detail := range append(row.details, why) {
				if detail != "" {
					fmt.Fprintf(out, "%16s%s\n", "", text.Line(detail, maxLine))
				}
			}
		}
		fmt.Fprintln(out)
	}
	if len(empty) > 0 {
		fmt.Fprintf(out, "None found: %s\n\n", strings.Join(empty, ", "))
	}
	list := func(title string, lines []string) {
		fmt.Fprintln(out, title)
		for _, line := range lines {
			fmt.Fprintln(out, " ", text.Line(line, maxLine))
		}
	}
	if len(r.Problems) > 0 {
		list("Problems", r.Problems)
		fmt.Fprintln(out)
	}
	list("Unverified", r.Unverified)
	return out.Flush()
}
