"""Plays a scenario of the behaviour tests in internal/dev/clients, which say what it means, and prints what it saw."""

import asyncio
import json
import sys
import threading
import time
from pathlib import Path
from typing import Any

import metaharness
from metaharness.types import Decision, Event, ToolRequestedEvent

scenario = json.loads(Path(sys.argv[2]).read_bytes())


def note(kind: str, **fields: object) -> None:
    print(json.dumps({"note": kind, **fields}), flush=True)


def note_error(error: metaharness.Error) -> None:
    if isinstance(error, metaharness.Refused):
        note("refused", message=error.message, fix=error.fix, code=error.code)
    else:
        note("error", message=error.message, fix=error.fix)


def note_result(result: metaharness.Result) -> None:
    recorded = sum(1 for _ in result.recorded_events()) if result.record else 0
    record, patch = str(result.record or ""), str(result.patch or "")
    note("result", exit_code=result.exit_code, answer=result.answer, record=record, patch=patch, recorded=recorded)


def hang(_: object) -> None:
    threading.Event().wait()


async def hang_async(_: object) -> None:
    await asyncio.Event().wait()


def fail(_: object) -> None:
    raise LookupError("the order is lost")


class Abandoned(BaseException):
    """No Exception, like what a test framework raises."""


async def fail_async(_: object) -> None:
    raise Abandoned("the order is lost")


def decide(call: ToolRequestedEvent) -> Decision:
    words = json.dumps(call["input"])
    if "hangs" in words:
        hang(call)
    if "throws" in words:
        raise RuntimeError("a secret of the embedder's")
    if "junk" in words:
        return True  # type: ignore[return-value]
    if "denied" in words:
        return metaharness.deny("Not today.")
    if "replaced" in words:
        return metaharness.replace({"command": "touch instead"} if "shell" in call["operations"] else {"text": "new"})
    return metaharness.abstain() if "abstains" in words else metaharness.allow()


async def decide_async(call: ToolRequestedEvent) -> Decision:
    if "hangs" in json.dumps(call["input"]):
        await hang_async(call)
    if "throws" in json.dumps(call["input"]):
        raise asyncio.CancelledError("a secret of the embedder's")  # as awaiting a cancelled task does
    return decide(call)


def options(is_async: bool) -> metaharness.Options:
    functions: dict[str, Any] = {
        "add": lambda given: {"sum": given["a"] + given["b"]},
        "echo": lambda given: "echo: " + given["text"],
        "fail": fail_async if is_async else fail,
        "hang": hang_async if is_async else hang,
    }
    chosen: metaharness.Options = scenario["options"]
    chosen["tools"] = [metaharness.Tool(**tool, function=functions[tool["name"]]) for tool in scenario["tools"]]
    if scenario["decides"]:
        chosen["decide"] = decide_async if is_async else decide
    return chosen


def steps_after(event: Event) -> list[tuple[str, list[Any]]]:
    if not scenario["quiet"]:
        print(json.dumps(event), flush=True)
    elif event["seq"] % 1000 == 1:
        time.sleep(0.02)  # so that a client which reads ahead without limit shows
        resident = Path("/proc/self/status").read_text().partition("VmRSS:")[2].split()[0]
        note("memory", resident=1024 * int(resident), held=1024 * int(resident))
    steps = scenario["steps"]
    if not steps or steps[0]["on"] != event["event"]:
        return []
    return [(action, [json.loads(words[0])] if action == "send" else words) for action, *words in steps.pop(0)["do"]]


def play() -> None:
    with metaharness.Run(scenario["kind"], **options(False)) as run:
        follow(run)
    note_result(run.result())


def follow(run: metaharness.Run) -> None:
    for event in run:
        for action, arguments in steps_after(event):
            if action == "leave":
                sys.stdin.read()
                return
            try:
                note(action, landed=getattr(run, action)(*arguments))
            except metaharness.Error as error:
                note_error(error)


async def play_async() -> None:
    async with metaharness.AsyncRun(scenario["kind"], **options(True)) as run:
        await follow_async(run)
    note_result(await run.result())


async def follow_async(run: metaharness.AsyncRun) -> None:
    async for event in run:
        for action, arguments in steps_after(event):
            if action == "leave":
                await asyncio.to_thread(sys.stdin.read)
                return
            try:
                note(action, landed=await getattr(run, action)(*arguments))
            except metaharness.Error as error:
                note_error(error)


try:
    if sys.argv[1] == "asyncio":
        asyncio.run(play_async())
    else:
        play()
except metaharness.Error as error:
    note_error(error)
