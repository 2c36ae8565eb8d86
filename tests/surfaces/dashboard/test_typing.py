"""What a person typed survives a refusal, a reload, a new sign-in and a colleague's edit."""

import html
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from tests.features.builders import Hold, http_suite
from tests.support import releases
from tests.support.browser import serious_findings, sign_in
from tests.support.cli import until
from tests.support.labels import draw
from tests.support.lenses import page_experiment
from tests.support.loopback import Loopback
from tests.support.spans import export, turn
from tests.support.visitor import Visitor
from tests.support.yard import recorded_suite


@pytest.mark.slow
def test_an_edit_survives_a_reload_and_does_not_silently_undo_a_colleagues(tab, yard, url, key):
    yard.save_lens(slug="fees", role="defect", rubric="First.")
    sign_in(tab, f"{url}/lenses/write?slug=fees", key)
    rubric = tab.get_by_label("Rubric")
    rubric.fill("Mine.")
    yard.save_lens(slug="fees", role="defect", rubric="Theirs.")
    tab.reload()
    expect(rubric).to_have_value("Mine.")
    tab.get_by_role("button", name="Save", exact=True).click()
    expect(tab.get_by_role("group", name="What is saved now")).to_contain_text("Theirs.")
    expect(rubric).to_have_value("Mine.")
    assert (yard.get_lens(judge_slug="fees").rubric, serious_findings(tab)) == ("Theirs.", [])
    tab.get_by_role("button", name="Save", exact=True).click()
    tab.get_by_text("Saved.").wait_for()
    assert yard.get_lens(judge_slug="fees").rubric == "Mine."

    yard.save_lens(slug="fees", role="defect", rubric="Later.")
    tab.get_by_role("link", name="Edit fees").click()
    tab.wait_for_load_state()
    expect(rubric).to_have_value("Later.")  # What was saved is no longer a draft.
    rubric.fill("A whim.")
    tab.reload()
    tab.get_by_role("button", name="Discard it").click()
    expect(rubric).to_have_value("Later.")


@pytest.mark.slow
def test_approving_after_the_session_has_ended_says_so_and_leads_back_to_the_reason(tab, yard, url, key):
    yard.run(recorded_suite({"a": "yes"}))
    sign_in(tab, f"{url}/agents/bot/versions/1", key)
    tab.wait_for_load_state()
    tab.get_by_label("Reason").fill("Read it all.")
    tab.context.clear_cookies()
    tab.get_by_role("button", name="Approve").click()
    expect(tab.get_by_role("alert")).to_contain_text("session had ended, so nothing was done")
    tab.get_by_label("API key").fill(key)
    tab.get_by_role("button", name="Sign in").click()
    expect(tab.get_by_label("Reason")).to_have_value("Read it all.")
    tab.get_by_role("button", name="Sign out").click()
    tab.get_by_label("API key").wait_for()
    assert tab.evaluate("sessionStorage.length") == 0


@pytest.mark.slow
def test_the_end_of_a_run_leaves_the_chat_and_the_open_result_alone(tab, yard, model, url, key):
    hold = Hold("late")
    with Loopback(hold) as agent:
        yard.apply_eval_suite(**http_suite(agent, ["early", "late"]))
        try:
            run = yard.run_eval_suite(suite_slug="s")
            until(lambda: yard.get_eval_run(run_id=run.id).counts.passed)
            sign_in(tab, f"{url}/runs/{run.id}", key)
            tab.locator("main summary", has_text="early").click()
            tab.get_by_label("Message").fill("Why did")
        finally:
            hold.release.set()
        expect(tab.get_by_text("Cases passed")).to_be_visible()
    expect(tab.locator("main details[open] summary strong")).to_have_text(["early"])
    tab.keyboard.type(" it")
    tab.reload()
    expect(tab.get_by_label("Message")).to_have_value("Why did it")


def test_a_draft_fills_in_only_what_is_blank(yard, model, url, key):
    model.script = lambda call: json.dumps({"slug": "its", "role": "taste", "rubric": "Drafted.", "personas": []})
    person, typed = Visitor(url, key), {"slug": "mine", "role": "compliance", "rubric": "Typed."}
    page = person.submit("/lenses/draft", description="Fees", artifact_kind="landing_page", **typed).data.decode()
    for kept in ('value="mine"', 'value="compliance" selected', "Typed.</textarea>", "Drafted.</pre>"):
        assert kept in page


@pytest.mark.parametrize(
    ("page", "path", "theirs", "mine"),
    [
        ("/lenses", "/lenses/principles", {"text": "Be plain."}, {"text": "Be brief."}),
        ("/settings", "/settings", {"github_repository": "a/b"}, {"github_repository": "c/d"}),
        ("/sessions", "/sessions/settings", {"retention_days": "77"}, {"retention_days": "88"}),
    ],
)
def test_settings_show_a_colleagues_change_beside_what_was_typed(url, key, page, path, theirs, mine):
    person = Visitor(url, key)
    seen = person.field(page, "seen")
    assert person.submit(path, seen=seen, **theirs).status == 303
    refused = person.submit(path, seen=seen, **mine)
    assert refused.status == 409
    assert all(value in refused.data.decode() for value in (*theirs.values(), *mine.values()))


