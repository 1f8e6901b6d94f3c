import asyncio
import threading
from collections.abc import Coroutine, Sequence
from typing import Any, Self, TypeVar, Unpack

from ._async_run import AsyncRun
from ._errors import Error, Refused
from ._options import Options
from ._result import Result
from .types import Command, Event, Image, Landing

T = TypeVar("T")


class Run:
    """A run. `with` starts it, and leaving the block ends it and its processes.

    It is an `AsyncRun` on a loop in another thread, so calls are answered while your own code is busy.
    Its methods may be called from any thread, and from a callback that is a plain function.
    """

    _thread: threading.Thread

    def __init__(self, kind: str, /, **options: Unpack[Options]) -> None:
        """kind is the vendor: "claude" or "codex"."""
        self._run = AsyncRun(kind, **options)
        self._loop: asyncio.AbstractEventLoop | None = None

    def __enter__(self) -> Self:
        if self._loop is not None:
            raise Error("this run has been started already; make a new one")
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="metaharness", daemon=True)
        self._thread.start()
        try:
            self._wait(self._run.__aenter__())
        except BaseException:
            self._stop_loop(self._loop)
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._wait(self._run.__aexit__())
        if self._loop is not None:
            self._stop_loop(self._loop)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Event:
        """The next event, also one that this release does not know. After the last, raises as `result` does."""
        try:
            return self._wait(self._run.__anext__())
        except StopAsyncIteration:
            raise StopIteration from None

    def result(self) -> Result:
        """Waits for the end, and passes over the events that are unread. A session ends after its queued turns.

        Raises `Refused` if the run was refused, and `Error` if the program left no verdict.
        """
        if self._loop is not None and self._loop.is_closed():
            return self._run._concluded()
        return self._wait(self._run.result())

    def send(self, command: Command) -> Landing | None:
        """Carries out any command, and returns the turn in which it applies. Raises `Refused`."""
        return self._wait(self._run.send(command))

    def steer(self, text: str, images: Sequence[Image] = ()) -> Landing | None:
        """Joins a session's running turn, or else starts the next. Returns once the model has been given it."""
        return self._wait(self._run.steer(text, images))

    def inject(self, text: str, images: Sequence[Image] = ()) -> None:
        """Queues a turn of a session."""
        self._wait(self._run.inject(text, images))

    def interrupt(self, reason: str = "") -> None:
        """Stops the turn, and so a run that is no session."""
        self._wait(self._run.interrupt(reason))

    def halt(self, reason: str = "") -> None:
        """Ends the run now."""
        self._wait(self._run.halt(reason))

    def finish(self) -> None:
        """Ends a session after its queued turns."""
        self._wait(self._run.finish())

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        if self._loop is None:
            work.close()
            raise Error("this run has not been started; use it in a with block")
        if self._loop.is_closed():
            work.close()
            raise Refused("the run is over", "TOO_LATE")
        if threading.current_thread() is self._thread:
            work.close()
            raise Error("an async callback can't wait for a Run, whose loop it holds; use an AsyncRun")
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # after a KeyboardInterrupt, it would take an event that nobody gets

    def _stop_loop(self, loop: asyncio.AbstractEventLoop) -> None:
        asyncio.run_coroutine_threadsafe(_drain(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        self._thread.join()
        loop.close()


async def _drain() -> None:
    """Lets other threads' calls return, and cancelled callbacks clean up."""
    if others := asyncio.all_tasks() - {asyncio.current_task()}:
        await asyncio.wait(others, timeout=1)
