"""Run a coding agent under control.

Open a `Run`, or under asyncio an `AsyncRun`, iterate over its events, and read its result.
This package only starts the `metaharness` program and speaks its wire. Every decision about
safety is the program's. `metaharness.types` has the events and commands.
"""

from ._async_run import AsyncRun
from ._binary import binary_path
from ._callbacks import Decide, Tool, abstain, allow, deny, replace
from ._errors import Error, Refused
from ._options import Options
from ._result import Result
from ._run import Run

__all__ = [
    "AsyncRun",
    "Decide",
    "Error",
    "Options",
    "Refused",
    "Result",
    "Run",
    "Tool",
    "abstain",
    "allow",
    "binary_path",
    "deny",
    "replace",
]
