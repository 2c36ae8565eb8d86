"""A matrix, or any runs of a suite: their standings, and cases by cells."""

from functools import partial

from evalyard.features.evals.matrices import operations
from evalyard.features.evals.matrices.standings import Standings
from evalyard.features.evals.runs.records import stored_run
from evalyard.formats.reports import standings
from evalyard.surfaces.dashboard.offers import why_not
from evalyard.surfaces.dashboard.page import Reply, Visit, page, redirect


@page("GET /runs/<run_id>/matrix")
def matrix(visit: Visit, run_id: str) -> Reply:
    return _render(visit, visit.call(operations.get_eval_matrix, run_id=run_id))


@page("GET /compare/many")
def many(visit: Visit) -> Reply:
    """Each run is a field of the query, as a form's checkboxes send them."""
    return _render(
        visit, visit.call(operations.rank_eval_runs, run_ids=[name for name in visit.query if name.startswith("run_")])
    )


@page("POST /runs/<run_id>/pick")
def pick(visit: Visit, run_id: str) -> Reply:
    return redirect(f"/agents/{visit.call(operations.pick_eval_cell, run_id=run_id).key}")


def _render(visit: Visit, found: Standings) -> Reply:
    query = {"run_ids": [run.id for run in found.runs], "cursor": visit.query.get("cursor")}
    disagree = visit.query.get("cases") != "all"
    grid = visit.call(operations.get_eval_grid, **query, disagree=disagree)
    if disagree and not grid.disagreements and "cases" not in visit.query:
        grid, disagree = visit.call(operations.get_eval_grid, **query), False
    shown = {"found": found, "grid": grid, "disagree": disagree, "why_no_pick": partial(_why_no_pick, visit)}
    return visit.render("matrix.html", words=standings, links=True, **shown)


def _why_no_pick(visit: Visit, run_id: str) -> str | None:
    return why_not(lambda: operations.require_pickable(visit.ctx, stored_run(visit.ctx, run_id)))
