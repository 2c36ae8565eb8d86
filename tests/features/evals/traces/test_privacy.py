"""What is masked is never stored, and what has expired or been deleted is gone."""

from datetime import timedelta

import pytest

from evalyard import bootstrap
from evalyard.core.errors import Conflict, Forbidden, InvalidInput, NotFound
from evalyard.features.evals.labels.records import StoredLabel, labels_partition
from evalyard.features.evals.traces.expiry import start_expiry
from evalyard.surfaces.triggers.schedule import handle_schedule
from tests.features.builders import by_hand
from tests.support.automation import settle
from tests.support.erasure import OTHER, PADDING, PERSON, chat, holders, quoting_judge
from tests.support.reviews import with_services
from tests.support.spans import export, traffic_suite, turn


def test_masks_apply_before_anything_is_stored(yard):
    yard.update_trace_settings(mask_emails=True, mask_phones=True, mask_patterns=[r"ACC-\d+"])
    asked = f"I am {PERSON}, on +44 20 7946 0958, account ACC-7731. Order A-1042 of 2025-03-04 cost 1,059.90."
    yard.import_spans(export=export(turn(PERSON, asked, "Call (415) 555-0134", [("mail", {"to": [PERSON]})])))
    (listed,) = yard.list_trace_sessions().sessions
    assert listed.input == "I am [email], on [phone], account [masked]. Order A-1042 of 2025-03-04 cost 1,059.90."
    assert [holders(text) for text in (PERSON, "7946 0958", "555-0134", "ACC-7731")] == [[]] * 4


def test_only_a_person_masks_less_and_a_bad_pattern_is_refused(yard):
    robot = yard.as_(holder="automation")
    robot.update_trace_settings(mask_emails=True)
    for change in ({"mask_emails": False}, {"retention_days": 1}):
        with pytest.raises(Forbidden):
            robot.update_trace_settings(**change)
    with pytest.raises(InvalidInput, match=r"mask_patterns\[0\]"):
        yard.update_trace_settings(mask_patterns=["("])


def test_a_session_is_kept_for_thirty_days_from_its_receipt(yard):
    received(yard, 31, "s31", PERSON)
    received(yard, 29, "s29", OTHER)
    assert [one.id for one in yard.list_trace_sessions().sessions] == ["s29"]
    assert holders()
    start_expiry(yard.ctx)
    settle(yard)
    assert (holders(), yard.get_trace_session(session_id="s29").input) == ([], OTHER)


def received(yard, days, session, said):
    then = yard.services.clock() - timedelta(days=days)
    with_services(yard, clock=lambda: then).import_spans(export=export(turn(session, said)))


def test_a_home_with_no_schedule_deletes_what_has_expired_when_it_is_opened(yard):
    received(yard, 32, "old", PERSON)
    received(yard, 29, "new", OTHER)
    assert holders()
    bootstrap.embedded().close()
    assert (holders(), yard.get_trace_session(session_id="new").input) == ([], OTHER)


def test_pruning_deletes_the_spans_that_came_before(yard):
    received(yard, 9, "old", PERSON)
    received(yard, 2, "new", OTHER)
    assert yard.prune_org(older_than_days=7, dry_run=True).counts == {"span": 2}
    assert yard.prune_org(older_than_days=7).counts == {"span": 2}
    assert (holders(), [one.id for one in yard.list_trace_sessions().sessions]) == ([], ["new"])


def test_deleting_a_session_takes_every_copy_and_leaves_the_run_readable(yard, model):
    model.script = quoting_judge
    yard.import_spans(
        export=export(turn("bad/1", PERSON, f"yes {PERSON}{PADDING}"), turn("kept", OTHER, f"yes {OTHER}"))
    )
    run = yard.run(traffic_suite() | {"defaults": {"rubric": ["Agrees"]}})
    yard.results(yard.rescore_eval_run(run_id=run.id).id)
    yard.label_eval_results(run_id=run.id, labels=[{"case": "bad/1", "label": "fail", "note": PERSON}])
    chat(yard, model, "evalyard_get_trace_session", session_id="bad/1")
    with pytest.raises(Forbidden):
        yard.as_(holder="automation").delete_trace_session(session_id="bad/1")
    assert yard.delete_trace_session(session_id="bad/1").deleted
    assert holders() == []
    with pytest.raises(NotFound):
        yard.get_trace_session(session_id="bad/1")
    results = {one.case: (one.status, one.output) for one in yard.get_eval_run(run_id=run.id).results}
    assert results == {"bad/1": ("pass", None), "kept": ("pass", f"yes {OTHER}")}
    assert yard.get_label_queue(run_id=run.id).next.case == "kept"


