"""Which draws speak for a version: production's frozen baseline, and all of a candidate's runs."""

import itertools
import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evalyard.core.context import Context
from evalyard.core.schema import digest
from evalyard.features.evals.agents.promotions import StoredPromotion, last_promotion
from evalyard.features.evals.agents.versions import find_version
from evalyard.features.evals.runs import index
from evalyard.features.evals.runs.baseline_records import StoredBaseline
from evalyard.features.evals.runs.index import Entry
from evalyard.features.evals.runs.old_verdicts import Part, Source, against
from evalyard.features.evals.runs.reading import runs_of_version
from evalyard.features.evals.runs.records import Against, Run, RunSetup, StoredRun, models_differ, stored_run
from evalyard.features.evals.suites.records import Scope
from evalyard.stats.release_rule import BASELINE_DRAWS

# Of a version with very many runs, the first ones stay, so that no number of reruns pushes a failure out.
_RUNS_AT_EACH_END = 10


class Measure(NamedTuple):
    """What a baseline is wanted for. Verdicts of another judge, threshold or simulated user cannot be compared."""

    suite_slug: str
    suite_scope: Scope
    suite_revision: int
    judge_model: str | None
    pass_threshold: float
    user_model: str | None

    @classmethod
    def of(cls, run: RunSetup) -> "Measure":
        return cls(*(getattr(run, field) for field in cls._fields))

    def fits(self, other: RunSetup | StoredBaseline) -> bool:
        """A run has no judge if none of its cases needs one, and those cases are scored alike under any."""
        if models_differ(self.judge_model, other.judge_model) or models_differ(self.user_model, other.user_model):
            return False
        return (other.suite_scope, other.pass_threshold) == (self.suite_scope, self.pass_threshold)


class ProductionDraws(NamedTuple):
    """`parts` have its entries by where they came from. `as_scored_for` makes them fit to compare."""

    run: StoredRun
    parts: list[Part]
    baseline: StoredBaseline | None


def production_draws(ctx: Context, agent_key: str, measure: Measure) -> ProductionDraws | None:
    """The frozen baseline. Only for cases that it lacks, as after an edit, do other runs of production's fill in."""
    if (promotion := last_promotion(ctx, agent_key)) is None:
        return None
    frozen = frozen_baseline(ctx, promotion, measure.suite_slug)
    usable = frozen if frozen and measure.fits(frozen) else None
    entries = index.read(ctx.records, usable.index) if usable else []
    filler = None
    if not (usable and usable.suite_revision == measure.suite_revision):
        filler = _filler(ctx, promotion, frozen, measure)
    if filler and filler.index:
        kept = {(entry.name, entry.definition): entry for entry in entries}
        filled = {(one.name, one.definition): one for one in index.read(ctx.records, filler.index)}
        parts: list[Part] = [(Source.of(filler), [one for same, one in filled.items() if same not in kept])]
        parts += [(_source(usable), [one for same, one in kept.items() if same in filled])] if usable else []
        return ProductionDraws(filler, parts, usable)
    return ProductionDraws(stored_run(ctx, usable.run_id), [(_source(usable), entries)], usable) if usable else None


def _source(frozen: StoredBaseline) -> Source:
    return Source(digest(frozen.index, *frozen.sources), frozen.scoring, frozen.sources)


def find_baseline(ctx: Context, agent_key: str, version: int, slug: str) -> StoredBaseline | None:
    return ctx.records.find(StoredBaseline, agent_key=agent_key, suite_slug=slug, version=version)


def earlier_runs(ctx: Context, run: StoredRun) -> list[StoredRun]:
    """The version's other runs of the whole suite, finished or not, that count at the gate. Oldest first."""
    if not (run.live and run.agent and run.agent_version):
        return []
    measure, found = Measure.of(run), dict[str, StoredRun]()
    for newest_first in (False, True):
        runs = runs_of_version(ctx, run.suite_slug, run.agent, run.agent_version, newest_first=newest_first)
        counted = (one for one in runs if one.id != run.id and _drew_the_suite(one) and measure.fits(one))
        alike = (one for one in counted if not run.scoring_difference(one.scoring))
        found |= {one.id: one for one in itertools.islice(alike, _RUNS_AT_EACH_END)}
    return [found[run_id] for run_id in sorted(found)]


def against_production(ctx: Context, run: StoredRun) -> list[Against]:
    """What the gate, which reads all of a candidate's runs, and a comparison, which reads one, will want to know."""
    if not run.agent or (production := production_draws(ctx, run.agent, Measure.of(run))) is None:
        return []
    if (alone := against(ctx, run, production.parts, rechecks=run.full and run.live)) is None:
        return []
    is_production = production.run.agent_version == run.agent_version
    earlier = earlier_runs(ctx, run) if alone.rechecks and not is_production else []
    return [alone.model_copy(update={"earlier": [one.index for one in earlier]}), alone] if earlier else [alone]


