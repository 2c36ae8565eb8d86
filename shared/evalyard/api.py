"""Evalyard from Python: run a suite, read its results, compare it, and assert on it in a test."""

import os
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypedDict, Unpack

from evalyard import bootstrap
from evalyard.core.client import Client, given, pages
from evalyard.core.errors import Conflict, InvalidInput
from evalyard.core.text import plain
from evalyard.core.validation import validated
from evalyard.features.deletion.records import Removal
from evalyard.features.evals.releases.operations.exported import BaselineCheck
from evalyard.features.evals.runs.operations.control import resume_eval_run
from evalyard.features.evals.runs.records import Result, Run
from evalyard.features.evals.suites.operations.from_sessions import MadeCase, add_case_from_session
from evalyard.features.evals.suites.operations.suites import SuiteDefinition
from evalyard.features.evals.suites.records import Scope
from evalyard.features.evals.traces.operations import ImportedSpans, get_trace_session, list_trace_sessions
from evalyard.features.evals.traces.sessions import SessionSummary, TracedSession
from evalyard.formats.reports.ci_logs import inert
from evalyard.formats.reports.lines import in_brief
from evalyard.formats.reports.report import Report
from evalyard.formats.reports.run_file import compared, read_snapshot, snapshot
from evalyard.formats.reports.writing import Kind, write_report
from evalyard.surfaces.client.connection import Connection
from evalyard.surfaces.client.functions import with_names
from evalyard.surfaces.client.inputs import Inputs
from evalyard.surfaces.client.launching import start, start_defined, with_options

if TYPE_CHECKING:
    from evalyard.features.evals.matrices.standings import Standings

File = str | os.PathLike[str]

_EXPLAINED = 10


class RunOptions(TypedDict, total=False):
    """A run's options, named as in the REST API."""

    cases: list[str]
    tags: list[str]
    repeats: int
    concurrency: int
    deadline_s: float
    budget_usd: float
    judge_model: str
    pass_threshold: float
    no_cache: bool
    agent_version: int
    agent_label: str
    commit_sha: str
    measure_baseline: bool
    drop_added: bool


@dataclass(frozen=True)
class EndedRun:
    """A run that has ended. It reads results through the Evalyard that made it, so use it before closing that."""

    _connection: Connection = field(repr=False)
    summary: Run

    @property
    def _client(self) -> Client:
        return self._connection.client

    def __repr__(self) -> str:
        return f"<EndedRun {self.summary.id}: {self.summary.counts}>"

    def __bool__(self) -> bool:
        """So that `assert run` cannot pass for a run that did not."""
        return self.passed

    @property
    def passed(self) -> bool:
        return self.summary.passed

    @cached_property
    def results(self) -> list[Result]:
        """One for each case and repeat, in the suite's order."""
        return list(self._report(None).results())

    def compare(self, baseline: "EndedRun | File") -> BaselineCheck:
        """Against another run, or the file of an exported one. Surprises are drawn again first, if they can be."""
        if isinstance(baseline, EndedRun):
            before = snapshot(baseline._client, baseline.summary)
        else:
            before = read_snapshot(Path(baseline))
        run = self._connection.find_run(self.summary.id)
        check = compared(self._client, before, snapshot(self._client, run))
        if not check.wants_draws:
            return check
        try:
            resumed = self._connection.call(resume_eval_run, {"run_id": run.id, **before.given()})
        except (Conflict, InvalidInput):  # Its code can no longer be called, so the draws that it has decide.
            return check
        return compared(self._client, before, snapshot(self._client, self._connection.wait_for_run(resumed)))

    def assert_passed(self, *, baseline: "EndedRun | File | None" = None) -> None:
        """Raises AssertionError wherever `evalyard run` would not exit with 0."""
        __tracebackhide__ = True  # pytest then points at the caller's line.
        report = self._report(baseline)
        if report.outcome != "pass":
            raise AssertionError(_explanation(report))

    def write(self, kind: Kind, path: File, *, baseline: "EndedRun | File | None" = None) -> None:
        """Writes what the CLI's option of that name does, and never over a file that the run reads, or `baseline`."""
        inputs = Inputs(self._connection)
        inputs.add_files([] if baseline is None or isinstance(baseline, EndedRun) else [Path(baseline)])
        if Path(path).is_file():
            inputs.add_run(self.summary.id)
        if why := inputs.clashes({kind: Path(path)}).get(kind):
            raise InvalidInput(f"Cannot write the {kind} file: {why}. Name another file.")
        write_report(kind, Path(path), self._report(baseline))

    def _report(self, baseline: "EndedRun | File | None") -> Report:
        return Report(self._client, self.summary, None if baseline is None else self.compare(baseline))


