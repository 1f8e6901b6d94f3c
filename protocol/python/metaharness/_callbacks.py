import asyncio
import contextlib
import contextvars
import inspect
import json
import logging
import threading
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from ._errors import Error, Refused
from .types import Command, Decision, Event, Invocation, ToolRequestedEvent

_log = logging.getLogger("metaharness")

Decide: TypeAlias = Callable[[ToolRequestedEvent], Decision | Awaitable[Decision]]


def allow() -> Decision:
    """Lets a call run as it is."""
    return {"decision": "allow"}


def deny(reason: str) -> Decision:
    """Refuses a call. The model reads the reason."""
    return {"decision": "deny", "reason": reason}


def replace(input: Mapping[str, Any]) -> Decision:
    """Runs the same tool with another input, which is judged anew."""
    return {"decision": "replace", "input": dict(input)}


def abstain() -> Decision:
    """Leaves a call to the frame."""
    return {"decision": "abstain"}


@dataclass(frozen=True)
class Tool:
    """A tool of your own. Its calls are decided and recorded like any other."""

    name: str
    description: str
    input_schema: Mapping[str, Any]
    """A JSON Schema of the type object. A call that does not fit it is denied."""
    function: Callable[[dict[str, Any]], object]
    """Plain or async. The model reads a string as it is, any other value as JSON, and an exception as a failure."""


class Callbacks:
    """Answers the events that wait for the embedder, each in a task of its own."""

    def __init__(
        self, decide: Decide | None, tools: Sequence[Tool], send: Callable[[Command], Awaitable[object]]
    ) -> None:
        self._decide = decide
        self._tools = {tool.name: tool for tool in tools}
        self._send = send
        self._tasks: dict[str, asyncio.Task[None]] = {}  # by call

    def notice(self, event: Event) -> None:
        if event["event"] == "tool.requested" and event["decision_required"] and self._decide is not None:
            self._start(event["call_id"], self._answer_held(self._decide, event))
        elif event["event"] == "tool.decided" or event["event"] == "tool.result":
            self._withdraw(event["call_id"])
        if event["event"] == "tool.decided" and (invocation := event.get("invoke")):
            self._start(event["call_id"], self._run_tool(event["call_id"], invocation))

    def withdraw_all(self) -> None:
        for call_id in list(self._tasks):
            self._withdraw(call_id)

    def _start(self, call_id: str, work: Coroutine[None, None, None]) -> None:
        self._tasks[call_id] = asyncio.create_task(work)

    def _withdraw(self, call_id: str) -> None:
        if task := self._tasks.pop(call_id, None):
            task.cancel()

    async def _answer_held(self, decide: Decide, call: ToolRequestedEvent) -> None:
        call_id = call["call_id"]
        try:
            await self._deliver({"command": "tool.decide", "call_id": call_id, "decision": await _call(decide, call)})
        except Exception:
            _log.exception("decide failed on the call %s, which is denied", call_id)
            denial = deny("The program that decides calls failed on this one, so it was not run.")
            await self._deliver({"command": "tool.decide", "call_id": call_id, "decision": denial})

    async def _run_tool(self, call_id: str, invocation: Invocation) -> None:
        try:
            value = await _call(self._tools[invocation["tool"]].function, invocation["input"])
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, allow_nan=False)
            await self._deliver({"command": "tool.answer", "call_id": call_id, "text": text})
        except Exception as error:
            _log.info("the tool %s failed", invocation["tool"], exc_info=True)
            text = f"{type(error).__name__}: {error}".encode(errors="replace").decode()
            await self._deliver({"command": "tool.answer", "call_id": call_id, "text": text, "is_error": True})

    async def _deliver(self, answer: Command) -> None:
        """Raises only if the call still waits. After any other refusal, the events say what became of it."""
        try:
            await self._send(answer)
        except Error as error:
            if isinstance(error, Refused) and error.code == "MALFORMED":
                raise


async def _call(function: Callable[[Any], object], argument: object) -> Any:
    try:
        value = function(argument) if inspect.iscoroutinefunction(function) else await _in_thread(function, argument)
        return await value if inspect.isawaitable(value) else value
    except (Exception, KeyboardInterrupt, GeneratorExit):
        raise
    except BaseException as error:
        task = asyncio.current_task()
        if task is not None and task.cancelling():
            raise
        # The function's own would leave the call unanswered, or stop the loop.
        raise RuntimeError(repr(error)) from error


def _in_thread(function: Callable[[Any], object], argument: object) -> asyncio.Future[object]:
    """A daemon thread, since one of an executor's that hangs would keep the interpreter from exiting."""
    loop = asyncio.get_running_loop()
    future = loop.create_future()

    def settle(value: object, error: BaseException | None) -> None:
        if future.cancelled():
            return
        if error is None:
            future.set_result(value)
        else:
            future.set_exception(error)

    def work() -> None:
        value: object = None
        failure: BaseException | None = None
        try:
            value = function(argument)
        except BaseException as error:
            fits_a_future = isinstance(error, Exception) and not isinstance(error, StopIteration)
            failure = error if fits_a_future else RuntimeError(repr(error))
        with contextlib.suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(settle, value, failure)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    return future
