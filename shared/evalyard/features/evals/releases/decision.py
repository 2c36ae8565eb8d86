"""The release rule applied to a run, and its verdict in words. The gate and every comparison decide here."""

import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from pydantic import Field

from evalyard.core.schema import Model
from evalyard.core.text import counted
from evalyard.features.evals.releases.changes import Pair, named, pair
from evalyard.features.evals.runs.draws import case_draws
from evalyard.features.evals.runs.index import Entry
from evalyard.features.evals.runs.old_verdicts import Rescoring
from evalyard.stats.falls import Table
from evalyard.stats.release_rule import Finding, Ruling, could_miss, rule

_EXPLAINED = 10
_HEADINGS: dict[Finding, str] = {
    "broke": "Broke",
    "critical": "Failed a critical case",
    "new": "Failed, with nothing to compare",
    "unsettled": "May have broken",
    "noise": "Noise",
}


class Explained(Model):
    explanation: list[str] = Field([], description="What broke, what was noise and what could be missed, in words.")
    overall: list[str] = Field([], description="The explanation's last lines, which name no case.")
    varies: bool = Field(False, description="The draws show an agent whose verdicts vary.")
    pass_rates: tuple[float, float] | None = Field(
        None, description="Before and after, over all draws but rechecks, of the cases that can be compared."
    )
    broad_fall: bool = Field(False, description="The cases together fell by more than chance explains.")
    fall_p_value: float | None = Field(None, description="Of a stratified exact test, without the cases that broke.")
    could_miss: float | None = Field(None, description="A fall in the pass rate below this may well go unseen.")
    noise: int = Field(0, description="Cases that failed where chance explains it.")
    unsettled: int = Field(0, description="Cases with too few draws to tell whether they broke.")


@dataclass(frozen=True)
class Decision:
    """`pairs` are in the order of the later run's suite, and then come the cases that only the baseline has."""

    pairs: list[Pair]
    ruling: Ruling
    rescoring: Rescoring = field(default_factory=Rescoring)

    def found(self, finding: Finding) -> list[Pair]:
        return [one for one in self.pairs if one.finding == finding]

    @property
    def regressions(self) -> list[Pair]:
        return [one for one in self.pairs if one.change == "regressed"]

    @property
    def missing(self) -> list[Pair]:
        return [one for one in self.pairs if one.after is None]

    @property
    def wants_draws(self) -> bool:
        return bool(self.ruling.recheck) or self.ruling.draw_all

    @cached_property
    def tables(self) -> list[Table]:
        """Of the cases with a verdict on both sides."""
        every = (one.draws.table for one in self.pairs if one.draws)
        return [table for table in every if table.before and table.after]

    @property
    def pass_rates(self) -> tuple[float, float]:
        before = statistics.fmean(table.passed_before / table.before for table in self.tables)
        after = statistics.fmean(table.passed_after / table.after for table in self.tables)
        return before, after

    @property
    def fall(self) -> str:
        return "from {:.1%} to {:.1%}".format(*self.pass_rates)

    def explained(self) -> Explained:
        headings = _HEADINGS.copy()
        if self.ruling.fell:
            headings["noise"] = "Part of the fall"
        cases = [line for finding, heading in headings.items() for line in _lines(heading, self.found(finding))]
        lines = _on_rescoring(self.rescoring)
        if known := self.found("known"):
            lines.append(f"Known: {counted(len(known), 'failing case')} did not reliably pass before either.")
        unseen = could_miss([one.draws for one in self.pairs if one.draws]) if self.tables else None
        if self.ruling.fell:
            lines.append(f"The pass rate fell {self.fall}, which is more than noise (p = {self.ruling.fall_p:.2g}).")
        elif unseen and self.ruling.outcome != "refused":
            lines.append(f"The pass rate went {self.fall}. {_unseen(unseen, self.pass_rates[0])}")
        return Explained(
            explanation=cases + lines,
            overall=lines,
            varies=self.ruling.varies,
            pass_rates=self.pass_rates if self.tables else None,
            broad_fall=self.ruling.fell,
            fall_p_value=self.ruling.fall_p if self.tables else None,
            could_miss=unseen,
            noise=len(self.found("noise")),
            unsettled=len(self.found("unsettled")),
        )


