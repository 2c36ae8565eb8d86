"""Whether a difference between a run's totals and production's is a change in the agent, for each kind of check."""

from dataclasses import dataclass
from functools import cached_property

from evalyard.core.context import Context
from evalyard.features.evals.releases.changes import SIGNIFICANCE, reversed_table
from evalyard.features.evals.releases.decision import Decision, decide
from evalyard.features.evals.runs.baselines import Measure, ProductionDraws
from evalyard.features.evals.runs.index import Entry
from evalyard.features.evals.runs.old_verdicts import Source, affected_cases, as_scored_for
from evalyard.features.evals.runs.reading import entries_of
from evalyard.features.evals.runs.records import StoredRun
from evalyard.stats.falls import broad_fall_p
from evalyard.stats.paired import sign_test

COULD_NOT_RUN = "could_not_run"
NOT_BLANK = "not_blank"
_NOISE = "the difference could be noise"


@dataclass(frozen=True)
class Differences:
    """Reads the cases only when there is a difference to explain."""

    ctx: Context
    run: StoredRun
    production: ProductionDraws

    def doubt(self, kind: str, gain: float) -> str | None:
        """Why that gain, or that loss if it is negative, must not be shown as one. None if it may be."""
        if self.run.superseded or self.production.run.superseded:
            return "newer code had taken the address"
        if self._scored_differently:
            return f"production's run was scored under {self.run.scoring_difference(self.production.run.scoring)}"
        mended, broken = self._moves(kind)
        if gain < 0:
            if not broken:
                return self._unlike or "not every case was checked"
            real = kind == COULD_NOT_RUN or self._decision.ruling.outcome == "refused"
            return None if real or not self._decision.ruling.varies or _uneven(mended, broken) else _NOISE
        if self._unlike or kind == COULD_NOT_RUN:
            return self._unlike
        if len(mended) <= len(broken) or not all(_was_checked(self._after[name], kind) for name in mended):
            return "not every case was checked"
        if not self._decision.ruling.varies:
            return None
        # Production's one run may have been unlucky, so all the draws of its baseline have to agree.
        rose = 2 * broad_fall_p(map(reversed_table, self._decision.tables)) < SIGNIFICANCE
        return None if rose and _uneven(mended, broken) else _NOISE

    def _moves(self, kind: str) -> tuple[list[str], list[str]]:
        """The cases that now fail that kind of check in a smaller share of their repeats, and in a larger."""
        moves = {
            name: _failures(self._before.get(name), kind) - _failures(one, kind) for name, one in self._after.items()
        }
        return [name for name, by in moves.items() if by > 0], [name for name, by in moves.items() if by < 0]

    @cached_property
    def _scored_differently(self) -> bool:
        return any(affected_cases(self.ctx, self.run, Source.of(self.production.run)))

    @cached_property
    def _unlike(self) -> str | None:
        theirs = self.production.run
        ours, others = ({(one.name, one.definition) for one in side.values()} for side in (self._after, self._before))
        if ours != others:
            return "the runs have different cases"
        if not Measure.of(self.run).fits(theirs):
            return "the runs have different judges, thresholds or simulated users"
        return "the runs have different numbers of repeats" if self.run.repeats != theirs.repeats else None

    @cached_property
    def _before(self) -> dict[str, Entry]:
        return {one.name: one for one in entries_of(self.ctx, self.production.run)}

    @cached_property
    def _after(self) -> dict[str, Entry]:
        return {one.name: one for one in entries_of(self.ctx, self.run)}

    @cached_property
    def _decision(self) -> Decision:
        same = self.run.agent_version == self.production.run.agent_version
        baseline, rescoring = as_scored_for(self.ctx, self.run, self.production.parts)
        return decide(baseline, self._after.values(), live=self.run.live, same_version=same, rescoring=rescoring)


def _failures(entry: Entry | None, kind: str) -> float:
    if entry is None:
        return 0
    if kind == COULD_NOT_RUN:
        return entry.status == "error"
    return (kind in entry.failed) * entry.repeats.count("f") / len(entry.repeats)


def _was_checked(entry: Entry, kind: str) -> bool:
    """A blank output gets no other check, and one that fails a check is not judged."""
    skipped = NOT_BLANK in entry.failed or (kind == "llm_rubric" and bool(entry.failed))
    return not (entry.has_error or skipped)


def _uneven(mended: list[str], broken: list[str]) -> bool:
    return sign_test(len(broken), len(mended)) < SIGNIFICANCE
