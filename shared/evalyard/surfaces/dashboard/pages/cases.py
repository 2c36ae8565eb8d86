"""Adding a case, editing one, and making one from a result. A name may be any text, so it is never in a path."""

from collections.abc import Mapping
from itertools import count

from evalyard.core.errors import Conflict, Forbidden, InvalidInput, NotFound, TooLarge
from evalyard.features.evals.checks.kinds import functions_of
from evalyard.features.evals.runs.operations.reading import get_eval_run
from evalyard.features.evals.runs.records import stored_run
from evalyard.features.evals.runs.selection import Selection
from evalyard.features.evals.suites.cases import Case
from evalyard.features.evals.suites.manifest import read_case
from evalyard.features.evals.suites.operations.cases import add_eval_case, update_eval_case
from evalyard.features.evals.suites.operations.suites import visible_suites
from evalyard.features.evals.suites.records import StoredSuite, SuiteStore, find_suite
from evalyard.surfaces.dashboard.case_form import changes_from, fields_from, typed_from
from evalyard.surfaces.dashboard.page import Reply, Visit, page, redirect

_REFUSALS = (InvalidInput, Conflict, Forbidden, TooLarge)


@page("GET /suites/<slug>/case")
def write(visit: Visit, slug: str) -> Reply:
    name = visit.query.get("name")
    case = _stored(visit, slug, name)
    if name and case is None:  # The form is still shown, since the tab may hold an edit of it.
        return _editor(visit, 404, slug, name, {"name": name}, f"The suite '{slug}' has no case '{name}' now.")
    return _editor(visit, 200, slug, name, typed_from(case) if case else {})


@page("POST /suites/<slug>/case")
def save(visit: Visit, slug: str) -> Reply:
    form, name = visit.form, visit.form.get("editing")
    case = _stored(visit, slug, name)
    try:
        visit.require_unchanged(typed_from(case) if case else {})
        if case is None:
            visit.call(add_eval_case, suite_slug=slug, **_filled(fields_from(form)))
        elif changes := changes_from(form, case):
            if changes.get("input", "") is None:
                raise InvalidInput("input: required")
            cleared = changes.get("expected", "") is None
            visit.call(update_eval_case, suite_slug=slug, case_name=case.name, clear_expected=cleared, **changes)
    except _REFUSALS as error:
        return _editor(visit, error.status, slug, name, form, error.message)
    return redirect(f"/suites/{slug}/cases", saved=1)


@page("GET /runs/<run_id>/case")
def draft_from_result(visit: Visit, run_id: str) -> Reply:
    case = _as_it_ran(visit, run_id, visit.query)
    homes = _homes_for(visit, run_id, case)
    taken = {slot.name for one in homes for slot in SuiteStore.of(visit.ctx, one.scope).manifest(one).slots()}
    name = next(free for number in count(2) if (free := f"{case.name[:190]}-{number}") not in taken)
    return _from_result(visit, 200, run_id, homes, visit.query, typed_from(case) | {"name": name})


@page("POST /runs/<run_id>/case")
def save_from_result(visit: Visit, run_id: str) -> Reply:
    form = visit.form
    case = _as_it_ran(visit, run_id, form)
    try:
        fields = case.model_dump(mode="json", exclude_defaults=True) | changes_from(form, case)
        if "expect_output" in form:
            fields["expected"] = _output(visit, run_id, form)
        made = visit.call(add_eval_case, suite_slug=form.get("suite_slug"), **_filled(fields))
    except (*_REFUSALS, NotFound) as error:
        return _from_result(visit, error.status, run_id, _homes_for(visit, run_id, case), form, form, error.message)
    return redirect(f"/suites/{made.suite_slug}/cases", saved=1)


def _filled(fields: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value not in ([], {})}


def _stored(visit: Visit, slug: str, name: str | None) -> Case | None:
    store, suite = find_suite(visit.ctx, slug)
    slot = store.manifest(suite).find(name) if name else None
    return read_case(store.records, slot) if slot else None


def _editor(
    visit: Visit, status: int, slug: str, name: str | None, typed: Mapping[str, str], refusal: str | None = None
) -> Reply:
    case = _stored(visit, slug, name)
    stored = typed_from(case) if case else {}
    return visit.render("suite_case.html", status, slug=slug, editing=name, stored=stored, typed=typed, refusal=refusal)


def _as_it_ran(visit: Visit, run_id: str, which: Mapping[str, str]) -> Case:
    selection = Selection.of(visit.ctx, stored_run(visit.ctx, run_id), [which.get("case", "")])
    if not selection.slots:
        raise NotFound(f"{run_id} has no such case.")
    return read_case(selection.store.records, selection.slots[0])


def _homes_for(visit: Visit, run_id: str, case: Case) -> list[StoredSuite]:
    """The suites that could take the case. A Python check is registered for its own suite alone."""
    run, staff = stored_run(visit.ctx, run_id), visit.ctx.caller.role == "staff"
    return [
        one
        for one in visible_suites(visit.ctx)
        if one.agent and one.evaluate_artifact == run.builds_pages and (staff or one.scope == "org")
        if one.slug == run.suite_slug or not functions_of(case.evaluators)
    ]


def _output(visit: Visit, run_id: str, which: Mapping[str, str]) -> str | None:
    results = visit.call(get_eval_run, run_id=run_id, case=which.get("case"), limit=100).results
    return next((one.output for one in results if str(one.repeat) == which.get("repeat", "0")), None)


def _from_result(
    visit: Visit,
    status: int,
    run_id: str,
    homes: list[StoredSuite],
    which: Mapping[str, str],
    typed: Mapping[str, str],
    refusal: str | None = None,
) -> Reply:
    return visit.render(
        "result_case.html",
        status,
        run=stored_run(visit.ctx, run_id),
        which=which,
        output=_output(visit, run_id, which),
        suites=[one.slug for one in homes],
        typed=typed,
        refusal=refusal,
    )