def decide(
    baseline: Iterable[Entry],
    later: Iterable[Entry],
    *,
    live: bool,
    same_version: bool = False,
    earlier: Sequence[Sequence[Entry]] = (),
    rescoring: Rescoring | None = None,
) -> Decision:
    """`earlier` are other runs of the later version, which count with this one."""
    before, entries = {entry.name: _as_one_record(entry) for entry in sorted(baseline)}, sorted(later)
    rescoring = rescoring or Rescoring()
    usable = [entry for entry in before.values() if entry.name not in rescoring.outdated]
    draws = case_draws(usable, entries, earlier)
    # Where no recheck could show whether the agent varies, it takes more cases changing both ways to believe so.
    flips = 1 if same_version and live else 3 if live else 5
    ruling = rule(draws, drawn_twice=any(entry.again for entry in entries), telling_flips=flips)
    for run in earlier:
        ruling = _with_refusal_of(run, ruling, usable, entries)
    pairs = [
        pair(before.pop(entry.name, None), entry, its_draws, ruling.findings.get(at), varies=ruling.varies)
        for at, (entry, its_draws) in enumerate(zip(entries, draws, strict=True))
    ]
    gone = (Pair(one.name, one, None, why_unknown="only one of the runs has this case") for one in before.values())
    pairs = [_scored_differently(one) if one.name in rescoring.outdated else one for one in pairs]
    return Decision([*pairs, *gone], ruling, rescoring)


def _unseen(fall: float, before: float) -> str:
    if round(fall, 2) >= round(before, 2):
        return "The suite is too small to show a broad fall, so one could be missed unless a case keeps failing."
    return f"A broad fall of under about {counted(max(1, round(fall * 100)), 'point')} could be missed."


def _scored_differently(one: Pair) -> Pair:
    """Its failure is not known to be new, since the baseline may turn out to fail too."""
    finding = one.finding if one.finding == "critical" else None
    return replace(one, finding=finding, why_unknown="the baseline was scored differently")


def _on_rescoring(rescoring: Rescoring) -> list[str]:
    lines = []
    if rescoring.rescored:
        lines.append(
            f"The baseline was scored under {rescoring.difference}, so its stored outputs for "
            f"{counted(len(rescoring.rescored), 'case')} were rescored."
        )
    if rescoring.failed:
        lines.append(f"The baseline has no verdict on {named(sorted(rescoring.failed))}, which could not be rescored.")
    return lines


def _as_one_record(entry: Entry) -> Entry:
    """A baseline's draws are alike, whichever pass made them."""
    if not entry.again:
        return entry
    return entry._replace(repeats=(entry.repeats + entry.again).replace("e", "") or "e", again="")


def _with_refusal_of(
    earlier: Sequence[Entry], ruling: Ruling, baseline: Sequence[Entry], entries: Sequence[Entry]
) -> Ruling:
    """A run that was refused by itself stays refused, so that later passes cannot outweigh it."""
    positions = {(entry.name, entry.definition): at for at, entry in enumerate(entries)}
    kept = [entry for entry in earlier if (entry.name, entry.definition) in positions]
    if not any("f" in entry.repeats + entry.again for entry in kept):
        return ruling
    alone = rule(case_draws(baseline, kept), drawn_twice=any(entry.again for entry in kept))
    if alone.recheck or alone.draw_all:
        return ruling
    broke = (kept[at] for at, finding in alone.findings.items() if finding == "broke")
    findings = ruling.findings.copy()
    findings.update((positions[one.name, one.definition], "broke") for one in broke)
    fall_p = min(ruling.fall_p, alone.fall_p) if alone.fell else ruling.fall_p
    return replace(ruling, findings=findings, fall_p=fall_p, fell=ruling.fell or alone.fell)


def _lines(heading: str, cases: Sequence[Pair]) -> list[str]:
    lines = [f"{heading}: '{one.name}' ({one.record})." for one in cases[:_EXPLAINED]]
    return lines + [f"{heading}: {len(cases) - _EXPLAINED:,} more."] * (len(cases) > _EXPLAINED)
