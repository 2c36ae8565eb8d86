"""A form that is sent twice is acted on once, and both requests get the same answer."""

import re
import time
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta
from importlib.resources import files

import pytest
from playwright.sync_api import expect

from evalyard.core.errors import StillWorking
from evalyard.features.evals.audits.operations import audit_eval_run
from evalyard.features.platform.orgs import sessions
from evalyard.features.platform.orgs.submissions import LIFETIME, FormReceipt
from evalyard.surfaces.rest.api import build_api
from tests.features.builders import RUBRIC, by_hand
from tests.support.erasure import PERSON, holders
from tests.support.model_server import verdict
from tests.support.server import served
from tests.support.visitor import Visitor
from tests.support.yard import OWNER, recorded_suite

CLICK_TWICE = "button => { button.click(); setTimeout(() => button.click(), 100) }"


def receipts(yard):
    return list(yard.services.records().query(FormReceipt, "form-receipts"))


def advance(yard, by):
    now = yard.services.clock
    object.__setattr__(yard.services, "clock", lambda: now() + by)


@pytest.mark.slow
def test_double_clicks_under_latency_act_once_and_report_what_happened(tab, yard, model):
    api, posts = build_api(yard.services), []

    def slow(event, *rest):
        """The first request has done its work, and its reply is on the way, when the second is sent."""
        reply = api(event, *rest)
        if event["requestContext"]["http"]["method"] == "POST":
            posts.append(event["rawPath"])
            time.sleep(0.25)
        return reply

    def double_click(name, then):
        tab.get_by_role("button", name=name, exact=True).evaluate(CLICK_TWICE)
        expect(tab.get_by_text(then).first).to_be_visible()
        expect(tab.get_by_role("alert")).to_have_count(0)

    yard.apply_eval_suite(**recorded_suite({"a": "yes", "b": "yes"}, defaults={"rubric": RUBRIC}))
    with served(yard.services, slow) as url:
        link = sessions.new_link(yard.services.records(), OWNER, yard.ctx.now())
        tab.goto(f"{url}/sign-in?link={link}&next=/suites/support")
        double_click("Sign in", "Revision 1")
        double_click("Run", "Cases passed")
        (run,) = yard.list_eval_runs().runs

        tab.get_by_role("button", name="Audit this run").click()
        before = len(model.calls)
        double_click("Start the audit", "Audit again")
        assert yard.services.workflows.wait(60)
        assert 0 < len(model.calls) - before == yard.get_eval_audit(run_id=run.id).model_calls

        tab.goto(f"{url}/runs/{run.id}/label")
        double_click("Pass", "1 of 2 labelled")
        tab.goto(f"{url}/runs/{run.id}")
        tab.get_by_role("button", name="Rescore").evaluate(CLICK_TWICE)
        expect(tab).not_to_have_url(f"{url}/runs/{run.id}")
        assert yard.services.workflows.wait(60)
        assert len(yard.list_eval_runs().runs) == 2

        yard.request_promotion(agent_key="bot", version=1)
        tab.goto(f"{url}/agents/bot/versions/1")
        double_click("Decline", "Declined")
        tab.goto(f"{url}/agents/bot/versions/1")
        double_click("Approve despite the decline", "Production's baselines")
        assert len(yard.list_promotions(agent_key="bot").promotions) == 1

        model.script = lambda call: "No verdict."
        errored = yard.run(recorded_suite({"c": "yes"}, "other", "clerk", defaults={"rubric": RUBRIC}))
        model.script, before = lambda call: verdict(call, 5), len(model.calls)
        tab.goto(f"{url}/runs/{errored.id}")
        double_click("Retry errors", "100%")
        assert len(model.calls) - before == 1
        double_click("Sign out", "API key")
    assert len(posts) > len(set(posts)), "No second click reached the server."


def test_the_second_half_of_a_double_click_presses_nothing_on_the_next_page(tab, yard, url, key):
    run = yard.run(recorded_suite({"a": "yes", "b": "yes"}))
    tab.goto(f"{url}/runs/{run.id}/label")
    tab.get_by_label("API key").fill(key)
    with tab.expect_navigation():
        tab.keyboard.press("Enter")
    tab.get_by_role("button", name="Pass").hover()
    tab.mouse.down(click_count=2)
    tab.mouse.up(click_count=2)
    tab.get_by_role("button", name="Fail").click()
    expect(tab.get_by_text("1 of 2 labelled")).to_be_visible()
    assert [one.label for one in yard.list_eval_labels(run_id=run.id).labels] == ["fail"]


def test_requests_at_the_same_moment_start_one_run_and_a_fresh_page_starts_another(yard, url, key):
    run, person = yard.run(recorded_suite({"a": "yes"})), Visitor(url, key)
    form, path = person.form(), f"/runs/{run.id}/rescore"
    with ThreadPoolExecutor(8) as pool:
        (address,) = set(pool.map(lambda _: person.send(path, form).headers["Location"], range(8)))
    yard.results(address.rpartition("/")[2])
    assert len(yard.list_eval_runs().runs) == 2
    assert person.submit(path).headers["Location"] != address


