"""The `evalyard eval` commands for runs."""

import itertools
from pathlib import Path
from typing import Any, get_args

import click

from evalyard.core.client import given, pages
from evalyard.features.evals.runs.operations import control
from evalyard.features.evals.runs.operations.reading import Runs, list_eval_runs
from evalyard.features.evals.runs.operations.starting import StartedRun, rescore_eval_run, run_eval_suite
from evalyard.features.evals.runs.records import Source
from evalyard.features.evals.suites.operations.suites import get_eval_suite
from evalyard.formats.reports.wording import subject
from evalyard.surfaces.cli import report
from evalyard.surfaces.cli.baselines import follow_measurement
from evalyard.surfaces.cli.commands import (
    AGENT_LABEL,
    CODE,
    COMMIT_SHA,
    DROP_ADDED,
    NOTE,
    OR_FILE,
    PASSED,
    Command,
    options,
)
from evalyard.surfaces.cli.outputs import Outputs, Reporting
from evalyard.surfaces.cli.session import Session
from evalyard.surfaces.cli.terminal import note, say
from evalyard.surfaces.cli.watching import follow, print_outcome
from evalyard.surfaces.client.launching import is_suite_file, start

_working = options(
    click.option("--watch", is_flag=True, help="Wait for the end, print the results, and exit by them."),
    click.option("--concurrency", type=int, help="Cases in flight at once: 8 by default, at most 256."),
    click.option("--deadline", "deadline_s", type=float, metavar="SECONDS", help="The time limit: 6 hours by default."),
    click.option("--budget", "budget_usd", type=float, metavar="USD", help="Stop at this estimated cost."),
    CODE,
)
_scoring = options(
    click.option("--case", "cases", multiple=True, metavar="NAME", help="Only this case. Repeatable."),
    click.option(
        "--tag", "tags", multiple=True, metavar="KEY=VALUE", help="Only cases with this metadata. Repeatable."
    ),
    click.option("--judge-model", metavar="MODEL", help="The model that scores rubrics, in place of the suite's."),
    click.option("--pass-threshold", type=float, help="The lowest passing score of 5, in place of the suite's."),
    click.option("--no-cache", is_flag=True, help="Ask the judge again about answers that it has scored."),
)


@click.command(cls=Reporting)
@click.argument("suite", metavar="FILE|SLUG", shell_complete=OR_FILE)
@_scoring
@click.option("--repeat", "repeats", type=int, help="How often each case is run, in place of the suite's repeats.")
@_working
@click.option("--agent-version", type=int, help="Run this version of the agent.")
@AGENT_LABEL
@COMMIT_SHA
@click.option("--frontend-commit-sha", metavar="SHA", help="Record the deployed frontend's commit.")
@click.option("--backend-commit-sha", metavar="SHA", help="Record the deployed backend's commit.")
@click.option("--source", type=click.Choice(get_args(Source)), help="Record what set off the run. Staff only.")
@NOTE
@DROP_ADDED
def run(session: Session, /, suite: str, watch: bool, note: str | None, **flags: Any) -> int:
    """Start a run of a suite file or a stored suite. Without --watch, exit 0 says only that it started."""
    outputs = _prepare(session, watch, flags, suite)
    if is_suite_file(suite):
        definition = session.loaded[Path(suite)] = session.loaded.get(Path(suite)) or session.load(Path(suite))
        if definition.matrix:
            from evalyard.surfaces.cli.matrices import run_matrix

            session.jobs_here = float("inf") if watch else 0
            return run_matrix(session, Path(suite), definition, _fields(**flags), outputs, note)
    started = start(session, suite, _fields(**flags) | outputs.given_baseline(), note)
    return _carry_on(session, started, watch, outputs)


@click.command(cls=Reporting)
@click.argument("run_id", metavar="RUN")
@_working
@click.option("--retry-errors", is_flag=True, help="Also try the errored cases again.")
def resume(session: Session, /, watch: bool, **flags: Any) -> int:
    """Carry on with a run that was interrupted, or make the rechecks that one lacks."""
    outputs = _prepare(session, watch, flags)
    request = given(**flags, **outputs.given_baseline())
    return _carry_on(session, session.call(control.resume_eval_run, request), watch, outputs)


