"""How spans are stored. Every write is blind, so senders never contend and a request can safely come twice."""

from datetime import datetime, timedelta
from typing import Annotated, NamedTuple

from pydantic import Field

from evalyard.core.clock import id_floor
from evalyard.core.context import Context
from evalyard.core.records import Record
from evalyard.core.schema import NUMERIC, Model, digest
from evalyard.features.evals.traces.observations import Observation

RECEIPTS = "trace-receipts"
EVER = "in"  # Sorts before every receipt.


class TraceSettings(Model):
    retention_days: Annotated[int, Field(ge=1, le=3_650, description="Counted from receipt."), NUMERIC] = 30
    mask_emails: bool = False
    mask_phones: bool = False
    mask_patterns: list[Annotated[str, Field(min_length=1, max_length=1_000)]] = Field(
        [], max_length=50, description="Regular expressions, whose matches are masked."
    )


class StoredTraceSettings(TraceSettings, Record):
    KEY = "trace-settings", "settings"


class Call(NamedTuple):
    fingerprint: str
    start: int
    end: int


class Arrival(Model):
    """What one request had of one trace. `lone` is a model call that is a trace by itself and names no session."""

    trace_id: str
    session_hash: str | None = None
    service: str = ""
    has_content: bool = False
    lone: bool = False
    calls: list[Call] = []


class TraceReceipt(Record):
    """Lists some of a request's traces, in the order of receipt. It holds no content, and is written before any."""

    id: str
    arrivals: list[Arrival]

    KEY = RECEIPTS, "{id}"


class SpanBatch(Record):
    trace_id: str
    receipt: str
    number: int
    session: str | None
    service: str
    spans: list[Observation]

    KEY = "trace#{trace_id}", "{receipt}#{number:05}"


class SessionTrace(Record):
    """Leads from a session to one of its traces."""

    session_hash: str
    receipt: str
    trace_id: str

    KEY = "session#{session_hash}", "{receipt}#{trace_id}"


class SessionCopy(Record):
    """Lists what holds sessions, in the order in which those expire: a result of traffic, or a chat's turn.

    For a turn, `run_id` is the turn's id and `case` is the step's.
    """

    receipt: str
    run_id: str
    case: str

    KEY = "session-copies", "{receipt}#{run_id}#{case}"


class SpansThisMinute(Record):
    """How many spans the org has sent in the current minute."""

    start: datetime
    spans: int = 0

    KEY = "trace-settings", "minute"


def session_hash(session_id: str) -> str:
    return digest(session_id)[:24]


def settings_of(ctx: Context) -> StoredTraceSettings:
    return ctx.records.stored_or(StoredTraceSettings())


def kept_since(ctx: Context) -> datetime:
    return ctx.now() - timedelta(days=settings_of(ctx).retention_days)


def oldest_kept(ctx: Context) -> str:
    """Receipts that sort before this have expired, whether or not they have been deleted yet."""
    return id_floor("in", kept_since(ctx))
