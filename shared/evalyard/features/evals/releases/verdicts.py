"""A comparison's outcome, and what would settle one that is not certain."""

import shlex

from evalyard.core.text import counted
from evalyard.features.evals.releases.changes import named
from evalyard.features.evals.releases.decision import Decision
from evalyard.features.evals.runs.records import Run, models_differ
from evalyard.features.platform.jobs.records import Outcome


def verdict(before: Run, after: Run, decision: Decision) -> tuple[Outcome, str]:
    """The later run alone decides: an error in the baseline only leaves that case without a verdict."""
    if reason := _why_refused(after, decision):
        return "fail", reason
    if reason := _why_unknown(before, after, decision):
        return "error", reason
    return "pass", "no case regressed"


def next_step(after: Run, decision: Decision, baseline_name: str | None) -> str | None:
    if after.scoring_is_old and (decision.rescoring.outdated or (after.live and decision.wants_draws)):
        way = f"run {after.suite_slug}" if after.live and not decision.rescoring.outdated else f"rescore {after.id}"
        return f"The run was scored by another release: evalyard eval {way} --watch{_option(baseline_name)}"
    if after.status != "finished":
        return f"Finish the run: evalyard eval resume {after.id} --watch{_option(baseline_name)}"
    if decision.rescoring.outdated:
        return f"Rescore the baseline's outputs: evalyard eval resume {after.id} --watch{_option(baseline_name)}"
    if after.live and decision.wants_draws and not after.superseded:
        why = "Draw again" if decision.ruling.varies else "If the agent varies, recheck these failures"
        return f"{why}: evalyard eval resume {after.id} --watch{_option(baseline_name)}"
    if decision.ruling.outcome != "cannot_tell":
        return None
    if not after.live:
        return (
            "Stored outputs cannot be drawn again. Record several for each case, on both sides, and score them all: "
            f"evalyard eval run {after.suite_slug} --repeat 5"
        )
    export = " --export FILE" if baseline_name else " --agent-version N"
    return f"Measure the baseline while its code can be called: evalyard eval baseline {after.suite_slug}{export}"


def _option(baseline_name: str | None) -> str:
    return f" --baseline {shlex.quote(baseline_name)}" if baseline_name else ""


def _why_refused(after: Run, decision: Decision) -> str | None:
    if regressions := decision.regressions:
        return f"{counted(len(regressions), 'case')} regressed"
    if critical := decision.found("critical"):
        return f"{counted(len(critical), 'critical case')} failed"
    if new := decision.found("new"):
        return f"{counted(len(new), 'case')} failed on which the baseline has no verdict"
    if decision.ruling.fell:
        return f"the pass rate fell {decision.fall}"
    if after.min_pass_rate is not None and after.has_failed(after):
        return f"the pass rate is under the suite's min_pass_rate of {after.min_pass_rate:.4g}"
    return None


def _why_unknown(before: Run, after: Run, decision: Decision) -> str | None:
    if after.status != "finished":
        return "the run did not finish"
    if errored := sum(bool(one.after and one.after.has_error) for one in decision.pairs):
        return f"{counted(errored, 'case')} could not be checked"
    if outdated := decision.rescoring.outdated:
        cases = counted(len(outdated), "case")
        return f"the baseline was scored under {decision.rescoring.difference}, which may affect {cases}"
    if not decision.tables:
        return "no case can be compared with the baseline"
    if decision.missing:
        return f"the run lacks {named([one.name for one in decision.missing])} of the baseline"
    if models_differ(before.judge_model, after.judge_model):
        return f"the baseline was judged by {before.judge_model}, and this run by {after.judge_model}"
    if models_differ(before.user_model, after.user_model):
        return f"the baseline's user was played by {before.user_model}, and this run's by {after.user_model}"
    if before.pass_threshold != after.pass_threshold:
        return f"the baseline's threshold was {before.pass_threshold:g}, and this run's is {after.pass_threshold:g}"
    if unsettled := decision.found("unsettled"):
        return f"there are too few draws to tell whether {counted(len(unsettled), 'case')} broke"
    return None
