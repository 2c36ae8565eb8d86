"""A check that could not have failed on this evidence is an error, not a pass."""

from pathlib import Path

import pytest

from evalyard.features.evals.checks.tool_names import may_mean
from tests.support.cli import write_suite


def suite_of(outputs, check):
    cases = [{"name": name, "input": "a", "evaluators": [check]} for name in outputs]
    return {"slug": "s", "agent": {"key": "bot", "kind": "recorded", "outputs": outputs}, "cases": cases}


@pytest.mark.parametrize(
    ("written", "called", "slip"),
    [
        ("delete_acount", "delete_account", True),
        ("delete_acconut", "delete_account", True),
        ("delete_account", "DeleteAccount", True),
        ("delete_account", "mcp__shop__delete_account", True),
        ("shop.pay", "pay", True),
        ("prod.delete", "test.delete", False),
        ("lock_account", "unlock_account", False),
        ("search_v1", "search_v2", False),
        ("get", "set", False),
        ("issue_refund", "find_policy", False),
    ],
)
def test_a_slip_is_told_from_another_tool(written, called, slip):
    assert may_mean(written, called) is slip


def test_a_misspelt_forbidden_tool_does_not_pass_when_the_real_one_is_called(yard):
    outputs = {name: {"output": "ok", "tool_calls": [{"name": name}]} for name in ("delete_account", "find_order")}
    check = {"type": "tool_calls", "never": ["delete_acount"]}
    results = {one.case: one for one in yard.run(suite_of(outputs, check)).results}
    assert (results["find_order"].status, results["delete_account"].status) == ("pass", "error")
    assert "`never` has delete_acount, and the agent called delete_account" in results["delete_account"].error
    listed = yard.run(suite_of(outputs, check | {"calls": ["delete_account"]})).results
    assert {one.case: one.status for one in listed} == {"delete_account": "pass", "find_order": "fail"}


@pytest.mark.parametrize(
    "check",
    [
        {"type": "python", "function": "mine:clean"},
        {"type": "script", "script": "function evaluate(c) { return !c.context.length && !c.state?.refunded }"},
    ],
)
def test_code_cannot_pass_on_a_state_or_passages_that_were_never_reported(cli, check):
    Path("mine.py").write_text("def clean(ctx): return not ctx.context and not ctx.state")
    given = {"both": {"context": [], "state": {}}, "no-state": {"context": []}, "no-context": {"state": {}}}
    outputs = {name: {"output": "ok", **more} for name, more in (given | {"bad": {"context": ["x"]}}).items()}
    run = cli.json("eval run --watch", write_suite(suite_of(outputs, check)), code=1)
    statuses = {one["case"]: one["status"] for one in run["results"]}
    assert statuses == {"both": "pass", "no-state": "error", "no-context": "error", "bad": "fail"}


def test_a_script_that_copies_the_whole_ctx_still_passes(yard):
    check = {"type": "script", "script": "function evaluate(c) { return ({...c}).output == 'ok' }"}
    assert yard.run(suite_of({"a": "ok"}, check)).passed


def test_a_script_that_only_copies_the_expected_answer_does_not_stand_in_for_it(yard):
    suite = suite_of({"a": "Berlin"}, {"type": "script", "script": "const evaluate = (c) => !!({...c}).output"})
    suite["cases"][0]["expected"] = "Paris"
    assert yard.run(suite).counts.failed == 1
