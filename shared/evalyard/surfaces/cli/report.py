"""A run, for people: the failures first, each with its reason, and the totals last, where the eye lands."""

import itertools
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence

from evalyard.core.models import Usage
from evalyard.core.text import counted
from evalyard.features.evals.runs.records import Result, Run
from evalyard.features.platform.prices.table import dollars
from evalyard.formats.reports import wording
from evalyard.formats.reports.ci_logs import inert_model
from evalyard.formats.reports.lines import Line, in_brief
from evalyard.formats.reports.timeline import Timeline
from evalyard.formats.reports.wording import subject, tally
from evalyard.surfaces.cli.target_evidence import print_evidence
from evalyard.surfaces.cli.terminal import Cell, coloured, fields, headline, labelled, print_lines, say, table, when

_BRIEF_RESULTS = 20
_BRIEF_ERRORS = 10
_SHOWN_OF_A_PASS = {"case", "repeat", "flaky", "status", "score", "criteria", "evidence", "notes"}


def print_run(
    run: Run, results: Iterable[Result], *, everything: bool, whole_texts: bool, compared: bool = False
) -> None:
    """`results` come failures first. Unless `everything` is asked for, a long list is cut short.

    A run that is `compared` gets no verdict here, since the comparison's follows.
    """
    errors: dict[str, list[str]] = defaultdict(list)
    passes: list[str] = []  # Kept as JSON, since a large run's models would fill the memory.
    run, shown = inert_model(run), 0
    for result in map(inert_model, results if everything else itertools.islice(results, 200)):
        if result.status == "error" and not (whole_texts or result.evidence):
            errors[result.error or ""].append(_name(run, result))
        elif result.status == "pass" and not whole_texts:
            passes.append(result.model_dump_json(include=_SHOWN_OF_A_PASS))
        elif everything or (shown := shown + 1) <= _BRIEF_RESULTS:
            print_result(run, result, whole_texts=whole_texts)
    _print_errors(run, errors, everything)
    if everything or run.counts.total * run.repeats <= _BRIEF_RESULTS:
        for result in map(Result.model_validate_json, passes):
            headline("PASS ", "pass", f"{_name(run, result)}  {result.score:.1f}")
            if everything:
                _print_criteria(run, result)
            print_lines(Line("Note", note) for note in result.notes)
            print_evidence(result, everything=False)
    say()
    _print_totals(run, everything, compared)


def print_runs(runs: Sequence[Run]) -> None:
    def row(run: Run) -> list[Cell]:
        word, outcome = _verdict(run)
        if outcome == "pass" and (run.superseded or not run.full):
            word, outcome = "passed" if run.full or run.cell else "passed (partial)", ""
        rate = run.pass_rate_interval
        return [
            run.id,
            f"{run.suite_slug} r{run.suite_revision}",
            f"{run.cell.agent} cell {run.cell.name}"
            if run.cell
            else run.agent and f"{run.agent} {'(version unknown)' if run.superseded else f'v{run.agent_version}'}",
            coloured(word.lower(), outcome),
            f"{run.counts.passed}/{run.counts.failed}/{run.counts.errored} of {run.counts.total}",
            rate and f"{rate[0]:.1%} to {rate[1]:.1%}",
            None if run.score is None else f"{run.score:.2f}",
            None if run.estimated_cost_usd is None else dollars(run.estimated_cost_usd),
            _trigger(run),
            " ".join(f"{prefix}{sha[:7]}" for prefix, sha in zip(("", "fe:", "be:"), _shas(run), strict=True) if sha),
            when(run.started_at),
        ]

    headings = [
        "run",
        "suite",
        "agent",
        "result",
        "pass/fail/error",
        "95% interval",
        "score",
        "est. cost",
        "by",
        "commit",
        "started",
    ]
    table(headings, map(row, runs), empty="No runs yet. Start one with `evalyard run SUITE`.")


def _trigger(run: Run) -> str:
    return "cli or api" if run.triggered_by == "knowledge" else run.triggered_by


def tokens(usage: Usage | None) -> str:
    return f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out" if usage else ""


def stopped(run: Run) -> str:
    spent = run.budget_usd and (run.estimated_cost_usd or 0) >= run.budget_usd
    command = f"evalyard eval resume {run.id} --watch{' --budget USD' if spent else ''}"
    reason = f"The run stopped: {(run.stop_reason or '').rstrip('.')}."
    return reason if run.judge_exam == "failed" else f"{reason}\nCarry on with: {command}"


