"""Deletes spans: those that have been kept for long enough, and those of one session."""

import itertools
from collections.abc import Iterator, Sequence

from evalyard.core import limits
from evalyard.core.batches import batches
from evalyard.core.clock import TimeLimit, new_id
from evalyard.core.context import Context
from evalyard.core.errors import Stopped
from evalyard.core.store import TRANSACTION_ITEMS, Key
from evalyard.features.evals.traces import sessions
from evalyard.features.evals.traces.records import (
    EVER,
    RECEIPTS,
    Call,
    SessionTrace,
    SpanBatch,
    TraceReceipt,
    oldest_kept,
    session_hash,
)
from evalyard.features.platform.jobs.lifecycle import new_job, start_job
from evalyard.features.platform.jobs.records import Job, JobKind, Outcome, Work


def start_expiry(ctx: Context) -> None:
    """Starts a job only if something has expired."""
    if any(receipts_before(ctx, oldest_kept(ctx))):
        start_job(ctx, new_job(ctx, EXPIRY.name, new_id("job", ctx.now()), limits.JOB_SECONDS))


def _work(ctx: Context, job: Job) -> Work:
    def expire(item: int, part: int, time_limit: TimeLimit) -> Outcome:
        for receipt in receipts_before(ctx, oldest_kept(ctx)):
            if time_limit.stop.is_set() or time_limit.left() < 60:
                raise Stopped
            erase_receipt(ctx, receipt)
        ctx.records.compact()
        return "pass"

    return expire


EXPIRY = JobKind("trace_expiry", _work)


def receipts_before(ctx: Context, floor: str) -> Iterator[TraceReceipt]:
    first = next(ctx.records.query(TraceReceipt, RECEIPTS, batch=1), None)
    if first and first.id < floor:
        yield from itertools.takewhile(lambda one: one.id < floor, ctx.records.query(TraceReceipt, RECEIPTS, batch=20))


def stored_under(ctx: Context, receipt: TraceReceipt) -> Iterator[tuple[Key, int]]:
    """Each record's key, and how many spans it has. The receipt's own is last, since it leads to the rest."""
    for one in receipt.arrivals:
        for batch in ctx.records.query(SpanBatch, f"trace#{one.trace_id}", receipt.id):
            yield batch.store_key(), len(batch.spans)
        if one.session_hash:
            yield SessionTrace.key_of(session_hash=one.session_hash, receipt=receipt.id, trace_id=one.trace_id), 0
    yield receipt.store_key(), 0


def erase_receipt(ctx: Context, receipt: TraceReceipt) -> None:
    keys = (key for key, _ in stored_under(ctx, receipt))
    for some in batches(keys, TRANSACTION_ITEMS):
        ctx.records.commit(*map(ctx.records.delete, some))


def keys_of_session(ctx: Context, stored: Sequence[Sequence[SpanBatch]]) -> list[Key]:
    """With the second reports of its model calls, which say the same. Those go first, since only these lead to them."""
    own = [batch for trace in stored for batch in trace]
    calls = [Call(one.fingerprint, one.start, one.end) for one in sessions.spans_of(own) if one.kind == "model"]
    near = (one for receipt in {batch.receipt for batch in own} for one in sessions.arrivals_near(ctx, receipt))
    doubles = {one.trace_id for one in near if one.lone and sessions.is_double(one.calls[0], calls)}
    keys = [batch.store_key() for trace_id in doubles for batch in sessions.batches_of_trace(ctx, trace_id, EVER)]
    keys += [batch.store_key() for batch in own]
    named = [batch for batch in own if batch.session]
    keys += [
        SessionTrace.key_of(session_hash=session_hash(one.session or ""), receipt=one.receipt, trace_id=one.trace_id)
        for one in named
    ]
    return list(dict.fromkeys(keys))