def test_a_form_that_changes_the_session_is_answered_again_and_a_page_is_not_shown_after_it(yard, url):
    yard.create_org(slug="acme")
    staff = Visitor(url, yard.create_key(name="s", staff=True, person=True).key)
    assert staff.submit_twice("/settings/org", org="acme") == [303, 303]
    asked = staff.form(days="30")
    assert staff.send("/settings/prune", asked).status == 200
    leaving = staff.form()
    assert [staff.send("/sign-out", leaving).headers["Location"] for _ in range(2)] == ["/sign-in"] * 2
    assert staff.send("/settings/prune", asked).headers["Location"] == "/sign-in?unsent=1"


def test_a_link_signs_in_only_the_page_that_sent_it_first(yard, url):
    link = sessions.new_link(yard.services.records(), OWNER, yard.ctx.now())
    ours, anothers = ({"link": link, "once": Visitor(url).field("/sign-in", "once")} for _ in range(2))
    first, second = Visitor(url), Visitor(url)
    assert [first.send("/sign-in", ours).status, second.send("/sign-in", ours).status] == [303, 303]
    assert first.cookie == second.cookie
    assert Visitor(url).send("/sign-in", anothers).status == 401
    assert (len(receipts(yard)), holders(first.cookie.partition("=")[2]), holders(link)) == (1, [], [])


def test_a_receipt_holds_nothing_readable_and_lapses(yard, url, key):
    person = Visitor(url, key)
    form = person.form(github_repository=PERSON)
    first, second = (person.send("/settings", form) for _ in range(2))
    assert (first.status, PERSON.encode() in first.data, first.data, holders()) == (400, True, second.data, [])
    advance(yard, timedelta(seconds=10))
    assert person.send("/settings", form).data != first.data  # A refusal is tried again.
    person.submit("/settings", github_repository="a/b")
    advance(yard, LIFETIME)
    person.submit("/settings", github_repository="a/c")
    assert len(receipts(yard)) == 1


@pytest.mark.parametrize("damage", [lambda sealed: sealed[:-1] + bytes([sealed[-1] ^ 1]), lambda sealed: sealed[:3]])
def test_a_receipt_that_was_altered_is_neither_shown_nor_acted_on_again(yard, url, key, damage):
    run, person = yard.run(recorded_suite({"a": "yes"})), Visitor(url, key)
    form, path, earlier = person.form(), f"/runs/{run.id}/rescore", {one.id for one in receipts(yard)}
    yard.results(person.send(path, form).headers["Location"].rpartition("/")[2])
    (receipt,) = [one for one in receipts(yard) if one.id not in earlier]
    yard.services.records().save(receipt.changed(outcome=b64encode(damage(b64decode(receipt.outcome))).decode()))

    again = person.send(path, form)
    assert (again.status, b"outcome is damaged" in again.data, len(yard.list_eval_runs().runs)) == (409, True, 2)


def test_every_form_that_posts_has_the_shared_fields():
    for template in (files("evalyard.surfaces.dashboard") / "templates").iterdir():
        for form in re.findall(r'<form[^>]*method="post".*?</form>', template.read_text(), re.S):
            assert re.search(r"csrf\(\)|which\(|visit\.form_fields", form), template.name


def test_a_confirmation_that_outlives_its_receipt_asks_again(yard, url, key):
    suite, person, path = recorded_suite({"a": "yes"}), Visitor(url, key), "/suites/support/delete"

    def confirmation(page):
        asking = page.data.decode().partition("<main")[2]
        return dict(re.findall(r'name="(\w+)" value="(.*?)"', asking))

    yard.apply_eval_suite(**suite)
    form = confirmation(person.submit(path))
    assert b"Deleted 1 suite" in person.send(path, form).data
    yard.apply_eval_suite(**suite)
    advance(yard, LIFETIME)
    reloaded = person.send(path, form)
    assert (b"nothing was deleted" in reloaded.data, yard.get_eval_suite(suite_slug="support").case_count) == (True, 1)
    assert b"Deleted 1 suite" in person.send(path, confirmation(reloaded)).data


def test_a_second_tab_starts_no_audit_beside_one_that_is_going(yard, key):
    run, stalled = yard.run(recorded_suite({"a": "yes"})), by_hand(yard)
    with pytest.raises(StillWorking) as first:
        audit_eval_run.invoke(replace(stalled.ctx, request_seconds=0), {"run_id": run.id})
    with served(stalled.services) as url:
        assert Visitor(url, key).submit(f"/runs/{run.id}/audit").status == 409
    assert stalled.get_eval_audit(run_id=run.id).id == first.value.job_id
