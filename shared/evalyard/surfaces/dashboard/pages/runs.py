"""Runs: the list, one run with its results, and the controls."""

from evalyard.features.evals.labels.operations.report import get_eval_label_report
from evalyard.features.evals.runs.operations.control import (
    cancel_eval_run,
    controllable_run,
    require_resumable,
    resume_eval_run,
    wait_for_eval_run,
)
from evalyard.features.evals.runs.operations.reading import get_eval_run, list_eval_runs
from evalyard.features.evals.runs.operations.starting import rescore_eval_run
from evalyard.features.evals.runs.readiness import require_rescorable
from evalyard.features.evals.runs.records import StoredRun, stored_run
from evalyard.features.platform.orgs.operations import get_org
from evalyard.formats.reports.wording import cost, drawing, further_totals
from evalyard.surfaces.dashboard.evidence import showing_evidence
from evalyard.surfaces.dashboard.offers import why_not
from evalyard.surfaces.dashboard.page import SHIP, Nav, Reply, Visit, page, redirect
from evalyard.surfaces.dashboard.pages.audits import latest_audit, why_no_audit

_FILTERS = ("status", "check", "tag", "flaky", "search", "case")


@page("GET /runs", nav=Nav(30, "Runs", SHIP))
def runs(visit: Visit) -> Reply:
    slug = visit.query.get("suite")
    listed = visit.call(list_eval_runs, suite_slug=slug, limit=30, cursor=visit.query.get("cursor"))
    return visit.render("runs.html", listed=listed, slug=slug)


@page("GET /runs/<run_id>")
def run(visit: Visit, run_id: str) -> Reply:
    filters = {name: visit.query[name] for name in _FILTERS if name in visit.query}
    if search := " ".join(filters.pop("search", "").split()):
        filters["search"] = search
    cursor = visit.query.get("cursor")
    shown = visit.call(get_eval_run, run_id=run_id, failures_first=True, limit=50, cursor=cursor, **filters)
    labels = None if shown.status == "running" else visit.call(get_eval_label_report, run_id=run_id)
    reply = visit.render(
        "run.html",
        run=shown,
        cost=cost(shown),
        further_totals=further_totals(shown),
        drawing=drawing,
        labels=labels,
        audit=latest_audit(visit, run_id),
        why_no=_why_no(visit, stored_run(visit.ctx, shown.id)),
        filters=filters,
        repository=visit.call(get_org).github_repository,
    )
    return showing_evidence(visit, reply)


def _why_no(visit: Visit, run: StoredRun) -> dict[str, str | None]:
    if run.status == "running":
        cancel = why_not(lambda: controllable_run(visit.ctx, run.id))
        return dict.fromkeys(("audit", "rescore", "resume")) | {"cancel": cancel}
    unfinished = run.status == "abandoned" or run.errored_results
    return {
        "cancel": None,
        "audit": why_no_audit(visit, run),
        "rescore": why_not(lambda: require_rescorable(visit.ctx, run)),
        "resume": why_not(lambda: require_resumable(visit.ctx, run.id)) if unfinished else None,
    }


@page("GET /runs/<run_id>/progress")
def progress(visit: Visit, run_id: str) -> Reply:
    """The part of a run's page that live.js refreshes. It reads no results."""
    now = visit.call(wait_for_eval_run, run_id=run_id, seconds=0)
    return visit.render("run_progress.html", run=now, drawing=drawing)


@page("POST /runs/<run_id>/cancel")
def cancel(visit: Visit, run_id: str) -> Reply:
    return redirect(f"/runs/{visit.call(cancel_eval_run, run_id=run_id).id}")


@page("POST /runs/<run_id>/resume")
def resume(visit: Visit, run_id: str) -> Reply:
    options = {name: visit.form.get(name) for name in ("retry_errors", "budget_usd")}
    resumed = visit.call(resume_eval_run, run_id=run_id, **options)
    return redirect(f"/runs/{resumed.id}")


@page("POST /runs/<run_id>/rescore")
def rescore(visit: Visit, run_id: str) -> Reply:
    return redirect(f"/runs/{visit.call(rescore_eval_run, run_id=run_id).id}")
