"""A run's totals in words, the same in the terminal, the reports and the dashboard."""

from evalyard.core.text import counted, interval
from evalyard.features.evals.releases.comparing import CaseDetail
from evalyard.features.evals.runs.records import Counts, MeasurePlan, Run
from evalyard.features.platform.prices.table import dollars
from evalyard.formats.reports.timeline import Timeline

COST = "Estimated cost"
ATTACHED_ONLY = "runs only while its owner's CLI or Python client is attached"
_RATES_SHOWN = 12
_EXAMS = {
    "sitting": "the judge is sitting its exam",
    "passed": "passed",
    "failed": "failed",
    "undecided": "not completed",
    "skipped": "the judge was not examined, because the exam is turned off",
}


def subject(run: Run) -> str:
    agent = f"{run.agent} version {run.agent_version}" if run.agent else run.runner
    if run.cell:
        agent = f"cell {run.cell.name} of a matrix, {agent}"
    if run.superseded:
        agent = f"newer code at the address of {agent}"
    rescored = f", from the outputs of {run.rescore_of}" if run.rescore_of and run.agent else ""
    return f"{run.suite_slug} revision {run.suite_revision} on {agent}{rescored}"


def tally(counts: Counts) -> str:
    return f"{counts.passed:,} passed, {counts.failed:,} failed, {counts.errored:,} errored of {counts.total:,}"


def pass_rate(run: Run) -> str | None:
    return run.pass_rate_interval and f"{run.pass_rate:.1%} ({interval(run.pass_rate_interval)})"


def score(run: Run) -> str | None:
    return None if run.score is None else f"{run.score:.2f} of 5 (a case needs {run.pass_threshold:g})"


def latency(run: Run) -> str | None:
    return f"{run.latency.median_ms:,.0f} ms" if run.latency else None


def further_totals(run: Run) -> list[tuple[str, str]]:
    """The totals that only some runs have, with their labels."""
    totals = [("Judge exam", _EXAMS[run.judge_exam])] if run.judge_exam else []
    if run.min_pass_rate is not None and not run.measurement:
        totals.append(("Minimum", minimum(run)))
    if run.critical_failures:
        totals.append(("Critical", f"{counted(run.critical_failures, 'critical case')} failed"))
    if run.extra_draws:
        purpose = "to measure the baseline" if run.measurement else "to tell a regression from noise"
        totals.append(("Extra draws", f"{run.extra_draws:,}, {purpose}; they count only in the cost"))
    if chances := run.pass_hat_k:
        listed = (f"k={k} {chance:.1%}" for k, chance in enumerate(chances, 1) if k <= 5 or k == len(chances))
        totals.append(("Pass^k", f"{', '.join(listed)} (the chance that k repeats of a case all pass)"))
    if run.agent_cost_usd is not None:
        totals.append(("Agent cost", f"{dollars(run.agent_cost_usd)}, as the agent reported it"))
    if count := run.shortened_for_judge:
        totals.append(("Shortened", f"the judge saw the evidence of {counted(count, 'result')} shortened"))
    return totals + [(f"By {key}", _rates(values)) for key, values in run.by_tag.items() if len(values) > 1]


def _rates(by_value: dict[str, Counts]) -> str:
    """The lowest pass rates first."""
    ranked = sorted(by_value.items(), key=lambda pair: pair[1].passed / pair[1].total)
    rates = [f"{value}: {one.passed / one.total:.0%} ({one.passed:,} of {one.total:,})" for value, one in ranked]
    return "; ".join(rates[:_RATES_SHOWN]) + (f"; and {len(rates) - _RATES_SHOWN} more" if rates[_RATES_SHOWN:] else "")


def minimum(run: Run) -> str:
    """How a run stands against its suite's min_pass_rate."""
    rate = run.min_pass_rate or 0
    met = run.status == "finished" and run.counts.passed / run.counts.total >= rate
    missed = (run.counts.total - run.counts.failed) / run.counts.total < rate
    return f"a pass rate of {rate * 100:.4g}%" + (", which it met" if met else ", which it missed" if missed else "")


def drawing(run: Run) -> str:
    """What a running run is doing after its own repeats."""
    cases = counted(run.drawing_again, "case")
    return f"drawing {cases} again for the baseline" if run.measurement else f"rechecking {cases}"


def progress(run: Run) -> str:
    if run.judge_exam == "sitting":
        return f"examining the judge, {run.judge_model}, before its first run"
    return f"{tally(run.counts)}; {drawing(run)}" if run.drawing_again else tally(run.counts)


def calls_compared(detail: CaseDetail) -> str | None:
    """Where a case's calls diverged. None where both runs are plain text, with no word of tools."""
    results = [result for side in detail.runs for result in side.results]
    if not (calls := detail.calls) or not any(
        one.calls_reported != "unreported" or Timeline.of(one).is_conversation for one in results
    ):
        return None
    if all(side.run.repeats == 1 for side in detail.runs):
        return calls.summary
    return f"{calls.summary} This compares repeat {calls.before_repeat + 1} with repeat {calls.after_repeat + 1}."


def cost(run: Run) -> str | None:
    """The estimated cost and the budget, or None if no model was called and there is no budget."""
    if not (run.model_usage or run.budget_usd):
        return None
    parts = ["\N{EM DASH}" if run.estimated_cost_usd is None else dollars(run.estimated_cost_usd)]
    if run.model_usage and run.estimated_cost_usd is None:
        parts.append(f"(needs a price and token counts for {', '.join(run.model_usage)})")
    elif run.model_usage and run.runner.startswith(("http ", "lambda ", "command ", "python ")):
        parts.append("(without the agent's own model calls)")
    return " ".join(parts) + (f"; the budget is {dollars(run.budget_usd)}" if run.budget_usd else "")


def planned(plan: MeasurePlan) -> str:
    calls = counted(plan.most_calls, "call")
    if plan.least_calls < plan.most_calls:
        calls = f"up to {calls} of the agent ({plan.least_calls:,} if it never varies)"
    return calls + (f", at most about {dollars(plan.most_cost_usd)}" if plan.most_cost_usd is not None else "")
