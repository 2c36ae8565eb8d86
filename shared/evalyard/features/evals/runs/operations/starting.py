"""Starting a run or a rescore."""

from evalyard.core.context import Context
from evalyard.core.errors import Conflict
from evalyard.core.operation import operation
from evalyard.core.records import retrying
from evalyard.core.schema import Id
from evalyard.core.store import Key
from evalyard.features.evals.runs import starting
from evalyard.features.evals.runs.job import find_run
from evalyard.features.evals.runs.records import Run, StoredRun
from evalyard.features.evals.runs.requests import SHA_FIELDS, GivenBaseline, RunRequest, StartOptions


class RescoreRequest(StartOptions, GivenBaseline):
    run_id: Id


class StartedRun(Run):
    run_id: str


@operation("POST /v1/evals/suites/{suite_slug}/run")
def run_eval_suite(ctx: Context, request: RunRequest) -> StartedRun:
    """Start a run of a suite and return its run_id at once. Wait for it, then read its results."""
    if request.source:
        ctx.caller.require_staff("Setting a run's source")
    claim = Key(f"run-claims#{request.suite_slug}", request.idempotency_key) if request.idempotency_key else None
    return started(starting.start_run(ctx, request, claim))


@operation("POST /v1/evals/runs/{run_id}/rescore")
def rescore_eval_run(ctx: Context, request: RescoreRequest) -> StartedRun:
    """Start a new run that scores a run's stored outputs against the suite as it is now, without calling the agent."""
    return started(retrying(lambda: _rescore(ctx, request)))


def _rescore(ctx: Context, request: RescoreRequest) -> StoredRun:
    intact = ctx.records.nothing_removed()
    source = find_run(ctx, request.run_id)
    if source.status == "running":
        raise Conflict(f"{source.id} is still going. Wait for it, or cancel it, before you rescore it.")
    suite, selection = starting.select_cases(
        ctx, source.suite_slug, request.cases or source.selected_cases, request.tags, rescoring=source
    )
    origin = {
        **source.model_dump(include={"agent", "agent_version", "agent_label", "repeats", "superseded", *SHA_FIELDS}),
        "id": starting.new_run_id(ctx),
        "live": False,
        "user_model": source.user_model,
        "vouched": ctx.caller.holder == "person",
        "runner": f"stored outputs of {source.id}",
        "rescore_of": source.id,
        "triggered_by": starting.trigger_of(ctx),
    }
    # A cell's outputs say nothing of how the suite stands.
    origin |= {"full": False} if suite.agent and not (source.agent or source.has_targets) else {}
    return starting.begin_run(ctx, suite, selection, request, origin, [intact], None)


def started(run: StoredRun) -> StartedRun:
    return StartedRun(**run.fields_of(Run), run_id=run.id)