def test_of_people_who_save_at_the_same_moment_all_but_one_are_told(yard, url, key):
    yard.save_lens(slug="fees", role="defect", rubric="First.")
    person = Visitor(url, key)
    lens = {"editing": "fees", "slug": "fees", "role": "defect", "artifact_kind": "landing_page"}
    lens["seen"] = person.field("/lenses/write?slug=fees", "seen")
    forms = [person.form(**lens, rubric=f"Edit {number}.") for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(lambda form: person.send("/lenses/write", form).status, forms))
    assert sorted(statuses) == [303] + [409] * 7
    assert yard.get_lens(judge_slug="fees").rubric == forms[statuses.index(303)]["rubric"]


def test_an_error_page_leads_back_to_the_form(url, key):
    refused = Visitor(url, key).submit("/settings/prune", days="soon", back="/settings")
    assert b'href="/settings">Back to the form' in refused.data


def test_origins_may_be_separated_by_commas(yard, url, key):
    Visitor(url, key).submit("/lenses/principles", origins="https://a.example.com, https://b.example.com,")
    assert yard.get_judge_principles().lead_destinations == ["https://a.example.com", "https://b.example.com"]


def test_asking_for_a_choice_again_keeps_its_question(yard, url, key):
    page_experiment(yard, a="<p>A</p>", b="<p>B</p>")
    person, slug = Visitor(url, key), yard.list_experiments().experiments[0].slug
    person.field(f"/experiments/show?slug={slug}", "slug")
    person.submit("/experiments/ask", slug=slug, question="Which is clearer?")
    assert "Which is clearer?" in person.text(person.submit("/experiments/ask", slug=slug).headers["Location"])


def test_a_person_corrects_their_own_last_label_even_if_it_was_unsure(yard, url, key):
    run, person = yard.run(recorded_suite({"a": "yes", "b": "yes", "c": "yes"})), Visitor(url, key)
    queue = f"/runs/{run.id}/label"
    mine = person.field(queue, "case")
    person.submit(queue, case=mine, label="unsure")
    draw(yard, run.id, 1, lambda case: "pass")
    assert html.unescape(person.field(queue, "case")) == mine
    person.submit(f"/runs/{run.id}/relabel", case=mine, label="fail", note=person.field(queue, "note"))
    assert yard.as_(name="reviewer").get_label_queue(run_id=run.id).previous.label == "fail"


def test_back_shows_what_is_saved_now_and_not_the_text_that_was_sent(tab, yard, show):
    yard.save_lens(slug="fees", role="defect", rubric="First.")
    page = show("/lenses/write?slug=fees")
    tab.wait_for_load_state()
    page.get_by_label("Rubric").fill("Mine.")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_text("Saved.").wait_for()
    tab.wait_for_load_state()
    yard.save_lens(slug="fees", role="defect", rubric="Theirs.")
    tab.go_back()
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_text("Saved.").wait_for()
    assert yard.get_lens(judge_slug="fees").rubric == "Theirs."


def test_saving_again_replaces_a_colleagues_change_though_the_server_trimmed_the_text(tab, yard, show):
    page = show("/settings")
    tab.wait_for_load_state()
    page.get_by_label("Repository").fill("c/d ")
    yard.update_org(github_repository="a/b")
    for answer in ("What is saved now", "Saved."):
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text(answer)).to_be_visible()
        tab.wait_for_load_state()
    assert yard.get_org().github_repository == "c/d"


def test_a_drafted_lens_is_kept_until_it_is_saved(tab, model, show):
    model.script = lambda call: json.dumps({"slug": "its", "role": "taste", "rubric": "Drafted.", "personas": []})
    page = show("/lenses/write")
    tab.wait_for_load_state()
    page.get_by_label("Start from a description").fill("Fees")
    page.get_by_label("Slug").fill("mine")
    page.get_by_role("button", name="Draft it").click()
    page.get_by_text("A model drafted this").wait_for()
    tab.wait_for_load_state()
    show("/lenses/write")
    expect(page.get_by_label("Slug")).to_have_value("mine")
    expect(page.get_by_label("Rubric")).to_have_value("Drafted.")


def test_an_edit_outlives_a_server_that_did_not_answer_and_the_removal_of_its_case(tab, yard, show):
    yard.apply_eval_suite(**recorded_suite({"a": "yes", "b": "yes"}))
    page, long = show("/suites/support/case?name=a"), "A long question. " * 60
    tab.wait_for_load_state()
    typed = page.get_by_label("Input")
    typed.fill(long)
    assert typed.evaluate("box => box.scrollHeight <= box.clientHeight")
    here = tab.url
    tab.route("**/case", lambda route: route.abort())
    with tab.expect_event("framenavigated"):
        page.get_by_role("button", name="Save the case").click()
    yard.remove_eval_case(suite_slug="support", case_name="a")
    assert tab.goto(here).status == 404
    expect(typed).to_have_value(long)


def test_accepting_changes_alone_keeps_the_reason_for_the_approval(tab, yard, show):
    releases.ship(yard, "abc")
    releases.run(yard.as_(holder="automation", name="ci"), "ab")
    page = show("/agents/bot/versions/2")
    tab.wait_for_load_state()
    page.get_by_label("Reason").fill("Read it all.")
    page.get_by_role("button", name="Only accept the changes").click()
    expect(page.get_by_text("The gate allows it")).to_be_visible()
    expect(page.get_by_label("Reason")).to_have_value("Read it all.")


def test_the_links_of_a_refused_form_lead_to_its_page(yard, url, key):
    yard.import_spans(export=export(*(turn(f"s{number}") for number in range(51))))
    refused = Visitor(url, key).submit("/sessions/settings", retention_days="soon", back="/sessions?service=shop")
    assert b'rel="next" href="/sessions?service=shop&amp;cursor=' in refused.data
