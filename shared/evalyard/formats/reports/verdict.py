"""A comparison's verdict in words, the same in the terminal, the reports and the dashboard."""

from typing import NamedTuple

from evalyard.core.text import counted
from evalyard.features.evals.releases.comparing import CaseRow, Comparison
from evalyard.features.evals.runs.records import models_differ
from evalyard.features.platform.jobs.records import Outcome
from evalyard.formats.reports.wording import tally

PART_OF_THE_FALL = "part of the fall"


class Standing(NamedTuple):
    """What became of a case. With no `tone`, it is neither good news nor a reason for the verdict."""

    word: str
    tone: Outcome | None = None


def verdict_word(found: Comparison) -> str:
    if found.outcome == "fail":
        return "Regressed" if found.counts.regressed or found.broad_fall else "Failed"
    return "No regression" if found.outcome == "pass" else "Cannot tell"


def summary(found: Comparison) -> str:
    """The reason, and then the fixes and the noise."""
    fixed, noise = found.counts.fixed * _scored_alike(found), found.noise * (not found.broad_fall)
    parts = [found.reason, fixed and f"{fixed:,} fixed", noise and f"{counted(noise, 'case')} failed by chance"]
    return ", ".join(part for part in parts if part)


def overall(found: Comparison) -> list[str]:
    """What is said of the cases together. The release rule speaks for a fall, and the paired test for a gain."""
    if found.broad_fall and found.reason in found.overall[-1].lower():
        return [f"That is more than noise (p = {found.fall_p_value:.2g}).", *found.overall[:-1]]
    gained = found.counts.fixed + found.smaller_gains > found.counts.regressed + found.smaller_drops
    if not (gained and _scored_alike(found)) or found.broad_fall or found.outcome == "error":
        return found.overall
    meaning = "is more than noise" if found.significant else "could be noise"
    but = " A case that broke counts whatever the total." * bool(found.counts.regressed)
    return [*found.overall, f"The overall gain {meaning} (p = {found.p_value:.3g}).{but}"]


def sides(found: Comparison) -> tuple[str, str]:
    """How each side did. Where the agent varies, one run's count would pass off the baseline's luck as a change."""
    if found.varies and found.pass_rates:
        before, after = (f"{rate:.1%} of draws passed" for rate in found.pass_rates)
        return before, after
    return tally(found.before.counts), tally(found.after.counts)


def standing(row: CaseRow, found: Comparison | None = None) -> Standing:
    """With the whole comparison, a case is not called noise where it is part of a broad fall."""
    if row.change == "regressed":
        return Standing("regressed", "fail")
    if row.finding in ("critical", "new"):
        return Standing(f"{row.finding} failure", "fail")
    if found and found.broad_fall and (row.finding in ("noise", "unsettled") or row.smaller_shift == "drop"):
        return Standing(PART_OF_THE_FALL, "fail")
    if row.finding == "unsettled":
        return Standing("may have broken", "error")
    if row.after in ("absent", "error"):
        return Standing("missing" if row.after == "absent" else "not checked", "error")
    if row.change == "fixed":
        return Standing("fixed", "pass") if not found or _scored_alike(found) else Standing("scored differently")
    return Standing(_harmless(row, by_chance=bool(found and found.varies and not found.significant)))


def _harmless(row: CaseRow, *, by_chance: bool) -> str:
    if row.finding == "noise":
        return "noise"
    if row.change == "unknown":
        return "new case" if row.before == "absent" else "unknown"
    if row.smaller_shift and not by_chance:
        return f"smaller {row.smaller_shift}"
    if row.finding:
        return "known failure"
    return "may be better" if row.smaller_shift == "gain" else "unchanged"


def remarks(row: CaseRow) -> list[str]:
    """What a row's word and record leave unsaid."""
    said = row.finding == "unsettled" or "absent" in (row.before, row.after) or row.after == "error"
    return [
        *["critical case"] * (row.finding == "critical" and row.change == "regressed"),
        *(f"failed {kind}" for kind in row.failing),
        *([row.why_unknown] if row.why_unknown and not said else []),
    ]


def _scored_alike(found: Comparison) -> bool:
    before, after = found.before, found.after
    return before.pass_threshold == after.pass_threshold and not (
        models_differ(before.judge_model, after.judge_model) or models_differ(before.user_model, after.user_model)
    )
