"""Starts a matrix. Every cell is checked before the first is called."""

from typing import Any

from pydantic import Field, JsonValue

from evalyard.core.clock import id_after
from evalyard.core.context import Context
from evalyard.core.errors import InvalidInput
from evalyard.core.programs import CodeState
from evalyard.core.schema import Slug
from evalyard.features.evals.agents.definitions import AgentSpec
from evalyard.features.evals.agents.matrix import Matrix, cells_of
from evalyard.features.evals.agents.versions import StoredVersion, definition_of, find_version, require_fit_to_store
from evalyard.features.evals.local_code.registration import code_state, owns_the_machine, release_local_code
from evalyard.features.evals.runs import starting
from evalyard.features.evals.runs.cells import origin_of_cell
from evalyard.features.evals.runs.records import Cell, PlannedCell, StoredRun
from evalyard.features.evals.runs.requests import SHA_FIELDS, RunRequest, Sha, StartOptions
from evalyard.features.evals.runs.trials import preparing
from evalyard.features.evals.suites.records import Repeats


class MatrixRequest(StartOptions):
    suite_slug: Slug
    matrix: Matrix
    agent: Slug | dict[str, JsonValue] | None = Field(None, description="The agent to vary. By default, the suite's.")
    repeats: Repeats | None = None
    commit_sha: Sha | None = None


def cell_name(number: int) -> str:
    """As a spreadsheet names its columns."""
    return (cell_name(number // 26 - 1) if number >= 26 else "") + chr(ord("A") + number % 26)


def start_matrix(ctx: Context, request: MatrixRequest) -> StoredRun:
    """Gives the first cell's run."""
    intact = ctx.records.nothing_removed()
    suite, selection = starting.select_cases(ctx, request.suite_slug, request.cases, request.tags)
    if suite.traffic or any(slot.target for slot in selection.slots):
        raise InvalidInput(f"matrix: '{suite.slug}' has cases that call no agent, so its cells would not differ.")
    cells = _planned(ctx, request, request.agent or suite.agent)
    common = RunRequest(suite_slug=suite.slug, **request.model_dump(include=SHA_FIELDS))
    origin = starting.origin_of(ctx, "", None, common) | {"repeats": request.repeats or suite.repeats, "full": False}
    for cell in cells[1:]:
        run = starting.planned_run(ctx, suite, selection, request, origin | origin_of_cell([cell]))
        try:
            with preparing(ctx, run, selection, cell.version):
                release_local_code(ctx, run.id)
        except InvalidInput as error:
            raise _of_cell(cell.cell.name, cell.cell.values, error) from None
    return starting.begin_run(
        ctx, suite, selection, request, origin | origin_of_cell(cells), [intact], cells[0].version
    )


def _planned(ctx: Context, request: MatrixRequest, base: dict[str, Any] | str | None) -> list[PlannedCell]:
    known: dict[str, StoredVersion] = {}

    def stored(key: str) -> dict[str, Any]:
        version = known[key] = find_version(ctx, key)
        return version.definition.fields_as_written(ctx) | {"key": key}

    specs = list(cells_of(base, request.matrix, stored))
    ids = [starting.new_run_id(ctx)]
    for _ in specs[1:]:
        ids.append(id_after("run", ctx.now(), ids[-1]))
    cells, checkouts = [], dict[str, CodeState | None]()
    for number, (values, spec) in enumerate(specs):
        cell = Cell(name=cell_name(number), agent=spec.key, values=values, run_ids=ids)
        try:
            version = _version(ctx, spec, known.get(spec.key))
        except InvalidInput as error:
            raise _of_cell(cell.name, {}, error) from None  # A value that was refused may be a key.
        if code := version.code:
            if code.program.id not in checkouts:
                checkouts[code.program.id] = code_state(ctx, code)
            state = checkouts[code.program.id]
            version = version.changed(content=state.content if state else None)
        cells.append(PlannedCell(run_id=ids[number], cell=cell, version=version))
    return cells


def _version(ctx: Context, spec: AgentSpec, known: StoredVersion | None) -> StoredVersion:
    """Anyone may vary what is not the code of a registered agent. Only its owner's own code becomes registered."""
    program = getattr(spec, "program", None)
    if known and program and program == known.definition.program:
        definition, attached_only = type(known.definition).from_spec(ctx, spec), known.attached_only
        require_fit_to_store(ctx, definition)
    else:
        definition = definition_of(ctx, spec)
        attached_only = definition.runs_local_code and (
            not owns_the_machine(ctx) or bool(known and known.attached_only)
        )
    stamp: dict[str, Any] = {"note": "", "created_by": ctx.caller.name, "created_at": ctx.now()}
    return StoredVersion(
        key=spec.key, version=0, label=spec.label, definition=definition, attached_only=attached_only, **stamp
    )


def _of_cell(name: str, values: dict[str, JsonValue], error: InvalidInput) -> InvalidInput:
    which = ", ".join(f"{field}: {str(value)[:40]}" for field, value in values.items())
    return InvalidInput(f"matrix, cell {name}{f' ({which})' if which else ''}: {error.message}", error.details)
