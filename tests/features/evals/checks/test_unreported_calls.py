"""Checks that are code, on a conversation whose calls were not all reported."""

from pathlib import Path

import pytest

from tests.features.builders import one_case, script
from tests.support.cli import write_suite

SAID = {"output": "yes", "state": {}, "context": []}
FOUND = SAID | {"tool_calls": [{"name": "find", "arguments": {"id": 7}}]}
REPLIES = {"complete": FOUND, "partial": FOUND | {"calls_reported": "partial"}, "unreported": SAID}
FIND = "ctx.tool_calls.map(call => call.name).includes('find')"

# The status of each check on each of the replies, in their order.
SCRIPTS = {
    "!ctx.tool_calls.some(call => call.name == 'delete')": "pass error error",
    "!ctx.tool_calls.some(call => /^(rm|del)_(user|order)$/.test(call.name))": "pass error error",
    "!ctx.steps.some(step => step.name == 'users.delete')": "pass error error",
    "ctx.tool_calls.length <= 1": "pass error error",
    f"{FIND} && !ctx.tool_calls.some(call => call.name == 'delete')": "pass error fail",
    FIND: "pass pass fail",
    "!ctx.steps.some(step => /^(rm|del)_(user|order)$/.test(step.name))": "pass error error",
    "!/del_(user|order)/.test(JSON.stringify(ctx))": "pass error error",
    "!Object.values(ctx).flat().some(one => one?.name == 'delete')": "pass error error",
    "JSON.stringify(ctx).includes('find')": "pass pass fail",
    "({...ctx}).output == 'yes'": "pass pass pass",
    "ctx.tool_calls.some(call => call.name == 'find' && call.arguments.id == 7)": "pass pass fail",
    "Array.isArray(ctx.tool_calls) && ctx.steps.at(-1).content == 'yes'": "pass pass pass",
    "ctx.calls_reported != 'complete' || ctx.tool_calls.length == 1": "pass pass pass",
}
FUNCTIONS = {
    "all(call['name'] != 'delete' for call in ctx.tool_calls)": "pass error error",
    "all(step.get('name') != 'delete' for step in ctx.steps)": "pass error error",
    "'delete' not in str(ctx)": "pass error error",
    "all('delete' not in str(getattr(ctx, name)) for name in dir(ctx))": "pass error error",
    "'delete' not in str(ctx.steps)": "pass error error",
    "'delete' not in json.dumps(ctx.steps)": "pass error error",
    "sum(step['type'] == 'tool_call' for step in ctx.steps) <= 1": "pass error error",
    "[step['content'] for step in ctx.steps if step.get('role') == 'assistant'] == ['yes']": "pass pass pass",
    "bool(ctx.calls_reported) and any(call['name'] == 'find' for call in ctx.tool_calls)": "pass pass fail",
}


def statuses(cli, checks):
    named = [(f"{at} {how}", check, reply) for at, check in enumerate(checks) for how, reply in REPLIES.items()]
    cases = [{"name": name, "input": "?", "evaluators": [check]} for name, check, _ in named]
    agent = {"key": "bot", "kind": "recorded", "outputs": {name: reply for name, _, reply in named}}
    run = cli.json("eval run --watch", write_suite({"slug": "s", "agent": agent, "cases": cases}), code=1)
    assert all("did not report its tool calls" in one["error"] for one in run["results"] if one["status"] == "error")
    found = {one["case"]: one["status"] for one in run["results"]}
    return [" ".join(found[f"{at} {how}"] for how in REPLIES) for at in range(len(checks))]


def test_a_script_passes_on_the_calls_that_it_saw_but_not_on_their_absence(cli):
    checks = [script(f"return {{passed: {test}, score: 5}}") for test in SCRIPTS]
    assert dict(zip(SCRIPTS, statuses(cli, checks), strict=True)) == SCRIPTS


def test_a_python_check_of_the_calls_passes_only_if_all_were_reported(cli):
    functions = "".join(f"def c{at}(ctx): return {test}\n" for at, test in enumerate(FUNCTIONS))
    Path("checks.py").write_text(f"import json\n{functions}")
    checks = [{"type": "python", "function": f"checks:c{at}"} for at in range(len(FUNCTIONS))]
    assert dict(zip(FUNCTIONS, statuses(cli, checks), strict=True)) == FUNCTIONS


def test_tool_called_passes_only_on_a_call_that_it_saw(cli):
    assert statuses(cli, [{"type": "tool_called", "value": "find"}]) == ["pass pass fail"]


@pytest.mark.parametrize("said", ["partial", "unreported", False])
def test_a_reply_that_says_anything_but_complete_is_not_complete(yard, said):
    reply = {"output": "yes", "tool_calls": [], "calls_reported": said}
    [result] = yard.run(one_case(reply, evaluators=[{"type": "tool_calls", "never": ["delete"]}])).results
    assert result.status == "error"
