"""Freezes a promoted version's baselines, and starts the runs that measure them."""

from dataclasses import dataclass

from pydantic import Field

from evalyard.core.context import Context
from evalyard.core.errors import EvalyardError
from evalyard.core.records import retrying
from evalyard.core.schema import Model
from evalyard.features.evals.agents.activity import bump
from evalyard.features.evals.agents.crediting import why_uncallable
from evalyard.features.evals.agents.promotions import StoredPromotion
from evalyard.features.evals.agents.versions import StoredVersion
from evalyard.features.evals.local_code.registration import code_state
from evalyard.features.evals.runs import starting
from evalyard.features.evals.runs.baseline_records import Baseline, StoredBaseline
from evalyard.features.evals.runs.baselines import Measure, find_baseline, frozen_baseline, frozen_from, pooled
from evalyard.features.evals.runs.draws import all_the_same
from evalyard.features.evals.runs.job import find_run
from evalyard.features.evals.runs.measuring import as_measurement, plan_for, runs_to_count
from evalyard.features.evals.runs.records import MeasurePlan, StoredRun, stored_run
from evalyard.features.evals.runs.requests import RunRequest
from evalyard.features.evals.suites.records import StoredSuite
from evalyard.stats.release_rule import BASELINE_DRAWS


class Measurement(Model):
    """What promoting a version does about one suite's baseline."""

    suite_slug: str
    plan: MeasurePlan | None = Field(description="Null if the agent will not be called.")
    why_not: str | None = Field(description="Why it cannot be measured, where it lacks draws.")


class BaselineState(Baseline):
    measuring: bool = Field(description="Its measurement is still going.")
    why_unmeasured: str | None


@dataclass(frozen=True)
class Freezing:
    """`counted` is empty where the version's baseline is kept as it is."""

    suite: StoredSuite
    version: StoredVersion
    counted: list[StoredRun]
    shown: Measurement

    @classmethod
    def of(cls, ctx: Context, suite: StoredSuite, version: StoredVersion, approved_run: str) -> "Freezing":
        run = stored_run(ctx, approved_run)
        measure, why = Measure.of(run), _why_other_code(ctx, version)
        frozen = find_baseline(ctx, version.key, version.version, suite.slug)
        fits = frozen and measure.fits(frozen) and frozen.suite_revision == suite.revision
        # After a version has shipped, its later runs may have met other code at its address.
        if frozen and fits and (why or (frozen.measured and max(frozen.sources) >= run.id)):
            kept = Measurement(suite_slug=suite.slug, plan=None, why_not=None if frozen.measured else why)
            return cls(suite, version, [], kept)
        counted = runs_to_count(ctx, measure, version) or [run]
        draws = sum(one.repeats for one in counted)
        enough = not run.live or draws >= BASELINE_DRAWS or all_the_same(ctx, pooled(ctx, counted), counted)
        plan = None if enough or why else plan_for(ctx, suite, version, [] if run.scoring_is_old else counted)
        shown = Measurement(suite_slug=suite.slug, plan=plan, why_not=None if enough else why)
        return cls(suite, version, counted, shown)

    def begin(self, ctx: Context, budget_usd: float | None) -> None:
        """The draws already made are frozen at once, so a measurement that cannot start or finish loses nothing."""
        why_not = self.shown.why_not
        if self.shown.plan:
            try:
                retrying(lambda: self._measure(ctx, budget_usd))
                return
            except EvalyardError as error:
                why_not = error.message
        if self.counted:
            frozen = self._frozen(ctx, measured=why_not is None, why_not=why_not)
            ctx.records.commit(ctx.records.put(frozen, overwrite=True), *bump(ctx.records, self.version.key))

    def _frozen(self, ctx: Context, **fields: object) -> StoredBaseline:
        return frozen_from(ctx, self.counted, by=ctx.caller.name, at=ctx.now(), **fields)

    def _measure(self, ctx: Context, budget_usd: float | None) -> None:
        suite, selection = starting.select_cases(ctx, self.suite.slug, None)
        measure = starting.measure_of(ctx, suite, selection)
        alike = (run for run in self.counted if run.suite_revision == suite.revision and measure.fits(run))
        counted = [run for run in alike if not run.scoring_is_old]
        request = RunRequest(suite_slug=suite.slug, budget_usd=budget_usd, concurrency=self.counted[0].concurrency)
        run_id = starting.new_run_id(ctx)
        origin = starting.origin_of(ctx, run_id, self.version, request)
        origin |= as_measurement(ctx, suite, self.version, counted, freezes=True)
        frozen = ctx.records.put(self._frozen(ctx, measured=False, measurement_id=run_id), overwrite=True)
        starting.begin_run(ctx, suite, selection, request, origin, [frozen], self.version)


def baseline_state(ctx: Context, promotion: StoredPromotion, slug: str) -> BaselineState | None:
    if (frozen := frozen_baseline(ctx, promotion, slug)) is None:
        return None
    run = find_run(ctx, frozen.measurement_id) if frozen.measurement_id and not frozen.measured else None
    measuring = run is not None and run.status == "running"
    why = None
    if run and not measuring:
        # It may have ended since the baseline was read.
        frozen = frozen_baseline(ctx, promotion, slug) or frozen
        why = run.stop_reason or ("a newer version took its address" if run.superseded else "some of its draws errored")
    why = None if frozen.measured or measuring else why or frozen.why_not or "it has never been measured"
    return BaselineState(**frozen.fields_of(Baseline), measuring=measuring, why_unmeasured=why)


def _why_other_code(ctx: Context, version: StoredVersion) -> str | None:
    state = code_state(ctx, version.code) if version.content else None
    changed = state is not None and state.content != version.content
    return why_uncallable(ctx, version) or ("its code has changed since it was run" if changed else None)
