"""A form does not offer what will be refused."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.features.builders import RUBRIC, YES, Hold, by_hand, http_suite, one_case, start
from tests.support.attached import python_suite
from tests.support.browser import sign_in
from tests.support.git import commit_all
from tests.support.loopback import Loopback, Response
from tests.support.model_server import ModelServer, verdict
from tests.support.pressing import pages_and_refusals
from tests.support.releases import promote
from tests.support.server import served
from tests.support.spans import export, traffic_suite, turn
from tests.support.tournaments import experiment, offers
from tests.support.varying import Scripted
from tests.support.visitor import Visitor
from tests.support.yard import recorded_suite


def judged_by_a_model_that_is_gone(yard):
    with ModelServer(lambda call: verdict(call, 5)) as judge:
        yard.set_model_provider(name="gone", url=f"{judge.url}/v1")
        run = yard.run(recorded_suite({"a": "yes"}, judge_model="gone/judge", defaults={"rubric": RUBRIC}))
    yard.delete_model_provider(name="gone")
    return run


@pytest.mark.parametrize("holder", [{"person": True}, {}])
def test_no_live_button_is_refused_in_an_org_where_much_cannot_be_done(tab, yard, cli, url, holder):
    unjudged = judged_by_a_model_that_is_gone(yard)
    yard.apply_eval_suite(**traffic_suite())
    experiment(yard, offers(25))
    assert cli("run", python_suite("a", slug="code")).code == 0
    with Loopback(lambda request: Response(status=400)) as agent:
        suite = http_suite(agent)
        suite["agent"]["key"] = "service"
        superseded = yard.run(suite)
        yard.run("s", agent_label="newer")
        sign_in(tab, url, yard.create_key(name="member", **holder).key)
        pages, refusals = pages_and_refusals(tab, lambda: yard.services.workflows.wait(60))
    assert refusals == []
    assert {f"/runs/{unjudged.id}", f"/runs/{superseded.id}", "/suites/production", "/lenses/write"} <= set(pages)
    assert len(yard.list_eval_runs(suite_slug="code").runs) > 1, "No button was pressed."


def test_a_button_that_is_not_offered_says_why(yard, show):
    run = judged_by_a_model_that_is_gone(yard)
    experiment(yard, offers(25))
    for path, button, why in [
        (f"/runs/{run.id}", "Audit this run", "needs the run's judge"),
        (f"/runs/{run.id}", "Rescore", "needs a judge"),
        ("/suites/support", "Run", "needs a judge"),
        ("/experiments/show?slug=hero", "Ask for a choice", "It takes 2 to 20 active variants"),
        ("/lenses/write", "Draft it", "No model is configured"),
    ]:
        control = show(path).get_by_role("button", name=button, exact=True)
        expect(control).to_be_disabled()
        assert why in show(path).locator(f"[id='{control.get_attribute('aria-describedby')}']").inner_text()


def test_a_version_is_not_offered_while_it_has_a_run_going(yard, show):
    hold = Hold("a")
    with Loopback(hold) as agent:
        try:
            run_id = start(yard, http_suite(agent))
            expect(show("/suites/s").get_by_text("already has a run going")).to_be_visible()
        finally:
            hold.release.set()
        yard.results(run_id)
    expect(show("/suites/s").get_by_role("button", name="Run")).to_be_enabled()


def test_code_that_was_edited_is_run_as_a_new_version(yard, cli, show):
    Path("repository").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir("repository")
        suite = python_suite("a")
        commit_all()
        assert cli("run", suite).code == 0
        Path("bot.py").write_text(Path("bot.py").read_text("utf-8") + "# Edited.\n", "utf-8")
    page = show("/suites/s")
    expect(page.get_by_role("option")).to_have_text(["The code as it is now"])
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("bot v2 Passed")


def test_a_run_that_spent_its_budget_offers_one_that_lets_it_end(yard, model, show):
    yard.set_model_price(model="anthropic/judge", input_usd=50_000, output_usd=100_000)  # A dollar a call.
    suite = recorded_suite(dict.fromkeys("abc", "yes"), defaults={"rubric": RUBRIC})
    page = show(f"/runs/{yard.run(suite, budget_usd=2, concurrency=1).id}")
    expect(page.get_by_label("Budget in US dollars").first).to_have_value("4.0")
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Passed")


def test_the_longest_reason_that_can_be_typed_is_accepted_with_its_line_breaks(yard, show):
    yard.run(one_case(evaluators=YES))
    page, reason = show("/agents/bot/versions/1"), "\n".join(["x" * 19] * 100) + "x"
    page.get_by_label("Reason").fill(reason)
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("Version 1 went first")).to_be_visible()
    assert (len(reason), yard.list_promotions(agent_key="bot").promotions[0].reason) == (2_000, reason)


def test_a_gate_that_wants_more_draws_offers_them(yard, url, key):
    person, approval = Visitor(url, key), "/agents/bot/versions/2"
    with Scripted(4) as agent:
        agent.script(c1="pfp", c2="fpp")
        yard.run(agent.suite(repeats=3))
        agent.script(c0="f")
        run = yard.run("support", agent_label="next")
        promote(yard, 1)  # After the candidate's run, which therefore made no rechecks.
        (action,) = re.findall(r'action="(/runs/\w+/resume)"', person.text(approval))
        assert person.submit(action).status == 303
        assert yard.results(run.id).extra_draws > run.extra_draws
    assert "/resume" not in person.text(approval)


def test_measuring_is_not_offered_beside_a_run_and_an_automation_is_not_offered_its_cancel(yard, key):
    with Loopback(lambda request: {"output": "yes"}) as agent:
        yard.run(http_suite(agent))
        promote(yard, 1)
    stalled = by_hand(yard)
    with served(stalled.services) as url:
        run = stalled.run_eval_suite(suite_slug="s")
        assert re.search(r"disabled[^>]*>Measure<.*already has a run going", Visitor(url, key).text("/agents/bot"))
        stalled.services.workflows.alive = False
        assert stalled.get_eval_run(run_id=run.id).status == "abandoned"
        stalled.services.workflows.alive = True
        path = f"/runs/{stalled.run_eval_suite(suite_slug='s', agent_version=1, measure_baseline=True).id}"
        robot = Visitor(url, yard.create_key(name="ci").key)
        assert ["measurement of a frozen baseline" in one.text(path) for one in (robot, Visitor(url, key))] == [
            True,
            False,
        ]
        assert robot.submit(f"{path}/cancel").status == 403


@pytest.mark.slow
def test_a_cell_is_offered_only_if_it_can_be_picked(yard, cli, url, key):
    suite = python_suite("a", matrix={"state": ["bot:orders", "bot:other"]})
    cli("run", suite)
    person, runs = Visitor(url, key), yard.list_eval_runs().runs
    page = person.text(f"/runs/{runs[0].id}/matrix")
    offered = {(f"/runs/{one.id}/pick" in page, person.submit(f"/runs/{one.id}/pick").status) for one in runs}
    assert offered == {(True, 303), (False, 403)}


def test_run_is_offered_once_the_suites_own_service_has_sent_a_session(yard, url, key):
    yard.apply_eval_suite(**traffic_suite())
    person, why = Visitor(url, key), "No session of the service"
    yard.import_spans(export=export(turn("theirs"), service="billing"))
    assert why in person.text("/suites/production")
    yard.import_spans(export=export(turn("ours")))
    assert why not in person.text("/suites/production")


def test_a_suite_with_no_agent_offers_no_new_case(yard, url):
    yard.apply_eval_suite(slug="fleet", cases=[{"name": "pages", "target_type": "live_page_fleet"}])
    assert "Add a case" not in Visitor(url, yard.create_key(name="s", staff=True).key).text("/suites/fleet/cases")
