import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NotRequired

from ._callbacks import Decide, Tool
from ._errors import Refused
from .types import Flags


class Options(Flags):
    """The flags of `metaharness run`, with _ for -, and what only a program can give."""

    decide: NotRequired[Decide]
    """Answers each held call, and implies decisions="ask". If it raises or hangs, the call is denied."""
    tools: NotRequired[Sequence[Tool]]
    """Your own tools."""
    environ: NotRequired[Mapping[str, str]]
    """The environment of metaharness itself, in place of this process's."""


def arguments(kind: str, options: Options, save: Callable[[bytes], str]) -> list[str]:
    """The command line after the program's name. What could be too long for one is saved, and goes by its path."""
    flags: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    flags.pop("environ", None)
    if flags.pop("decide", None) is not None:
        mode = flags.setdefault("decisions", "ask")
        if mode != "ask" and not flags.get("enforce"):
            raise Refused(f"decide would never be asked, since decisions is {mode}; leave one of them out")
    if isinstance(flags.get("hermetic"), bool):
        flags["hermetic"] = "on" if flags["hermetic"] else "off"
    if "offer" in flags and not flags["offer"]:
        flags["offer"] = ""  # no tools, where leaving the flag out would offer all
    if prompt := flags.pop("prompt", None):
        flags["prompt_file"] = save(prompt.encode())
    if tools := flags.pop("tools", None):
        declared = [{"name": t.name, "description": t.description, "input_schema": t.input_schema} for t in tools]
        flags["tools"] = save(json.dumps(declared).encode())
    words = [f"--{name.replace('_', '-')}={word}" for name, value in flags.items() for word in _words(value)]
    return ["run", *words, "--output=jsonl", "--", kind]


def _words(value: object) -> Iterator[str]:
    if isinstance(value, bool):
        yield str(value).lower()
    elif isinstance(value, str | int | float):
        yield str(value)
    elif isinstance(value, os.PathLike):
        yield os.fsdecode(value)
    elif isinstance(value, Sequence) and not isinstance(value, bytes):
        for item in value:
            yield from _words(item)
    else:
        raise TypeError(f"an option can't be a {type(value).__name__}; give text, a number, a path or a list of them")
