"""Running and showing a matrix, and picking one of its cells."""

from pathlib import Path
from typing import Any

import click

from evalyard.core.errors import InvalidInput
from evalyard.features.evals.matrices import operations
from evalyard.features.evals.matrices.standings import Standings
from evalyard.features.evals.runs.records import Run
from evalyard.features.evals.suites.operations.suites import SuiteDefinition
from evalyard.formats.files import is_stream
from evalyard.formats.reports import standings
from evalyard.formats.reports.ci_logs import inert, inert_json
from evalyard.formats.reports.report import Report
from evalyard.formats.reports.wording import subject
from evalyard.formats.reports.writing import is_report, write_lines, write_report
from evalyard.surfaces.cli import report
from evalyard.surfaces.cli.commands import EXIT_CODES, PASSED, Command
from evalyard.surfaces.cli.outputs import Outputs, Reporting
from evalyard.surfaces.cli.session import Session
from evalyard.surfaces.cli.terminal import Cell, coloured, fields, note, say, table
from evalyard.surfaces.cli.watching import follow, with_results
from evalyard.surfaces.client.launching import with_options
from evalyard.surfaces.client.matrices import start_matrix, until_it_ends

_OUTCOMES = {"good": "pass", "bad": "fail", "warn": "error", "info": ""}


@click.command(cls=Reporting)
@click.argument("run_id", metavar="RUN")
@click.option("--watch", is_flag=True, help="Wait for the last cell first.")
def matrix(session: Session, /, run_id: str, watch: bool, **flags: Any) -> int:
    """Show the matrix that a run is a cell of, and exit by its worst cell."""
    outputs = Outputs.take(session, flags, run_id=run_id)
    _refuse_unfit(outputs)
    found = session.call(operations.get_eval_matrix, {"run_id": run_id})
    return show(session, _followed(session, found, stop_on_interrupt=False) if watch else found, outputs)


@click.command(cls=Command)
@click.argument("run_id", metavar="RUN")
def pick(session: Session, run_id: str) -> None:
    """Make a cell of a matrix its agent's current version."""
    slug = session.find_run(run_id).suite_slug

    def text(version: Any) -> None:
        say(f"Version {version.version} of {version.key} is now current. Production has not changed.")
        note(f"Run it with `evalyard run {slug}`, and put its values in your suite file.")

    session.show(operations.pick_eval_cell, {"run_id": run_id}, text)


def run_matrix(
    session: Session,
    file: Path,
    definition: SuiteDefinition,
    options: dict[str, object],
    outputs: Outputs,
    revision_note: str | None,
) -> int:
    _refuse_unfit(outputs)
    definition = with_options(definition, revision_note, bool(options.pop("drop_added", False)))
    found = start_matrix(session, definition, options, file)
    if session.stays:
        return watch_matrix(session, found, outputs)
    session.output(operations.run_eval_matrix, found, lambda _: say(found.matrix_id or ""))
    note(f"Nothing has been checked yet. Follow it with: evalyard eval matrix {found.matrix_id} --watch")
    return PASSED


def watch_matrix(session: Session, found: Standings, outputs: Outputs) -> int:
    return show(session, _followed(session, found, stop_on_interrupt=True), outputs)


def show(session: Session, found: Standings, outputs: Outputs) -> int:
    for kind, path in outputs.files.items():
        from evalyard.formats.reports.matrix import WRITERS

        if kind == "export":
            _export(session, found, path)
        else:
            write_lines(path, WRITERS[kind](session.client, found), found.runs[0].id)
    if session.json:
        _print_json(session, found)
    else:
        print_standings(found)
    for run in (run for run in found.runs if run.stop_reason):
        note(inert(report.stopped(run)))
    return EXIT_CODES[found.outcome]


def print_standings(found: Standings) -> None:
    def cells(row: standings.Row) -> list[Cell]:
        *figures, standing = row.figures
        return [
            row.cell.name,
            *map(inert, row.values),
            *figures,
            coloured(standing, _OUTCOMES[row.tone]),
            row.cell.run.id if row.cell.run else None,
        ]

    table(
        ["cell", *map(inert, standings.fields_varied(found)), *standings.HEADINGS, "run"],
        map(cells, standings.rows(found)),
        empty="",
    )
    say(f"\n{found.summary}")
    best = next((one.run.id for one in found.cells if one.run and one.standing == "best"), None)
    fields(
        [
            *(("Note", line) for line in found.notes),
            ("Est. cost", standings.total_cost(found)),
            ("Outputs", "evalyard eval results RUN, or side by side with --html FILE"),
            ("Pick", best and found.matrix_id and f"evalyard eval pick {best}"),
        ]
    )


def _export(session: Session, found: Standings, path: Path) -> None:
    """Each finished cell goes to a file of its own, as in run.A.json."""
    for cell in (one for one in found.cells if one.run and one.run.status == "finished"):
        assert cell.run
        file = path.with_stem(f"{path.stem}.{cell.name}")
        if file.exists() and not (file.is_file() and is_report(file)):
            raise InvalidInput(
                f"--export: {file} is not an earlier report. Name another file to `evalyard eval matrix {cell.run.id}`."
            )
        write_report("export", file, Report(session.client, cell.run))
        note(f"Cell {cell.name} is exported as {file}.")


def _followed(session: Session, found: Standings, *, stop_on_interrupt: bool) -> Standings:
    def wait(run: Run) -> Run:
        note(f"{run.id}: {inert(subject(run))}")
        return follow(session, run, stop_on_interrupt=stop_on_interrupt)

    return until_it_ends(session, found, wait)


def _print_json(session: Session, found: Standings) -> None:
    parts = [inert_json(found.model_dump_json(exclude={"cells"}).encode()).removesuffix(b"}"), b',"cells":[']
    for number, cell in enumerate(found.cells):
        head = inert_json(cell.model_dump_json(exclude={"run"}).encode()).removesuffix(b"}")
        run = with_results(session, {"run_id": cell.run.id}, None)[1] if cell.run else [b"null"]
        parts += [b"," * bool(number), head, b',"run":', *run, b"}"]
    session.print_json(*parts, b"]}")


def _refuse_unfit(outputs: Outputs) -> None:
    if outputs.baseline:
        raise InvalidInput("A matrix has no one run for --baseline. Use `evalyard eval results` on a cell's.")
    if (path := outputs.files.get("export")) and is_stream(path):
        raise InvalidInput(f"--export: a matrix writes a file for each cell, so it cannot write to {path}.")
