"""Writing a lens and the principles."""

import json

from tests.support.browser import serious_findings, sign_in
from tests.support.lenses import objecting, page_experiment

RUBRIC = "Find <b>fees</b>.\n</textarea>And say so."


def when_done(tab, target):
    """On a busy machine the job may outlast the request."""
    again = tab.get_by_text("Check again")
    target.or_(again).wait_for(timeout=90_000)
    while not target.count():
        again.click()
        target.or_(again).wait_for()


def test_a_person_drafts_saves_and_back_tests_a_lens(yard, model, url, key, tab):
    page_experiment(yard, a="<p>Plus &lt;fees&gt;</p>")
    model.script = lambda call: json.dumps({"slug": "fees", "role": "defect", "rubric": RUBRIC, "personas": []})
    tab.set_viewport_size({"width": 360, "height": 800})
    sign_in(tab, f"{url}/lenses/write", key)
    tab.get_by_label("Start from a description").fill("Hidden fees")
    tab.get_by_role("button", name="Draft it").click()
    when_done(tab, tab.get_by_text("A model drafted this"))
    assert serious_findings(tab) == []

    model.script = objecting(fees="Plus <fees>")
    tab.get_by_role("button", name="Save and back-test").click()
    tab.get_by_text("Saved.").wait_for()
    assert (yard.get_lens(judge_slug="fees").rubric, serious_findings(tab)) == (RUBRIC, [])
    tab.get_by_role("link", name="See its back-test").click()
    when_done(tab, tab.locator("q"))
    assert tab.locator("q").inner_text() == "Plus <fees>"
    assert (tab.evaluate("document.documentElement.scrollWidth"), serious_findings(tab)) == (360, [])


def test_a_refused_form_keeps_what_was_typed(yard, url, key, tab):
    sign_in(tab, f"{url}/lenses", key)
    tab.get_by_label("What every lens reviews against").fill("Be plain.")
    tab.get_by_label("Outside origins").fill("crm")
    tab.get_by_role("button", name="Save principles").click()
    assert "origin with no path" in tab.get_by_role("alert").inner_text()
    tab.get_by_label("Outside origins").fill("")
    tab.get_by_role("button", name="Save principles").click()
    tab.get_by_text("Saved.").wait_for()
    assert yard.get_judge_principles().text == "Be plain."

    tab.get_by_role("link", name="Write a lens").click()
    tab.get_by_label("Slug").fill("renters")
    tab.get_by_label("Role").select_option("panel")
    tab.get_by_label("Rubric").fill("Books a tour.")
    tab.get_by_role("button", name="Save").click()
    assert "needs at least one" in tab.get_by_role("alert").inner_text()
    tab.get_by_label("Personas").fill("Renter | 3 | Moving soon")
    tab.get_by_role("button", name="Save").click()
    tab.get_by_role("link", name="Edit renters").click()
    assert tab.get_by_label("Personas").input_value() == "Renter | 3 | Moving soon"
    tab.get_by_role("button", name="Remove this lens").click()
    tab.get_by_role("heading", name="Remove renters?").wait_for()
    before = yard.get_lens(judge_slug="renters")
    tab.get_by_role("button", name="Remove it").click()
    tab.get_by_role("heading", name="Removed renters").wait_for()
    assert len(yard.list_lenses().lenses) == 7
    tab.get_by_role("button", name="Put it back").click()
    tab.get_by_text("Saved.").wait_for()
    assert yard.get_lens(judge_slug="renters") == before
