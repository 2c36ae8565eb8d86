"""A person's decision on a version, and production's baselines."""

import re

from playwright.sync_api import expect

from tests.features.builders import by_hand, http_suite
from tests.support.browser import serious_findings, sign_in
from tests.support.loopback import Loopback
from tests.support.releases import gate, promote, run, ship, too_few_draws
from tests.support.server import served
from tests.support.visitor import Visitor

FIRST, SECOND = "/agents/bot/versions/1", "/agents/bot/versions/2"


def lacking(page, *texts):
    words = " ".join(re.sub("<[^>]+>", " ", page).split())
    return [text for text in texts if text not in words]


def test_a_first_approval_shows_what_it_is_and_what_measuring_takes_and_does_not_wait_for_that(yard, key):
    with Loopback(lambda request: {"output": "yes" if request.json["input"] == "a" else "no"}) as agent:
        yard.run(http_suite(agent, "ab"), agent_label="spring", commit_sha="c0ffee" * 6 + "abcd")
        with served(by_hand(yard).services) as url:
            person = Visitor(url, key)
            shown = ("Label spring", "Commit c0ffeec0ffee", "Runs as", "Cases passed 1 of 2", "up to 8 calls")
            assert lacking(person.text(SECOND), *shown) == []
            token = person.field(SECOND, "reviewed")
            assert person.submit(SECOND, reviewed=token, budget_usd="-1").status == 400
            assert person.submit_twice(SECOND, reviewed=token, budget_usd="2") == [303, 303]
            assert lacking(person.text("/agents/bot"), "Being measured", "Follow the measurement") == []
    [baseline] = yard.get_agent_overview(agent_key="bot").baselines
    assert yard.get_eval_run(run_id=baseline.measurement_id).budget_usd == 2
    assert len(yard.list_promotions(agent_key="bot").promotions) == 1


def test_only_a_person_measures_production_again_and_two_clicks_measure_once(yard, url, key):
    with Loopback(lambda request: {"output": "yes"}) as agent:
        yard.run(http_suite(agent))
        [before] = promote(yard, 1).baselines
        person = Visitor(url, key)
        assert lacking(person.text("/agents/bot"), "Measured 2 draws of each case", "up to 5 calls") == []
        form = {name: person.field("/agents/bot", name) for name in ("suite", "version", "once")}
        assert Visitor(url, yard.create_key(name="ci").key).submit("/agents/bot", **form).status == 403
        assert person.submit("/agents/bot", **form | {"version": 2}).status == 409
        [address] = {person.submit("/agents/bot", **form).headers["Location"] for _ in range(2)}
        yard.results(address.rpartition("/")[2])
        [after] = yard.get_production(agent_key="bot").baselines
        assert (before.by, after.by, f"/runs/{after.measurement_id}") == ("owner", "reviewer", address)
        yard.run("s", agent_label="next")
    assert "cannot be measured again, since a newer version has taken its address" in person.text("/agents/bot")


def test_a_decline_is_shown_and_a_page_that_was_open_before_it_approves_nothing(yard, url, key):
    run(yard, "a")
    yard.request_promotion(agent_key="bot", version=1)
    person, other = Visitor(url, key), Visitor(url, yard.create_key(name="ana", person=True).key)
    token = person.field(FIRST, "reviewed")
    assert other.submit_twice(f"{FIRST}/decline", reason="Too rude") == [303, 303]
    late = person.submit(f"{FIRST}/decline", reason="Too slow")
    assert (late.status, lacking(late.data.decode(), "Nothing was declined", "Too slow")) == (404, [])
    refused = person.submit(FIRST, reviewed=token)
    assert (refused.status, lacking(refused.data.decode(), "ana has declined", "despite the decline")) == (409, [])
    yard.request_promotion(agent_key="bot", version=1)
    for path in ("/", "/agents/bot", FIRST):
        assert lacking(person.text(path), "Declined by ana", "Too rude") == [], path


