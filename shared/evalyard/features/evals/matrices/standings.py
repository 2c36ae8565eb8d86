"""Runs of one suite in one table: each one's pass rate, cost and latency, and whether it can be told from the best."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from pydantic import Field, JsonValue

from evalyard.core.context import Context
from evalyard.core.errors import InvalidInput
from evalyard.core.schema import Model
from evalyard.features.evals.agents.versions import StoredVersion
from evalyard.features.evals.matrices.starting import cell_name
from evalyard.features.evals.releases.operations.exported import Snapshot
from evalyard.features.evals.runs.cells import runs_of_cells
from evalyard.features.evals.runs.index import Entry
from evalyard.features.evals.runs.job import current
from evalyard.features.evals.runs.reading import entries_of
from evalyard.features.evals.runs.records import Run, StoredRun, models_differ
from evalyard.features.evals.runs.spending import run_prices
from evalyard.features.platform.jobs.records import Outcome, Status, worst
from evalyard.stats.standings import told_from

Standing = Literal["best", "tied", "worse", "unranked"]
Shares = dict[str, float | None]  # Each case's share of passes, or None if it has an error.


class Entrant(Model):
    name: str
    values: dict[str, JsonValue]
    run: Run | None = Field(description="Null until its turn comes.")
    standing: Standing = Field("unranked", description="`tied` cannot be told from the best. `unranked` is not whole.")
    agent_cost_usd: float | None = Field(None, description="What the agent reported, or else its model's estimate.")


class Standings(Model):
    suite_slug: str
    matrix_id: str | None = Field(description="The first cell's run. Null for runs that were only named together.")
    status: Status
    cells: list[Entrant]
    winner: str | None = Field(description="Set only if every other cell is told to be worse.")
    summary: str
    notes: list[str]

    @property
    def outcome(self) -> Outcome:
        return worst(one.run.outcome if one.run else "error" for one in self.cells)

    @property
    def runs(self) -> list[Run]:
        return [one.run for one in self.cells if one.run]


class _Measured(NamedTuple):
    run: Run
    shares: Shares
    agent_cost_usd: float | None


def of_matrix(ctx: Context, any_cell: StoredRun) -> Standings:
    if any_cell.cell is None:
        raise InvalidInput(f"{any_cell.id} is not part of a matrix. To rank any runs, use `evalyard eval compare`.")
    before = runs_of_cells(ctx, any_cell)
    # A run's end starts the next in one transaction, but these are many reads, and reading may itself end a run.
    runs = [current(ctx, run) for run in before if run]
    if (
        runs[-1].status == "finished"
        and runs[-1].cells[1:]
        and ctx.records.find(StoredRun, id=runs[-1].cells[1].run_id)
    ):
        return of_matrix(ctx, any_cell)
    waiting = [Entrant(name=one.cell.name, values=one.cell.values, run=None) for one in runs[-1].cells[1:]]
    named = [(run.cell.name, run.cell.values) for run in runs if run.cell]
    return _ranked([_measured(ctx, run) for run in runs], named, waiting, any_cell.cell.run_ids[0])


def of_runs(ctx: Context, runs: Sequence[StoredRun]) -> Standings:
    return _named_together([_measured(ctx, run) for run in runs])


def of_snapshots(snapshots: Sequence[Snapshot]) -> Standings:
    """For runs that may come from other installations. One that is given twice counts once."""

    def cost(run: Run) -> float | None:
        """A file has no prices, so its estimate is the agent's only if nothing else used a model."""
        used, own = list(run.model_usage.values()), run.agent_usage
        is_own = own and [one and one.input_tokens for one in used] == [own.input_tokens]
        return run.estimated_cost_usd if is_own and run.agent_cost_usd is None else run.agent_cost_usd

    distinct = {one.run.id: one for one in snapshots}.values()
    return _named_together([_Measured(one.run, _shares(one.run, one.entries()), cost(one.run)) for one in distinct])


def _measured(ctx: Context, run: StoredRun) -> _Measured:
    entries = entries_of(ctx, run) if run.status == "finished" else ()
    return _Measured(run, _shares(run, entries), _agents_cost(ctx, run))


def _named_together(measured: Sequence[_Measured]) -> Standings:
    runs = [one.run for one in measured]
    if len(slugs := sorted({run.suite_slug for run in runs})) > 1:
        raise InvalidInput(f"These runs are of different suites ({', '.join(slugs)}), so they cannot be ranked.")

    def values(run: Run) -> dict[str, JsonValue]:
        version = f"{run.agent} v{run.agent_version} {run.agent_label or ''}".strip() if run.agent else run.runner
        return run.cell.values if run.cell else {"agent": version}

    return _ranked(measured, [(cell_name(at), values(run)) for at, run in enumerate(runs)], [], None)


