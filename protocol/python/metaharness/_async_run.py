import asyncio
import contextlib
import itertools
import json
import signal
from collections.abc import Sequence
from typing import Self, Unpack

from ._backlog import Backlog
from ._callbacks import Callbacks
from ._errors import Error, Refused
from ._options import Options
from ._process import Process
from ._result import Ending, Result
from .types import Command, Event, Image, Landing, Outcome

_EVENT_FORMAT = "metaharness.event/1"
_COMMAND_FORMAT = "metaharness.command/1"

# How long the program gets to seal its record and clean up. If it is killed, its keeper still ends the rest.
_PATIENCE_SECONDS = 60


class AsyncRun:
    """A run under asyncio. `async with` starts it, and leaving the block ends it and its processes."""

    _process: Process

    def __init__(self, kind: str, /, **options: Unpack[Options]) -> None:
        """kind is the vendor: "claude" or "codex"."""
        self._kind, self._options = kind, options
        self._backlog = Backlog()
        self._callbacks = Callbacks(options.get("decide"), options.get("tools") or (), self._exchange)
        self._ids = itertools.count(1)
        self._outcomes: dict[str | None, asyncio.Future[Outcome | None]] = {}  # by command
        self._waiting_senders = 0
        self._reader: asyncio.Task[Result | Error] | None = None

    async def __aenter__(self) -> Self:
        if self._reader is not None:
            raise Error("this run has been started already; make a new one")
        self._process = await Process.start(self._kind, self._options)
        self._reader = asyncio.create_task(self._read())
        return self

    async def __aexit__(self, *_: object) -> None:
        reader = self._started()
        self._backlog.abandon()
        self._process.signal(signal.SIGTERM)
        await asyncio.wait([reader], timeout=_PATIENCE_SECONDS)
        self._process.signal(signal.SIGKILL)
        await asyncio.shield(reader)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        """The next event, also one that this release does not know. After the last, raises as `result` does."""
        self._started()
        event = await self._backlog.take()
        if event is None:
            await self._verdict()
            raise StopAsyncIteration
        return event

    async def result(self) -> Result:
        """Waits for the end, and passes over the events that are unread. A session ends after its queued turns.

        Raises `Refused` if the run was refused, and `Error` if the program left no verdict.
        """
        self._backlog.abandon()
        if self._options.get("session"):
            with contextlib.suppress(Error):  # it is ending already
                await self.finish()
        return await self._verdict()

    async def send(self, command: Command) -> Landing | None:
        """Carries out any command, and returns the turn in which it applies. Raises `Refused`."""
        self._waiting_senders += 1  # its result may lie behind events that the sender has yet to read
        self._backlog.wake()
        try:
            return await self._exchange(command)
        finally:
            self._waiting_senders -= 1

    async def steer(self, text: str, images: Sequence[Image] = ()) -> Landing | None:
        """Joins a session's running turn, or else starts the next. Returns once the model has been given it."""
        return await self.send({"command": "steer", "text": text, "images": list(images)})

    async def inject(self, text: str, images: Sequence[Image] = ()) -> None:
        """Queues a turn of a session."""
        await self.send({"command": "message.inject", "text": text, "images": list(images)})

    async def interrupt(self, reason: str = "") -> None:
        """Stops the turn, and so a run that is no session."""
        await self.send({"command": "interrupt", "reason": reason})

    async def halt(self, reason: str = "") -> None:
        """Ends the run now."""
        await self.send({"command": "halt", "reason": reason})

    async def finish(self) -> None:
        """Ends a session after its queued turns."""
        await self.send({"command": "finish"})

    def _started(self) -> asyncio.Task[Result | Error]:
        if self._reader is None:
            raise Error("this run has not been started; use it in a with block")
        return self._reader

    def _concluded(self) -> Result:
        verdict = self._started().result()
        if isinstance(verdict, Error):
            raise verdict
        return verdict

    async def _verdict(self) -> Result:
        await asyncio.shield(self._started())
        return self._concluded()

    async def _exchange(self, command: Command) -> Landing | None:
        outcome = None
        if not self._started().done():
            key = f"py-{next(self._ids)}"
            # The id comes early, so that a line which is too long is still answered, and no command replaces it.
            envelope = {"format": _COMMAND_FORMAT, "id": key}
            line = json.dumps({**envelope, **command, **envelope}, allow_nan=False)
            self._outcomes[key] = asyncio.get_running_loop().create_future()
            try:
                self._process.write(line.encode())
                outcome = await self._outcomes[key]
            finally:
                del self._outcomes[key]
        if outcome is None:
            await self._verdict()
            raise Refused("the run is over", "TOO_LATE")
        if refused := outcome.get("refused"):
            raise Refused(refused["reason"], refused["code"])
        return outcome.get("applies_at")

    async def _read(self) -> Result | Error:
        ending, failure = Ending(self._options.get("retain_dir")), None
        try:
            await self._read_events(ending)
        except (ValueError, TypeError, KeyError, RecursionError, OSError) as error:
            failure = Error(f"the run was ended, since its events can't be read: {error!r}; check METAHARNESS_BIN")
            self._process.signal(signal.SIGTERM)
        finally:
            self._process.hang_up()
            self._callbacks.withdraw_all()
        verdict = ending.conclude(*await self._process.wait())
        self._backlog.end()
        for key in self._outcomes:
            self._settle(key, None)
        return failure or verdict

    async def _read_events(self, ending: Ending) -> None:
        async for line in self._process.lines():
            event: Event = json.loads(line)
            if event["format"] != _EVENT_FORMAT:
                raise ValueError(f"the format is {event['format']}, and not {_EVENT_FORMAT}")
            if event["event"] == "command.result":
                self._settle(event["id"], event["outcome"])
            ending.notice(event)
            self._callbacks.notice(event)
            self._backlog.put(event, len(line))
            await self._backlog.room(lambda: self._waiting_senders > 0)

    def _settle(self, key: str | None, outcome: Outcome | None) -> None:
        waiting = self._outcomes.get(key)
        if waiting is not None and not waiting.done():
            waiting.set_result(outcome)
