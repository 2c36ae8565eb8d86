"""One suite's part of the gate: all of a candidate's runs, against production's frozen baseline."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pydantic import Field

from evalyard.core.context import Context
from evalyard.features.evals.agents.promotions import PromotionEvidence, StoredPromotion
from evalyard.features.evals.releases.changes import Pair, named
from evalyard.features.evals.releases.decision import Decision, Explained, decide
from evalyard.features.evals.releases.remedies import no_baseline, scored_differently, way_to_settle, way_to_verdicts
from evalyard.features.evals.runs import index
from evalyard.features.evals.runs.baselines import Measure, earlier_runs, production_draws
from evalyard.features.evals.runs.old_verdicts import as_scored_for
from evalyard.features.evals.runs.reading import runs_of_version
from evalyard.features.evals.runs.records import Counts, StoredRun
from evalyard.features.evals.runs.run_lock import going_run
from evalyard.features.evals.suites.records import StoredSuite

MOST_NAMED = 200


class SuiteGate(Explained, PromotionEvidence):
    counts: Counts | None = Field(None, description="Of the candidate's latest run, if that has finished.")
    runs_counted: int = Field(0, description="The candidate's runs that the verdict rests on.")
    compared: bool = Field(False, description="There was a finished run and a baseline. If not, what follows is 0.")
    regressed: int = 0
    regressions: list[str] = Field([], description="The first 200, by name.")
    undecided: list[str] = Field([], description="The first 200 of the unsettled cases, by name.")
    records: dict[str, str] = Field({}, description='Of both those lists, such as "5 of 5 before, 0 of 9 now".')
    fixed: int = 0
    smaller_drops: list[str] = Field([], description="Cases that passed less often without regressing; the first 200.")
    smaller_drops_p_value: float | None = Field(None, description="fall_p_value, if there are smaller drops.")


@dataclass
class SuiteReading:
    """`refusals` cannot be waived. `regressions` and `unsettled` can, case by case."""

    shown: SuiteGate
    refusals: list[str]
    regressions: list[Pair] = field(default_factory=list)
    unsettled: list[Pair] = field(default_factory=list)
    next_step: str | None = None
    passes_any: bool | None = None


def read_suite(
    ctx: Context, suite: StoredSuite, agent_key: str, version: int, promotion: StoredPromotion | None
) -> SuiteReading:
    run = next(_candidate_runs(ctx, suite, agent_key, version), None)
    judge, user = (run.judge_model, run.user_model) if run else (None, None)
    measure = Measure(suite.slug, suite.scope, suite.revision, judge, suite.pass_threshold, user)
    production = production_draws(ctx, agent_key, measure)
    refusals = _incomplete(suite, version, run)
    shown = SuiteGate(
        suite_slug=suite.slug,
        suite_revision=suite.revision,
        candidate_run=run.id if run else None,
        baseline_run=production.run.id if production else None,
    )
    if promotion and production is None:
        refusals.append(no_baseline(ctx, suite, promotion, judge, user))
    if run is None or run.status != "finished" or run.index is None:
        return SuiteReading(shown, refusals)

    earlier, entries = earlier_runs(ctx, run), index.read(ctx.records, run.index)
    others = [index.read(ctx.records, one.index) for one in earlier if one.index]
    baseline, rescoring = as_scored_for(ctx, run, production.parts if production else [])
    decision = decide(baseline, entries, live=run.live, earlier=others, rescoring=rescoring)
    # A resumed run has no index until it ends, so its failures are not among these.
    if (going := going_run(ctx, suite.slug, agent_key, version)) and going.was_counted and not going.measuring:
        refusals.append(f"its run {going.id} was resumed, and is still going")
    shown = shown.model_copy(update={"counts": run.counts, "runs_counted": 1 + len(earlier)})
    refusals += _below_its_floors(suite, decision, [*earlier, run])
    reading = SuiteReading(shown, refusals, passes_any=any("p" in entry.repeats for entry in entries))
    if not (promotion and production):
        return reading

    if rescoring.outdated:
        refusals.append(scored_differently(ctx, run, rescoring))
    elif not any(one.draws and one.draws.table.before for one in decision.pairs):
        refusals.append(no_baseline(ctx, suite, promotion, judge, user))
    elif new := decision.found("new"):
        way = way_to_verdicts(ctx, suite, promotion, new)
        refusals.append(f"it fails {_named(new)}, on which production has no verdict. {way}")
    if decision.ruling.fell:
        refusals.append(
            f"its pass rate fell {decision.fall}, which is more than noise (p = {decision.ruling.fall_p:.2g})"
        )
    reading.regressions = [one for one in decision.regressions if one.finding != "critical"]
    reading.unsettled = decision.found("unsettled")
    reading.shown = _with_findings(shown, decision, reading.unsettled)
    reading.next_step = way_to_settle(ctx, suite, promotion, run, decision)
    return reading


def _with_findings(shown: SuiteGate, decision: Decision, unsettled: Sequence[Pair]) -> SuiteGate:
    regressions, undecided = decision.regressions[:MOST_NAMED], unsettled[:MOST_NAMED]
    drops = [one.name for one in decision.pairs if one.smaller_shift < 0]
    return shown.model_copy(
        update={
            **dict(decision.explained()),
            "compared": True,
            "regressed": len(decision.regressions),
            "regressions": [one.name for one in regressions],
            "undecided": [one.name for one in undecided],
            "records": {one.name: one.record for one in (*regressions, *undecided)},
            "fixed": sum(one.change == "fixed" for one in decision.pairs),
            "smaller_drops": drops[:MOST_NAMED],
            "smaller_drops_p_value": decision.ruling.fall_p if drops else None,
        }
    )


def _named(cases: Sequence[Pair]) -> str:
    return named([one.name for one in cases])


def _candidate_runs(ctx: Context, suite: StoredSuite, agent_key: str, version: int) -> Iterator[StoredRun]:
    """Its full runs of the suite as it is now, newest first. A rescore calls nothing, so it is not one of them."""
    runs = (run for run in runs_of_version(ctx, suite.slug, agent_key, version) if run.suite_scope == suite.scope)
    current = itertools.takewhile(lambda run: run.suite_revision == suite.revision, runs)
    return (run for run in current if run.full and not (run.superseded or run.rescore_of))


def _incomplete(suite: StoredSuite, version: int, run: StoredRun | None) -> list[str]:
    if run is None:
        return [
            f"version {version} has no finished full run on revision {suite.revision}. A partial run, a rescore, and "
            "a run after a newer version took its address do not count"
        ]
    if run.status != "finished":
        return [f"its latest run, {run.id}, is unfinished ({run.status})"]
    if run.errored_results:
        return [f"its latest run, {run.id}, has errored cases. Try `evalyard eval resume {run.id} --retry-errors`"]
    return []


def _below_its_floors(suite: StoredSuite, decision: Decision, runs: Sequence[StoredRun]) -> list[str]:
    """What refuses whatever the baseline."""
    found = []
    if critical := decision.found("critical"):
        found.append(f"it fails {_named(critical)}, marked critical")
    # The worst run counts, so that no rerun outweighs it. Its errors have been run again since, and do not.
    rate = min(
        1 - run.counts.failed / run.counts.total for run in runs if run.full and run.suite_revision == suite.revision
    )
    if suite.min_pass_rate is not None and round(rate, 9) < suite.min_pass_rate:
        found.append(f"it passes {rate:.1%} of the cases, under the suite's min_pass_rate of {suite.min_pass_rate:.1%}")
    return found
