"""Experiments and the activity feed, in a real Chromium at a phone's width."""

from playwright.sync_api import expect

from evalyard.features.judging.experiments.lookup import find_experiment, find_variant
from tests.support.browser import serious_findings, sign_in
from tests.support.feed import raised
from tests.support.tournaments import experiment

MARKUP = "<img src=x>"


def assert_sound(tab):
    assert serious_findings(tab) == []
    assert tab.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_choice_is_asked_answered_and_shown_in_the_ranking(tab, yard, url, key):
    experiment(yard, {"plain": "Flats by the water", "marked": MARKUP}, slug="hero/a b")
    yard.record_measurement(slug="hero/a b", variant_key="plain", value=0.031, sample_size=2_000)
    raised(yard, "The form is hidden", priority="high", points=[{"judge": "form", "text": "Covered", "quote": "Send"}])
    tab.set_viewport_size({"width": 390, "height": 844})
    sign_in(tab, f"{url}/experiments", key)
    tab.get_by_role("link", name="hero/a b").click()
    expect(tab.get_by_text("No comparisons yet")).to_be_visible()
    tab.get_by_role("button", name="Ask for a choice").click()
    expect(tab.get_by_text(MARKUP)).to_be_visible()

    tab.get_by_role("navigation", name="Main").get_by_role("link", name="Activity").click()
    expect(tab.locator("article h2")).to_have_text(["The form is hidden", "Which variant of hero/a b is best?"])
    expect(tab.locator("input:checked")).to_have_count(0)
    assert_sound(tab)
    tab.get_by_role("button", name="Dismiss").first.click()
    expect(tab.locator("article")).to_have_count(1)
    tab.get_by_label("marked").check()
    tab.get_by_role("button", name="Choose").click()
    expect(tab.get_by_text("reviewer chose marked")).to_be_visible()

    tab.get_by_role("link", name="See the experiment").click()
    expect(tab.locator("tbody th").first).to_have_text("1. marked Preferred")
    expect(tab.get_by_text("0.031")).to_be_visible()
    assert_sound(tab)


def test_a_variant_shows_why_it_was_screened_out_and_the_comments_on_it(tab, yard, url, key):
    experiment(yard, {"plain": "Flats by the water"}, live=False)
    records = yard.ctx.records
    variant = find_variant(records, find_experiment(records, "hero"), "plain")
    records.save(variant.changed(status="screened_out", status_reason="form: Covered", comments=[f"taste: {MARKUP}"]))
    tab.set_viewport_size({"width": 390, "height": 844})
    sign_in(tab, f"{url}/experiments/show?slug=hero", key)
    expect(tab.get_by_text("Screened out by a trusted judge. form: Covered")).to_be_visible()
    expect(tab.get_by_text(f"taste: {MARKUP}")).to_be_visible()
    assert_sound(tab)
