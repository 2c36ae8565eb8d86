"""Agents: their versions at the gate, production's baselines, and what was requested and promoted."""

from functools import partial

from evalyard.core.errors import Conflict, InvalidInput
from evalyard.features.evals.releases.operations.overview import get_agent_overview
from evalyard.features.evals.releases.operations.production import list_promotions
from evalyard.features.evals.releases.operations.requests import list_promotion_requests
from evalyard.features.evals.runs.operations.starting import run_eval_suite
from evalyard.features.evals.runs.readiness import Readiness
from evalyard.formats.reports.wording import ATTACHED_ONLY
from evalyard.surfaces.dashboard.listings import agents_with_production, production_of
from evalyard.surfaces.dashboard.offers import why_not
from evalyard.surfaces.dashboard.page import SHIP, Nav, Reply, Visit, page, redirect


@page("GET /agents", nav=Nav(50, "Agents", SHIP))
def agents(visit: Visit) -> Reply:
    rows, cursor = agents_with_production(visit, 50)
    return visit.render("agents.html", agents=rows, cursor=cursor)


@page("GET /agents/<key>")
def agent(visit: Visit, key: str) -> Reply:
    return _agent(visit, key)


@page("POST /agents/<key>")
def measure(visit: Visit, key: str) -> Reply:
    visit.ctx.caller.require_person("Replacing production's baseline")
    form, production = visit.form, production_of(visit, key)
    if production is None or str(production.version) != form.get("version"):
        return _agent(visit, key, Conflict.status, "Production has changed since you opened this page.")
    try:
        started = visit.call(
            run_eval_suite,
            suite_slug=form.get("suite"),
            agent_version=production.version,
            measure_baseline=True,
            budget_usd=form.get("budget_usd"),
        )
    except (Conflict, InvalidInput) as error:
        return _agent(visit, key, error.status, error.message)
    return redirect(f"/runs/{started.id}")


def _agent(visit: Visit, key: str, status: int = 200, refusal: str | None = None) -> Reply:
    query = visit.query
    return visit.render(
        "agent.html",
        status,
        refusal=refusal,
        attached_only=ATTACHED_ONLY,
        overview=visit.call(get_agent_overview, agent_key=key, cursor=query.get("cursor")),
        why_no_measuring=partial(_why_no_measuring, visit),
        asked=visit.call(list_promotion_requests, agent_key=key, status="all", limit=10, cursor=query.get("requests")),
        record=visit.call(list_promotions, agent_key=key, limit=20, cursor=query.get("promotions")),
    )


def _why_no_measuring(visit: Visit, slug: str, version: int) -> str | None:
    if visit.ctx.caller.holder != "person":
        return "Only a person can replace a baseline."
    return why_not(lambda: Readiness(visit.ctx, slug).require_runnable(version))
