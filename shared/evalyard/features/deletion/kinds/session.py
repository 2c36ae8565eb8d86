"""One traced session with the copies that runs of traffic have, and all spans and copies from before some time."""

import functools
from collections.abc import Iterable, Iterator
from datetime import datetime

from evalyard.core.batches import batches
from evalyard.core.clock import TimeLimit, id_floor
from evalyard.core.context import Context
from evalyard.core.errors import NotFound
from evalyard.core.store import Key, Write
from evalyard.features.deletion.expiry import copies_before
from evalyard.features.deletion.kinds.base import Deletable, Preview, refuse
from evalyard.features.deletion.progress import BATCH_WRITES, Batch
from evalyard.features.evals.audits.records import StoredAudit
from evalyard.features.evals.labels.records import (
    StoredDraw,
    StoredLabel,
    draws_partition,
    fingerprint,
    labels_partition,
)
from evalyard.features.evals.runs.job import current
from evalyard.features.evals.runs.records import StoredResult, StoredRun, result_key
from evalyard.features.evals.runs.selection import Selection
from evalyard.features.evals.scoring.verdicts import Verdict
from evalyard.features.evals.traces.expiry import keys_of_session, receipts_before, stored_under
from evalyard.features.evals.traces.records import EVER
from evalyard.features.evals.traces.sessions import batches_of, session_id_of

_COUNTING_SECONDS = 5


class OneSession(Deletable):
    session_id: str

    def preview(self, ctx: Context) -> Preview:
        stored, runs = batches_of(ctx, self.session_id, EVER), _runs_of_traffic(ctx)
        if stored and (whole := session_id_of(stored[0])) != self.session_id:
            refuse("The trace", [f"It is part of the session '{whole}'. Delete that."])
        copies = list(self._copies(ctx, runs))
        if not (stored or copies):
            raise NotFound(f"There is no session '{self.session_id}'. See `evalyard traces list`.")
        going = (
            run
            for run in runs
            if current(ctx, run).status == "running" and Selection.of(ctx, run, [self.session_id]).slots
        )
        refuse("The session", [f"{run.id} is scoring it. Wait for that run, or cancel it." for run in going])
        kept = [f"{one.run_id} keeps the session's id, and whether it passed." for one in copies]
        kept.append("Any case that was made from it, and any result of an agent's run that it was joined to.")
        return Preview(
            f"the session '{self.session_id}', with every run's copy of it and those runs' audits", {"session": 1}, kept
        )

    def withdraw(self, ctx: Context, cursor: str | None) -> Iterator[Batch]:
        if cursor is None:
            yield Batch(doomed={"sessions": [self.session_id]}, counts={"session": 1})
        for keys in batches(keys_of_session(ctx, batches_of(ctx, self.session_id, EVER)), BATCH_WRITES):
            yield Batch(list(map(ctx.records.delete, keys)))
        runs = _runs_of_traffic(ctx)
        copies = list(self._copies(ctx, runs))
        yield from _without_audits(ctx, {one.run_id for one in copies})
        writes: list[Write] = [ctx.records.put(_emptied(one, "was deleted")) for one in copies]
        for run in runs:
            writes += _draws_deleted(ctx, run.id, self.session_id)
        for slug in {run.suite_slug for run in runs}:
            labels = ctx.records.query(StoredLabel, labels_partition(slug))
            writes += [ctx.records.delete(one.store_key()) for one in labels if one.case == self.session_id]
        yield from map(Batch, batches(writes, BATCH_WRITES))

    def _copies(self, ctx: Context, runs: list[StoredRun]) -> Iterator[StoredResult]:
        found = ctx.records.get_many(StoredResult, [result_key(run.id, self.session_id, 0) for run in runs])
        return (one for one in found if one and (one.answer or one.input is not None))


class OldSpans(Deletable):
    """By when they were received, as their expiry goes."""

    before: datetime

    def preview(self, ctx: Context) -> Preview:
        time_limit, count = TimeLimit.of(_COUNTING_SECONDS), 0
        for _, spans in self._stored(ctx):
            if not time_limit.left():
                return Preview("spans. There were too many to count them all", {"span": count})
            count += spans
        return Preview("spans", {"span": count})

    def withdraw(self, ctx: Context, cursor: str | None) -> Iterator[Batch]:
        for some in batches(self._stored(ctx), BATCH_WRITES):
            yield Batch([ctx.records.delete(key) for key, _ in some], counts={"span": sum(spans for _, spans in some)})

    def _stored(self, ctx: Context) -> Iterator[tuple[Key, int]]:
        for receipt in receipts_before(ctx, id_floor("in", self.before)):
            yield from stored_under(ctx, receipt)


class OldCopies(Deletable):
    """What runs of traffic and chats have of the sessions that were first received before some time."""

    before: datetime

    def preview(self, ctx: Context) -> Preview:
        return Preview("the copies that runs of traffic have", {})

    def withdraw(self, ctx: Context, cursor: str | None) -> Iterator[Batch]:
        run_of = functools.cache(lambda run_id: ctx.records.find(StoredRun, id=run_id))
        for listed in batches(copies_before(ctx, self.before), BATCH_WRITES):
            yield Batch(doomed={"copies": list(run_ids := {one.run_id for one in listed})})
            yield from _without_audits(ctx, run_ids)
            results = ctx.records.get_many(StoredResult, [result_key(one.run_id, one.case, 0) for one in listed])
            labels, writes = set[Key](), list[Write]()
            for one, result in zip(listed, results, strict=True):
                if result and result.receipt == one.receipt and (run := run_of(one.run_id)):
                    if labelled := fingerprint(result):
                        labels.add(StoredLabel.key_of(suite_slug=run.suite_slug, fingerprint=labelled))
                    writes += [*_draws_deleted(ctx, run.id, one.case), ctx.records.put(_emptied(result, "has expired"))]
            # Each leads to the one before it, so an interruption leaves nothing that cannot be found again.
            writes = [
                *map(ctx.records.delete, labels),
                *writes,
                *(ctx.records.delete(one.store_key()) for one in listed),
            ]
            yield from map(Batch, batches(writes, BATCH_WRITES))


def _without_audits(ctx: Context, run_ids: Iterable[str]) -> Iterator[Batch]:
    """An audit tries one session's answer on another, so any part of it may quote any of them."""
    audits = (audit for run_id in run_ids for audit in ctx.records.query(StoredAudit, f"audits#{run_id}"))
    for some in batches(audits, BATCH_WRITES):
        yield Batch([ctx.records.delete(one.store_key()) for one in some], {"jobs": [one.id for one in some]})


def _draws_deleted(ctx: Context, run_id: str, session_id: str) -> list[Write]:
    draws = ctx.records.query(StoredDraw, draws_partition(run_id), f"{session_id}#")
    return [ctx.records.delete(one.store_key()) for one in draws if one.case == session_id]


def _runs_of_traffic(ctx: Context) -> list[StoredRun]:
    return [run for run in ctx.records.query(StoredRun, "runs") if run.traffic]


def _emptied(result: StoredResult, fate: str) -> StoredResult:
    """A reason may quote the conversation, so only the outcome stays."""
    old = result.verdict or Verdict(status="error")
    verdict = Verdict(
        status=old.status,
        score=old.score,
        error=f"the session {fate}" if old.status == "error" else None,
        notes=[f"The session {fate}."],
    )
    return result.changed(answer=None, input=None, receipt=None, verdict=verdict)
