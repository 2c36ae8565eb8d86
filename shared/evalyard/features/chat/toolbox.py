"""The operations that the chat may call. One that is not named here does not exist for it."""

from collections.abc import Iterable, Mapping
from typing import Any

from evalyard.core.clock import TimeLimit
from evalyard.core.context import Context
from evalyard.core.errors import InvalidInput
from evalyard.core.models import ToolResult, ToolSpec, ToolUse
from evalyard.core.operation import Operation
from evalyard.features.chat.blocks import Action, Block, links_to
from evalyard.features.evals.traces.operations import Sessions
from evalyard.features.evals.traces.records import EVER, SessionCopy
from evalyard.features.evals.traces.sessions import TracedSession, batches_of
from evalyard.features.platform.tools.tool import Tool, call_among

START_RUN = "evalyard_run_eval_suite"

_TITLES = {
    "list_agents": "List the agents",
    "list_eval_suites": "List the suites",
    "get_eval_suite": "Read a suite",
    "list_eval_suite_revisions": "Read a suite's history",
    "list_eval_runs": "List recent runs",
    "get_eval_run": "Read a run's results",
    "compare_eval_runs": "Compare two runs",
    "compare_eval_case": "Read one case in both runs",
    "get_eval_scorecard": "Read the scorecard",
    "get_eval_failure_clusters": "Group the failures",
    "get_eval_trend": "Read the quality trend",
    "get_agent_overview": "Look at an agent's versions",
    "check_agent_gate": "Ask the gate",
    "review_promotion": "Review what changed since the last promotion",
    "list_promotion_requests": "List the requests for promotion",
    "get_production": "Look at the version in production",
    "list_promotions": "List past promotions",
    "get_eval_matrix": "Read a matrix",
    "list_trace_sessions": "Search the traced sessions",
    "get_trace_session": "Read a traced session",
    "run_eval_suite": "Start a run",
    "wait_for_eval_run": "Wait for the run",
    "request_promotion": "Ask for your approval",
}
# A label or a commit would add a version of the agent, and the other options change what is measured or spent.
_RUN_FIELDS = ("suite_slug", "agent_version", "cases")
_WAIT_MARGIN_SECONDS = 30
_REFUSAL_CHARS = 300


class Toolbox:
    def __init__(self, catalog: Iterable[Operation[Any, Any]]) -> None:
        self._tools = {tool.name: tool for tool in map(Tool, catalog) if tool.operation.name in _TITLES}

    def specs(self) -> list[ToolSpec]:
        return [ToolSpec(name, tool.description, _schema(tool)) for name, tool in self._tools.items()]

    def title(self, use: ToolUse) -> str:
        tool = self._tools.get(use.name)
        return _TITLES[tool.operation.name] if tool else "Use a tool that the chat does not have"

    def call(self, ctx: Context, use: ToolUse, once: str, time_limit: TimeLimit) -> tuple[ToolResult, list[Block]]:
        """The result for the model and the blocks for the person. Calls that share `once` start one run.

        `once` is the turn's id and the step's number, with a colon between them.
        """
        results: list[object] = []

        def invoke(operation: Operation[Any, Any], request: Mapping[str, object]) -> object:
            if use.name == START_RUN:
                if request.keys() - set(_RUN_FIELDS):
                    raise InvalidInput(f"The chat can start a run with only {', '.join(_RUN_FIELDS)}.")
                request = {**request, "idempotency_key": once}
            result = operation.invoke(ctx, request)
            # A job can wait for longer than a request, which saves asking the model again every 20 seconds.
            while operation.name == "wait_for_eval_run" and result.status == "running" and _may_wait(time_limit):
                result = operation.invoke(ctx, {"run_id": result.id, "seconds": 5})
            _expire_with_sessions(ctx, result, once)
            results.append(result)
            return result

        reply = call_among(self._tools, invoke, use.name, use.arguments)
        if reply.is_error:
            return self.refuse(use, reply.text)
        return ToolResult(use_id=use.id, text=reply.text), [Action(title=self.title(use)), *links_to(results[-1])]

    def refuse(self, use: ToolUse, why: str) -> tuple[ToolResult, list[Block]]:
        shown = why[:_REFUSAL_CHARS] if use.name in self._tools else "Nothing was done."
        return ToolResult(use_id=use.id, text=why, is_error=True), [Action(title=self.title(use), refusal=shown)]


def _expire_with_sessions(ctx: Context, result: object, once: str) -> None:
    """Has the conversation deleted when the first of the traced sessions that it has read expires."""
    read = result.sessions if isinstance(result, Sessions) else [result] if isinstance(result, TracedSession) else []
    traces = (trace for one in read for trace in batches_of(ctx, one.id, EVER))
    if receipt := min((batch.receipt for trace in traces for batch in trace), default=None):
        turn_id, _, step = once.partition(":")
        ctx.records.commit(ctx.records.put(SessionCopy(receipt=receipt, run_id=turn_id, case=step), overwrite=True))


def _schema(tool: Tool) -> Mapping[str, object]:
    schema = tool.input_schema
    if tool.name != START_RUN:
        return schema
    return schema | {"properties": {name: schema["properties"][name] for name in _RUN_FIELDS}}


def _may_wait(time_limit: TimeLimit) -> bool:
    return time_limit.left() > _WAIT_MARGIN_SECONDS and not time_limit.stop.is_set()