def print_result(
    run: Run, result: Result, *, whole_texts: bool, fold: bool = False, diverged_at: int | None = None
) -> None:
    """`fold` shortens a conversation even where other texts are whole."""
    score = "" if result.score is None else f"  {result.score:.1f}"
    say()
    headline(result.status.upper().ljust(5), result.status, f"{_name(run, result)}{score}")
    timeline = Timeline.of(result, diverged_at)
    if result.artifact and result.input and not (whole_texts or timeline.marks):
        print_lines(in_brief([Line("Brief", json.loads(result.input)["description"])]))
    elif whole_texts and not (fold and timeline.is_conversation):
        print_lines(timeline.lines(fold=False))
    else:
        print_lines(in_brief(timeline.lines(fold=True)))
    for check in result.evaluators if whole_texts else result.failures():
        if check.type != "llm_rubric":
            outcome = "error" if check.passed is None else "fail" if check in result.failures() else "pass"
            reason = check.reasoning or ("passed" if check.passed else "failed")
            if check.passed and outcome == "fail":
                reason += f", but its score of {check.score:g} is under the threshold of {run.pass_threshold:g}"
            labelled("Check", f"{check.label}: {reason}", outcome=outcome)
    _print_criteria(run, result)
    print_evidence(result, everything=whole_texts)
    for note in result.notes:
        labelled("Note", note)
    if result.artifact:
        page = result.artifact.page_id
        labelled("Page", f"{page}; to keep it: evalyard pages restore {page}")
    if result.error:
        labelled("Error", result.error, outcome="error")


def _print_criteria(run: Run, result: Result) -> None:
    for one in sorted(result.criteria, key=lambda one: one.score):
        weight = "" if one.weight == 1 else f" (weight {one.weight:g})"
        outcome = "pass" if one.score >= run.pass_threshold else "fail"
        labelled(f"{one.score}/5", f"{one.criterion}{weight}: {one.reasoning}", outcome=outcome)


def _print_errors(run: Run, errors: dict[str, list[str]], everything: bool) -> None:
    """Prints each distinct error once, with the cases that it hit."""
    for message, names in itertools.islice(errors.items(), None if everything else _BRIEF_ERRORS):
        listed = names if everything else names[:5]
        say()
        headline("ERROR", "error", ", ".join(listed) + (" and more" if len(listed) < len(names) else ""))
        labelled("Cause", message.removesuffix(f": {run.stop_reason}"), outcome="error")
    if errors or run.counts.failed:
        say()


def _print_totals(run: Run, everything: bool, compared: bool) -> None:
    word, outcome = _verdict(run)
    if not compared:
        headline(word, outcome if outcome != "running" else "error", wording.progress(run))
    latency = run.latency
    agent = [
        latency and f"median {latency.median_ms:,.0f} ms, p95 {latency.p95_ms:,.0f} ms",
        run.waited_ms and f"{run.waited_ms / 1000:,.1f} s more spent waiting",
        tokens(run.agent_usage),
    ]
    judge = [
        run.judge_model,
        tokens(run.judge_usage),
        run.cached_verdicts and f"{run.cached_verdicts:,} from the cache",
    ]
    origin = [
        ("Suite", subject(run)),
        ("Outputs", run.runner),
        ("Started", f"{when(run.started_at)} by {run.started_by} ({_trigger(run)})"),
        *zip(("Commit", "Frontend", "Backend"), _shas(run), strict=True),
    ]
    fields(
        [
            ("Cases", tally(run.counts) if compared else None),
            ("Pass rate", wording.pass_rate(run)),
            ("Score", wording.score(run)),
            ("Flaky", counted(run.flaky, "case") if run.flaky else None),
            ("Agent", "; ".join(str(part) for part in agent if part)),
            ("Judge", "; ".join(str(part) for part in judge if part)),
            ("Est. cost", wording.cost(run)),
            *wording.further_totals(run),
            *(origin if everything else [("Details", f"evalyard eval results {run.id}")]),
        ]
    )
    if run.status == "abandoned":
        say(f"\n{stopped(run)}")
    elif run.errored_results:
        say(f"\nTry the errors again with: evalyard eval resume {run.id} --retry-errors --watch")
    elif run.extra_draws and not (compared or run.measurement):
        say(f"\nTo see which failures are noise: evalyard eval compare {run.id}")


def _verdict(run: Run) -> tuple[str, str]:
    if run.status != "finished":
        return run.status.upper(), "running" if run.status == "running" else "error"
    if run.measurement and not run.errored_results:
        return "MEASURED", "pass"
    return {"pass": "PASSED", "fail": "FAILED", "error": "ERRORED"}[run.outcome], run.outcome


def _name(run: Run, result: Result) -> str:
    repeat = f" (repeat {result.repeat + 1} of {run.repeats}{', flaky' if result.flaky else ''})"
    return result.case + (repeat if run.repeats > 1 else "")


def _shas(run: Run) -> tuple[str | None, str | None, str | None]:
    return run.commit_sha, run.frontend_commit_sha, run.backend_commit_sha
