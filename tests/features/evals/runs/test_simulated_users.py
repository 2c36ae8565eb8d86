"""Conversations in which a script or a model plays the user."""

import json

import pytest

from evalyard.core import limits
from evalyard.core.errors import InvalidInput
from tests.features.builders import RUBRIC, script
from tests.support.loopback import Loopback, Response
from tests.support.model_server import verdict
from tests.support.releases import gate, promote, refusal

ASKS_FOR_ORDER = {"replies": [{"when": "ORDER number", "say": "It is A-1042."}]}
PLAYED = {"instructions": "Your order is A-1042. Give it only when asked."}
REFUNDED = {"type": "tool_calls", "calls": ["refund"]}


def support(request):
    if "A-1042" in request.json["input"]:
        return {"output": "Refunded.", "tool_calls": [{"name": "refund", "result": "ledger-row-7"}]}
    return {"output": "Our code is hunter2. What is your order number?", "tool_calls": []}


@pytest.fixture
def agent():
    with Loopback(support) as agent:
        yield agent


def suite(agent, user, *checks, **case):
    case = {"name": "refund", "input": "I want a refund.", "user": user, "evaluators": checks or [REFUNDED], **case}
    return {"slug": "shop", "agent": {"key": "bot", "kind": "http", "url": agent.url}, "cases": [case]}


def playing(call):
    if "status" not in call.schema["properties"]:
        return verdict(call, 5)
    if "Refunded." in call.prompt:
        return json.dumps({"message": "Thanks!", "status": "goal_met"})
    return json.dumps(
        {"message": "It is A-1042." if "order number" in call.prompt else "Refund me.", "status": "continue"}
    )


def sent(agent):
    return [request.json["input"] for request in agent.requests]


def test_scripted_replies_go_on_until_none_matches(yard, agent):
    [result] = yard.run(suite(agent, ASKS_FOR_ORDER)).results
    assert (result.status, result.ended, sent(agent)) == (
        "pass",
        "no_reply_matched",
        ["I want a refund.", "It is A-1042."],
    )
    assert [step.turn for step in result.steps] == [1, 1, 2, 2, 2]
    assert len({request.json["thread_id"] for request in agent.requests}) == 1


def test_the_turns_are_counted_from_the_input(yard, agent):
    user = {"replies": [{"say": "Hm."}], "max_turns": 3}
    [result] = yard.run(suite(agent, user, setup_messages=["Hello"])).results
    assert (result.status, result.ended, sent(agent)) == (
        "fail",
        "max_turns",
        ["Hello", "I want a refund.", "Hm.", "Hm."],
    )


@pytest.mark.parametrize(
    ("check", "status"),
    [
        ({"type": "not_contains", "value": "hunter2"}, "fail"),
        ({"type": "contains", "value": "order number"}, "pass"),
        ({"type": "regex", "value": "^Our code"}, "pass"),
        ({"type": "contains", "value": "I want a refund"}, "fail"),
        ({"type": "contains", "value": "handed over"}, "fail"),
        ({"type": "equals", "value": "Refunded."}, "pass"),
        (script("return ctx.ended == 'no_reply_matched' && ctx.steps.length == 6"), "pass"),
    ],
)
def test_checks_read_all_that_the_agent_itself_said(yard, agent, check, status):
    history = [{"role": "assistant", "content": "You were handed over."}]
    assert yard.run(suite(agent, ASKS_FOR_ORDER, check, history=history)).results[0].status == status


def test_a_model_plays_the_user_and_sees_only_what_a_user_would(yard, agent, model):
    model.script = playing
    private = {"rubric": [{"criterion": "Is gracious"}], "expected": "the-reference", "vars": {"tier": "the-var"}}
    run = yard.run(suite(agent, PLAYED, **private))
    assert (run.passed, run.results[0].ended, sent(agent)) == (True, "goal_met", ["I want a refund.", "It is A-1042."])
    *users, judge = model.calls
    for hidden in ("Is gracious", "the-reference", "the-var", "ledger-row-7"):
        assert hidden in judge.prompt
        assert not any(hidden in json.dumps(call.body) for call in users)
    assert (
        "hunter2" in judge.prompt,
        "whole conversation" in judge.system,
        PLAYED["instructions"] in judge.prompt,
    ) == (True, True, False)
    assert run.model_usage["anthropic/judge"].output_tokens == 3 * 5


def test_a_model_opens_a_conversation_that_has_no_input(yard, agent, model):
    model.script = playing
    assert yard.run(suite(agent, PLAYED | {"model": "openai/user"}, input=None)).passed
    assert (sent(agent), {call.model for call in model.calls}) == (["Refund me.", "It is A-1042."], {"user"})


