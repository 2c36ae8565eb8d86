"""Cancelling, resuming and waiting for a run."""

from typing import Annotated

from pydantic import Field

from evalyard.core import limits
from evalyard.core.context import Context
from evalyard.core.errors import Conflict
from evalyard.core.operation import operation
from evalyard.core.records import retrying
from evalyard.core.schema import NUMERIC, Id, Model
from evalyard.features.evals.agents.activity import bump
from evalyard.features.evals.agents.crediting import why_uncallable
from evalyard.features.evals.agents.versions import find_version
from evalyard.features.evals.runs import index
from evalyard.features.evals.runs.baselines import against_production
from evalyard.features.evals.runs.cells import require_same_checkouts, runs_of_cells
from evalyard.features.evals.runs.draws import next_round
from evalyard.features.evals.runs.given_baselines import against_given
from evalyard.features.evals.runs.job import RUN, current, find_run
from evalyard.features.evals.runs.operations.starting import StartedRun, started
from evalyard.features.evals.runs.reading import entries_of
from evalyard.features.evals.runs.records import Counts, Run, StoredRun, Totals
from evalyard.features.evals.runs.requests import DEFAULT_DEADLINE, Concurrency, Deadline, Dollars, GivenBaseline
from evalyard.features.evals.runs.rescoring import to_rescore
from evalyard.features.evals.runs.results import results_of
from evalyard.features.evals.runs.run_lock import take_run_lock
from evalyard.features.evals.runs.selection import Selection
from evalyard.features.evals.runs.spending import carried_over
from evalyard.features.evals.runs.trials import address_is_taken, called_version, prepare, preparing
from evalyard.features.platform.jobs.lifecycle import find_job, new_job, request_stop, start_job
from evalyard.features.platform.jobs.records import Status
from evalyard.features.platform.jobs.waiting import wait_in_request


class RunRef(Model):
    run_id: Id


class ResumeRequest(GivenBaseline, RunRef):
    retry_errors: bool = Field(False, description="Also try errored cases again. A stored output is kept.")
    concurrency: Concurrency | None = None
    deadline_s: Deadline = DEFAULT_DEADLINE
    budget_usd: Dollars | None = Field(None, description="A new budget for the whole run, with what it has spent.")


class WaitRequest(RunRef):
    seconds: Annotated[float, Field(ge=0, le=limits.REQUEST_SECONDS - 5), NUMERIC] = limits.REQUEST_SECONDS - 5


@operation("POST /v1/evals/runs/{run_id}/cancel", effect="destroy")
def cancel_eval_run(ctx: Context, request: RunRef) -> Run:
    """Stop a run. Calls in flight are stored, then it is abandoned. It can be resumed."""
    run = controllable_run(ctx, request.run_id)
    if run.status != "running":
        run = _cell_that_is(ctx, run, "running")
    if run.status != "running":
        raise Conflict(f"{run.id} has already ended, so there is nothing to cancel.")
    request_stop(ctx, find_job(ctx, run.id).ref, f"it was cancelled by {ctx.caller.name}")
    return find_run(ctx, run.id)


