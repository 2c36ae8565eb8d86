"""Lists runs, and the cases in a run's index."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

from evalyard.core.context import Context
from evalyard.core.errors import Conflict, NotFound
from evalyard.core.paging import Paged
from evalyard.core.records import Records
from evalyard.features.evals.runs import index
from evalyard.features.evals.runs.index import UNFINISHED, Entry
from evalyard.features.evals.runs.job import current, find_run, pointed_at
from evalyard.features.evals.runs.records import Counts, Result, Run, RunPointer, StoredRun, version_partition
from evalyard.features.evals.runs.tally import Tally
from evalyard.features.platform.jobs.records import Outcome


class RunDetail(Paged, Run):
    results: list[Result]


def runs_of(ctx: Context, slug: str | None, *, before: str | None = None, batch: int = 100) -> Iterator[StoredRun]:
    """The runs of a suite, or of the whole org, newest first."""
    if slug is None:
        runs = ctx.records.query(StoredRun, "runs", after=before, reverse=True, batch=batch)
        return (current(ctx, run) for run in runs if not run.measurement)
    listed = ctx.records.query(RunPointer, f"runs#{slug}", after=before, reverse=True, batch=batch)
    return pointed_at(ctx, listed)


def runs_of_version(
    ctx: Context, slug: str, agent: str, version: int, *, newest_first: bool = True
) -> Iterator[StoredRun]:
    listed = ctx.records.query(RunPointer, version_partition(slug, agent, version), reverse=newest_first, batch=20)
    return pointed_at(ctx, listed)


class CaseFilter(NamedTuple):
    """Which of a run's cases to list, and in which order."""

    status: Outcome | None = None
    case: str | None = None
    check: str | None = None
    flaky: bool = False
    failures_first: bool = True
    among: frozenset[str] | None = None

    def keeps(self, entry: Entry) -> bool:
        if self.among is not None and entry.name not in self.among:
            return False
        return self.case in (None, entry.name) and self.check in (None, *entry.failed) and entry.flaky >= self.flaky


def entries_of(ctx: Context, run: StoredRun, wanted: CaseFilter | None = None, skip: int = 0) -> Iterator[Entry]:
    """By default every case, failures first. For a run that is going, only the cases that are done."""
    wanted = wanted or CaseFilter()
    if run.index is not None:
        return index.decode(_lines(ctx.records, run.index, run.counts, wanted)[skip:])
    done = (one for one in Tally(ctx, run).entries if UNFINISHED not in one.repeats)
    kept = (one for one in done if wanted.status in (None, one.status) and wanted.keeps(one))
    return iter((index.failures_first(kept) if wanted.failures_first else sorted(kept))[skip:])


@functools.lru_cache(maxsize=4)
def _lines(records: Records, digest: str, counts: Counts, wanted: CaseFilter) -> list[bytes]:
    """The wanted lines of an index, which never changes. Cached, or every page would read and sort the whole run."""
    failed, not_passed = counts.failed, counts.failed + counts.errored
    spans = {None: (0, None), "fail": (0, failed), "error": (failed, not_passed), "pass": (not_passed, None)}
    lines = records.blob(digest).splitlines()[slice(*spans[wanted.status])]
    if wanted.case or wanted.check or wanted.flaky or wanted.among:
        lines = [line for line, entry in zip(lines, index.decode(lines), strict=True) if wanted.keeps(entry)]
    return lines if wanted.failures_first else sorted(lines, key=index.position_of)


def newest_full_run(ctx: Context, slug: str, *, finished: bool = False) -> StoredRun | None:
    """The run that says how a suite stands. A partial run does not, nor one that reached another version's code."""
    full = (run for run in runs_of(ctx, slug, batch=10) if run.full and not run.superseded)
    return next((run for run in full if run.status == "finished" or not finished), None)


def ended_run(ctx: Context, run_id: str | None, suite_slug: str | None = None) -> StoredRun:
    """That run, or else the newest finished one."""
    if run_id is None:
        newest = next((run for run in runs_of(ctx, suite_slug) if run.status == "finished" and not run.cell), None)
        if newest is None:
            raise NotFound("There is no finished run yet. Start one with `evalyard run SUITE`.")
        return newest
    run = find_run(ctx, run_id)
    if run.status == "running":
        raise Conflict(f"{run.id} is still going. Wait for it to end.")
    return run