def test_the_blind_queue_passes_over_deleted_sessions(yard):
    yard.import_spans(export=export(*(turn(name) for name in "abc")))
    run = yard.run(traffic_suite())
    labelled = yard.get_label_queue(run_id=run.id).next.case
    waiting = yard.answer_label_queue(run_id=run.id, case=labelled, repeat=0, label="pass").next.case
    for name in (labelled, waiting):
        yard.delete_trace_session(session_id=name)
    assert {yard.get_label_queue(run_id=run.id).next.case} == set("abc") - {labelled, waiting}


def test_an_audit_that_quotes_a_session_goes_with_it(yard):
    yard.import_spans(
        export=export(turn("bad", "Who?", f"yes {PERSON}, it costs 42"), turn("kept", "When?", "yes, at nine"))
    )
    run = yard.run(traffic_suite())
    yard.audit_eval_run(run_id=run.id)
    settle(yard)
    assert any(PERSON in one.output for one in yard.get_eval_audit(run_id=run.id).weak_cases)
    yard.delete_trace_session(session_id="bad")
    assert holders() == []


def test_a_session_that_is_being_scored_is_refused_by_name(yard):
    yard.import_spans(export=export(turn("s")))
    yard.apply_eval_suite(**traffic_suite())
    run = by_hand(yard).run_eval_suite(suite_slug="production")
    with pytest.raises(Conflict, match=run.id):
        by_hand(yard).delete_trace_session(session_id="s", dry_run=True)


def scored_days_ago(yard, model, days):
    """A run of traffic, with its rescore and a label, of one session from then and one from today."""
    model.script = quoting_judge
    then = yard.services.clock() - timedelta(days=days)
    with_services(yard, clock=lambda: then).import_spans(export=export(turn("old", PERSON, f"yes {PERSON}{PADDING}")))
    yard.import_spans(export=export(turn("new", OTHER, f"yes {OTHER}")))
    yard.update_trace_settings(retention_days=days + 1)
    run = yard.run(traffic_suite() | {"defaults": {"rubric": ["Agrees"]}}, cases=["old", "new"])
    yard.results(yard.rescore_eval_run(run_id=run.id).id)
    labels = [{"case": "old", "label": "fail", "note": PERSON}, {"case": "new", "label": "fail"}]
    yard.label_eval_results(run_id=run.id, labels=labels)
    return run


def on_the_schedule(yard):
    handle_schedule(yard.services, {"schedule": "daily", "time": yard.services.clock().isoformat()})


@pytest.mark.parametrize(
    "expire",
    [on_the_schedule, lambda yard: bootstrap.embedded().close(), lambda yard: yard.prune_org(older_than_days=7)],
    ids=["schedule", "opening", "pruning"],
)
def test_a_run_of_traffic_loses_its_copy_with_the_session_and_keeps_the_verdict(yard, model, expire):
    run = scored_days_ago(yard, model, 40)
    yard.update_trace_settings(retention_days=30)
    settle(yard)
    expire(yard)
    settle(yard)
    assert holders() == []
    after = yard.get_eval_run(run_id=run.id)
    results = {one.case: (one.status, one.output) for one in after.results}
    assert (results, after.counts) == ({"old": ("pass", None), "new": ("pass", f"yes {OTHER}")}, run.counts)
    assert [one.case for one in yard.ctx.records.query(StoredLabel, labels_partition("production"))] == ["new"]


@pytest.mark.parametrize("tool", ["get_trace_session", "list_trace_sessions", "get_eval_run"])
def test_a_chat_that_read_a_session_goes_when_that_expires_and_another_stays(yard, model, tool):
    yard.update_trace_settings(retention_days=60)
    received(yard, 40, "old", PERSON)
    received(yard, 1, "new", OTHER)
    arguments = {"get_trace_session": {"session_id": "old"}, "list_trace_sessions": {}}
    if tool == "get_eval_run":
        arguments[tool] = {"run_id": yard.run(traffic_suite(), cases=["old"]).id}
    chat(yard, model, f"evalyard_{tool}", **arguments[tool])
    chat(yard, model, "evalyard_get_trace_session", owner="colleague", says="a later order", session_id="new")
    yard.update_trace_settings(retention_days=30)
    settle(yard)
    on_the_schedule(yard)
    settle(yard)
    assert (holders(), bool(holders("a later order"))) == ([], True)


def test_a_session_cannot_be_copied_under_the_id_of_one_of_its_traces(yard):
    yard.import_spans(export=export(spans := turn("s", PERSON)))
    (result,) = yard.run(traffic_suite(), cases=[spans[0]["traceId"]]).results
    yard.delete_trace_session(session_id="s")
    assert (result.status, holders()) == ("error", [])