def latest_draws(ctx: Context, measure: Measure, agent_key: str, version: int, *, after: str = "") -> list[StoredRun]:
    """The version's newest finished runs of this revision, since the run `after`, that have a baseline's draws."""
    runs, draws = [], 0
    for run in itertools.takewhile(lambda one: one.id > after, _on_revision(ctx, measure, agent_key, version)):
        if run.status == "finished" and run.full and _drew_the_suite(run) and not run.superseded:
            runs.append(run)
            if (draws := draws + run.repeats) >= BASELINE_DRAWS or not run.live:
                break
    return runs


def pooled(ctx: Context, runs: Sequence[StoredRun]) -> list[Entry]:
    """The first run's entries, with every run's verdicts as their repeats."""
    merged = []
    for same in zip(*(index.read(ctx.records, run.index or "") for run in runs), strict=True):
        letters = "".join(entry.repeats for entry in same).replace("e", "")
        scores = [entry.score for entry in same if entry.score is not None]
        score = round(statistics.fmean(scores), 9) if scores else None
        merged.append(same[0]._replace(repeats=letters or "e", score=score, again="", rechecks=""))
    return merged


def frozen_from(ctx: Context, runs: Sequence[StoredRun], **fields: object) -> StoredBaseline:
    run, entries = runs[0], pooled(ctx, runs)
    shared = run.model_dump(include=set(Measure._fields))
    return StoredBaseline.model_validate(
        {
            **shared,
            "scoring": run.scoring,
            "agent_key": run.agent,
            "version": run.agent_version,
            "run_id": run.id,
            "sources": [one.id for one in runs],
            "index": index.store(ctx.records, entries) if len(runs) > 1 or run.extra_draws else run.index,
            "draws": sum(one.repeats for one in runs),
            **fields,
        }
    )


def _drew_the_suite(run: StoredRun) -> bool:
    counts = run.was_counted or not run.superseded
    return counts and run.index is not None and run.selected_cases is None and not run.rescore_of


def _on_revision(ctx: Context, measure: Measure, agent_key: str, version: int) -> Iterator[StoredRun]:
    runs = (
        run
        for run in runs_of_version(ctx, measure.suite_slug, agent_key, version)
        if run.suite_scope == measure.suite_scope
    )
    recent = itertools.takewhile(lambda run: run.suite_revision >= measure.suite_revision, runs)
    return (run for run in recent if run.suite_revision == measure.suite_revision and measure.fits(run))


def frozen_baseline(ctx: Context, promotion: StoredPromotion, slug: str) -> StoredBaseline | None:
    """If nothing was frozen, as in format 1, the run that it was approved on stands for its baseline."""
    if stored := find_baseline(ctx, promotion.agent_key, promotion.version, slug):
        return stored
    run_id = next((one.candidate_run for one in promotion.evidence if one.suite_slug == slug), None)
    if run_id is None or (run := stored_run(ctx, run_id)).index is None:
        return None
    return frozen_from(ctx, [run], measured=False, by=promotion.by, at=promotion.at)


def _filler(
    ctx: Context, promotion: StoredPromotion, frozen: StoredBaseline | None, measure: Measure
) -> StoredRun | None:
    """The first run of this revision that is surely of production's code: a rescore of the baseline's own outputs, one
    that a person vouched for, or any of a version that has no address. In format 1 any run stood for production."""
    fixed = not find_version(ctx, promotion.agent_key, promotion.version).definition.address
    sources = frozen.sources if frozen else []

    def is_productions(run: StoredRun) -> bool:
        source = run
        while source.rescore_of and source.id not in sources:
            source = stored_run(ctx, source.rescore_of)
        trusted = fixed or source.vouched or run.format_1 or (run.vouched and frozen is None)
        return source.id in sources or (trusted and not source.superseded)

    runs = _on_revision(ctx, measure, promotion.agent_key, promotion.version)
    usable = [run for run in runs if run.status == "finished" and run.selected_cases is None and is_productions(run)]
    return min(usable, key=lambda run: (run.errored_results, run.id), default=None)


def baseline_for(ctx: Context, run: Run) -> ProductionDraws | None:
    """What a run is compared with by default, which is never the run itself. One with another judge or threshold is
    still shown beside the frozen baseline."""
    if run.agent is None or (promotion := last_promotion(ctx, run.agent)) is None:
        return None
    found = production_draws(ctx, run.agent, Measure.of(run))
    if (
        found is None
        and (frozen := frozen_baseline(ctx, promotion, run.suite_slug))
        and frozen.suite_scope == run.suite_scope
    ):
        parts: list[Part] = [(_source(frozen), index.read(ctx.records, frozen.index))]
        found = ProductionDraws(stored_run(ctx, frozen.run_id), parts, frozen)
    return found if found and found.run.id != run.id else None
