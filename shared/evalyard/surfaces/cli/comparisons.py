"""The `evalyard eval` commands that compare runs."""

import click

from evalyard.core.client import given, pages
from evalyard.core.errors import InvalidInput
from evalyard.features.evals.releases.comparing import CaseDetail, CaseRow, Comparison
from evalyard.features.evals.releases.operations import scorecard
from evalyard.features.evals.releases.operations.comparing import compare_eval_case, compare_eval_runs
from evalyard.features.evals.releases.operations.trend import Point, Trend, get_eval_trend
from evalyard.features.evals.runs.records import CheckCounts, Run
from evalyard.features.platform.prices.table import dollars
from evalyard.formats.reports import verdict
from evalyard.formats.reports.ci_logs import inert_json, inert_model
from evalyard.formats.reports.run_file import compared
from evalyard.formats.reports.timeline import Timeline
from evalyard.formats.reports.wording import calls_compared, latency, subject, tally
from evalyard.surfaces.cli import report
from evalyard.surfaces.cli.commands import EXIT_CODES, FAILED, OR_FILE, PASSED, UNCHECKED, Command
from evalyard.surfaces.cli.run_or_file import case_detail, is_file, snapshot_of
from evalyard.surfaces.cli.session import Session
from evalyard.surfaces.cli.terminal import DASH, Cell, coloured, fields, headline, note, say, table, when

_BRIEF_ROWS = 10  # Of the cases that are neither good news nor, by themselves, a reason for the verdict.
_suite = click.option("--suite", "suite_slug", metavar="SLUG", help="Where to look for the newest run.")


@click.command(cls=Command)
@click.argument("runs", nargs=-1, metavar="[[BEFORE] AFTER | RUN...]", shell_complete=OR_FILE)
@_suite
@click.option("--case", "case_name", metavar="NAME", help="Show this case in both runs.")
@click.option(
    "--all", "everything", is_flag=True, help="List the unchanged cases too; with --case, every step in full."
)
def compare(
    session: Session, runs: tuple[str, ...], suite_slug: str | None, case_name: str | None, everything: bool
) -> int:
    """Compare two runs or exported files; by default, the newest run with production's. Exits by the release rule.

    More than two runs are ranked in one table instead, with each one's cost and latency, and exit by the worst.
    """
    if len(runs) > 2:
        return _rank(session, runs, case_name)
    if any(map(is_file, runs)):
        return _compare_exported(session, runs, case_name, everything)
    before, after = (None, None, *runs)[-2:]
    request = given(before=before, after=after, suite_slug=suite_slug)
    if case_name:
        detail = session.show(
            compare_eval_case, {**request, "case_name": case_name}, lambda found: _print_case(found, everything)
        )
        return _exit_code(detail)
    found = session.call(compare_eval_runs, request)
    if found.next_cursor and (everything or session.json or found.cases[-1].notable):
        request |= {"after": found.after.id, "cursor": found.next_cursor}
        rest = (row for page in pages(session.client, compare_eval_runs, request) for row in page.cases)
        found = found.model_copy(update={"cases": [*found.cases, *rest], "next_cursor": None})
    if session.json:
        session.print_json(inert_json(compare_eval_runs.to_json(found)))
    else:
        print_comparison(found, everything=everything)
    return EXIT_CODES[found.outcome]


@click.command("scorecard", cls=Command)
@click.argument("run_id", metavar="[RUN]", required=False)
@_suite
def show_scorecard(session: Session, run_id: str | None, suite_slug: str | None) -> None:
    """Show a run's checks by kind, against production's."""

    def text(card: scorecard.Scorecard) -> None:
        _print_sides(card.run, card.baseline)
        rows = [
            (row.kind, _share(row), _share(row.baseline), row.why_no_change or _points(row.change))
            for row in card.checks
        ]
        table(["check", "passed", "production", "change"], rows, empty="No check ran.")
        if card.could_not_run:
            say(f"\n{card.could_not_run:,} of {card.run.counts.total:,} cases could not run.")

    session.show(scorecard.get_eval_scorecard, given(run_id=run_id, suite_slug=suite_slug), text)


@click.command(cls=Command)
@click.argument("run_id", metavar="[RUN]", required=False)
@_suite
def clusters(session: Session, run_id: str | None, suite_slug: str | None) -> None:
    """Group a run's failures by the kind of check that failed."""

    def text(found: scorecard.FailureClusters) -> None:
        _print_sides(found.run, found.baseline)
        rows = [
            (one.kind, one.count, one.why_no_change if one.change is None else f"{one.change:+}", ", ".join(one.cases))
            for one in found.clusters
        ]
        table(["check", "cases", "change", "such as"], rows, empty="No case failed.")

    session.show(scorecard.get_eval_failure_clusters, given(run_id=run_id, suite_slug=suite_slug), text)


@click.command(cls=Command)
@click.argument("suite_slug", metavar="SUITE")
@click.option("--limit", type=int, default=30, show_default=True, help="How many of the newest runs.")
def trend(session: Session, suite_slug: str, limit: int) -> None:
    """Show a suite's pass rate over its finished runs."""

    def row(point: Point) -> list[Cell]:
        rate = point.pass_rate
        notes = [mark.text for mark in point.marks] + ["partial"] * (not point.full) + ["rescore"] * point.rescore
        notes += ["newer code had taken its address"] * point.superseded
        bar = None if rate is None else f"{'█' * round(rate * 20):░<20} {rate:6.1%}"
        return [when(point.at), point.agent_version, bar, tally(point.counts), "; ".join(notes)]

    def text(found: Trend) -> None:
        table(
            ["started", "version", "pass rate", "cases", "notes"], map(row, found.points), empty="No finished runs yet."
        )

    session.show(get_eval_trend, {"suite_slug": suite_slug, "limit": limit}, text)


