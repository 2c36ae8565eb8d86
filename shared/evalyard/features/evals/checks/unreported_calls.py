"""For checks that are code: a pass must not rest on a call being absent, unless the agent reported every call."""

from typing import Any

from evalyard.core.errors import Unchecked
from evalyard.core.replies import Reply

ScriptCtx = dict[str, Any]

_FEWEST_ADDED = 200  # Enough to go past a cap on the number of calls.

_HOW_TO_REPORT = (
    "Have each reply give `tool_calls` (an empty list for none) or `messages`; a Python agent can return its "
    "framework's whole result"
)
_OF_A_TRACE = {
    "missing": "no trace of the agent's came in time with a span of a model or a tool. It must continue the "
    "`traceparent` that it is sent, and export to Evalyard; if it is only slow, raise `trace_wait_s`",
    "partial": "the agent's trace is not whole, so it may have made tool calls that are not shown. If its spans are "
    "only slow to come, raise `trace_wait_s`",
}


def not_reported(reply: Reply) -> str:
    """With what to do about it."""
    extent = "" if reply.calls_reported == "unreported" else " in full"
    return _OF_A_TRACE.get(reply.trace or "", f"the agent did not report its tool calls{extent}. {_HOW_TO_REPORT}")


def unproven_pass(reply: Reply) -> Unchecked:
    return Unchecked(
        f"it passed, but a call that is not shown could fail it: {not_reported(reply)}. "
        "To accept that, have the check read ctx.calls_reported"
    )


def with_more_calls(ctx: ScriptCtx, names: list[str | None]) -> ScriptCtx:
    """As if the agent had also called these tools, just before it answered."""
    steps = ctx["steps"]
    turn = steps[-1]["turn"] if steps else 1
    names = names + names[-1:] * (_FEWEST_ADDED - len(names))
    calls = [{"name": name, "arguments": None, "result": None, "error": None, "turn": turn} for name in names]
    at = len(steps) - (bool(steps) and steps[-1]["type"] == "message")
    return ctx | {
        "tool_calls": [*ctx["tool_calls"], *calls],
        "steps": [*steps[:at], *({"type": "tool_call", **call} for call in calls), *steps[at:]],
    }


def without_calls(ctx: ScriptCtx) -> ScriptCtx:
    return ctx | {"tool_calls": [], "steps": [step for step in ctx["steps"] if step["type"] != "tool_call"]}
