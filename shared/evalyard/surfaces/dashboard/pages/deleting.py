"""Deleting. The first post shows what would go, and only a second, which confirms it, deletes."""

from typing import Any

from evalyard.core.errors import Conflict, NotFound, StillWorking
from evalyard.core.operation import Operation
from evalyard.features.deletion import operations
from evalyard.features.deletion.records import Removal
from evalyard.features.platform.jobs.lifecycle import find_job
from evalyard.features.platform.jobs.operations import wait_for_job
from evalyard.features.platform.orgs.submissions import LIFETIME
from evalyard.surfaces.dashboard.page import Reply, Visit, address, page, redirect


@page("POST /runs/<run_id>/delete")
def run(visit: Visit, run_id: str) -> Reply:
    return _delete(visit, operations.delete_eval_run, f"/runs/{run_id}", "/runs", run_id=run_id)


@page("POST /suites/<slug>/delete")
def suite(visit: Visit, slug: str) -> Reply:
    scope = visit.form.get("scope")
    return _delete(visit, operations.delete_eval_suite, f"/suites/{slug}", "/suites", suite_slug=slug, scope=scope)


@page("POST /agents/<key>/delete")
def agent(visit: Visit, key: str) -> Reply:
    return _delete(visit, operations.delete_agent, f"/agents/{key}", "/agents", agent_key=key)


@page("POST /sessions/delete")
def session(visit: Visit) -> Reply:
    back = address("/sessions/show", {"id": visit.form.get("id")})
    return _delete(visit, operations.delete_trace_session, back, "/sessions", session_id=visit.form.get("id"))


@page("POST /pages/<page_id>/leads/delete")
def leads_of_page(visit: Visit, page_id: str) -> Reply:
    ids, back = [visit.form["id"]] if "id" in visit.form else None, f"/pages/{page_id}"
    return _delete(visit, operations.delete_leads, back, back, page_id=page_id, ids=ids)


@page("POST /settings/leads/delete")
def leads_of_visitor(visit: Visit) -> Reply:
    return _delete(visit, operations.delete_leads, "/settings", "/settings", value=visit.form.get("value", ""))


@page("POST /settings/prune")
def prune(visit: Visit) -> Reply:
    return _delete(visit, operations.prune_org, "/settings", "/settings", older_than_days=visit.form.get("days"))


@page("POST /settings/orgs/delete")
def org(visit: Visit) -> Reply:
    return _delete(visit, operations.delete_org, "/settings", "/settings", slug=visit.form.get("slug"))


@page("GET /deletions/<job_id>")
def under_way(visit: Visit, job_id: str) -> Reply:
    if find_job(visit.ctx, job_id).kind != "deletion":
        raise NotFound(f"There is no deletion '{job_id}'.")
    state = visit.call(wait_for_job, job_id=job_id, seconds=1)
    return visit.render("delete.html", removal=None if state.status == "running" else state.outcome(Removal), back="/")


def _delete(visit: Visit, operation: Operation[Any, Removal], back: str, onward: str, **request: object) -> Reply:
    now = int(visit.ctx.now().timestamp())
    confirmed = "confirmed" in visit.form and not _has_lapsed(visit.form.get("asked_at", ""), now)
    try:
        removal = visit.call(operation, dry_run=not confirmed, **request)
    except StillWorking as working:
        return redirect(f"/deletions/{working.job_id}")
    except NotFound:
        if "confirmed" not in visit.form:
            raise
        # The question was answered in another tab too.
        removal = Removal(deleted=True, summary="It had already been deleted.", counts={})
    except Conflict as refusal:
        return visit.render("delete.html", refusal.status, refusal=refusal.message, back=back)
    return visit.render("delete.html", removal=removal, back=onward if removal.deleted else back, asked_at=now)


def _has_lapsed(asked_at: str, now: int) -> bool:
    """Once a form's receipt is gone, a reload would delete again, and take what has been made since."""
    return asked_at.isdecimal() and now - int(asked_at) >= LIFETIME.total_seconds()