def _exit_code(row: CaseRow) -> int:
    if row.change == "regressed" or row.finding in ("critical", "new"):
        return FAILED
    return UNCHECKED if row.change == "unknown" else PASSED


def _compare_exported(session: Session, sides: tuple[str, ...], case_name: str | None, everything: bool) -> int:
    if len(sides) < 2:
        raise InvalidInput("With a file, name both sides: the baseline, then the later run.")
    check = compared(session.client, *(snapshot_of(session, side) for side in sides))
    shown = case_detail(session, check, sides, case_name) if case_name else check
    if session.json:
        session.print_json(inert_json(shown.model_dump_json().encode()))
    elif isinstance(shown, CaseDetail):
        _print_case(shown, everything)
    else:
        print_comparison(shown, everything=everything)
    if isinstance(shown, CaseDetail):
        return _exit_code(shown)
    return EXIT_CODES[check.outcome]


def _rank(session: Session, runs: tuple[str, ...], case_name: str | None) -> int:
    from evalyard.features.evals.matrices.operations import rank_eval_runs
    from evalyard.features.evals.matrices.standings import of_snapshots
    from evalyard.surfaces.cli.matrices import print_standings

    if case_name:
        raise InvalidInput("With --case, name at most two runs: the earlier, then the later.")
    if any(map(is_file, runs)):
        found = of_snapshots([snapshot_of(session, side) for side in runs])
        session.output(rank_eval_runs, found, print_standings)
    else:
        found = session.show(rank_eval_runs, {"run_ids": list(runs)}, print_standings)
    is_unranked = any(one.standing == "unranked" for one in found.cells)
    return UNCHECKED if is_unranked and found.outcome == "pass" else EXIT_CODES[found.outcome]


def _costs(run: Run) -> tuple[str | None, str | None]:
    known = [cost for cost in (run.estimated_cost_usd, run.agent_cost_usd) if cost is not None]
    return dollars(sum(known)) if known else None, latency(run)


def print_comparison(found: Comparison, *, everything: bool) -> None:
    found = inert_model(found)
    sides = zip(("Before", "After"), (found.before, found.after), verdict.sides(found), strict=True)
    fields([(label, f"{run.id}, {subject(run)}: {result}") for label, run, result in sides])
    say()
    _print_rows(found, everything)
    say()
    headline(verdict.verdict_word(found).upper(), found.outcome, verdict.summary(found))
    for line in verdict.overall(found):
        say(f"  {line}")
    difference, interval = found.score_difference, found.score_difference_interval
    spread = f" (95% interval {interval[0]:+.2f} to {interval[1]:+.2f})" if interval else ""
    fields(
        [
            ("Score", f"{difference:+.2f}{spread}" if difference and found.outcome != "error" else None),
            *(
                (label, f"{before or DASH} before, {after or DASH} after" if before or after else None)
                for label, before, after in zip(
                    ("Cost", "Latency"), _costs(found.before), _costs(found.after), strict=True
                )
            ),
            *(("Note", note) for note in found.notes),
            ("Next", found.next_step),
        ]
    )


def _print_rows(found: Comparison, everything: bool) -> None:
    standings = [(row, verdict.standing(row, found)) for row in found.cases]
    listed = [(row, one) for row, one in standings if everything or row.notable]
    # After a refusal, rechecks stop. The cases that were left unsettled then matter little.
    weighty = ("fail", "pass") if found.outcome == "fail" else ("fail", "pass", "error")
    main: list[tuple[CaseRow, verdict.Standing]] = []
    minor = main.copy()
    for row, one in listed:
        (main if one.tone in weighty and one.word != verdict.PART_OF_THE_FALL else minor).append((row, one))
    minor.sort(key=lambda each: each[1].tone is None)
    shown = minor if everything else minor[:_BRIEF_ROWS]
    rows = (
        [coloured(one.word, one.tone or ""), row.case, row.record, ", ".join(verdict.remarks(row))]
        for row, one in main + shown
    )
    table(["change", "case", "passed", "notes"], rows, empty="No case changed.")
    if len(shown) < len(minor):
        say(f"… and {len(minor) - len(shown):,} more, which `eval compare --all` lists.")


def _print_case(detail: CaseDetail, everything: bool) -> None:
    detail = inert_model(detail)
    about = "; ".join(filter(None, [detail.record, detail.why_unknown]))
    say(f"{detail.case}: {verdict.standing(detail).word} ({about})")
    calls = detail.calls
    places = (
        [(calls.before_repeat, calls.before_step), (calls.after_repeat, calls.after_step)] if calls else [(0, None)] * 2
    )
    for word, side, (repeat, step) in zip(("Before", "After"), detail.runs, places, strict=True):
        say(f"\n{word}: {_side(side.run)}")
        if not side.results:
            say("  This run has no such case.")
        for result in side.results:
            diverged_at = step if result.repeat == repeat else None
            report.print_result(side.run, result, whole_texts=True, fold=not everything, diverged_at=diverged_at)
    if compared := calls_compared(detail):
        say()
        fields([("Calls", compared)])
    if not everything and any(Timeline.of(one).is_conversation for side in detail.runs for one in side.results):
        note("To see every step in full, add --all.")


def _print_sides(run: Run, baseline: Run | None) -> None:
    fields([("Run", _side(run)), ("Production", _side(baseline) if baseline else "no other run to compare with")])
    say()


def _side(run: Run) -> str:
    return f"{run.id}, {subject(run)}: {tally(run.counts)}"


def _points(change: float | None) -> str | None:
    return None if change is None else f"{change * 100:+.1f} points"


def _share(check: CheckCounts | None) -> str | None:
    if check is None:
        return None
    return f"{check.passed:,} of {check.passed + check.failed + check.errored:,}"
