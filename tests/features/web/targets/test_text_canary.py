"""The text canary in real Chromium, against the example concierge with one thing broken at a time."""

import asyncio
import threading
from dataclasses import replace

import pytest

from evalyard.core.browser.port import BrowserCheck
from evalyard.core.browser.widget_tasks import TypedChat, TypedTurn
from evalyard.core.clock import TimeLimit
from evalyard.core.errors import Stopped, Unchecked
from evalyard.features.evals.evidence.targets import TargetEvidence
from evalyard.features.web.pages.evidence import read_evidence
from evalyard.features.web.targets import text_canary
from evalyard.features.web.targets.text_canary import check_text_canary
from evalyard.features.web.targets.text_chat import FOLLOW_UP, CanaryChat, TextLimits
from evalyard.features.web.targets.trial import TargetTrial
from evalyard.features.web.widgets.profile import Profile
from tests.support.concierge import concierge
from tests.support.widgets import bare_profile, outcomes, register, using

QUESTION = "What are your opening hours?"
STEPS = [
    *("host_page", "loader", "panel", "input", "send", "chat", "session", "persistence", "total"),
    *("follow_up_chat", "follow_up_session", "follow_up_persistence", "follow_up_total", "transcript"),
]
# No test is about this machine's speed, so only the limit under test is short.
PATIENT = TextLimits(persistence=30, total=120, follow_up_persistence=30, follow_up_total=90)


@pytest.fixture
def widget(yard):
    with concierge() as running:
        register(yard, running, canary=True)
        yield running


@pytest.fixture
def check(yard, warm_browser, monkeypatch):
    def run(time_limit=800, **limits):
        monkeypatch.setattr(text_canary, "LIMITS", PATIENT.model_copy(update=limits))
        trial = TargetTrial(id="trial", input=QUESTION, judge_model=None)
        return check_text_canary(replace(yard.ctx, browser=warm_browser), trial, TimeLimit.of(time_limit))

    return run


def on_follow_up(widget, change):
    """Lets the first turn be, and calls `await change(session)` before the second is answered."""
    answer = widget.desk.answer

    async def changed(session, message):
        if message == FOLLOW_UP:
            await change(session)
        return await answer(session, message)

    widget.desk.answer = changed


def test_the_limits_are_40_6_47_and_30_6_37_seconds():
    limits = text_canary.LIMITS
    assert (limits.chat, limits.persistence, limits.total) == (40, 6, 47)
    assert (limits.follow_up_chat, limits.follow_up_persistence, limits.follow_up_total) == (30, 6, 37)


def test_a_run_passes_and_its_judge_sees_both_answers_and_the_stored_turns(
    model, yard, widget, warm_browser, monkeypatch
):
    monkeypatch.setattr(text_canary, "LIMITS", PATIENT)
    case = {"name": "hours", "input": QUESTION, "target_type": "widget_text_canary"}
    run = using(yard, warm_browser).run(
        {"slug": "text", "cases": [case | {"rubric": [{"criterion": "Gives the hours"}]}]}
    )

    [result] = run.results
    assert (result.status, result.score) == ("pass", 5), result
    evidence = TargetEvidence.model_validate(result.evidence)
    assert [step.name for step in evidence.steps if step.passed] == STEPS
    assert len([step for step in evidence.steps if step.ms is not None and step.limit_ms]) == 6
    assert read_evidence(yard.ctx, evidence.screenshots[0].file).startswith(b"\xff\xd8")
    [session] = widget.desk.sessions.values()
    [stored] = evidence.transcripts
    assert [(turn.role, turn.text, turn.at) for turn in stored.turns] == [tuple(t.values()) for t in session.turns]
    assert [turn.text for turn in stored.turns[::2]] == [QUESTION, FOLLOW_UP]
    assert "metrics" not in evidence.facts
    assert not any(turn.metrics for turn in stored.turns)
    [call] = model.calls
    assert all(f"{turn['at']}]\n{turn['text']}" in call.prompt for turn in session.turns)
    assert QUESTION not in result.output
    assert widget.token not in result.model_dump_json()


@pytest.mark.parametrize(
    ("fault", "limits", "failed"),
    [
        ("dead_send", {"chat": 0.3}, {"send"}),
        ("late_answer", {"chat": 1}, {"chat"}),
        ("reordered_turns", {"total": -1, "follow_up_total": -1}, {"transcript", "total", "follow_up_total"}),
    ],
)
def test_each_fault_fails_its_own_check(widget, check, fault, limits, failed):
    widget.switch(*filter(None, [fault]), delay=60)
    found = check(**limits)
    assert outcomes(found.checks, False) == failed
    assert found.shown().failed_step in failed
    assert found.evidence.screenshots


def test_a_lost_turn_fails_the_transcript(widget, check):
    async def lose(_):
        widget.switch("lost_turn")

    on_follow_up(widget, lose)
    found = check(follow_up_persistence=0.3)
    assert outcomes(found.checks, False) == {"follow_up_persistence", "transcript"}
    assert "3 turns, and should have exactly 4" in found.checks[-1].detail


def test_a_first_turn_stored_late_fails_persistence(widget, check):
    async def recover(_):
        widget.switch()

    widget.switch("late_persistence", delay=60)
    on_follow_up(widget, recover)
    assert outcomes(check(persistence=1).checks, False) == {"persistence"}


def test_a_late_follow_up_fails(widget, check):
    on_follow_up(widget, lambda _: asyncio.sleep(60))
    assert outcomes(check(follow_up_chat=0.3).checks, False) == {"follow_up_chat"}