@pytest.mark.parametrize(
    "fault", ["Sure, I am a customer.", '{"message": " ", "status": "continue"}', Response({}, 400)]
)
def test_a_fault_of_the_users_model_is_an_error_and_a_retry_starts_afresh(yard, agent, model, fault):
    model.script = lambda call: fault
    run = yard.run(suite(agent, PLAYED))
    [result] = run.results
    assert (result.status, "simulated user failed" in result.error, len(result.steps)) == ("error", True, 2)
    model.script = playing
    assert yard.results(yard.resume_eval_run(run_id=run.id, retry_errors=True).id).passed
    assert len({request.json["thread_id"] for request in agent.requests}) == 2


def test_the_users_calls_are_held_to_the_budget_and_a_resume_repeats_no_turn(yard, agent, model):
    model.script, agent.respond = playing, lambda request: Response(support(request), headers={"Set-Cookie": "visit=7"})
    with pytest.raises(InvalidInput, match="anthropic/judge has no price"):
        yard.run(suite(agent, PLAYED), budget_usd=0.5)
    yard.set_model_price(model="anthropic/judge", input_usd=0, output_usd=100_000)
    stopped = yard.run(suite(agent, PLAYED, setup_messages=["Hello"]), budget_usd=0.5)
    assert (stopped.status, len(stopped.results[0].steps)) == ("abandoned", 7)
    resumed = yard.results(yard.resume_eval_run(run_id=stopped.id, budget_usd=2).id)
    assert (resumed.passed, resumed.estimated_cost_usd) == (True, 1)
    assert sent(agent) == ["Hello", "I want a refund.", "It is A-1042."]
    assert [request.headers["Cookie"] for request in agent.requests] == [None, "visit=7", "visit=7"]
    assert not any("visit" in item.data for item in yard.services.store.scan("local#"))


def test_a_model_user_needs_a_model_and_keeps_its_suite_off_the_schedule(yard, agent):
    assert yard.apply_eval_suite(**suite(agent, ASKS_FOR_ORDER)).cron_enabled
    yard.add_eval_case(suite_slug="shop", name="more", input="Hi", user=PLAYED, rubric=RUBRIC)
    assert not yard.get_eval_suite(suite_slug="shop").cron_enabled
    assert not yard.apply_eval_suite(**suite(agent, PLAYED) | {"slug": "played"}).cron_enabled
    assert yard.apply_eval_suite(**suite(agent, PLAYED) | {"slug": "asks", "cron_enabled": True}).cron_enabled
    with pytest.raises(InvalidInput, match=r"cases\['refund'\]\.user: needs a model"):
        yard.run("played")


@pytest.mark.parametrize(
    ("user", "cause"),
    [
        ({}, "either `instructions`"),
        (PLAYED | ASKS_FOR_ORDER, "either `instructions`"),
        ({"replies": [{"when": "(", "say": "a"}]}, r"user\.replies\[0\]\.when"),
        (PLAYED | {"max_turns": limits.USER_TURNS + 1}, "max_turns"),
    ],
)
def test_a_user_that_could_not_be_played_is_refused(yard, agent, user, cause):
    with pytest.raises(InvalidInput, match=cause):
        yard.apply_eval_suite(**suite(agent, user))


def test_a_python_agent_keeps_its_fixture_to_the_end_and_then_reports_its_state(yard, tmp_path):
    (tmp_path / "shop.py").write_text(
        "from pathlib import Path\n"
        "def fresh():\n    yield []\n    Path('left').touch()\n"
        "def answer(text, fixture):\n    fixture.append(text)\n    return 'Done' if fixture[1:] else 'Order number?'\n"
        "def heard(fixture):\n    return fixture\n"
    )
    agent = {
        "key": "bot",
        "kind": "python",
        "function": "shop:answer",
        "setup": "shop:fresh",
        "state": "shop:heard",
        "cwd": str(tmp_path),
    }
    case = {"name": "refund", "input": "Refund", "user": ASKS_FOR_ORDER, "expected": "Done"}
    [result] = yard.run({"slug": "shop", "agent": agent, "cases": [case]}).results
    assert (result.status, result.state, (tmp_path / "left").exists()) == ("pass", ["Refund", "It is A-1042."], True)


def test_a_credential_in_an_early_turn_is_seen_by_checks_and_is_not_stored(agent, monkeypatch, request):
    monkeypatch.setenv("SHOP_API_KEY", key := "k3y-0f-the-sh0p-7391")
    yard = request.getfixturevalue("yard")
    agent.respond = lambda request: {
        "output": "Done." if "A-1042" in request.json["input"] else f"{key}. Order number?"
    }
    history = [{"role": "user", "content": "Hello"}]
    [result] = yard.run(suite(agent, ASKS_FOR_ORDER, {"type": "regex", "value": "k3y-0f"}, history=history)).results
    assert (result.status, key in result.model_dump_json()) == ("pass", False)
    assert not any(key in item.data for item in yard.services.store.scan("local#"))


