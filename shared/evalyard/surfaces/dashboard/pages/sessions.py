"""Traced sessions, and the form that makes a case of one. An id may be any text, so it is never in a path."""

from evalyard.core.errors import Conflict, InvalidInput
from evalyard.features.evals.suites.operations.from_sessions import Corrections, add_case_from_session
from evalyard.features.evals.suites.operations.suites import visible_suites
from evalyard.features.evals.traces import operations
from evalyard.formats.reports.timeline import Timeline
from evalyard.surfaces.dashboard.case_form import fields_from, typed_from
from evalyard.surfaces.dashboard.page import WORKS, Nav, Reply, Visit, page, redirect


@page("GET /sessions", nav=Nav(55, "Sessions", WORKS))
def sessions(visit: Visit) -> Reply:
    return _sessions(visit, 200, _settings(visit))


@page("POST /sessions/settings")
def change_settings(visit: Visit) -> Reply:
    form = visit.form
    masks = {name: name in form for name in ("mask_emails", "mask_phones")}
    patterns = [line for line in form.get("mask_patterns", "").splitlines() if line.strip()]
    try:
        visit.require_unchanged(_settings(visit))
        days = form.get("retention_days")
        visit.call(operations.update_trace_settings, retention_days=days, mask_patterns=patterns, **masks)
    except (InvalidInput, Conflict) as error:
        return _sessions(visit, error.status, form, error.message)
    return redirect("/sessions", saved="yes")


@page("GET /sessions/show")
def session(visit: Visit) -> Reply:
    found = visit.call(operations.get_trace_session, session_id=visit.query.get("id"))
    suites = [
        one for one in visible_suites(visit.ctx) if one.agent and one.scope == "org" and not one.evaluate_artifact
    ]
    suites.sort(key=lambda one: one.agent != found.service)
    timeline = Timeline(found.details, found.asked_in(found.turns), found.output or None)
    return visit.render("session.html", found=found, timeline=timeline, suites=suites)


@page("GET /sessions/case")
def draft_case(visit: Visit) -> Reply:
    which = {"session_id": visit.query.get("id"), "suite_slug": visit.query.get("suite")}
    case = visit.call(add_case_from_session, **which, dry_run=True).case
    return visit.render("session_case.html", typed=typed_from(case) | which, refusal=None)


@page("POST /sessions/case")
def save_case(visit: Visit) -> Reply:
    form = visit.form
    which = {name: form.get(name) for name in ("session_id", "suite_slug")}
    try:
        # A blank input is sent as it is, since leaving it out would bring back the session's.
        corrections = fields_from(form, Corrections.model_fields) | {"input": form.get("input", "")}
        made = visit.call(add_case_from_session, **which, **corrections)
    except (InvalidInput, Conflict) as refusal:
        return visit.render("session_case.html", refusal.status, typed=form, refusal=refusal.message)
    return redirect(f"/suites/{made.suite_slug}/cases", saved=1)


def _sessions(visit: Visit, status: int, form: dict[str, str], refusal: str | None = None) -> Reply:
    wanted = {name: visit.query.get(name, "").strip() or None for name in ("service", "search", "cursor")}
    listed = visit.call(operations.list_trace_sessions, **wanted)
    settings = visit.call(operations.get_trace_settings)
    return visit.render(
        "sessions.html", status, listed=listed, settings=settings, stored=_settings(visit), form=form, refusal=refusal
    )


def _settings(visit: Visit) -> dict[str, str]:
    now = visit.call(operations.get_trace_settings)
    masks = {name: "yes" if getattr(now, name) else "" for name in ("mask_emails", "mask_phones")}
    return masks | {"retention_days": str(now.retention_days), "mask_patterns": "\n".join(now.mask_patterns)}