class Evalyard:
    """Embedded or remote, chosen as the CLI chooses: by these arguments, then the environment, then a login."""

    def __init__(self, url: str | None = None, api_key: str | None = None, *, org: str | None = None) -> None:
        self._connection = Connection.from_environment(bootstrap, url, api_key, org)
        self._connection.jobs_here = float("inf")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def run(self, suite: File | Mapping[str, object], **options: Unpack[RunOptions]) -> EndedRun:
        """Runs a suite file, a stored suite's slug or a definition, and waits for the end.

        In a definition, the agent and any check may be a function, which then runs in this process.
        """
        if isinstance(suite, Mapping):
            fields, functions = with_names(suite)
            definition = validated(SuiteDefinition, fields).in_folder(Path.cwd())
            definition = with_options(definition, None, options.pop("drop_added", False))
            return self._ended(start_defined(self._connection, definition, dict(options), functions=functions))
        return self._ended(start(self._connection, os.fspath(suite), dict(options)))

    def run_matrix(self, suite: File | Mapping[str, object], **options: Unpack[RunOptions]) -> "Standings":
        """Runs each cell of a suite's `matrix`, and waits for the last. `get(cell.run.id)` has a cell's results."""
        from evalyard.surfaces.client.matrices import start_matrix, until_it_ends

        connection, file = self._connection, None if isinstance(suite, Mapping) else Path(suite)
        fields, functions = with_names(suite) if isinstance(suite, Mapping) else ({}, {})
        definition = connection.load(file) if file else validated(SuiteDefinition, fields).in_folder(Path.cwd())
        definition = with_options(definition, None, options.pop("drop_added", False))
        return until_it_ends(
            connection, start_matrix(connection, definition, dict(options), file, functions), connection.wait_for_run
        )

    def resume(self, run_id: str, *, retry_errors: bool = False, budget_usd: float | None = None) -> EndedRun:
        request = given(run_id=run_id, retry_errors=retry_errors, budget_usd=budget_usd)
        return self._ended(self._connection.call(resume_eval_run, request))

    def get(self, run_id: str) -> EndedRun:
        """A stored run, once it has ended."""
        return self._ended(self._connection.find_run(run_id))

    def import_traces(self, path: File) -> ImportedSpans:
        """Stores the spans in a file of OTLP JSON Lines, or of one request in protobuf."""
        from evalyard.surfaces.client.spans import import_files  # It loads protobuf, which a run may not need.

        return import_files(self._connection, [Path(path)])

    def sessions(self, *, service: str | None = None, search: str | None = None) -> Iterator[SessionSummary]:
        """Traced conversations, newest first."""
        for page in pages(self._connection, list_trace_sessions, given(service=service, search=search)):
            yield from page.sessions

    def session(self, session_id: str) -> TracedSession:
        return self._connection.call(get_trace_session, {"session_id": session_id})

    def add_case_from_session(self, session_id: str, suite: str, **corrections: object) -> MadeCase:
        """The case expects the calls that the agent made, unless the corrections have `evaluators`."""
        return self._connection.call(
            add_case_from_session, given(session_id=session_id, suite_slug=suite, **corrections)
        )

    def delete_run(self, run_id: str, *, dry_run: bool = False) -> Removal:
        """Deletes for good, without asking, as the methods below do. With `dry_run` each only says what would go."""
        return self._delete("delete_eval_run", run_id=run_id, dry_run=dry_run)

    def delete_suite(self, slug: str, *, scope: Scope = "org", dry_run: bool = False) -> Removal:
        return self._delete("delete_eval_suite", suite_slug=slug, scope=scope, dry_run=dry_run)

    def delete_agent(self, key: str, *, dry_run: bool = False) -> Removal:
        return self._delete("delete_agent", agent_key=key, dry_run=dry_run)

    def delete_session(self, session_id: str, *, dry_run: bool = False) -> Removal:
        return self._delete("delete_trace_session", session_id=session_id, dry_run=dry_run)

    def delete_leads(
        self,
        page_id: str | None = None,
        *,
        ids: list[str] | None = None,
        value: str | None = None,
        dry_run: bool = False,
    ) -> Removal:
        return self._delete("delete_leads", page_id=page_id, ids=ids, value=value, dry_run=dry_run)

    def delete_org(self, slug: str, *, dry_run: bool = False) -> Removal:
        return self._delete("delete_org", slug=slug, dry_run=dry_run)

    def prune(self, *, older_than_days: int, dry_run: bool = False) -> Removal:
        return self._delete("prune_org", older_than_days=older_than_days, dry_run=dry_run)

    def _delete(self, name: str, **request: object) -> Removal:
        from evalyard.features.deletion import operations  # It loads every feature, which a run does not need.

        removal: Removal = self._connection.call(getattr(operations, name), given(**request))
        return removal

    def _ended(self, run: Run) -> EndedRun:
        return EndedRun(self._connection, Run(**self._connection.wait_for_run(run).fields_of(Run)))


def _explanation(report: Report) -> str:
    lines = [f"{report.run.suite_slug}: {report.headline}", *(f"  {label}: {text}" for label, text in report.facts())]
    results = report.worst(_EXPLAINED + 1)
    for result in results[:_EXPLAINED]:
        lines += ["", f"{report.group(result)}: {report.name(result)}"]
        for line in in_brief(report.explained(result)):
            lines.append(f"{line.heading}: {textwrap.indent(line.text, '    ').lstrip()}")
    if len(results) > _EXPLAINED:
        lines += ["", f"For the rest: evalyard eval results {report.run.id}"]
    return inert(plain("\n".join(lines)))
