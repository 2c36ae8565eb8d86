"""Which runs must go together, and which cannot go because a release rests on them or work is using them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from evalyard.core.context import Context
from evalyard.features.deletion.stopping import open_jobs
from evalyard.features.evals.agents.activity import Activity, activity
from evalyard.features.evals.agents.promotions import StoredPromotion, promotions
from evalyard.features.evals.agents.versions import StoredAgent
from evalyard.features.evals.releases.gate import suites_of
from evalyard.features.evals.runs.baseline_records import StoredBaseline
from evalyard.features.evals.runs.baselines import Measure, production_draws
from evalyard.features.evals.runs.job import current
from evalyard.features.evals.runs.records import StoredRun
from evalyard.features.platform.jobs.lifecycle import close_if_dead
from evalyard.features.platform.jobs.records import Job


@dataclass
class Choice:
    """`going` is newest first, so each run goes before those that it was made from. `kept` has the reasons by run.

    `activities` were read before all else. A start, an end or a promotion since then has changed one of them.
    """

    going: list[StoredRun] = field(default_factory=list)
    kept: dict[str, str] = field(default_factory=dict)
    busy: list[Job] = field(default_factory=list)
    activities: dict[str, Activity] = field(default_factory=dict)
    baselines: dict[str, list[StoredBaseline]] = field(default_factory=dict)

    @property
    def reasons(self) -> list[str]:
        return [f"{run_id}: {why}." for run_id, why in self.kept.items()]


def choose_runs(
    ctx: Context,
    wanted: Callable[[StoredRun], bool],
    *,
    after: str | None = None,
    whole: bool = True,
    releases: bool = True,
) -> Choice:
    """The wanted runs with ids past `after`. Their rescores and measurements go too if `whole`, and else keep them.

    Without `releases`, no promotion or baseline keeps a run.
    """
    keys = [agent.key for agent in ctx.records.query(StoredAgent, "agents")]
    choice = Choice(activities={key: activity(ctx.records, key) for key in keys})
    runs = [current(ctx, run) for run in ctx.records.query(StoredRun, "runs", after=after)]
    going = set[str]()
    for run in runs:
        if wanted(run) or (whole and going.intersection(_made_from(run))):
            going.add(run.id)
    for key in {run.agent for run in runs if run.agent and run.id in going}:
        choice.baselines[key] = list(ctx.records.query(StoredBaseline, f"agent#{key}", "baseline#"))

    why = dict(_in_use(ctx, choice, runs, going))
    for key in choice.baselines if releases else ():
        why = dict(_released(ctx, key, choice.baselines[key], runs)) | why
    for run in reversed(runs):
        if run.id in going and run.has_targets and ctx.caller.role != "staff":
            why.setdefault(run.id, "it has target cases, which only staff may delete")
        if run.id in going and run.id not in why:
            choice.going.append(run)
            continue
        if run.id in going:
            choice.kept[run.id] = why[run.id]
        for source in _made_from(run):
            why.setdefault(source, f"{run.id} was made from it, and {why.get(run.id, 'that stays')}")
    return choice


def runs_in(baseline: StoredBaseline) -> set[str]:
    return {baseline.run_id, *baseline.sources, baseline.measurement_id or baseline.run_id}


def _made_from(run: StoredRun) -> list[str]:
    if run.cell:
        return run.cell.run_ids[: run.cell.run_ids.index(run.id)][-1:]
    return [run.rescore_of] if run.rescore_of else run.measuring.counted if run.measuring else []


def _in_use(ctx: Context, choice: Choice, runs: list[StoredRun], going: set[str]) -> Iterator[tuple[str, str]]:
    for run in (run for run in runs if run.status == "running"):
        yield run.id, f"it is still going. Wait for it, or stop it with `evalyard eval cancel {run.id}`"
        for source in (one for baseline in run.against for old in baseline.outdated for one in old.runs):
            yield source, f"{run.id} is scoring its outputs again. Wait for that to end"
    for job in open_jobs(ctx):
        run_id = str(job.params.get("run_id", job.id))
        if run_id in going and close_if_dead(ctx, job.id).status == "running":
            choice.busy.append(job)
            if run_id != job.id:
                yield run_id, f"the job {job.id} ({job.kind}) is reading it. Wait for that to end"


def _released(
    ctx: Context, key: str, baselines: list[StoredBaseline], runs: list[StoredRun]
) -> Iterator[tuple[str, str]]:
    """A later reason replaces an earlier one, so production's come last."""
    made = list(promotions(ctx, key))
    of_version = defaultdict(list)
    for run in runs:
        if run.agent == key and run.selected_cases is None:
            of_version[run.agent_version, run.suite_slug].append(run)
    for promotion in reversed(made):
        why = f"promotion {promotion.number} of '{key}', to version {promotion.version}, rests on it"
        for one in promotion.evidence:
            counted = (run for run in of_version[promotion.version, one.suite_slug] if not run.rescore_of)
            yield from ((run.id, why) for run in counted if run.id <= (one.candidate_run or ""))
            yield from ((run_id, why) for run_id in (one.candidate_run, one.baseline_run) if run_id)
        for baseline in (one for one in baselines if one.version == promotion.version):
            yield from (
                (run_id, _a_baseline(made[0], baseline.version, baseline.suite_slug)) for run_id in runs_in(baseline)
            )
    for suite in suites_of(ctx, key) if made else ():
        # After an edit, another run of production's fills in for the cases that its frozen baseline lacks.
        for judge, user in {(run.judge_model, run.user_model) for run in of_version[made[0].version, suite.slug]}:
            measure = Measure(suite.slug, suite.scope, suite.revision, judge, suite.pass_threshold, user)
            if production := production_draws(ctx, key, measure):
                yield production.run.id, _a_baseline(made[0], made[0].version, suite.slug)


def _a_baseline(latest: StoredPromotion, version: int, slug: str) -> str:
    whose = "production's baseline" if version == latest.version else "the baseline of an earlier promotion"
    return f"{whose} ('{latest.agent_key}' version {version}, on '{slug}') rests on it"