@click.command(cls=Reporting)
@click.argument("run_id", metavar="RUN")
@_working
@_scoring
def rescore(session: Session, /, watch: bool, **flags: Any) -> int:
    """Score a run's stored outputs again, as a new run."""
    outputs = _prepare(session, watch, flags)
    return _carry_on(
        session, session.call(rescore_eval_run, _fields(**flags) | outputs.given_baseline()), watch, outputs
    )


@click.command(cls=Command)
@click.argument("run_id", metavar="RUN")
def cancel(session: Session, run_id: str) -> None:
    """Stop a run. It can be resumed."""
    message = f"{run_id} stops when its calls in flight are stored. To carry on: evalyard eval resume {run_id}"
    session.show(control.cancel_eval_run, {"run_id": run_id}, lambda _: say(message))


@click.command(cls=Reporting)
@click.argument("run_id", metavar="RUN")
@click.option("--watch", is_flag=True, help="Wait for the run to end first.")
@click.option("--status", type=click.Choice(["pass", "fail", "error"]), help="Only cases with this status.")
@click.option("--case", metavar="NAME", help="Only this case, with nothing shortened.")
@click.option("--check", metavar="TYPE", help="Only cases that failed this type of check.")
@click.option("--tag", metavar="KEY=VALUE", help="Only cases with this metadata.")
@click.option("--search", metavar="TEXT", help="Only results with this text.")
def results(session: Session, /, run_id: str, watch: bool, **only: Any) -> int:
    """Show a run's results, and exit by them."""
    outputs = Outputs.take(session, only, run_id=run_id)
    found = session.find_run(run_id)
    if watch:
        found = follow(session, found, stop_on_interrupt=False)
    return print_outcome(session, found, outputs, everything=True, only=given(**only))


@click.command("runs", cls=Command)
@click.option("--suite", "suite_slug", metavar="SLUG")
@click.option("--limit", type=click.IntRange(1), help="The most to list: 20 by default, and all with --json.")
def list_runs(session: Session, suite_slug: str | None, limit: int | None) -> None:
    """List runs, newest first."""
    limit = limit or (None if session.json else 20)
    request = given(suite_slug=suite_slug, limit=min(limit or 1_000, 1_000))
    listed = (one for page in pages(session.client, list_eval_runs, request) for one in page.runs)
    found = Runs(runs=list(itertools.islice(listed, limit)))
    if suite_slug and not (found.runs or session.json):  # Tells a mistyped slug from a suite that has not run.
        session.call(get_eval_suite, {"suite_slug": suite_slug, "limit": 1})
    session.output(list_eval_runs, found, lambda _: report.print_runs(found.runs))


def _fields(cases: tuple[str, ...], tags: tuple[str, ...], **flags: object) -> dict[str, object]:
    return given(cases=list(cases) or None, tags=list(tags) or None, **flags)


def _prepare(session: Session, watch: bool, flags: dict[str, Any], suite: str | None = None) -> Outputs:
    session.jobs_here, session.stays = int(watch), watch
    outputs = Outputs.take(session, flags, suite, flags.get("run_id"))
    if not watch:
        outputs.require_watch()
    return outputs


def _carry_on(session: Session, started: StartedRun, watch: bool, outputs: Outputs) -> int:
    if watch and started.cell and not outputs.baseline:
        from evalyard.features.evals.matrices.operations import get_eval_matrix
        from evalyard.surfaces.cli.matrices import watch_matrix

        return watch_matrix(session, session.call(get_eval_matrix, {"run_id": started.id}), outputs)
    if watch:
        note(f"{started.id}: {subject(started)}")
        if started.measurement:
            return follow_measurement(session, started, outputs.files)
        return print_outcome(session, follow(session, started, stop_on_interrupt=True), outputs, everything=False)
    if session.json:
        session.print_json(run_eval_suite.to_json(started))
    else:
        say(started.id)
    note(
        f"It has started, and nothing has been checked yet. Follow it with: evalyard eval results {started.id} --watch"
    )
    return PASSED
