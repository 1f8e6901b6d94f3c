package clienttypes

import (
	"fmt"
	"strings"
)

var python = language{
	file: "protocol/python/metaharness/types.py",
	preamble: "# " + notice + `
"""The wire's events and commands, which are plain dictionaries, and the flags of a run."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal, NotRequired, TypeAlias, TypedDict
`,
	scalars: map[string]string{
		"": "Any", "null": "None", "boolean": "bool", "integer": "int", "number": "float", "string": "str",
	},
	list: "list[%s]", dictionary: "dict[str, %s]", literal: "Literal[%s]", between: ", ",
	path: "str | PathLike[str]", repeated: "Sequence[%s]",
	option: func(flag string) string { return strings.ReplaceAll(flag, "-", "_") },
	record: func(name string, fields []field) string {
		var text strings.Builder
		fmt.Fprintf(&text, "\n\nclass %s(TypedDict):\n", name)
		for _, f := range fields {
			if f.optional {
				f.kind = "NotRequired[" + f.kind + "]"
			}
			fmt.Fprintf(&text, "    %s: %s\n", f.name, f.kind)
			if f.doc != "" {
				fmt.Fprintf(&text, "    '''%s.'''\n", f.doc)
			}
		}
		return text.String()
	},
	alias: func(name string, members []string) string {
		if len(members) == 1 {
			return fmt.Sprintf("\n\n%s: TypeAlias = %s\n", name, members[0])
		}
		return fmt.Sprintf("\n\n%s: TypeAlias = (\n    %s\n)\n", name, strings.Join(members, "\n    | "))
	},
}

var typescript = language{
	file:     "protocol/typescript/src/types.ts",
	preamble: "// " + notice + "\n",
	scalars: map[string]string{
		"": "unknown", "null": "null", "boolean": "boolean", "integer": "number", "number": "number", "string": "string",
	},
	list: "Array<%s>", dictionary: "Record<string, %s>", literal: "%s", between: " | ",
	path: "string", repeated: "readonly %s[]",
	option: func(flag string) string { return flag[:1] + capitalized(flag)[1:] },
	record: func(name string, fields []field) string {
		var text strings.Builder
		fmt.Fprintf(&text, "\nexport interface %s {\n", name)
		for _, f := range fields {
			if f.doc != "" {
				fmt.Fprintf(&text, "  /** %s. */\n", strings.ReplaceAll(f.doc, "*/", `*\/`))
			}
			if f.optional {
				f.name += "?"
			}
			fmt.Fprintf(&text, "  %s: %s;\n", f.name, f.kind)
		}
		return text.String() + "}\n"
	},
	alias: func(name string, members []string) string {
		if len(members) == 1 {
			return fmt.Sprintf("\nexport type %s = %s;\n", name, members[0])
		}
		return fmt.Sprintf("\nexport type %s =\n  | %s;\n", name, strings.Join(members, "\n  | "))
	},
}
