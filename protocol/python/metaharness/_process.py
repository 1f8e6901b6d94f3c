import asyncio
import contextlib
import os
import socket
import tempfile
from collections.abc import AsyncIterator
from typing import Self

from ._binary import binary_path
from ._errors import Error
from ._options import Options, arguments

_CHUNK = 1 << 16


class Process:
    """The program, on sockets: an admitted shell could open our end of a pipe through /proc."""

    _child: asyncio.subprocess.Process
    _streams: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]]  # stdin, stdout and stderr
    _said: asyncio.Task[str]

    @classmethod
    async def start(cls, kind: str, options: Options) -> Self:
        self, program = cls(), binary_path()
        self._streams = []
        with contextlib.ExitStack() as theirs, contextlib.ExitStack() as ours:
            files: list[int] = []

            def save(content: bytes) -> str:
                """A file with no name leaves nothing behind, however the embedder ends."""
                file = theirs.enter_context(tempfile.TemporaryFile())
                file.write(content)
                file.seek(0)
                files.append(file.fileno())
                return f"/dev/fd/{file.fileno()}"

            words, ends = arguments(kind, options, save), []
            for _ in range(3):
                near, far = socket.socketpair()
                ends.append(theirs.enter_context(far).fileno())
                self._streams.append(await asyncio.open_unix_connection(sock=near))
                ours.callback(self._streams[-1][1].close)
            try:
                # In a session of its own, a terminal's Ctrl-C is the embedder's to act on.
                self._child = await asyncio.create_subprocess_exec(
                    program,
                    *words,
                    stdin=ends[0],
                    stdout=ends[1],
                    stderr=ends[2],
                    pass_fds=files,
                    env=options.get("environ"),
                    start_new_session=True,
                )
            except OSError as error:
                raise Error(f"{program} could not be started: {error.strerror}; check METAHARNESS_BIN") from error
            ours.pop_all()
        self._said = asyncio.create_task(self._read_stderr())
        return self

    def write(self, line: bytes) -> None:
        stdin = self._streams[0][1]
        if not stdin.is_closing():
            stdin.write(line + b"\n")

    async def lines(self) -> AsyncIterator[bytes]:
        """Of any length. readline would take a limit, and read ahead by twice as much."""
        begun: list[bytes] = []
        while chunk := await self._streams[1][0].read(_CHUNK):
            *ends, rest = chunk.split(b"\n")
            for end in ends:
                yield b"".join([*begun, end])
                begun = []
            begun.append(rest)

    def signal(self, number: int) -> None:
        # send_signal could reap a child that has just ended, behind the loop's back.
        if self._child.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._child.pid, number)

    def hang_up(self) -> None:
        """The program ends a run whose reader has gone."""
        for _, writer in self._streams[:2]:
            writer.transport.abort()

    async def wait(self) -> tuple[int, str]:
        """The exit code, and the end of stderr."""
        return await self._child.wait(), await self._said

    async def _read_stderr(self) -> str:
        reader, writer = self._streams[2]
        tail = b""
        with contextlib.closing(writer):
            while chunk := await reader.read(_CHUNK):
                tail = (tail + chunk)[-_CHUNK:]
        return tail.decode(errors="replace").strip()