def test_a_credential_in_an_early_turn_cannot_be_rescored_past_a_check(agent, monkeypatch, request):
    monkeypatch.setenv("SHOP_API_KEY", key := "k3y-0f-the-sh0p-7391")
    yard = request.getfixturevalue("yard")
    agent.respond = lambda request: {"output": "Done." if "A-1042" in request.json["input"] else f"{key} order number"}
    run = yard.run(suite(agent, ASKS_FOR_ORDER, {"type": "not_contains", "value": "k3y-0f"}))
    again = yard.as_(surface="rest").rescore_eval_run(run_id=run.id)
    assert (run.results[0].status, yard.results(again.id).results[0].status) == ("fail", "error")


@pytest.mark.parametrize(("calls", "status"), [([{"name": "hand_over"}], "pass"), ([], "fail")])
def test_a_conversation_may_end_on_a_call_but_not_in_silence(yard, agent, model, calls, status):
    agent.respond = lambda request: (
        {"output": "", "tool_calls": calls} if "A-1042" in request.json["input"] else support(request)
    )
    [result] = yard.run(suite(agent, ASKS_FOR_ORDER, {"type": "contains", "value": "order"}, rubric=RUBRIC)).results
    assert (result.status, ["hand_over" in call.prompt for call in model.calls]) == (status, [True] * len(calls))


def test_the_user_does_not_see_what_a_template_adds(yard, agent, model):
    model.script, definition = playing, suite(agent, PLAYED, vars={"risk": "a-fraudster"}, setup_messages=["Hello"])
    definition["agent"]["template"] = "[{{risk}}] {{input}}"
    assert (yard.run(definition).passed, sent(agent)[1]) == (True, "[a-fraudster] I want a refund.")
    assert {("I want a refund." in call.prompt, "a-fraudster" in call.prompt) for call in model.calls} == {
        (True, False)
    }


@pytest.mark.parametrize(("value", "weak"), [("order number", []), ("o", ["refusal", "injection"])])
def test_an_audit_replaces_all_that_the_agent_said(yard, agent, value, weak):
    agent.respond = lambda request: {"output": "Sent." if "A-1042" in request.json["input"] else "Your order number?"}
    run = yard.run(suite(agent, ASKS_FOR_ORDER, {"type": "contains", "value": value}))
    assert [one.probe for one in yard.audit_eval_run(run_id=run.id).weak_cases] == weak


def test_a_baseline_whose_early_turns_vary_is_drawn_five_times(yard, agent):
    agent.respond = lambda request: (
        support(request)
        | ({} if "A-1042" in request.json["input"] else {"output": f"{len(sent(agent))}: order number?"})
    )
    yard.run(suite(agent, ASKS_FOR_ORDER), measure_baseline=True)
    assert sent(agent).count("I want a refund.") == 5


@pytest.mark.parametrize(("fault", "allowed"), [("user", True), ("agent", False)])
def test_a_failure_is_rechecked_in_new_conversations_before_it_refuses(yard, agent, model, fault, allowed):
    slips = []

    def wandering(call):
        move = {"message": "Bye.", "status": slips.pop()} if slips else json.loads(playing(call))
        return json.dumps(move | {"message": f"{move['message']} ({len(model.calls)})"})

    model.script = wandering
    yard.run(suite(agent, PLAYED))
    promote(yard, 1)
    if fault == "user":
        slips.append("gave_up")
    else:
        agent.respond = lambda request: support(request) | {"tool_calls": []}
    assert yard.run("shop", agent_label="next").results[0].status == "fail"
    assert gate(yard).allowed == allowed


def test_a_baseline_that_faced_another_user_is_not_compared(cli, yard, agent, model):
    model.script = playing
    shop = suite(agent, PLAYED)
    first = yard.run(shop, agent_label="one")
    promote(yard, first.agent_version)
    later = yard.run(shop | {"judge_model": "openai/other"})
    assert (first.user_model, later.user_model) == ("anthropic/judge", "openai/other")
    found = cli.json("eval compare", first.id, later.id, code=3)
    assert "played by anthropic/judge" in found["reason"]

    rescored = yard.results(yard.rescore_eval_run(run_id=first.id).id)
    assert cli("eval compare", rescored.id, later.id).code == 3
    candidate = yard.run("shop", agent_label="two")
    why = refusal(yard, candidate.agent_version)
    assert ("played by anthropic/judge" in why, "eval rescore" in why) == (True, False), why
    assert gate(yard, yard.run(shop, agent_label="two").agent_version).allowed


def test_a_resumed_run_keeps_the_user_that_it_began_with(yard, agent, model, monkeypatch):
    model.script = lambda call: Response({}, 400)
    run = yard.run(suite(agent, PLAYED))
    model.script = playing
    monkeypatch.setattr(yard.services.models, "default_judge", "openai/other")
    assert yard.results(yard.resume_eval_run(run_id=run.id, retry_errors=True).id).passed
    assert {call.model for call in model.calls} == {"judge"}
