"""Two runs side by side: case by case, and whether the later one may ship."""

import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, get_args

from pydantic import Field

from evalyard.core.paging import Paged
from evalyard.core.schema import Model
from evalyard.features.evals.releases.changes import SIGNIFICANCE, Change, Pair, reversed_table
from evalyard.features.evals.releases.decision import Decision, Explained
from evalyard.features.evals.releases.divergence import Divergence
from evalyard.features.evals.releases.verdicts import next_step, verdict
from evalyard.features.evals.runs.index import Entry
from evalyard.features.evals.runs.records import Result, Run
from evalyard.features.evals.suites.cases import Case
from evalyard.features.platform.jobs.records import Outcome
from evalyard.stats.falls import broad_fall_p
from evalyard.stats.paired import mean_interval, sign_test
from evalyard.stats.release_rule import Finding

CaseStatus = Literal["pass", "fail", "error", "absent"]


class ChangeCounts(Model):
    regressed: int = 0
    fixed: int = 0
    unchanged: int = 0
    unknown: int = 0


class CaseRow(Model):
    case: str
    change: Change
    before: CaseStatus
    after: CaseStatus
    before_score: float | None
    after_score: float | None
    before_repeats: str | None = Field(description="A letter for each repeat: p, f, e, or - if unfinished.")
    after_repeats: str | None
    smaller_shift: Literal["drop", "gain"] | None
    flaky: bool
    failing: list[str] = Field(description="The types of check that failed in the later run.")
    why_unknown: str | None
    finding: Finding | None = Field(description="What the release rule makes of its failure. Null if it never failed.")
    record: str | None = Field(description='Its passes, with rechecks, such as "5 of 5 before, 0 of 9 now".')

    @property
    def notable(self) -> bool:
        """Such rows come first, so that a reader can stop at the first that is not."""
        return _notable(self.change, self.finding, self.before_repeats, self.after_repeats)


class _Findings(Explained):
    outcome: Outcome = Field(description="By the release rule. `error` is: cannot tell.")
    reason: str
    next_step: str | None = Field(description="What would settle a verdict that is not certain.")
    wants_draws: bool = Field(description="The later run lacks rechecks or a rescored baseline. Resume it.")
    counts: ChangeCounts
    p_value: float = Field(description="Exact two-sided test, either way, on the cases that passed more or less often.")
    significant: bool = Field(description="p_value is under 0.05. A regression matters even where it is not.")
    score_difference: float | None = Field(description="Later minus earlier, over the cases that are not unknown.")
    score_difference_interval: tuple[float, float] | None = Field(description="95% paired t interval.")
    smaller_drops: int = Field(description="Unchanged cases that passed fewer of their repeats.")
    smaller_gains: int
    flaky: int
    errored: int = Field(description="Cases with an errored or unfinished repeat in either run.")
    notes: list[str]
    before: Run
    after: Run


class Comparison(Paged, _Findings):
    cases: list[CaseRow] = Field(description="Regressions first.")


class CaseInRun(Model):
    run: Run
    definition: Case | None = Field(description="The case as that run had it, with the suite's defaults.")
    results: list[Result] = Field(description="One for each repeat, as far as they fit a reply.")


class CaseDetail(CaseRow):
    input: str | None
    calls: Divergence | None = Field(description="Where the tool calls diverged. Null if either run has no answer.")
    runs: tuple[CaseInRun, CaseInRun]


def case_rows(matched: Iterable[Pair], start: int = 0) -> Iterator[CaseRow]:
    return map(case_row, sorted(matched, key=_by_importance)[start:])


