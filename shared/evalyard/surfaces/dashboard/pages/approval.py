"""A person's decision on a version: approve it, decline it, or accept what made its gate easier."""

from functools import partial

from evalyard.core.errors import Conflict, GateRefused, InvalidInput, NotFound
from evalyard.features.evals.releases.gate import Gate
from evalyard.features.evals.releases.operations.gate import accept_gate_changes, review_promotion
from evalyard.features.evals.releases.operations.promoting import promote_agent
from evalyard.features.evals.releases.operations.requests import decline_promotion
from evalyard.features.evals.releases.suite_gate import SuiteGate
from evalyard.features.evals.runs.operations.control import require_resumable
from evalyard.surfaces.dashboard.offers import why_not
from evalyard.surfaces.dashboard.page import Reply, Visit, page, redirect

# A quick measurement ends in this time. The agent's page links to one that is still going.
_WAIT_SECONDS = 1


@page("GET /agents/<key>/versions/<version>")
def approval(visit: Visit, key: str, version: str) -> Reply:
    return _approval(visit, key, version)


@page("POST /agents/<key>/versions/<version>")
def approve(visit: Visit, key: str, version: str) -> Reply:
    form = visit.form
    try:
        visit.call(
            promote_agent,
            agent_key=key,
            version=version,
            replaces=form.get("replaces"),
            waive=_ticked(visit),
            reason=form.get("reason"),
            reviewed=form.get("reviewed", ""),  # The API lets this be left out, but the form must send it.
            budget_usd=form.get("budget_usd"),
            wait_s=_WAIT_SECONDS,
        )
    except (GateRefused, Conflict, InvalidInput) as error:
        return _approval(visit, key, version, error.status, ("Nothing was promoted.", error.message))
    return redirect(f"/agents/{key}")


@page("POST /agents/<key>/versions/<version>/decline")
def decline(visit: Visit, key: str, version: str) -> Reply:
    try:
        visit.call(decline_promotion, agent_key=key, version=version, reason=visit.form.get("reason"))
    except (NotFound, InvalidInput) as error:
        return _approval(visit, key, version, error.status, ("Nothing was declined.", error.message))
    return redirect(f"/agents/{key}")


@page("POST /agents/<key>/versions/<version>/accept")
def accept(visit: Visit, key: str, version: str) -> Reply:
    try:
        visit.call(accept_gate_changes, agent_key=key, version=version, reviewed=visit.form.get("reviewed", ""))
    except (Conflict, InvalidInput) as error:
        return _approval(visit, key, version, error.status, ("Nothing was accepted.", error.message))
    return redirect(f"/agents/{key}/versions/{version}")


def _approval(visit: Visit, key: str, version: str, status: int = 200, refusal: tuple[str, str] | None = None) -> Reply:
    review = visit.call(review_promotion, agent_key=key, version=version)
    return visit.render(
        "approval.html",
        status,
        review=review,
        gate=review.gate,
        refusal=refusal,
        ticked=_ticked(visit),
        to_redraw=_to_redraw(visit, review.gate),
    )


def _to_redraw(visit: Visit, gate: Gate) -> list[tuple[SuiteGate, str | None]]:
    """Each suite for which the gate's next step is to resume its run, and why that would be refused."""
    return [
        (suite, why_not(partial(require_resumable, visit.ctx, suite.candidate_run)))
        for suite in gate.suites
        if suite.candidate_run and any(f"eval resume {suite.candidate_run}" in step for step in gate.next_steps)
    ]


def _ticked(visit: Visit) -> list[str]:
    return [value for name, value in visit.form_fields if name == "waive"]
