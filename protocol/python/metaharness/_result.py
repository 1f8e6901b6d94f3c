import json
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from ._errors import Error, Refused
from .types import Event, SessionEndedEvent, StreamClosedEvent

_EXIT_REFUSED = 2


@dataclass(frozen=True)
class Result:
    """How a run ended."""

    exit_code: int
    """The verdict, as `metaharness run --help` lists them. 0: the controls held and the agent finished."""
    answer: str | None
    structured: Any
    """The answer under output_schema, or None."""
    record: Path | None
    """The record's folder. It is None if no agent started and retain_dir was not given."""
    patch: Path | None
    """The changes to the workspace, if there are any."""
    closed: StreamClosedEvent
    """The cause, the floor and a task's grade."""
    ended: SessionEndedEvent | None
    """The totals, unless the vendor left none."""
    stderr: str

    def recorded_events(self) -> Iterator[Event]:
        """Reads the run's events again, from its record."""
        if self.record is None:
            raise Error("no agent started, so no event named the record; give retain_dir")
        with (self.record / "events.jsonl").open("rb") as lines:
            yield from map(json.loads, lines)


class Ending:
    """Keeps the few events that a result is made of."""

    def __init__(self, retain_dir: str | PathLike[str] | None) -> None:
        self._record = Path(retain_dir).absolute() if retain_dir else None
        self._ended: SessionEndedEvent | None = None
        self._closed: StreamClosedEvent | None = None

    def notice(self, event: Event) -> None:
        if event["event"] == "session.started" and event["transcript"]:
            self._record = Path(event["transcript"]["path"]).parent
        elif event["event"] == "session.ended":
            self._ended = event
        elif event["event"] == "stream.closed":
            self._closed = event

    def conclude(self, exit_code: int, stderr: str) -> Result | Error:
        closed = self._closed
        if closed is None:
            _, complained, complaint = ("\n" + stderr).rpartition("\nmetaharness: ")
            if exit_code == _EXIT_REFUSED and complained:
                return Refused(complaint)
            how = f"was killed by signal {-exit_code}" if exit_code < 0 else f"exited with {exit_code}"
            return Error(f"metaharness {how} and left no verdict" + (f": {stderr}" if stderr else ""))
        if closed["exit_code"] == _EXIT_REFUSED:
            return Refused(closed["detail"] or stderr)
        answer = self._ended["final_answer"] if self._ended else None
        return Result(
            exit_code=closed["exit_code"],
            answer=answer["text"] if answer else None,
            structured=answer["structured"] if answer else None,
            record=self._record,
            patch=self._patch(),
            closed=closed,
            ended=self._ended,
            stderr=stderr,
        )

    def _patch(self) -> Path | None:
        if self._record is None:
            return None
        patch = self._record / "changes.patch"
        return patch if patch.is_file() and patch.stat().st_size > 0 else None
