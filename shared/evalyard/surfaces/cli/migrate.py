"""`evalyard migrate`."""

import shlex
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

import click

from evalyard.core.errors import InvalidInput
from evalyard.core.text import counted
from evalyard.formats.cases.reader import noting_files
from evalyard.formats.files import identities, is_stream, replacing
from evalyard.formats.migration.findings import Kind
from evalyard.formats.migration.suite import Migration
from evalyard.formats.migration.suite import migrate as migrated
from evalyard.surfaces.cli.commands import FILE, UNCHECKED, Command
from evalyard.surfaces.cli.session import Session

_HEADINGS: dict[Kind, str] = {"lost": "Not carried", "changed": "Changed", "setup": "Before it runs"}


@click.command(cls=Command)
@click.argument("config", type=FILE)
@click.option("--to", type=click.Path(dir_okay=False, path_type=Path), help="By default, suite.yaml beside the config.")
@click.option("--force", is_flag=True, help="Replace files that exist, though never one that the config reads.")
def migrate(session: Session, config: Path, to: Path | None, force: bool) -> None:
    """Turn a promptfoo config into a suite file. Exits 3 if it was written but something could not be carried."""
    to, read = to or config.with_name("suite.yaml"), set[Path]()
    if to.suffix not in (".yaml", ".yml"):
        raise InvalidInput(f"--to: {to} should end in .yaml, since the suite is written as YAML.")
    with noting_files(read):
        made = migrated(config, to)
    _write(made.files, read, force)
    counts = {"cases": made.cases, "cells": made.cells, "unchecked_cases": made.unchecked}
    found = {str(kind): made.findings.listed(kind) for kind in _HEADINGS}
    session.tell({"files": [str(path) for path in made.files], **counts, **found}, _summary(made, to))
    if found["lost"]:
        sys.exit(UNCHECKED)


def _write(files: Mapping[Path, str], read: Iterable[Path], force: bool) -> None:
    inputs = {one for path in read for one in identities(path)}
    for path in files:
        if identities(path) & inputs:
            raise InvalidInput(f"{path} is the config, or a file that it reads. Name another with --to.")
        if is_stream(path):
            raise InvalidInput(f"{path} is not a regular file. Name another with --to.")
        if (path.exists() or path.is_symlink()) and not force:
            raise InvalidInput(f"{path} exists. Name another with --to, or replace it with --force.")
    for path, text in reversed(list(files.items())):  # The suite comes last, so it never lacks its module.
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as draft:
                draft.write_text(text, encoding="utf-8")
        except OSError as error:
            raise InvalidInput(f"Cannot write {path}: {error.strerror}. Name another with --to.") from None


def _summary(made: Migration, to: Path) -> str:
    cells = f" in {made.cells} cells" if made.cells > 1 else ""
    parts = [f"Wrote {' and '.join(map(str, made.files))}: {counted(made.cases, 'case')}{cells}."]
    for kind, heading in _HEADINGS.items():
        if lines := made.findings.lines(kind):
            parts.append("\n  ".join([f"{heading}:", *lines]))
    if made.unchecked:
        parts.append(
            f"An `unchecked` check marks {counted(made.unchecked, 'case')} that had no assertions or lost something. "
            "Such a case cannot pass until you replace that check, or remove a case that only stands for a loss."
        )
    return "\n\n".join([*parts, f"Run it with:\n  evalyard run {shlex.quote(str(to))}"])