def comparison(
    before: Run,
    after: Run,
    decision: Decision,
    rows: list[CaseRow],
    baseline_name: str | None,
    cursor: str | None = None,
) -> Comparison:
    """`baseline_name` is how --baseline would name the earlier side. It is None for production's baseline."""
    matched = decision.pairs
    smaller = Counter(one.smaller_shift for one in matched)
    differences = [_score(one.after) - _score(one.before) for one in matched if one.comparable]
    p_value = _two_sided_p(decision)
    outcome, reason = verdict(before, after, decision)
    lacking = (after.live and decision.wants_draws) or bool(decision.rescoring.outdated)
    return Comparison(
        **dict(decision.explained()),
        outcome=outcome,
        reason=reason,
        wants_draws=after.status == "finished" and not after.scoring_is_old and lacking,
        next_step=next_step(after, decision, baseline_name),
        counts=ChangeCounts(**Counter[str](one.change for one in matched)),
        p_value=p_value,
        significant=p_value < SIGNIFICANCE,
        score_difference=statistics.fmean(differences) if differences else None,
        score_difference_interval=_possible(mean_interval(differences)),
        smaller_drops=smaller[-1],
        smaller_gains=smaller[1],
        flaky=sum(map(_flaky, matched)),
        errored=sum(any(entry and entry.has_error for entry in (one.before, one.after)) for one in matched),
        notes=_notes(before, after, matched),
        before=before,
        after=after,
        cases=rows,
        next_cursor=cursor,
    )


def _two_sided_p(decision: Decision) -> float:
    tables = decision.tables
    if all(table.before == table.after for table in tables):
        shifts = Counter(one.shift for one in decision.pairs)
        return sign_test(shifts[-1], shifts[1])
    # With more draws on one side, gains and drops are not equally likely, so their signs alone would mislead.
    return min(1, 2 * broad_fall_p(tables), 2 * broad_fall_p(map(reversed_table, tables)))


def case_row(one: Pair) -> CaseRow:
    before, after = one.before, one.after
    return CaseRow(
        case=one.name,
        change=one.change,
        before=before.status if before else "absent",
        after=after.status if after else "absent",
        before_score=before.score if before else None,
        after_score=after.score if after else None,
        before_repeats=before.repeats + before.again if before else None,
        after_repeats=after.repeats if after else None,
        smaller_shift="drop" if one.smaller_shift < 0 else "gain" if one.smaller_shift else None,
        flaky=_flaky(one),
        failing=after.failed if after else [],
        why_unknown=one.why_unknown,
        finding=one.finding,
        record=one.record,
    )


def _by_importance(one: Pair) -> tuple[bool, int, bool, int]:
    before, after = one.before and one.before.repeats + one.before.again, one.after and one.after.repeats
    return (
        not _notable(one.change, one.finding, before, after),
        get_args(Change).index(one.change),
        not one.shift,
        one.shift,
    )


def _notable(change: Change, finding: Finding | None, before: str | None, after: str | None) -> bool:
    """A baseline has more draws than a run, and a case that merely varied among those is nothing to remark on."""
    if change != "unchanged" or finding not in (None, "known") or not (before and after):
        return True
    return len(set(after)) > 1 or (len(before) == len(after) and set(before) != set(after))


def _flaky(one: Pair) -> bool:
    return any(entry and entry.flaky for entry in (one.before, one.after))


def _possible(interval: tuple[float, float] | None) -> tuple[float, float] | None:
    """With few cases, a t interval reaches past what scores of 0 to 5 can differ by."""
    return interval and (max(interval[0], -5.0), min(interval[1], 5.0))


def _score(entry: Entry | None) -> float:
    return entry.score or 0 if entry else 0


def _notes(before: Run, after: Run, matched: Sequence[Pair]) -> list[str]:
    """Whatever differs besides the agent, and so could explain a change."""
    differing = {
        "suites": (before.suite_slug, after.suite_slug),
        "suite revisions": (before.suite_revision, after.suite_revision),
        "judges": (before.judge_model, after.judge_model),
        "models for their users": (before.user_model, after.user_model),
        "thresholds": (before.pass_threshold, after.pass_threshold),
        "numbers of repeats": (before.repeats, after.repeats),
    }
    notes = [f"The runs have different {what}: {a} and {b}." for what, (a, b) in differing.items() if a != b]
    if before.traffic or after.traffic:
        notes.append("Traffic is compared session by session. For its rate over time, see `evalyard eval trend`.")
    elif (before.agent, before.agent_version) == (after.agent, after.agent_version):
        advice = "" if after.agent_label else " If its code changed, tell them apart with --agent-label."
        notes.append(f"Both runs have the same version of the agent.{advice}")
    notes += [f"{run.id} was abandoned." for run in (before, after) if run.status == "abandoned"]
    notes += [
        f"{run.id} called an address that a newer version had taken." for run in (before, after) if run.superseded
    ]
    if not any(one.comparable for one in matched):
        notes.append("No case can be compared.")
    return notes
