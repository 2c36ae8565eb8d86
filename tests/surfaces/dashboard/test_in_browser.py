"""A person's paths through the dashboard, in a real Chromium."""

import re
import subprocess
import sys

from playwright.sync_api import expect

from tests.features.builders import RUBRIC, Hold, http_suite
from tests.support.browser import serious_findings, sign_in
from tests.support.loopback import Loopback
from tests.support.yard import recorded_suite

MARKUP = "no <script>document.title = 'ran'</script><img src=x> {{ 7 * 7 }}"
ODD_NAME = "refunds/why? #1 & <b>more</b>"


def two_versions(yard):
    """Version 1 is in production. Version 2 fixes one case and breaks another, and asks to ship."""
    yard.run(recorded_suite({ODD_NAME: "yes indeed", "b": "no", "c": "yes"}))
    yard.promote_agent(agent_key="bot", version=1)
    run = yard.run(recorded_suite({ODD_NAME: MARKUP, "b": "yes", "c": "yes"}))
    yard.as_(name="ci", holder="automation").request_promotion(agent_key="bot", version=2, note=MARKUP)
    return run


def test_the_link_that_serve_prints_signs_the_owner_in_once(tab):
    argv = [sys.executable, "-m", "evalyard", "serve", "--port", "0", "--no-schedule"]
    with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as server:
        try:
            link = next(line.strip() for line in server.stderr if "/sign-in?link=" in line)
            tab.goto(link)
            assert serious_findings(tab) == []
            tab.get_by_role("button", name="Sign in").press("Enter")
            expect(tab.get_by_text("Nothing has been checked yet")).to_be_visible()
            assert tab.evaluate("document.cookie") == ""
            tab.get_by_role("button", name="Sign out").click()
            tab.get_by_label("API key").wait_for()
            tab.goto(link)
            tab.get_by_role("button", name="Sign in").click()
            expect(tab.get_by_role("alert")).to_contain_text("has been used")
        finally:
            server.terminate()


def test_a_run_is_started_followed_live_and_read(tab, yard, model, url, key):
    hold = Hold("late")
    with Loopback(hold) as agent:
        suite = http_suite(agent, ["early", "nope", "late"])
        yard.apply_eval_suite(**suite, defaults={"rubric": RUBRIC})
        sign_in(tab, f"{url}/suites/s", key)
        try:
            tab.get_by_role("button", name="Run", exact=True).click()
            expect(tab.get_by_text("of 3 cases done")).to_be_visible()
            assert serious_findings(tab) == []
        finally:
            hold.release.set()
        expect(tab.get_by_role("heading", level=1)).to_contain_text("Failed")
    assert yard.list_eval_runs().runs[0].triggered_by == "manual"
    results = tab.locator("main details")
    expect(results.locator("summary strong")).to_have_text(["nope", "early", "late"])
    tab.get_by_role("searchbox").fill("LATE")
    tab.keyboard.press("Enter")
    expect(results).to_have_count(1)
    results.locator("summary").press("Enter")
    expect(results.get_by_text("Is helpful").last).to_be_visible()
    assert serious_findings(tab) == []


def test_a_comparison_leads_to_a_diff_in_which_markup_stays_text(tab, yard, url, key):
    run = two_versions(yard)
    sign_in(tab, f"{url}/compare", key)
    expect(tab.get_by_role("heading", name="1 case regressed, 1 fixed")).to_be_visible()
    tab.get_by_role("link", name="Regressed 1").click()
    expect(tab.locator("tbody tr")).to_have_count(1)
    tab.get_by_role("link", name=ODD_NAME).click()
    expect(tab.locator("del")).to_have_text("yes indeed")
    expect(tab.locator("ins")).to_have_text(MARKUP)
    assert serious_findings(tab) == []
    for address in (tab.url, f"{url}/runs/{run.id}", f"{url}/agents/bot/versions/2"):
        tab.goto(address)
        assert MARKUP in tab.locator("main").text_content()
        assert tab.locator("main :is(script, img, b)").count() == 0


def test_a_regression_ships_only_when_a_person_waives_it(tab, yard, url, key):
    two_versions(yard)
    sign_in(tab, url, key)
    tab.get_by_role("link", name="Review bot version 2").click()
    waiver, approve = tab.get_by_role("checkbox"), tab.get_by_role("button", name="Waive and approve")
    expect(waiver).not_to_be_checked()
    approve.click()
    tab.get_by_label("Reason").fill("The policy changed.")
    waiver.check()
    waiver.press("Enter")
    assert serious_findings(tab) == []
    assert yard.get_production(agent_key="bot").version == 1
    approve.click()
    expect(tab.get_by_text("Version 2 replaced version 1")).to_be_visible()
    promotion = yard.list_promotions(agent_key="bot").promotions[0]
    assert (promotion.by, promotion.waived[0].case, promotion.reason) == ("reviewer", ODD_NAME, "The policy changed.")


def test_every_page_fits_a_phone_and_has_no_serious_finding(tab, yard, url, key):
    run = two_versions(yard)
    yard.run(recorded_suite({"long" * 50: "x" * 3_000}, slug="s" * 100, key="k" * 100))
    tab.set_viewport_size({"width": 390, "height": 800})
    sign_in(tab, url, key)
    listed = [link.get_attribute("href") for link in tab.get_by_label("Main").locator("a").all()]
    suite = "/suites/support"
    for path in [*listed, suite, f"{suite}/cases", f"{suite}/revisions", f"/runs/{run.id}", "/agents/bot"]:
        assert tab.goto(url + path).ok, path
        assert not re.search(r"\bNone\b", tab.locator("main").text_content()), path
        assert tab.evaluate("document.documentElement.scrollWidth") == 390, path
        assert serious_findings(tab) == [], path
