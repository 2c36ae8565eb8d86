"""Writing lenses, panels and principles, and running a back-test."""

import re
from collections.abc import Mapping
from typing import get_args

from evalyard.core.errors import Conflict, InvalidInput, NotFound, StillWorking, Unavailable
from evalyard.core.operation import Out
from evalyard.features.evals.evidence.artifacts import ArtifactKind
from evalyard.features.judging.lenses.definitions import Definition, Role
from evalyard.features.judging.lenses.operations import lenses as operations
from evalyard.features.judging.lenses.operations.drafting import DRAFT, draft_lens
from evalyard.features.judging.screening.operations.backtesting import BACKTEST, Backtest, backtest_judge
from evalyard.features.platform.jobs.lifecycle import find_job
from evalyard.features.platform.jobs.operations import wait_for_job
from evalyard.features.platform.jobs.records import JobKind
from evalyard.surfaces.dashboard.offers import why_no_lens_model
from evalyard.surfaces.dashboard.page import JUDGES, Nav, Reply, Visit, page, redirect

_PERSONA = "name | weight | description"


@page("GET /lenses", nav=Nav(67, "Lenses", JUDGES))
def lenses(visit: Visit) -> Reply:
    return _list(visit, 200, _principles(visit))


@page("POST /lenses/principles")
def save_principles(visit: Visit) -> Reply:
    form = visit.form
    try:
        visit.require_unchanged(_principles(visit))
        origins = re.findall(r"[^\s,;]+", form.get("origins", ""))
        saved = visit.call(operations.set_judge_principles, text=form.get("text"), lead_destinations=origins)
    except (InvalidInput, Conflict) as error:
        return _list(visit, error.status, form, error.message)
    return redirect("/lenses", saved=1, backtest=saved.backtest_job_id)


@page("GET /lenses/write")
def write(visit: Visit) -> Reply:
    if not (slug := visit.query.get("slug")):
        return _editor(visit, 200, {})
    try:
        return _editor(visit, 200, _fields(visit.call(operations.get_lens, judge_slug=slug)) | {"editing": slug})
    except NotFound as error:  # The form is still shown, since the tab may hold an edit of it.
        return _editor(visit, error.status, {"editing": slug, "slug": slug}, refusal=error.message)


@page("POST /lenses/write")
def save(visit: Visit) -> Reply:
    form = visit.form
    fields = {name: form.get(name) for name in ("slug", "role", "artifact_kind", "rubric")}
    try:
        visit.require_unchanged(_stored(visit, form.get("editing")))
        if fields["slug"] != form.get("editing") and _stored(visit, fields["slug"]):
            raise Conflict(f"There is already a lens '{fields['slug']}'. Edit that one, or choose another slug.")
        saved = visit.call(operations.save_lens, personas=_personas(form.get("personas", "")), **fields)
    except (InvalidInput, Conflict) as error:
        return _editor(visit, error.status, form, refusal=error.message)
    return redirect("/lenses", saved=1, backtest=saved.backtest_job_id)


@page("POST /lenses/draft")
def draft(visit: Visit) -> Reply:
    """Fills in what is still blank. A slow draft goes on as a job, whose id the editor's button posts back."""
    form, job_id = visit.form, visit.form.get("job_id")
    wanted = {name: form.get(name) for name in ("description", "slug", "artifact_kind")}
    if not (job_id or form.get("description", "").strip()):
        return _editor(visit, 400, form, refusal="Describe what the lens should catch, and a model will draft it.")
    try:
        drafted = _result(visit, DRAFT, job_id, Definition) if job_id else visit.call(draft_lens, **wanted)
    except StillWorking as working:
        drafted, job_id = None, working.job_id
    except (InvalidInput, Conflict, Unavailable) as error:
        return _editor(visit, error.status, form, refusal=error.message)
    if drafted is None:
        return _editor(visit, 200, form, drafting=job_id)
    typed = {name: value for name, value in form.items() if value.strip()}
    # The list of roles has no blank, so its first is a choice only beside a rubric.
    if "rubric" not in typed and typed.get("role") == get_args(Role)[0]:
        del typed["role"]
    filled = _fields(drafted) | typed
    if filled["role"] != "panel":
        filled["personas"] = typed.get("personas", "")
    return _editor(visit, 200, filled, drafted=drafted)


@page("POST /lenses/remove")
def remove(visit: Visit) -> Reply:
    """The first post only asks. The page that follows the second can put the lens back."""
    confirmed = "confirmed" in visit.form
    lens = visit.call(operations.remove_lens if confirmed else operations.get_lens, judge_slug=visit.form.get("slug"))
    return visit.render("lens_removal.html", lens=_fields(lens), removed=confirmed)


@page("POST /lenses/backtests")
def backtest(visit: Visit) -> Reply:
    try:
        return visit.render("backtest.html", summary=visit.call(backtest_judge, judge_slug=visit.form.get("slug")))
    except StillWorking as working:
        return redirect(f"/lenses/backtests/{working.job_id}")


@page("GET /lenses/backtests/<job_id>")
def backtest_result(visit: Visit, job_id: str) -> Reply:
    summary = _result(visit, BACKTEST, job_id, Backtest)
    return visit.render("backtest.html", summary=summary) if summary else visit.render("lens_waiting.html")


def _result(visit: Visit, kind: JobKind, job_id: str, output: type[Out]) -> Out | None:
    state = visit.call(wait_for_job, job_id=job_id, seconds=5)
    if find_job(visit.ctx, job_id).kind != kind.name:
        raise NotFound("There is no page at this address.")
    return None if state.status == "running" else state.outcome(output)


def _list(visit: Visit, status: int, form: Mapping[str, str], refusal: str | None = None) -> Reply:
    found = visit.call(operations.list_lenses).lenses
    shown = {"lenses": found, "stored": _principles(visit), "no_model": why_no_lens_model(visit.ctx)}
    return visit.render("lenses.html", status, form=form, refusal=refusal, **shown)


def _editor(visit: Visit, status: int, form: Mapping[str, str], **news: object) -> Reply:
    choices = {"roles": get_args(Role), "kinds": get_args(ArtifactKind), "persona_line": _PERSONA}
    news = {"refusal": None, "drafted": None, "drafting": None, "no_model": why_no_lens_model(visit.ctx)} | news
    return visit.render("lens.html", status, form=form, stored=_stored(visit, form.get("editing")), **choices, **news)


def _principles(visit: Visit) -> dict[str, str]:
    principles = visit.call(operations.get_judge_principles)
    return {"text": principles.text, "origins": " ".join(principles.lead_destinations)}


def _stored(visit: Visit, slug: str | None) -> dict[str, str]:
    return next((_fields(lens) for lens in visit.call(operations.list_lenses).lenses if lens.slug == slug), {})


def _fields(lens: Definition) -> dict[str, str]:
    people = (f"{one.name} | {one.weight:.15g} | {' '.join(one.description.split())}" for one in lens.personas)
    plain = {"slug": lens.slug, "role": lens.role, "artifact_kind": lens.artifact_kind, "rubric": lens.rubric}
    return plain | {"personas": "\n".join(people)}


def _personas(text: str) -> list[dict[str, str]]:
    lines = [[part.strip() for part in line.split("|", 2)] for line in text.splitlines() if line.strip()]
    if any(len(parts) < 3 for parts in lines):
        raise InvalidInput(f"personas: write each on one line, as {_PERSONA}")
    return [{"name": name, "weight": weight, "description": description} for name, weight, description in lines]
