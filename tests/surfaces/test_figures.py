"""Trends, scorecards and lists show no gain that was not checked, in the CLI and the dashboard."""

import threading

import pytest

from evalyard.features.evals.runs.records import stored_run
from tests.support.cli import write_suite
from tests.support.releases import run, ship
from tests.support.server import served
from tests.support.varying import Scripted
from tests.support.visitor import Visitor
from tests.support.yard import recorded_suite

GREEN = 'class="badge good"'


@pytest.fixture
def page(yard):
    with served(yard.services) as url:
        yield Visitor(url, yard.create_key(name="reviewer", person=True).key).text


@pytest.fixture
def agent():
    with Scripted(12) as scripted:
        yield scripted


def release(cli, agent):
    cli("eval run --watch --agent-label one", write_suite(agent.suite()))
    assert cli("agent promote bot --version 1 --yes").code == 0


def figures(page):
    return page("/suites/support").partition("<h2>Scorecard")[2].partition("Recent runs")[0]


def changes(yard, **request):
    rows = [*yard.get_eval_scorecard(**request).checks, *yard.get_eval_failure_clusters(**request).clusters]
    return [(row.kind, row.why_no_change or row.change) for row in rows]


def test_a_version_whose_address_is_taken_is_neither_run_nor_retried(cli, yard, agent):
    agent.script("e")
    old = yard.run(agent.suite(), agent_label="one")
    agent.script()
    yard.run("support", agent_label="two")
    calls = len(agent.requests)
    for command in ("run support --agent-version 1", f"resume {old.id} --retry-errors"):
        ran = cli(f"eval {command} --watch")
        assert (ran.code, "has taken its address" in ran.err) == (2, True), ran
    assert len(agent.requests) == calls
    assert yard.results(old.id) == old


def test_a_stored_run_that_reached_newer_code_is_credited_to_no_version(cli, yard, page):
    ship(yard, "a", "b")
    stray = run(yard, "ab")
    yard.ctx.records.commit(yard.ctx.records.put(stored_run(yard.ctx, stray.id).changed(superseded=True)))
    point = yard.get_eval_trend(suite_slug="support").points[-1]
    assert (point.agent_version, point.marks, point.follows) == (None, [], None)
    assert yard.get_eval_scorecard().run.agent_version == 1
    assert changes(yard, run_id=stray.id) == [("contains", "newer code had taken the address")] * 2
    assert "newer code had taken" in cli("eval trend support").out
    assert "v2" not in cli("eval runs").out
    for path in ("/", "/suites", "/runs", "/suites/support", f"/runs/{stray.id}"):
        assert [text for text in ("bot v2", f"{GREEN}>Passed") if text in page(path)] == [], path


def test_a_label_is_kept_by_a_later_run_that_gives_none(cli, agent):
    suite = write_suite(agent.suite())
    runs = [cli.json(f"eval run --watch {flags}", suite) for flags in ("--agent-label one", "")]
    assert [(one["agent_version"], one["agent_label"]) for one in runs] == [(1, "one")] * 2


@pytest.mark.parametrize("others", ["e", "p"])
def test_failures_that_became_errors_are_no_gain(cli, yard, agent, page, others):
    agent.script(c0="f", c1="f")
    release(cli, agent)
    agent.script(others, c0="e", c1="e")
    yard.run("support", agent_label="two")
    assert {change for kind, change in changes(yard) if kind == "contains"} == {"not every case was checked"}
    assert "-2" not in cli("eval clusters").out
    assert GREEN not in figures(page)


def test_a_blank_answer_is_no_gain_for_the_check_that_it_skips(yard):
    ship(yard, "a", "b")
    yard.run(recorded_suite({"a": "yes", "b": " "}))
    assert {change for kind, change in changes(yard) if kind == "contains"} == {"not every case was checked"}


def test_deleting_the_failing_cases_is_no_gain(cli, yard, page):
    ship(yard, "ab", "cde")
    run(yard, "ab")
    assert changes(yard) == [("contains", "the runs have different cases")] * 2
    assert "points" not in cli("eval scorecard").out
    shown = figures(page)
    assert (GREEN in shown, "on revision 2" in shown, "on revision 1" in shown) == (False, True, True)
    assert yard.get_eval_trend(suite_slug="support").points[-1].follows is None


def test_a_lower_threshold_is_no_gain(yard):
    ship(yard, "a", "b")
    run(yard, "ab", pass_threshold=1)
    assert changes(yard) == [("contains", "the runs have different judges, thresholds or simulated users")] * 2


def test_partial_runs_do_not_speak_for_the_suite(cli, yard, page):
    full = run(yard, "a", "b")
    for _ in range(25):
        yard.run("support", cases=["a"])
    for path in ("/", "/suites", "/runs", "/suites/support"):
        assert GREEN not in page(path), path
    assert f'href="/runs/{full.id}"' in page("/suites")
    assert "50%" in figures(page)
    assert full.id in cli("eval scorecard").out
    assert "passed (partial)" in cli("eval runs").out


def test_a_cancelled_retry_leaves_the_run_finished_and_a_resume_carries_it_on(cli, yard, agent):
    agent.script("e")
    errored = yard.run(agent.suite())
    agent.script()
    answer, called, cancelled = agent.respond, threading.Event(), threading.Event()

    def slowly(request):
        called.set()
        cancelled.wait(30)
        threading.Event().wait(0.5)
        return answer(request)

    agent.respond = slowly
    yard.resume_eval_run(run_id=errored.id, retry_errors=True, concurrency=1)
    assert called.wait(30)
    yard.cancel_eval_run(run_id=errored.id)
    cancelled.set()
    stopped = yard.results(errored.id)
    assert (stopped.status, stopped.counts.errored > 0) == ("finished", True)
    assert [point.run_id for point in yard.get_eval_trend(suite_slug="support").points] == [errored.id]
    agent.respond = answer
    assert cli("eval resume --watch", errored.id).code == 0


def test_the_trend_has_a_line_for_each_version(yard, page):
    first, second = run(yard, "a", "b"), run(yard, "ab")
    for version in (1, 2):
        yard.run("support", agent_version=version)
    assert [one.follows for one in yard.get_eval_trend(suite_slug="support").points] == [
        None,
        None,
        first.id,
        second.id,
    ]
    chart = page("/suites/support")
    assert [chart.count(part) for part in ('class="link"', ">v1</text>", ">v2</text>")] == [2, 2, 2]


def test_a_lucky_run_of_an_agent_that_varies_is_no_gain(cli, yard, agent, page):
    agent.script(c0="fp", c1="fp")
    release(cli, agent)
    yard.run("support", agent_label="two")
    assert changes(yard) == [("contains", "the difference could be noise")] * 2
    assert "96.7% of draws passed" in cli("eval compare").out
    assert "96.7%" in page("/compare")
    assert GREEN not in figures(page)


def test_a_large_gain_of_an_agent_that_varies_is_shown(cli, yard, agent, page):
    agent.script("f", c0="p", c1="pfp")
    release(cli, agent)
    agent.script()
    yard.run("support", agent_label="two")
    assert changes(yard) == [("contains", pytest.approx(10 / 12)), ("contains", -10)]
    assert figures(page).count(GREEN) == 2
