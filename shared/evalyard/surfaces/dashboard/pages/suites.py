"""Suites: how each has done over time, what it holds, and the Run button."""

from functools import partial
from typing import NamedTuple

from evalyard.core.errors import NotFound
from evalyard.features.evals.agents.operations import AgentDetail, get_agent
from evalyard.features.evals.agents.versions import AgentVersion
from evalyard.features.evals.releases.operations.scorecard import get_eval_failure_clusters, get_eval_scorecard
from evalyard.features.evals.releases.operations.trend import get_eval_trend
from evalyard.features.evals.runs.operations.reading import list_eval_runs
from evalyard.features.evals.runs.operations.starting import run_eval_suite
from evalyard.features.evals.runs.readiness import Readiness
from evalyard.features.evals.runs.reading import newest_full_run
from evalyard.features.evals.suites.operations import suites
from evalyard.features.evals.suites.records import Suite
from evalyard.features.evals.suites.seeds import SEEDS
from evalyard.surfaces.dashboard.listings import production_of, suites_with_last_run
from evalyard.surfaces.dashboard.offers import why_not
from evalyard.surfaces.dashboard.page import SHIP, Nav, Reply, Visit, page, redirect

_TREND_RUNS = 24


class _Runnable(NamedTuple):
    """`edited` code is no version's yet, and a run makes one of it."""

    versions: list[AgentVersion]
    edited: bool
    why_not: str | None


@page("GET /suites", nav=Nav(20, "Suites", SHIP))
def suite_list(visit: Visit) -> Reply:
    rows, cursor = suites_with_last_run(visit, 50)
    only_seeds = "cursor" not in visit.query and all(suite.slug in SEEDS and not run for suite, run in rows)
    return visit.render("suites.html", suites=rows, cursor=cursor, only_seeds=only_seeds)


@page("GET /suites/<slug>")
def suite(visit: Visit, slug: str) -> Reply:
    shown = visit.call(suites.get_eval_suite, suite_slug=slug, limit=1)
    points = visit.call(get_eval_trend, suite_slug=slug, limit=_TREND_RUNS).points
    newest = newest_full_run(visit.ctx, shown.slug, finished=True)
    return _tab(
        visit,
        "suite.html",
        shown,
        points=points,
        scorecard=newest and visit.call(get_eval_scorecard, run_id=newest.id),
        clusters=newest and visit.call(get_eval_failure_clusters, run_id=newest.id).clusters,
        runs=visit.call(list_eval_runs, suite_slug=slug, limit=5).runs,
    )


@page("GET /suites/<slug>/cases")
def cases(visit: Visit, slug: str) -> Reply:
    revision, cursor = visit.query.get("revision"), visit.query.get("cursor")
    listed = visit.call(suites.get_eval_suite, suite_slug=slug, revision=revision, limit=50, cursor=cursor)
    return _tab(visit, "suite_cases.html", visit.call(suites.get_eval_suite, suite_slug=slug, limit=1), listed=listed)


@page("GET /suites/<slug>/revisions")
def revisions(visit: Visit, slug: str) -> Reply:
    listed = visit.call(suites.list_eval_suite_revisions, suite_slug=slug, limit=50, cursor=visit.query.get("cursor"))
    return _tab(
        visit, "suite_revisions.html", visit.call(suites.get_eval_suite, suite_slug=slug, limit=1), listed=listed
    )


@page("POST /suites/<slug>/run")
def start_run(visit: Visit, slug: str) -> Reply:
    return redirect(f"/runs/{visit.call(run_eval_suite, suite_slug=slug, agent_version=visit.form.get('version')).id}")


@page("POST /suites/<slug>/gating")
def set_gating(visit: Visit, slug: str) -> Reply:
    return redirect(
        f"/suites/{visit.call(suites.update_eval_suite, suite_slug=slug, gating=visit.form.get('gating')).slug}"
    )


def _tab(visit: Visit, template: str, suite: Suite, **values: object) -> Reply:
    agent = _agent_of(visit, suite)
    production = production_of(visit, agent.key) if agent else None
    return visit.render(
        template,
        suite=suite,
        agent=agent,
        production=production,
        runnable=_runnable(visit, suite, agent),
        seeded=suite.scope == "global" and suite.slug in SEEDS,
        **values,
    )


def _runnable(visit: Visit, suite: Suite, agent: AgentDetail | None) -> _Runnable:
    ready = Readiness(visit.ctx, suite.slug)
    listed = agent.versions if agent else []
    versions = [one for one in listed if not why_not(partial(ready.require_runnable, one.version))]
    current = agent and agent.current_version in (one.version for one in versions)
    why = None if current else why_not(ready.require_runnable)
    return _Runnable(versions, bool(agent) and not (current or why), None if versions else why)


def _agent_of(visit: Visit, suite: Suite) -> AgentDetail | None:
    try:
        return visit.call(get_agent, agent_key=suite.agent) if suite.agent else None
    except NotFound:  # A global suite can name an agent that this org does not have.
        return None
