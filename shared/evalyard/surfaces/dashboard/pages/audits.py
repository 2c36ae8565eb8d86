"""A run's audit: its section of the run's page, and the page that says what one will cost."""

import contextlib
from functools import partial

from evalyard.core.errors import Conflict, NotFound, StillWorking
from evalyard.features.evals.audits.operations import audit_eval_run, cancel_eval_audit, get_eval_audit, plan_eval_audit
from evalyard.features.evals.audits.planning import AuditPlan
from evalyard.features.evals.audits.records import Audit
from evalyard.features.evals.runs.readiness import require_its_checks
from evalyard.features.evals.runs.records import StoredRun
from evalyard.features.platform.jobs.lifecycle import find_job
from evalyard.features.platform.jobs.operations import wait_for_job
from evalyard.surfaces.dashboard.offers import why_not
from evalyard.surfaces.dashboard.page import Reply, Visit, page, redirect


def latest_audit(visit: Visit, run_id: str) -> Audit | None:
    try:
        audit = visit.call(get_eval_audit, run_id=run_id, limit=20, cursor=visit.query.get("audit_cursor"))
    except NotFound:
        return None
    if audit.status == "running":
        return audit.model_copy(update={"stop_reason": find_job(visit.ctx, audit.id).stop_reason})
    return audit


def why_no_audit(visit: Visit, run: StoredRun) -> str | None:
    if run.traffic:
        return "It has no cases to audit."
    if run.judge_model and (why := why_not(partial(visit.ctx.models.endpoint, run.judge_model))):
        return f"It needs the run's judge. {why}"
    return why_not(lambda: require_its_checks(visit.ctx, run))


@page("POST /runs/<run_id>/audit/plan")
def plan(visit: Visit, run_id: str) -> Reply:
    """Shows an audit's cost. A slow estimate goes on as a job, whose id the page's form posts back."""
    planned, job_id = None, visit.form.get("job_id")
    try:
        if job_id:
            planned = visit.call(wait_for_job, job_id=job_id).outcome(AuditPlan)
        else:
            planned = visit.call(plan_eval_audit, run_id=run_id)
    except StillWorking as working:
        job_id = working.job_id
    return visit.render("audit_plan.html", run_id=run_id, plan=planned, job_id=job_id)


@page("POST /runs/<run_id>/audit")
def start(visit: Visit, run_id: str) -> Reply:
    if (latest := latest_audit(visit, run_id)) and latest.status == "running":
        raise Conflict("An audit of this run began after you opened the page, so no second one was started.")
    with contextlib.suppress(StillWorking):  # The run's page says that it is going.
        visit.call(audit_eval_run, run_id=run_id, max_calls=visit.form.get("max_calls"))
    return redirect(f"/runs/{run_id}#audit")


@page("POST /runs/<run_id>/audit/cancel")
def cancel(visit: Visit, run_id: str) -> Reply:
    with contextlib.suppress(StillWorking, Conflict):  # The run's page says how it stands.
        visit.call(cancel_eval_audit, run_id=run_id)
    return redirect(f"/runs/{run_id}#audit")