@operation("POST /v1/evals/runs/{run_id}/resume")
def resume_eval_run(ctx: Context, request: ResumeRequest) -> StartedRun:
    """Carry on with an abandoned run, keeping every stored output and verdict, or make the rechecks that one lacks."""

    def resume() -> StoredRun:
        run = controllable_run(ctx, request.run_id)
        if run.status == "finished" and not (run.retry_before or (request.retry_errors and run.errored_results)):
            run = _cell_that_is(ctx, run, "abandoned")
        if run.status == "running":
            raise Conflict(f"{run.id} is still going. Follow it with `evalyard eval results {run.id} --watch`.")
        ended, retries = run, request.retry_errors and run.errored_results
        # The code at the address may have changed since a person said whose it was.
        vouched = run.vouched and ctx.caller.holder == "person"
        run = run.changed(agent_gone=address_is_taken(ctx, run), resumes=run.resumes + 1, vouched=vouched)
        if not run.measuring:
            given = against_given(ctx, run, request) or ([] if run.status == "finished" else run.against)
            wanted = {one.model_dump_json(): one for one in (*against_production(ctx, run), *given)}
            run = run.changed(against=list(wanted.values()))
        if run.status == "finished" and not (
            retries or run.retry_before or _lacks_draws(ctx, run) or to_rescore(ctx, run)
        ):
            return ended
        _require_its_code(ctx, run)
        carried = [carried_over(ctx, run)] if request.budget_usd and not run.budget_usd else []
        run = run.changed(budget_usd=request.budget_usd or run.budget_usd)
        job = new_job(ctx, RUN.name, run.id, request.deadline_s, after=find_job(ctx, run.id))
        reopened = run.changed(
            **dict(Totals(counts=Counts(total=run.counts.total, passed=run.counts.passed, failed=run.counts.failed))),
            status="running",
            stop_reason=None,
            finished_at=None,
            index=None,
            deadline=job.deadline,
            concurrency=request.concurrency or run.concurrency,
            retry_before=job.attempt if request.retry_errors else run.retry_before,
            was_finished=run.status == "finished",
            was_counted=run.was_counted or not run.superseded,
        )
        writes = [
            ctx.records.put(reopened),
            *take_run_lock(ctx, run),
            *bump(ctx.records, run.agent),
        ]
        with preparing(ctx, run, Selection.of(ctx, run), called_version(ctx, run)):
            start_job(ctx, job, *writes, *carried)
        return reopened

    return started(retrying(resume))


@operation("GET /v1/evals/runs/{run_id}/wait")
def wait_for_eval_run(ctx: Context, request: WaitRequest) -> Run:
    """Wait until a run ends or the seconds are up, and return its totals. Call again while its status is running."""
    return wait_in_request(
        ctx, lambda: find_run(ctx, request.run_id), lambda run: run.status == "running", request.seconds
    )


def require_resumable(ctx: Context, run_id: str) -> None:
    """Raises what a resume of an ended run would, and changes nothing."""
    run = controllable_run(ctx, run_id)
    run = run.changed(agent_gone=address_is_taken(ctx, run))
    _require_its_code(ctx, run)
    take_run_lock(ctx, run)
    prepare(ctx, run.changed(id=""), Selection.of(ctx, run), called_version(ctx, run))


def controllable_run(ctx: Context, run_id: str) -> StoredRun:
    run = find_run(ctx, run_id)
    if run.has_targets:
        ctx.caller.require_staff("Resuming or cancelling a run of target cases")
    if run.measuring and run.measuring.freezes:
        ctx.caller.require_person("Resuming or cancelling the measurement of a frozen baseline")
    return run


def _cell_that_is(ctx: Context, run: StoredRun, status: Status) -> StoredRun:
    """Any cell's id stands for its matrix. Gives the run itself if no cell has this status."""
    cells = (current(ctx, one) for one in runs_of_cells(ctx, run) if one)
    return next((one for one in cells if one.status == status), run)


def _lacks_draws(ctx: Context, run: StoredRun) -> bool:
    return bool(
        (run.against or run.measuring) and run.index and next_round(ctx, run, index.read(ctx.records, run.index))
    )


def _require_its_code(ctx: Context, run: StoredRun) -> None:
    """Refuses a resume that would mix in another code's answers, or that has nothing left that it could do."""
    require_same_checkouts(ctx, run)
    version = find_version(ctx, run.agent, run.agent_version) if run.agent and not run.rescore_of else None
    if version is None or (why := why_uncallable(ctx, version)) is None:
        return
    if run.agent_gone:  # It may still score the outputs that it has.
        errored = (entry for entry in entries_of(ctx, run) if entry.has_error)
        if (
            run.status != "finished"
            or to_rescore(ctx, run)
            or any(one.error and one.output is not None for one in results_of(ctx, run, errored))
        ):
            return
    raise Conflict(
        f"{run.id} cannot carry on, because version {version.version} can no longer be called: {why}. Start a new run."
    )
