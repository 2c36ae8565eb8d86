"""Every verdict shows its reason."""

import json

from playwright.sync_api import expect

from tests.features.builders import script
from tests.support.browser import sign_in
from tests.support.fleet import HEALTHY, SUITE, site
from tests.support.lenses import page_experiment
from tests.support.tournaments import experiment, offers, prefers, shown
from tests.support.yard import recorded_suite

LOW = script("return {passed: true, score: 2, reasoning: 'Too curt'}") | {"name": "Tone"}
SHORT = {"type": "contains", "name": "Agrees", "value": "YES", "ignore_case": True}


def test_a_check_that_passed_with_a_low_score_shows_as_failed_and_named_checks_show_what_they_are(yard, show):
    run = yard.run(recorded_suite({"a": "yes"}, defaults={"evaluators": [LOW, SHORT]}))
    tone = show(f"/runs/{run.id}?case=a").get_by_role("listitem").filter(has_text="Tone")
    expect(tone).to_have_text(
        "Fail Tone Script It scored 2 of 5, which is under the threshold. Too curt", use_inner_text=True
    )
    cases = show("/suites/support/cases")
    cases.locator("summary").click()
    for said in ("Check: Tone (script)", "Check: Agrees (contains)", "ignore_case: true"):
        expect(cases.get_by_text(said)).to_be_visible()


def test_blind_labelling_is_reached_before_any_verdict_of_a_case(yard, tab, show):
    show(f"/runs/{yard.run(recorded_suite({'a': 'no'})).id}")
    tab.get_by_role("link", name="Skip to content").focus()
    for pressed in ("Enter", "Tab", "Tab"):
        tab.keyboard.press(pressed)
    expect(tab.get_by_role("link", name="Label blind")).to_be_focused()


def test_a_fleet_page_shows_both_the_check_that_failed_and_the_one_that_could_not_be_made(yard, model, url, tab):
    model.script = lambda call: "No score."
    with site({"/wide": HEALTHY + '<div style="width:600px">Plans</div>'}) as server:
        yard.register_fleet_page(url=f"{server.url}/wide")
        run = yard.run(SUITE)
    sign_in(tab, f"{url}/runs/{run.id}?search=%2Fwide", yard.create_key(name="s", staff=True).key)
    tab.locator(".fold > summary").click()
    for said in (
        "Fail overflow on mobile The page is 608 px wide",
        "Error visual_score anthropic/judge gave no valid verdict",
        "0 passed, 1 failed, 0 unchecked",
        "0 of 1 pages passed, 1 failed and 0 could not be checked.",
        "Its score reaches the threshold, but every page or widget must pass.",
    ):
        expect(tab.get_by_text(said)).to_be_visible()


def test_a_ranking_says_that_nobody_won_by_which_criteria_and_what_failed_or_was_replaced(model, yard, show):
    experiment(yard, offers(3))
    model.script = lambda call: prefers("tie")
    yard.run_pairwise_tournament(slug="hero", criteria="Cheapest")
    model.script = lambda call: prefers("tie") if "Save 1 pounds" in shown(call) else "No verdict."
    yard.run_pairwise_tournament(slug="hero", criteria="Clearest")
    page = show("/experiments/show?slug=hero")
    for said in ("had no winner", "Criteria: Clearest", "A later tournament replaced"):
        expect(page.get_by_text(said)).to_be_visible()
    page.get_by_text("failed, and did not count").click()
    expect(page.get_by_role("listitem").filter(has_text="against").first).to_contain_text("v3")
    page.get_by_text("Each comparison, with its reasoning").click()
    expect(page.get_by_text("Scripted.").first).to_be_visible()


def test_a_back_test_gives_its_unit_each_personas_reason_and_its_links_and_can_be_found_again(yard, model, show):
    model.script = lambda call: json.dumps({"p1": {"explanation": "The rent is clear.", "converts": "likely"}})
    pages = page_experiment(yard, a="<p>£900</p>")
    renter = {"name": "Renter", "weight": 1, "description": "Moving soon"}
    yard.save_lens(slug="renters", role="panel", rubric="Books a tour.", personas=[renter])
    assert yard.services.workflows.wait(120)
    page = show("/lenses")
    page.get_by_role("link", name="Last back-test of renters").click()
    row = page.locator("tbody tr")
    expect(row).to_contain_text("Renter (likely): The rent is clear.")
    expect(row).to_contain_text("higher is better", ignore_case=True)
    expect(row.get_by_role("link")).to_have_text(["hero", yard.get_page(page_id=pages["a"]).name])