def test_a_follow_up_answered_in_another_session_fails(widget, check):
    async def rename(session):
        session.id = "s_other"

    on_follow_up(widget, rename)
    assert "follow_up_session" in outcomes(check(follow_up_persistence=0.3).checks, False)


def test_a_page_that_learns_no_session_id_fails(yard, widget, check):
    register(yard, widget, sessions={"text": {"path": "conversation.id"}})
    assert outcomes(check().checks, False) == {"session"}


def test_the_follow_up_is_typed_without_a_chat_address_and_stored_metrics_are_copied(yard, widget, check):
    register(yard, widget, chat=None)
    stored = widget.desk.transcript

    def measured(session_id):
        whole = stored(session_id)
        turns = [turn | {"metrics": {"tokens": 7}} if turn["role"] == "agent" else turn for turn in whole["turns"]]
        return whole | {"turns": turns, "metrics": {"model": "small"}}

    widget.desk.transcript = measured
    evidence = check().evidence
    assert [step.name for step in evidence.steps if step.passed] == STEPS
    assert [turn.text for turn in evidence.transcripts[0].turns[::2]] == [QUESTION, FOLLOW_UP]
    assert [turn.metrics for turn in evidence.transcripts[0].turns] == [{}, {"tokens": 7}] * 2
    assert evidence.facts["metrics"] == {"model": "small"}


def test_storage_is_timed_while_a_typed_follow_up_is_answered_and_a_new_session_fails(yard, widget, check):
    stored, was_read = widget.desk.transcript, threading.Event()

    async def forget(session):
        assert await asyncio.to_thread(was_read.wait, 20)
        session.id = "s_other"

    register(yard, widget, chat=None)
    widget.desk.transcript = lambda session_id: was_read.set() or stored(session_id)
    on_follow_up(widget, forget)
    found = check(follow_up_persistence=0.1)
    assert {"persistence", "follow_up_chat"} <= outcomes(found.checks, True)
    assert outcomes(found.checks, False) == {"follow_up_session", "follow_up_persistence", "transcript"}


def test_a_typed_follow_up_that_names_no_session_is_not_passed_as_being_in_the_same(yard, widget, check):
    only_at_first = f"message != '{FOLLOW_UP}' && 'first' || null"
    register(
        yard, widget, chat=None, lacks=["transcripts"], sessions={"text": {"source": "sent", "path": only_at_first}}
    )
    found = check()
    assert ({"session", "follow_up_chat"} <= outcomes(found.checks, True), outcomes(found.checks, False)) == (
        True,
        set(),
    )
    assert "follow_up_session" not in {one.name for one in found.checks}
    assert "follow_up_session" in {one.name for one in found.evidence.not_applicable}


@pytest.mark.parametrize(("seconds", "delay", "passed"), [(39, 9, True), (45, 9, None), (45, 4, False)])
def test_an_answer_that_is_late_only_by_this_machines_delay_is_undecided(yard, seconds, delay, passed):
    talk = CanaryChat(yard.ctx, Profile(**bare_profile("https://shop.example")), TimeLimit.of(9), TextLimits())
    turn = TypedTurn(began_at=1, sent_at=2, answered_at=2 + seconds, chat_delay=delay)
    talk.read_typed(TypedChat(turns=[turn], checks=[BrowserCheck(name="chat", passed=True)]), QUESTION)
    assert [step.passed for step in talk.steps] == [passed]


def test_what_the_widget_lacks_is_not_applicable_and_not_passed(yard, widget, check):
    register(yard, widget, lacks=["follow_up", "transcripts", "loader", "provider"])
    found = check()
    skipped = {one.name for one in found.evidence.not_applicable}
    rules = {"provider_agent", "provider_scheduling", "provider_tools"}
    assert skipped == {*rules, "loader", "persistence", "transcript", *(name for name in STEPS if "follow_up" in name)}
    assert {one.name for one in found.checks} == outcomes(found.checks, True) == set(STEPS) - skipped


def test_the_hard_deadline_is_an_error_that_keeps_the_evidence_so_far(widget, check):
    widget.switch("late_answer", delay=60)
    for seconds in (2, 8, 30):  # Until this machine has had the time to send the message.
        found = check(browser=seconds)
        assert f"hard deadline of {seconds} s" in found.error
        if found.shown().failed_step == "chat":
            break
    assert [(one.name, one.passed) for one in found.checks] == [*((name, True) for name in STEPS[:5]), ("chat", None)]


def test_no_conversation_starts_without_an_eligible_canary_or_the_time_to_finish(yard, widget, check):
    with pytest.raises(Stopped):
        check(time_limit=120)
    widget.switch("unapproved_tool")
    with pytest.raises(Unchecked, match=r"no longer eligible.*send_email"):
        check()
    yard.configure_eval_widget_canary(widget="")
    with pytest.raises(Unchecked, match="has no canary"):
        check()
    assert not widget.started


def test_a_stop_after_the_first_turn_keeps_it_so_that_a_resume_sends_no_other(yard, widget, warm_browser):
    time_limit = TimeLimit.of(800)
    widget.desk.transcript = lambda session_id: time_limit.stop.set()
    trial = TargetTrial(id="trial", input=QUESTION, judge_model=None)
    found = check_text_canary(replace(yard.ctx, browser=warm_browser), trial, time_limit)
    assert "stopped during the conversation" in found.error
    assert "chat" in outcomes(found.checks, True)