def _ranked(
    measured: Sequence[_Measured],
    named: Sequence[tuple[str, dict[str, JsonValue]]],
    waiting: list[Entrant],
    matrix_id: str | None,
) -> Standings:
    runs = [one.run for one in measured]
    standings, notes = _standings(runs, {one.run.id: one.shares for one in measured})
    cells = [
        Entrant(
            name=name,
            values=values,
            run=Run(**run.fields_of(Run)),
            standing=standings.get(run.id, "unranked"),
            agent_cost_usd=cost,
        )
        for (run, _, cost), (name, values) in zip(measured, named, strict=True)
    ] + waiting
    statuses = {run.status for run in runs}
    status: Status = (
        "running" if "running" in statuses else "abandoned" if waiting or "abandoned" in statuses else "finished"
    )
    best = [one.name for one in cells if one.standing == "best"]
    is_alone = len(cells) > 1 and sum(one.standing == "worse" for one in cells) == len(cells) - 1
    return Standings(
        suite_slug=runs[0].suite_slug,
        matrix_id=matrix_id,
        status=status,
        cells=cells,
        winner=best[0] if is_alone else None,
        summary=_summary(cells, is_alone),
        notes=notes,
    )


def _shares(run: Run, entries: Iterable[Entry]) -> Shares:
    """A case that was edited is another case."""
    return {
        f"{one.definition} {one.name}": None if one.has_error else one.repeats.count("p") / len(one.repeats)
        for one in entries
        if run.status == "finished"
    }


def _with_errors_as(share: float, shares: Shares) -> dict[str, float]:
    return {case: share if own is None else own for case, own in shares.items()}


def _standings(runs: Sequence[Run], shares: dict[str, Shares]) -> tuple[dict[str, Standing], list[str]]:
    ranked = [run for run in runs if any(share is not None for share in shares[run.id].values())]
    judges = {(run.judge_model, run.pass_threshold) for run in ranked}
    if len(judges) > 1 or any(run.scoring_difference(ranked[0].scoring) for run in ranked[1:]):
        return {}, ["The runs differ in their judge, threshold or scoring, so they are not ranked. Rescore them alike."]
    if models_differ(*(run.user_model for run in ranked)):
        return {}, ["Different models played the runs' users, so they are not ranked. Run them again alike."]
    if not ranked:
        return {}, []
    notes = []
    if any(run.errored_results for run in ranked):
        notes.append(
            "An error counts as no pass in a rate. A cell is worse only if it is so however the errors had gone."
        )
    if len({(run.suite_revision, str(run.selected_cases)) for run in ranked}) > 1:
        notes.append("The runs differ in their cases. Each test uses those that both runs share.")
    if any(run.repeats > 1 for run in ranked):
        notes.append("A rate counts the cases that passed every repeat. The ranking counts each repeat that passed.")
    least = [_with_errors_as(0, shares[run.id]) for run in ranked]
    best = max(range(len(ranked)), key=lambda at: sum(least[at].values()) / ranked[at].counts.total)
    most = [least[at] if at == best else _with_errors_as(1, shares[run.id]) for at, run in enumerate(ranked)]
    worse = told_from(best, most)
    return {run.id: "best" if at == best else "worse" if worse[at] else "tied" for at, run in enumerate(ranked)}, notes


def _summary(cells: Sequence[Entrant], is_alone: bool) -> str:
    def names(standing: Standing) -> list[str]:
        return [one.name for one in cells if one.standing == standing]

    if not (best := names("best")):
        return "No cell is ranked."
    if is_alone:
        return f"{best[0]} is the best, allowing for the {len(cells)} that were compared."
    parts = [f"No winner. {best[0]} passed most"]
    parts += [f"{', '.join(names(one))} {words}" for one, words in _WORDS.items() if names(one)]
    return "; ".join(parts) + "."


_WORDS: dict[Standing, str] = {
    "tied": "cannot be told from it",
    "worse": "did worse",
    "unranked": "could not be ranked",
}


def _agents_cost(ctx: Context, run: StoredRun) -> float | None:
    """Without the judge's, which shipping the agent would not cost."""
    if run.agent_cost_usd is not None or run.status == "running" or not run.agent_usage:
        return run.agent_cost_usd
    version = (
        run.cells[0].version
        if run.cells
        else run.agent and ctx.records.find(StoredVersion, key=run.agent, version=run.agent_version or 0)
    )
    model = version.definition.model_called if version else None
    if model is None or (used := run.model_usage.get(model)) is None:
        return None
    own = used.model_copy(update=run.agent_usage.model_dump(include={"input_tokens", "output_tokens"}))
    return run_prices(ctx, run).cost({model: own})
