"""The files that a command reads, so that none of its outputs replaces one."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from evalyard.core.errors import EvalyardError
from evalyard.features.evals.agents.operations import get_agent
from evalyard.features.evals.suites.operations.suites import get_eval_suite
from evalyard.formats.files import identities, is_stream
from evalyard.formats.reports.writing import Kind, is_report
from evalyard.surfaces.client.code_files import files_of
from evalyard.surfaces.client.connection import Connection
from evalyard.surfaces.client.launching import is_suite_file

# An agent may import any of these, and no report is one.
_CODE = {".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".pl", ".php", ".jar", ".go", ".rs", ".java", ".env"}
_DATA = {".csv", ".tsv", ".txt", ".xlsx", ".json", ".jsonl", ".ndjson", ".yaml", ".yml"}
_IN_A_HOME = re.compile(r"evalyard\.db.*|accounts\.json|blobs|secrets|jobs")


@dataclass
class Inputs:
    """Gathered in the connection's `files_read`. Each way of adding to them raises nothing that the command would."""

    connection: Connection
    _all_known: bool = True
    _unreadable: list[Path] = field(default_factory=list)

    def add_files(self, paths: Iterable[Path]) -> None:
        self.connection.files_read |= {path.absolute() for path in paths}

    def add_suite(self, suite: str) -> None:
        """A suite file, which is then kept for the run, or a stored suite's slug."""
        try:
            if not is_suite_file(suite):
                stored = self.connection.call(get_eval_suite, {"suite_slug": suite, "limit": 1})
                self._add_stored(stored.slug, stored.agent)
                return
            definition = self.connection.loaded[Path(suite)] = self.connection.load(Path(suite))
            if isinstance(definition.agent, str):
                self._add_stored(definition.slug, definition.agent)
        except EvalyardError:
            self._all_known = False
            self._unreadable.append(Path(suite))

    def add_run(self, run_id: str) -> None:
        try:
            run = self.connection.find_run(run_id)
            self._add_stored(run.suite_slug, run.agent)
        except EvalyardError:
            self._all_known = False

    def clashes(self, outputs: Mapping[Kind, Path]) -> dict[Kind, str]:
        """Why each of these outputs that may not be written may not."""
        read = set().union(*map(identities, [*self.connection.files_read, self.connection.accounts_file]))
        written: set[object] = set()
        found = {}
        for kind, path in outputs.items():
            real = Path(os.path.realpath(path))
            ours = identities(path) | {str(real).casefold()}  # Some file systems take R.xml for r.xml.
            if ours & read:
                found[kind] = f"this command reads {path}"
            elif ours & written:
                found[kind] = f"this command already writes {path}"
            elif _is_in_a_home(real):
                found[kind] = f"{path} is part of Evalyard's own data"
            elif real.is_file() and (real.suffix.lower() or real.name) in _CODE and not is_report(real):
                found[kind] = f"{path} is code, which the agent or a check may read"
            elif self.connection.has_local_code and real.is_file() and not is_stream(path) and _is_data(real):
                found[kind] = f"{path} is not an earlier report, and the agent or a check may read it"
            written |= ours
        return found

    def may_be_one(self, path: Path) -> bool:
        """Where a suite could not be read, whether this file could be one that it names."""
        if self._all_known or not path.is_file():
            return False
        names = {os.fsencode(path.name), os.fsencode(path.resolve().name)}
        for file in self._unreadable:
            with suppress(OSError):
                if file.is_file() and any(name in file.read_bytes() for name in names):
                    return True
        return path.resolve().suffix.lower() in _DATA and _is_data(path)

    def _add_stored(self, slug: str, agent: str | None) -> None:
        for file in self.connection.remembered_files(slug, agent):
            with suppress(EvalyardError):
                self.connection.load(file, quietly=True)
        if agent:
            versions = self.connection.call(get_agent, {"agent_key": agent, "limit": 20}).versions
            programs = list(filter(None, (one.definition.program for one in versions)))
            self.add_files(files_of(programs))
            self.connection.has_local_code |= bool(programs)


def _is_data(path: Path) -> bool:
    """It has fields, rows or HTML, and is no report."""
    with path.open("rb") as data:
        return re.search(rb"(?i)[,:\t]|\n.|<(!doctype )?html", data.read(10_000)) is not None and not is_report(path)


def _is_in_a_home(path: Path) -> bool:
    return any(
        _IN_A_HOME.fullmatch(one.name) and (one.parent / "evalyard.db").is_file() for one in (path, *path.parents)
    )
