"""Starting a run or a rescore. Whatever can be found wrong without a call is refused here, before there is a run."""

from collections.abc import Sequence
from typing import Any

from evalyard.core import limits
from evalyard.core.clock import id_after
from evalyard.core.context import Context
from evalyard.core.errors import Conflict, InvalidInput, TooLarge
from evalyard.core.models import MODEL_NAMES
from evalyard.core.records import retrying
from evalyard.core.store import Key, Write
from evalyard.features.evals.agents.activity import bump
from evalyard.features.evals.agents.crediting import first_use, version_for_run, why_uncallable
from evalyard.features.evals.agents.versions import StoredVersion, find_agent, find_version, is_superseded
from evalyard.features.evals.runs.baselines import Measure, against_production
from evalyard.features.evals.runs.given_baselines import against_given
from evalyard.features.evals.runs.job import RUN, find_run
from evalyard.features.evals.runs.measuring import as_measurement, runs_to_count
from evalyard.features.evals.runs.needs import default_user_model
from evalyard.features.evals.runs.records import Counts, RunPointer, StoredRun, Trigger, version_partition
from evalyard.features.evals.runs.requests import SHA_FIELDS, GivenBaseline, RunRequest, StartOptions
from evalyard.features.evals.runs.run_lock import take_run_lock
from evalyard.features.evals.runs.selection import Selection
from evalyard.features.evals.runs.tags import tagged
from evalyard.features.evals.runs.traffic import draw_sample, origin_of_sample
from evalyard.features.evals.runs.trials import preparing
from evalyard.features.evals.scoring.versions import Scoring
from evalyard.features.evals.suites.records import StoredSuite, find_suite
from evalyard.features.platform.jobs.lifecycle import new_job, start_job

_TRIGGERS: dict[str, Trigger] = {"dashboard": "manual", "schedule": "cron"}


def start_run(ctx: Context, request: RunRequest, claim: Key | None) -> StoredRun:
    """The run that holds the claim, which is a new one unless an earlier call took it."""

    def start() -> StoredRun:
        intact = [ctx.records.nothing_removed(), ctx.installation.nothing_removed()]
        if claim and (earlier := ctx.records.get(RunPointer, claim)):
            return find_run(ctx, earlier.run_id)
        suite, selection = select_cases(ctx, request.suite_slug, request.cases, request.tags)
        version, writes = version_to_run(ctx, suite, selection, request)
        writes += intact if suite.scope == "global" else intact[:1]
        run_id = new_run_id(ctx)
        if claim:
            writes.append(ctx.records.put(RunPointer(pk=claim.pk, sk=claim.sk, run_id=run_id)))
        origin = origin_of(ctx, run_id, version, request) | {"repeats": request.repeats or suite.repeats}
        if selection.sample:
            origin |= origin_of_sample(selection.sample, origin["repeats"])
        if request.measure_baseline:
            origin |= _measuring(ctx, suite, selection, version, request)
        try:
            return begin_run(ctx, suite, selection, request, origin, writes, version)
        except Conflict:
            # The run in the way may be this very one, started a moment ago by another delivery.
            if claim and (earlier := ctx.records.get(RunPointer, claim)):
                return find_run(ctx, earlier.run_id)
            raise

    return retrying(start)


def _measuring(
    ctx: Context, suite: StoredSuite, selection: Selection, version: StoredVersion | None, request: RunRequest
) -> dict[str, Any]:
    if version is None:
        raise InvalidInput(f"The suite '{suite.slug}' calls no agent, so it has no baseline to measure.")
    usual = measure_of(ctx, suite, selection) if not request.judge_model else None
    measure = measure_of(ctx, suite, selection, request)
    freezes = ctx.caller.holder == "person" and measure == usual
    return as_measurement(ctx, suite, version, runs_to_count(ctx, measure, version), freezes=freezes)


