"""The `evalyard eval baseline` command."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from evalyard.core.client import given
from evalyard.core.text import counted
from evalyard.features.evals.runs.records import Run
from evalyard.formats.reports import wording
from evalyard.formats.reports.ci_logs import inert, inert_json
from evalyard.formats.reports.report import Report
from evalyard.formats.reports.run_file import snapshot
from evalyard.formats.reports.writing import Kind, write_report
from evalyard.stats.release_rule import record
from evalyard.surfaces.cli.commands import (
    AGENT_LABEL,
    CODE,
    COMMIT_SHA,
    DROP_ADDED,
    OR_FILE,
    PASSED,
    UNCHECKED,
    Command,
)
from evalyard.surfaces.cli.outputs import make_way
from evalyard.surfaces.cli.session import Session
from evalyard.surfaces.cli.terminal import fields, headline, note
from evalyard.surfaces.cli.watching import follow
from evalyard.surfaces.client.launching import start


@click.command(cls=Command)
@click.argument("suite", metavar="FILE|SLUG", shell_complete=OR_FILE)
@click.option("--export", type=click.Path(dir_okay=False, path_type=Path), help="Write it here, for --baseline.")
@click.option("--agent-version", type=int, help="Measure this version of the agent.")
@AGENT_LABEL
@COMMIT_SHA
@click.option("--concurrency", type=int, help="Cases in flight at once: 8 by default, at most 256.")
@click.option("--budget", "budget_usd", type=float, metavar="USD", help="Stop at this estimated cost.")
@CODE
@DROP_ADDED
def baseline(session: Session, /, suite: str, export: Path | None, **flags: Any) -> int:
    """Measure a baseline, which later runs are compared with.

    Each case is run up to five times. Failures are part of a baseline, so they exit 0.
    """
    session.jobs_here = 1
    files: dict[Kind, Path] = {"export": export} if export else {}
    make_way(session, files, [suite])
    started = start(session, suite, given(**flags, measure_baseline=True))
    note(f"{started.id}: {wording.subject(started)}")
    if started.measurement:
        note(f"Measuring takes {wording.planned(started.measurement)}.")
    return follow_measurement(session, started, files)


def follow_measurement(session: Session, started: Run, files: Mapping[Kind, Path]) -> int:
    """Waits for it, and writes the files only if it is whole enough to be a baseline."""
    export = files.get("export")
    run = Run(**follow(session, started, stop_on_interrupt=True).fields_of(Run))
    records = [record(case.repeats + case.again) for case in snapshot(session.client, run).cases]
    why_not = _why_unusable(run, sum(not draws for _, draws in records))
    if not why_not:
        for kind, path in files.items():
            write_report(kind, path, Report(session.client, run))
    if session.json:
        session.print_json(inert_json(run.model_dump_json().encode()))
    if why_not:
        resume = f"evalyard eval resume {run.id} --watch --retry-errors" + (f" --export {export}" if export else "")
        note(inert(f"There is no baseline yet: {why_not}." + ("" if run.superseded else f" To carry on: {resume}")))
        return UNCHECKED
    if not session.json:
        always, never = sum(passed == draws for passed, draws in records), sum(not passed for passed, _ in records)
        tally = f"{always:,} always passed, {len(records) - always - never:,} varied, {never:,} never passed"
        headline("MEASURED", "pass", f"{tally}, in {counted(sum(draws for _, draws in records), 'draw')}")
        fields([(wording.COST, wording.cost(run)), ("Written to", str(export) if export else None)])
    return PASSED


def _why_unusable(run: Run, unchecked: int) -> str | None:
    if run.status != "finished":
        return run.stop_reason or "the run did not finish"
    if run.superseded:
        return "a newer version took its address meanwhile"
    return f"{counted(unchecked, 'case')} could not be checked" if unchecked else None
