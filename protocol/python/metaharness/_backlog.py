import asyncio
from collections import deque
from collections.abc import Callable

from .types import Event

_MOST_BYTES = 1 << 20


class Backlog:
    """The events that the embedder has not read. When it is full, the run waits for its reader."""

    def __init__(self) -> None:
        self._events: deque[tuple[Event, int]] = deque()
        self._bytes = 0
        self._ended = False
        self._changed = asyncio.Event()

    def put(self, event: Event, size: int) -> None:
        if not self._ended:
            self._events.append((event, size))
            self._bytes += size
            self.wake()

    async def take(self) -> Event | None:
        """None after the last."""
        await self._until(lambda: bool(self._events) or self._ended)
        if not self._events:
            return None
        event, size = self._events.popleft()
        self._bytes -= size
        self.wake()
        return event

    async def room(self, is_urgent: Callable[[], bool]) -> None:
        await self._until(lambda: self._bytes < _MOST_BYTES or is_urgent())

    def end(self) -> None:
        self._ended = True
        self.wake()

    def abandon(self) -> None:
        self._events.clear()
        self._bytes = 0
        self.end()

    def wake(self) -> None:
        self._changed.set()

    async def _until(self, holds: Callable[[], bool]) -> None:
        while not holds():
            self._changed.clear()
            await self._changed.wait()
