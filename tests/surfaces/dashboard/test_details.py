"""The navigation, searches and small values, as a reader meets them."""

from playwright.sync_api import expect

from tests.features.builders import by_hand, script
from tests.support.browser import sign_in
from tests.support.erasure import post_lead
from tests.support.server import served
from tests.support.tournaments import experiment, larger_number, offers
from tests.support.yard import recorded_suite


def test_the_navigation_is_grouped_an_empty_area_says_how_to_start_and_no_chat_takes_room(tab, show):
    show("/")
    groups = tab.get_by_role("navigation", name="Main").get_by_role("group")
    assert {one.get_attribute("aria-label"): one.get_by_role("link").all_inner_texts() for one in groups.all()} == {
        "May it ship?": ["Suites", "Runs", "Compare", "Agents"],
        "Does it work?": ["Sessions", "Pages"],
        "Can the judges be believed?": ["Judges", "Lenses", "Experiments", "Activity"],
    }
    expect(tab.get_by_role("complementary")).to_have_count(0)
    for area in ("", "suites", "runs", "compare", "agents", "sessions", "pages", "judges", "experiments", "activity"):
        expect(show(f"/{area}").locator(".empty :is(a, pre, code)").first).to_be_visible()


def test_a_search_forgives_spaces_reads_reasons_and_drops_the_counts_that_it_makes_wrong(yard, show):
    curt = script("return {passed: ctx.output != 'no', score: 5, reasoning: ctx.output == 'no' ? 'Too curt' : 'Fine'}")
    page = show(f"/runs/{yard.run(recorded_suite({'a': 'yes', 'b': 'no'}, defaults={'evaluators': [curt]})).id}")
    tabs = page.get_by_role("navigation", name="Results").get_by_role("link")
    expect(tabs).to_have_text(["All 2", "Failed 1", "Errored 0", "Passed 1"])
    expect(page.get_by_text("CLI or API, by owner")).to_be_visible()
    page.get_by_role("searchbox").fill("too\tcurt ")
    page.get_by_role("searchbox").press("Enter")
    expect(tabs).to_have_text(["All", "Failed", "Errored", "Passed"])
    expect(page.locator(".fold > summary strong")).to_have_text(["b"])


def test_a_resumed_run_still_counts_what_was_done(tab, yard, key):
    suite = recorded_suite({"a": "yes", "b": "no", "c": ""})
    del suite["agent"]["outputs"]["c"]
    run = yard.run(suite)
    with served(by_hand(yard).services) as url:
        sign_in(tab, f"{url}/runs/{run.id}", key)
        tab.get_by_role("button", name="Retry errors").click()
        expect(tab.get_by_text("2 of 3 cases done")).to_be_visible()


def test_labels_numbers_and_leads_are_shown_whole(yard, show):
    for label in ("a" * 40, "longer-than-twelve"):
        yard.run(recorded_suite({"a": "yes"}), agent_label=label)
    versions = " ".join(show("/suites/support").get_by_role("option").all_inner_texts())
    assert ("· longer-than-twelve" in versions, f"· {'a' * 12}" in versions, "a" * 13 in versions) == (
        True,
        True,
        False,
    )

    experiment(yard, offers(2))
    for variant, value in (("v1", 1_234_567), ("v2", 1_234_569)):
        yard.record_measurement(slug="hero", variant_key=variant, metric_key="clicks", value=value, sample_size=10)
    expect(show("/experiments/show?slug=hero").locator("[data-label=Value]")).to_have_text(["1,234,567", "1,234,569"])

    hosted = yard.deploy_page(name="Alder Court", html="<p>Hi</p>")
    post_lead(yard, hosted.id, rooms=["one", "two"], consent=True)
    page = show("/pages")
    page.get_by_role("link", name="Alder Court").click()
    expect(page.locator("li dd")).to_have_text(["one, two", "Yes"])


def test_one_judges_tab_keeps_the_others(yard, model, show):
    model.script = larger_number
    experiment(yard, offers(2))
    for judge in ("anthropic/one", "anthropic/other"):
        yard.run_pairwise_tournament(slug="hero", criteria="Cheapest", judge_model=judge)
    tabs = show("/experiments/show?slug=hero").get_by_role("navigation", name="Judge").get_by_role("link")
    tabs.last.click()
    expect(tabs.last).to_have_attribute("aria-current", "true")
    expect(tabs).to_have_count(3)
