"""The labelling queue, in a real Chromium."""

import re

from playwright.sync_api import expect

from tests.support.browser import serious_findings, sign_in
from tests.support.labels import draw, judged_run, rescore, truth
from tests.support.yard import recorded_suite

FORM_ID = r'name="once" value="\w+"'


def press(tab, key):
    with tab.expect_navigation():
        tab.keyboard.press(key)


def fits(tab):
    return tab.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_sample_is_labelled_by_keyboard_and_reported_on_the_run_page(tab, yard, model, url, key):
    run = judged_run(yard, model)
    sign_in(tab, f"{url}/runs/{run.id}", key)
    with tab.expect_navigation():
        tab.get_by_role("link", name="Label a random sample").press("Enter")
    case = tab.locator("#drawn").inner_text()
    press(tab, "f" if truth(case) == "pass" else "p")
    press(tab, "c")
    (label,) = yard.list_eval_labels(run_id=run.id).labels
    assert (label.case, label.label, len(label.history)) == (case, truth(case), 2)

    tab.dispatch_event("body", "keydown", {"key": "p", "repeat": True})
    press(tab, "u")
    expect(tab.get_by_text("2 of 30 labelled")).to_be_visible()
    expect(tab.get_by_role("form", name="The last answer")).to_contain_text("Unsure")
    assert serious_findings(tab) == []

    draw(yard, run.id, 28)
    press(tab, "p")
    expect(tab.get_by_role("alert")).to_contain_text("not recorded")
    rescore(yard, run.id, judge_model="anthropic/careful")
    tab.get_by_role("link", name="See the report").click()
    section = tab.get_by_role("region", name="Labels")
    for text in ("73.3%", "Corrected (an estimate)", "1 unsure label", "anthropic/careful agrees better"):
        expect(section).to_contain_text(text)
    assert serious_findings(tab) == []
    tab.set_viewport_size({"width": 360, "height": 740})
    assert fits(tab)


def test_the_page_is_the_same_whatever_the_verdict(tab, yard, model, url, key):
    lenient = judged_run(yard, model, names=["sly-0"])
    careful = rescore(yard, lenient.id, judge_model="anthropic/careful")
    assert (lenient.passed, careful.passed) == (True, False)
    sign_in(tab, url, key)
    first, second = (tab.goto(f"{url}/runs/{run.id}/label").text().replace(run.id, "") for run in (lenient, careful))
    assert "an-answer-that-is-sly" in first
    assert re.sub(FORM_ID, "", first) == re.sub(FORM_ID, "", second)
    expect(tab.get_by_role("complementary")).to_have_count(0)


def test_markup_stays_text_and_the_queue_fits_a_phone(tab, yard, url, key):
    name, output = 'a "b" <i>/?#', "<img src=x> {{ 7 * 7 }} " + "long" * 2_000
    run = yard.run(recorded_suite({name: output}))
    tab.set_viewport_size({"width": 360, "height": 740})
    sign_in(tab, f"{url}/runs/{run.id}/label", key)
    expect(tab.get_by_text(output)).to_be_visible()
    expect(tab.get_by_role("button", name="Pass")).not_to_be_in_viewport()  # The output is read first.
    assert fits(tab)
    tab.get_by_role("button", name="Pass").click()
    expect(tab.get_by_text("Every output is labelled")).to_be_visible()
    assert yard.list_eval_labels(run_id=run.id).labels[0].case == name
