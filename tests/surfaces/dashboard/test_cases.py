"""Adding and editing a case, and making one from a result."""

import html
import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import serious_findings, sign_in
from tests.support.visitor import Visitor
from tests.support.yard import recorded_suite

ODD_NAME = "why/not? <b>#1</b>"


def cases(yard):
    return {case.name: case for case in yard.get_eval_suite(suite_slug="support").cases}


@pytest.mark.slow
def test_a_person_adds_a_case_edits_it_and_makes_another_from_a_result(tab, yard, url, key):
    run = yard.run(recorded_suite({"refund": "yes, <i>today</i>"}))
    tab.set_viewport_size({"width": 390, "height": 800})
    sign_in(tab, f"{url}/suites/support/cases", key)
    save = tab.get_by_role("button", name="Save the case")
    tab.get_by_role("link", name="Add a case").click()
    tab.get_by_label("Name").fill(ODD_NAME)
    tab.get_by_label("Input").fill("Two\nlines")
    tab.get_by_label(re.compile("^Checks")).fill("- type: nonsense")
    save.click()
    expect(tab.get_by_role("alert")).to_contain_text("nonsense")
    tab.get_by_label(re.compile("^Checks")).fill("- {type: contains, value: days}")
    save.click()

    tab.locator("summary", has_text=ODD_NAME).click()
    tab.get_by_role("link", name="Edit this case").click()
    tab.get_by_label("Critical").check()
    save.click()
    expect(tab.get_by_text("at revision 3")).to_be_visible()
    added = cases(yard)[ODD_NAME]
    assert (added.input, added.checks[0].value, added.critical) == ("Two\nlines", "days", True)

    tab.goto(f"{url}/runs/{run.id}?case=refund")
    tab.get_by_role("link", name="Make a case from this").click()
    tab.get_by_label("This is right").check()
    assert (tab.evaluate("document.documentElement.scrollWidth"), serious_findings(tab)) == (390, [])
    save.click()
    expect(tab.get_by_text("at revision 4")).to_be_visible()
    made = cases(yard)["refund-2"]
    assert (made.input, made.expected, made.checks[0].value) == ("refund?", "yes, <i>today</i>", "yes")


def test_an_edit_changes_only_what_was_edited_and_shows_a_colleagues(yard, model, url, key):
    rich = {
        "name": "rich",
        "input": "\nA\r\nB",
        "expected": "C",
        "rubric": [{"criterion": "Polite", "weight": 3, "required": True}],
        "vars": {"plan": "no", "seats": 2},
        "files": [{"name": "a.txt", "data": "aGk="}],
        "user": {"replies": [{"say": "Yes"}]},
    }
    yard.apply_eval_suite(**recorded_suite({"rich": "yes"}) | {"cases": [rich]})
    person, before = Visitor(url, key), cases(yard)["rich"]
    page = person.text("/suites/support/case?name=rich")
    shown = re.findall(r'<textarea name="(\w+)".*?>\n(.*?)</textarea>', page, re.S)
    shown += re.findall(r'name="(name|editing|seen)" value="(.*?)"', page)
    form = {name: html.unescape(text).replace("\n", "\r\n") for name, text in shown}

    assert person.submit("/suites/support/case", **form | {"name": "renamed", "expected": ""}).status == 303
    assert cases(yard) == {"renamed": before.model_copy(update={"name": "renamed", "expected": None})}
    late = person.submit("/suites/support/case", **form | {"input": "Mine"})
    assert (late.status, b"It has been removed" in late.data, b"Mine</textarea>" in late.data) == (409, True, True)