def measure_of(ctx: Context, suite: StoredSuite, selection: Selection, options: StartOptions | None = None) -> Measure:
    options = options or StartOptions()
    judge = judge_model_of(ctx, suite, selection, options.judge_model)
    threshold, user = options.pass_threshold or suite.pass_threshold, default_user_model(ctx, selection, judge)
    return Measure(suite.slug, suite.scope, suite.revision, judge, threshold, user)


def new_run_id(ctx: Context) -> str:
    """Runs are ordered by their ids, so one must follow the last even if the clock has gone back."""
    newest = next(ctx.records.query(StoredRun, "runs", reverse=True, batch=1), None)
    return id_after("run", ctx.now(), newest.id if newest else None)


def origin_of(ctx: Context, run_id: str, version: StoredVersion | None, request: RunRequest) -> dict[str, Any]:
    return {
        "id": run_id,
        "agent": version and version.key,
        "agent_version": version and version.version,
        "agent_label": version and version.label,
        "runner": version.definition.description if version else "deployed targets",
        "live": version is None or version.definition.live,
        "rescore_of": None,
        "superseded": bool(request.source and version and version.store_version and why_uncallable(ctx, version)),
        "vouched": bool(request.agent_version) and ctx.caller.holder == "person",
        "labelled": request.agent_label is not None,
        "triggered_by": request.source or trigger_of(ctx),
        **request.model_dump(include=SHA_FIELDS),
    }


def trigger_of(ctx: Context) -> Trigger:
    return _TRIGGERS.get(ctx.caller.surface, "knowledge")


def select_cases(
    ctx: Context, slug: str, names: list[str] | None, tags: Sequence[str] = (), *, rescoring: StoredRun | None = None
) -> tuple[StoredSuite, Selection]:
    store, suite = find_suite(ctx, slug)
    if rescoring and bool(rescoring.traffic) != bool(suite.traffic):
        raise Conflict(f"Only one of {rescoring.id} and the suite '{slug}' is of traffic. Start a new run.")
    sample = rescoring.traffic if rescoring else draw_sample(ctx, suite.traffic, names) if suite.traffic else None
    selection = Selection.named(store, slug, suite.revision, names, sample)
    if unknown := sorted(set(names or ()) - {slot.name for slot in selection.slots}):
        raise InvalidInput(f"The suite '{slug}' has no case '{unknown[0]}'. See `evalyard eval suite {slug}`.")
    if not selection.slots:
        raise InvalidInput(f"The suite '{slug}' has no cases, so a run would check nothing. Add one first.")
    if tags:
        selection = Selection.named(store, slug, suite.revision, tagged(selection, tags), sample)
    if any(slot.target for slot in selection.slots):
        ctx.caller.require_staff("Running a target case")
    return suite, selection


def version_to_run(
    ctx: Context, suite: StoredSuite, selection: Selection, request: RunRequest
) -> tuple[StoredVersion | None, list[Write]]:
    if suite.agent is None or all(slot.target for slot in selection.slots):
        return None, []
    current = find_agent(ctx, suite.agent).current_version
    version = find_version(ctx, suite.agent, request.agent_version or request.saved_version or current)
    if request.agent_version:
        if version.commit_sha and request.commit_sha not in (None, version.commit_sha) and not request.source:
            raise InvalidInput(
                f"Version {version.version} of '{version.key}' is of the commit {version.commit_sha}. Leave out "
                "agent_version, and this commit will have a version of its own."
            )
        version, writes = first_use(ctx, version)
        why = why_uncallable(ctx, version)
    else:
        version, writes = version_for_run(ctx, version, request.agent_label, request.commit_sha)
        why = None if version.store_version == 0 or not is_superseded(ctx, version) else why_uncallable(ctx, version)
    # A deployment is watched whatever code it has now. Such a run is marked, and counts for no version.
    if why and not request.source:
        raise Conflict(
            f"Version {version.version} of '{version.key}' can no longer be run: {why}, so the results would not be "
            "its own. To score its stored outputs again, use `evalyard eval rescore RUN`."
        )
    return version, writes


