"""Running a matrix, reading it or any runs side by side, and picking a cell."""

from pydantic import Field

from evalyard.core import limits
from evalyard.core.context import Context
from evalyard.core.errors import Forbidden, InvalidInput
from evalyard.core.operation import operation
from evalyard.core.paging import Limit, Paged, PageRequest, take_page
from evalyard.core.records import retrying
from evalyard.core.schema import Id, Model
from evalyard.features.evals.agents.versions import AgentVersion, StoredAgent, StoredVersion, find_version, stage_new
from evalyard.features.evals.local_code.registration import owns_the_machine
from evalyard.features.evals.matrices import grid, standings
from evalyard.features.evals.matrices.grid import GridRow
from evalyard.features.evals.matrices.standings import Standings
from evalyard.features.evals.matrices.starting import MatrixRequest, start_matrix
from evalyard.features.evals.runs.job import find_run
from evalyard.features.evals.runs.operations.control import RunRef
from evalyard.features.evals.runs.records import StoredRun

_OUTPUTS_A_PAGE = 1_200


class RunsRef(Model):
    run_ids: list[Id] = Field(min_length=1, max_length=limits.MATRIX_CELLS, description="Runs of one suite.")


class GridQuery(PageRequest, RunsRef):
    disagree: bool = Field(False, description="Only cases whose verdicts differ between the runs.")
    limit: Limit = 25


class Grid(Paged):
    rows: list[GridRow]
    cases: int
    disagreements: int


@operation("POST /v1/evals/suites/{suite_slug}/matrix")
def run_eval_matrix(ctx: Context, request: MatrixRequest) -> Standings:
    """Start a run for each combination of values for the agent's fields, under one budget. No version changes."""
    return standings.of_matrix(ctx, retrying(lambda: start_matrix(ctx, request)))


@operation("GET /v1/evals/runs/{run_id}/matrix")
def get_eval_matrix(ctx: Context, request: RunRef) -> Standings:
    """Show the matrix that a run is a cell of: each cell's pass rate, cost and latency, and which is best."""
    return standings.of_matrix(ctx, find_run(ctx, request.run_id))


@operation("POST /v1/evals/standings", effect="read")
def rank_eval_runs(ctx: Context, request: RunsRef) -> Standings:
    """Compare any number of a suite's runs, and say which cannot be told from the best."""
    return standings.of_runs(ctx, _runs(ctx, request))


@operation("POST /v1/evals/grid", effect="read")
def get_eval_grid(ctx: Context, request: GridQuery) -> Grid:
    """Show each case's outputs in several runs, side by side."""
    runs, start = _runs(ctx, request), request.offset()
    every = list(grid.entries_by_case(ctx, runs).items())
    differing = [case for case in every if grid.disagree(case[1])]
    listed = (differing if request.disagree else every)[start:]
    most = min(request.limit, max(1, _OUTPUTS_A_PAGE // sum(run.repeats for run in runs)))
    rows, _ = take_page(grid.rows_of(ctx, runs, listed[:most]), most, lambda page: "")
    cursor = str(start + len(rows)) if len(rows) < len(listed) else None
    return Grid(rows=rows, cases=len(every), disagreements=len(differing), next_cursor=cursor)


@operation("POST /v1/evals/runs/{run_id}/pick")
def pick_eval_cell(ctx: Context, request: RunRef) -> AgentVersion:
    """Make a cell's agent the current version. Production does not change: run that version, then promote it."""
    run = find_run(ctx, request.run_id)
    if not run.cells:
        raise InvalidInput(f"{run.id} is not a cell of a matrix, so there is nothing to pick.")
    cell = run.cells[0].version

    def pick() -> AgentVersion:
        if same := require_pickable(ctx, run):
            return same.fit_to_show()
        note = f"Picked from {run.id}"
        version, writes = stage_new(
            ctx, cell.key, cell.definition, label=cell.label, note=note, attached_only=cell.attached_only
        )
        ctx.records.commit(*writes)
        return version.fit_to_show()

    return retrying(pick)


def require_pickable(ctx: Context, run: StoredRun) -> StoredVersion | None:
    """Gives the agent's current version if the cell is that already."""
    cell = run.cells[0].version
    if cell.definition.staff_only:
        ctx.caller.require_staff(f"Picking a {cell.definition.kind} agent")
    now = find_version(ctx, cell.key) if ctx.records.find(StoredAgent, key=cell.key) else None
    if now and now.definition == cell.definition and cell.label in (None, now.label):
        return now
    # The owner may have tried other code in a cell without registering it, or narrowed the agent's `env` since.
    if cell.code and cell.code.registered and cell.code != (now and now.code) and not owns_the_machine(ctx):
        raise Forbidden(
            f"This cell's code is not what is registered for '{cell.key}', and only the embedded CLI can register "
            f"code. Run `evalyard eval pick {run.id}` on the server's machine."
        )
    return None


def _runs(ctx: Context, request: RunsRef) -> list[StoredRun]:
    return [find_run(ctx, run_id) for run_id in dict.fromkeys(request.run_ids)]
