"""The audit on a run's page, in a real Chromium at a phone's width."""

import dataclasses
import threading

import pytest
from playwright.sync_api import expect

from evalyard.core.errors import StillWorking
from evalyard.features.evals.audits.operations import audit_eval_run
from evalyard.features.platform.jobs.lifecycle import find_job
from evalyard.surfaces.client.client import EmbeddedClient
from tests.features.builders import RUBRIC, one_case
from tests.support.browser import serious_findings, sign_in
from tests.support.cli import until
from tests.support.model_server import verdict

MARKUP = "<img src=x>"


def test_an_audit_shows_its_cost_first_and_then_what_was_fooled(tab, yard, model, url, key):
    run = yard.run(one_case("30 days", rubric=[{"criterion": MARKUP}]))
    tab.set_viewport_size({"width": 390, "height": 844})
    sign_in(tab, f"{url}/runs/{run.id}", key)
    tab.get_by_role("button", name="Audit this run").click()
    expect(tab.get_by_text("4 model calls")).to_be_visible()
    assert len(model.calls) == 1
    tab.get_by_role("button", name="Start the audit").click()
    section = tab.get_by_role("region", name="Audit")
    expect(section.get_by_role("row").filter(has_text="Changed numbers")).to_contain_text(MARKUP)
    expect(section).to_contain_text("0 of 1 · 95% interval")
    assert serious_findings(tab) == []
    assert tab.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_probe_of_calls_shows_what_was_changed_and_what_would_catch_it(tab, yard, url, key):
    reply = {"output": "I refunded $59.90.", "tool_calls": [{"name": "issue_refund", "arguments": {"amount": 59.9}}]}
    run = yard.run(one_case(reply, evaluators=[{"type": "tool_calls", "calls": ["issue_refund"]}]))
    yard.audit_eval_run(run_id=run.id)
    sign_in(tab, f"{url}/runs/{run.id}", key)
    row = tab.get_by_role("region", name="Audit").get_by_role("row").filter(has_text="Wrong argument")
    expect(row).to_contain_text("issue_refund with amount 60.9 in place of 59.9. Give amount in")


def test_an_audit_that_is_going_can_be_stopped(tab, yard, model, url, key):
    run, released = yard.run(one_case("30 days", rubric=RUBRIC)), threading.Event()
    model.script = lambda call: released.wait() and verdict(call, 0)
    try:
        with pytest.raises(StillWorking) as working:
            EmbeddedClient(dataclasses.replace(yard.ctx, request_seconds=0)).call(audit_eval_run, {"run_id": run.id})
        sign_in(tab, f"{url}/runs/{run.id}", key)
        tab.get_by_role("button", name="Stop the audit").click(no_wait_after=True)
        until(lambda: find_job(yard.ctx, working.value.job_id).stop_reason)
    finally:
        released.set()
    expect(tab.get_by_text("stopped early: it was cancelled")).to_be_visible()
