"""Imports a user's functions once, and runs any number of conversations and checks with them at the same time."""

from __future__ import annotations

import functools
import importlib
import inspect
import json
import sys
import traceback
from collections.abc import Callable, Mapping
from concurrent.futures import wait
from pathlib import Path
from typing import Any

from . import tracebacks
from .conversation import NAMED, converse, parameters, remembers_nothing
from .tasks import Function, Request, Task, failure, is_async
from .values import plain

_ROLES = ("function", "setup", "state")
_REPLY_CHARS = 16_000_000


class UnreportedCall(dict[str, Any]):
    """A step that stands for any call that the agent did not report. A check that asks about it has no answer."""

    def __getitem__(self, name: str) -> Any:
        if name in ("name", "arguments", "result", "error"):
            raise RuntimeError("the agent did not report this call")
        return super().__getitem__(name)

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401 (dict.get would not raise)

    def _as_a_whole(self) -> Any:
        return self["name"]

    items = values = __repr__ = _as_a_whole


class Ctx:
    """What a check is given. It remembers which attributes were read."""

    __slots__ = ("_fields", "_read")  # Or vars() would give the fields, with none noted as read.

    def __init__(self, fields: dict[str, Any]) -> None:
        steps = [UnreportedCall(step) if step.get("name", "") is None else step for step in fields["steps"]]
        self._fields = fields | {"steps": steps}
        self._read: set[str] = set()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._fields:
            raise AttributeError(f"ctx has no {name!r}; it has {', '.join(self._fields)}")
        self._read.add(name)
        return self._fields[name]

    def __dir__(self) -> list[str]:
        return list(self._fields)

    def __repr__(self) -> str:
        self._read.add("steps")
        return f"Ctx({self._fields!r})"


class Server:
    """`send` is given each answer, from any thread. `functions` are those that need no importing."""

    def __init__(self, send: Callable[[dict[str, Any]], None], functions: Mapping[str, Function] | None = None) -> None:
        self._send, self._functions = send, dict(functions or {})
        self._conversations: dict[str, Task] = {}
        self._working: dict[int, Task] = {}

    def handle(self, request: Request) -> None:
        """Returns at once, except for `load`."""
        if request["op"] == "load":
            self._answer(request, {"error": next(filter(None, map(self._load, request["programs"])), None)})
        elif request["op"] == "where":
            task = self._working.get(request["of"])
            self._answer(request, {"error": task and task.where()})
        elif request["op"] == "describe":
            functions = (self._functions[name] for role in _ROLES if (name := request["program"][role]))
            self._answer(request, {"value": [name for one in filter(callable, functions) for name in parameters(one)]})
        elif task := self._conversations.get(request["thread"]):
            self._working[request["id"]] = task
            task.next_request.set_result(request)
        else:
            self._start(request)

    def close(self, seconds: float) -> None:
        """Leaves the fixtures of the conversations that are between turns."""
        idle = [task for task in list(self._conversations.values()) if task not in list(self._working.values())]
        for task in idle:
            task.next_request.set_result(None)
        wait([task.ended for task in idle], seconds)

    def _start(self, request: Request) -> None:
        program = request["program"]
        functions = {role: self._functions[program[role]] for role in _ROLES if program[role]}
        on_loop = is_async(functions["function"])
        if not (request["opens"] or remembers_nothing(functions)):
            self._answer(request, {"error": "the Python process that held this conversation has ended"})
            return
        if program["args"] is None:
            task = Task(lambda task: converse(task, request, functions, self._answer), on_loop=on_loop)
            self._conversations[request["thread"]] = task
        else:
            task = Task(lambda task: self._check(task, request, functions["function"]), on_loop=on_loop)
        self._working[request["id"]] = task
        task.start()

    async def _check(self, task: Task, request: Request, function: Function) -> None:
        ctx = Ctx(request["payload"])
        try:
            returned = plain(await task.result(function(ctx, **request["program"]["args"])))
        except AssertionError as error:
            line = traceback.extract_tb(error.__traceback__)[-1].line
            returned = {"passed": False, "reasoning": plain(str(error)) or line}
        except BaseException as error:
            self._answer(request, failure("the check", error))
            return
        self._answer(request, {"value": {"returned": returned, "read": sorted(ctx._read)}})

    def _answer(self, request: Request, answer: dict[str, Any], *, ended: bool = True) -> None:
        self._working.pop(request["id"], None)
        if ended:
            self._conversations.pop(request.get("thread", ""), None)
        try:
            if len(value := json.dumps(answer.get("value"))) > _REPLY_CHARS:
                raise ValueError(f"it is past the limit of {_REPLY_CHARS:,} characters of JSON")
        except ValueError as error:
            answer, value = {"error": f"what the function returned cannot be stored: {error}"}, ""
        self._send({**answer, "id": request["id"], "value": value})

    def _load(self, program: dict[str, Any]) -> str | None:
        """What is wrong with the program's functions, if anything."""
        for role in filter(program.get, _ROLES):
            if (name := program[role]) not in self._functions:
                module, _, attributes = name.partition(":")
                try:
                    found = importlib.import_module(module.removesuffix(".py").replace("/", "."))
                except BaseException as error:
                    return _not_imported(role, module, error)
                try:
                    self._functions[name] = functools.reduce(getattr, attributes.split("."), found)  # type: ignore[assignment]
                except AttributeError:
                    return f"{role}: {getattr(found, '__file__', None) or module} has no {attributes}"
            if problem := _misfit(role, self._functions[name], check=program["args"] is not None):
                return f"{role}: {name} {problem}"
        return None


def _misfit(role: str, function: Any, *, check: bool) -> str | None:
    if not callable(function):
        if role == "setup" and (hasattr(function, "__enter__") or hasattr(function, "__aenter__")):
            return None
        return f"is a {type(function).__name__}, not a function. Name a function that calls it"
    for name, parameter in [] if check else list(parameters(function).items())[role == "function" :]:
        variable = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if name not in NAMED and parameter.default is inspect.Parameter.empty and not variable:
            return f"needs `{name}`, which it cannot be given. It may name {', '.join(NAMED)}"
    return None


def _not_imported(role: str, module: str, error: BaseException) -> str:
    problem = f"{role}: importing {module} raised {tracebacks.summary(error)}."
    if isinstance(error, ImportError):
        problem += (
            f" It was looked for in {Path.cwd()} and by {sys.executable}; set `python` to use another interpreter."
        )
    where = tracebacks.of_error(error)
    return f"{problem}\n{where}" if "\n" in where else problem