def test_a_newer_release_closes_a_request_and_going_back_is_called_a_rollback(yard, url, key):
    run(yard, "a")
    yard.request_promotion(agent_key="bot", version=1)
    yard.run("support", agent_label="next")
    promote(yard, 2)
    person = Visitor(url, key)
    assert "Waiting for approval" not in person.text("/")
    assert lacking(person.text(FIRST), "Roll back to version 1?", "Version 2 was promoted. That closed") == []
    person.submit(FIRST, reviewed=person.field(FIRST, "reviewed"), replaces=2)
    assert lacking(person.text("/agents/bot"), "Version 1 replaced version 2 Rollback") == []


def test_home_pages_through_the_requests_newest_first(yard, url, key):
    for version in range(1, 13):
        yard.save_agent(agent={"key": "bot", "kind": "recorded", "outputs": {"a": str(version)}})
        yard.request_promotion(agent_key="bot", version=version)
    person = Visitor(url, key)
    first = person.text("/")
    second = person.text(re.search('rel="next" href="(.*?)"', first)[1])
    assert re.findall(r"<strong>bot version (\d+)", first + second) == [str(n) for n in range(12, 0, -1)]


def test_an_automations_change_is_accepted_alone_or_by_approving(yard, url, key):
    ship(yard, "abc")
    robot, person = yard.as_(holder="automation", name="ci"), Visitor(url, key)
    run(robot, "ab")
    assert lacking(person.text(SECOND), "until a person accepts", "was removed By ci", "Accept and approve") == []
    assert "Changes to accept" in person.text("/agents/bot")
    assert person.submit(f"{SECOND}/accept", reviewed="stale").status == 409
    token = person.field(SECOND, "reviewed")
    assert person.submit_twice(f"{SECOND}/accept", reviewed=token) == [303, 303]
    assert (gate(yard).allowed, gate(yard).production_version) == (True, 1)
    run(robot, "a")
    third = "/agents/bot/versions/3"
    assert person.submit(third, reviewed=person.field(third, "reviewed"), replaces=1).status == 303
    assert yard.get_production(agent_key="bot").version == 3


def test_recorded_outputs_in_place_of_an_agent_are_pointed_out(yard, url, key):
    with Loopback(lambda request: {"output": "yes"}) as agent:
        yard.run(http_suite(agent))
    run(yard, "a", slug="s")
    assert "No agent was called" in Visitor(url, key).text(SECOND)


def test_undecided_cases_are_waived_and_the_ticks_survive_back_and_a_refusal(tab, yard, url, key):
    too_few_draws(yard)
    yard.request_promotion(agent_key="bot", version=2)
    tab.set_viewport_size({"width": 390, "height": 800})
    sign_in(tab, f"{url}/agents/bot", key)
    expect(tab.get_by_text("Gate cannot tell")).to_be_visible()
    tab.get_by_role("link", name="Review version 2").click()
    for text in ("The gate cannot tell", "May have broken: 'a' (1 of 1 before, 0 of 1 now)", "--waive CASE"):
        expect(tab.get_by_role("main")).to_contain_text(text)
    tab.get_by_role("checkbox", name="support/b").check()
    tab.get_by_label("Reason").fill("It varies.")
    tab.get_by_role("link", name="See what changed in a").click()
    tab.wait_for_url("**/compare/case*")
    tab.go_back()
    expect(tab.locator("[name=waive]:checked")).to_have_value("support/b")
    for box in tab.get_by_role("checkbox").all():
        box.check()
    yard.decline_promotion(agent_key="bot", version=2, reason="Too risky")
    tab.get_by_role("button", name="Waive and approve").click()
    expect(tab.get_by_role("alert")).to_contain_text("Too risky")
    expect(tab.locator("[name=waive]:checked")).to_have_count(6)
    assert tab.evaluate("document.documentElement.scrollWidth") == 390
    assert serious_findings(tab) == []
    tab.get_by_role("button", name="Waive and approve despite the decline").dblclick()
    expect(tab.get_by_text("Version 2 replaced version 1")).to_be_visible()
    promotion = yard.list_promotions(agent_key="bot").promotions[0]
    assert (len(promotion.waived), promotion.reason) == (6, "It varies.")