def judge_model_of(ctx: Context, suite: StoredSuite, selection: Selection, override: str | None) -> str | None:
    judged = selection.first_judged()
    if judged is None:
        # A target may use a model that is named for it even with no rubric, as the page fleet does for its sample.
        named = (override or suite.judge_model) if any(slot.target for slot in selection.slots) else None
        if named:
            ctx.models.endpoint(named)
        return named
    model = override or suite.judge_model or ctx.models.default_judge
    field = "rubric" if selection.case(selection.slots.index(judged)).criteria else "evaluators"
    if model is None:
        raise InvalidInput(
            f"cases[{judged.name!r}].{field}: needs a judge, and no model is configured. Set judge_model in the suite, "
            f"or EVALYARD_JUDGE_MODEL, to {MODEL_NAMES}."
        )
    try:
        ctx.models.endpoint(model)
    except InvalidInput as error:
        raise InvalidInput(f"cases[{judged.name!r}].{field}: needs a judge. {error.message}") from None
    return model


def begin_run(
    ctx: Context,
    suite: StoredSuite,
    selection: Selection,
    options: StartOptions,
    origin: dict[str, Any],
    also: Sequence[Write],
    version: StoredVersion | None,
) -> StoredRun:
    run = planned_run(ctx, suite, selection, options, origin)
    job = new_job(ctx, RUN.name, run.id, options.deadline_s)
    run = run.changed(started_at=job.started_at, deadline=job.deadline)
    if not run.measuring:
        given = options if isinstance(options, GivenBaseline) else GivenBaseline()
        run = run.changed(against=[*against_production(ctx, run), *against_given(ctx, run, given)])
    lists = [
        f"runs#{suite.slug}",
        *([version_partition(suite.slug, run.agent, run.agent_version)] if run.agent else []),
    ]
    listed = [RunPointer(pk=pk, sk=run.id, run_id=run.id) for pk in lists if not run.measuring]
    writes = [*map(ctx.records.put, (run, *listed)), *take_run_lock(ctx, run), *bump(ctx.records, run.agent)]
    with preparing(ctx, run, selection, version):
        start_job(ctx, job, *writes, *also)
    return run


def planned_run(
    ctx: Context, suite: StoredSuite, selection: Selection, options: StartOptions, origin: dict[str, Any]
) -> StoredRun:
    """It is not yet stored. An `origin` may say that it is not `full`, whatever it covers."""
    total, repeats = len(selection.slots), origin["repeats"]
    if total * repeats > limits.RESULTS_PER_RUN:
        raise TooLarge(
            f"{total:,} cases times {repeats} repeats is over the limit of {limits.RESULTS_PER_RUN:,} a run."
        )
    judge_model = judge_model_of(ctx, suite, selection, options.judge_model)
    threshold = options.pass_threshold or suite.pass_threshold
    sample = selection.sample
    whole = total == sample.size and not options.cases if sample else total == suite.case_count
    usual_judge = judge_model in (None, suite.judge_model or ctx.models.default_judge)
    usual_settings = (threshold, repeats) == (suite.pass_threshold, suite.repeats)
    full = whole and usual_judge and usual_settings and "measuring" not in origin
    # The cells that follow this one take its settings, and they may be live where it is not.
    user_model = default_user_model(ctx, selection, judge_model) if origin["live"] or "cell" in origin else None
    return StoredRun(
        **{"full": full, "user_model": user_model} | origin,
        suite_slug=suite.slug,
        suite_revision=suite.revision,
        suite_scope=suite.scope,
        selected_cases=None if whole else [slot.name for slot in selection.slots],
        min_pass_rate=suite.min_pass_rate if whole else None,
        judge_model=judge_model,
        pass_threshold=threshold,
        scoring=Scoring.current(),
        concurrency=options.concurrency,
        use_cache=not options.no_cache,
        has_targets=any(slot.target for slot in selection.slots),
        builds_pages=suite.evaluate_artifact,
        started_by=ctx.caller.name,
        started_at=ctx.now(),
        deadline=ctx.now(),
        status="running",
        counts=Counts(total=total),
        budget_usd=options.budget_usd or (suite.traffic.budget_usd if suite.traffic else None),
        traffic=sample,
    )
