"""What to do when the gate lacks evidence. Each piece of advice names only a command that can still work."""

from collections.abc import Sequence

from evalyard.core.context import Context
from evalyard.core.text import counted
from evalyard.features.evals.agents.crediting import why_uncallable
from evalyard.features.evals.agents.promotions import StoredPromotion
from evalyard.features.evals.agents.versions import find_version
from evalyard.features.evals.releases.changes import Pair
from evalyard.features.evals.releases.decision import Decision
from evalyard.features.evals.releases.verdicts import next_step
from evalyard.features.evals.runs.baselines import frozen_baseline
from evalyard.features.evals.runs.old_verdicts import Rescoring
from evalyard.features.evals.runs.reading import runs_of_version
from evalyard.features.evals.runs.records import StoredRun, models_differ
from evalyard.features.evals.suites.records import StoredSuite


def way_to_verdicts(ctx: Context, suite: StoredSuite, promotion: StoredPromotion, cases: Sequence[Pair]) -> str:
    """For failed cases on which production has no verdict."""
    version = find_version(ctx, promotion.agent_key, promotion.version)
    why, remove = why_uncallable(ctx, version), "a person can remove the case until after the promotion"
    if why and all(one.before is None or one.before.has_error for one in cases):
        return f"Production cannot be asked, since {why}. Mend the candidate, or {remove}"
    way = f"If production fails too: {way_to_a_baseline(ctx, suite, promotion)}"
    return way if version.definition.live and not why else f"{way}. Where it has no stored output, {remove}"


def way_to_settle(
    ctx: Context, suite: StoredSuite, promotion: StoredPromotion, run: StoredRun, decision: Decision
) -> str | None:
    """For a verdict that more draws could change."""
    key = promotion.agent_key
    if decision.wants_draws and _can_be_drawn(ctx, key, run.agent_version):
        return next_step(run, decision, None)
    if not decision.found("unsettled"):
        return None
    if run.live and decision.wants_draws:
        side = f"Version {run.agent_version}"
    elif _can_be_drawn(ctx, key, promotion.version):
        return f"Have a person measure production's baseline: {_measuring(suite, promotion)}"
    else:
        side = "Production"
    waiving = f"evalyard agent promote {key} --version {run.agent_version} --waive CASE --reason TEXT"
    return f"{side} cannot be drawn again, so a person has to decide: `{waiving}`"


def no_baseline(
    ctx: Context, suite: StoredSuite, promotion: StoredPromotion, judge: str | None, user: str | None
) -> str:
    if (frozen := frozen_baseline(ctx, promotion, suite.slug)) and models_differ(frozen.user_model, user):
        callable_now = _can_be_drawn(ctx, promotion.agent_key, promotion.version)
        return (
            f"in production's baseline the user was played by {frozen.user_model}, and now by {user}. Make the first "
            "the judge again, which plays a user that names no model"
            + (f", or have a person measure production, with {_measuring(suite, promotion)}" if callable_now else "")
        )
    judged = f", judged by {judge}," if judge else ""
    return (
        f"production (version {promotion.version}) has no baseline on revision {suite.revision}{judged} to check "
        f"against. To make one: {way_to_a_baseline(ctx, suite, promotion)}"
    )


def scored_differently(ctx: Context, run: StoredRun, rescoring: Rescoring) -> str:
    cases = counted(len(rescoring.outdated), "case")
    what = f"production's baseline was scored under {rescoring.difference}, which may affect {cases}"
    callable_now = why_uncallable(ctx, find_version(ctx, run.agent or "", run.agent_version)) is None
    if not run.scoring_is_old:
        command = f"{'resume' if callable_now else 'rescore'} {run.id}"
        return f"{what}. Have its stored outputs rescored, with `evalyard eval {command} --watch`"
    version = f"--agent-version {run.agent_version}" if callable_now else "--agent-label LABEL"
    return f"{what}. Run the candidate again, with `evalyard run {run.suite_slug} {version}`"


def way_to_a_baseline(ctx: Context, suite: StoredSuite, promotion: StoredPromotion) -> str:
    if (why := why_uncallable(ctx, find_version(ctx, promotion.agent_key, promotion.version))) is None:
        return f"have a person measure it, with {_measuring(suite, promotion)}"
    if frozen := frozen_baseline(ctx, promotion, suite.slug):
        return f"rescore its outputs, since {why}, with `evalyard eval rescore {frozen.run_id}`"
    runs = runs_of_version(ctx, suite.slug, promotion.agent_key, promotion.version, newest_first=False)
    if first := next((run for run in runs if run.full and run.status == "finished" and not run.superseded), None):
        return f"if {first.id} was surely of its code, have a person run `evalyard eval rescore {first.id}`"
    return (
        f"{why}, and it has no run of this suite to rescore. A person can set `gating: false` on the suite until the "
        "next promotion"
    )


def _can_be_drawn(ctx: Context, agent_key: str, number: int | None) -> bool:
    version = find_version(ctx, agent_key, number)
    return version.definition.live and why_uncallable(ctx, version) is None


def _measuring(suite: StoredSuite, promotion: StoredPromotion) -> str:
    return f"`evalyard eval baseline {suite.slug} --agent-version {promotion.version}`"
