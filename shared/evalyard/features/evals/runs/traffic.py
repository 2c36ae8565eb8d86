"""Scoring production: a run whose cases are a sample of traced sessions."""

from dataclasses import replace
from datetime import timedelta

from evalyard.core.context import Context
from evalyard.core.errors import InvalidInput, Unchecked
from evalyard.core.text import counted
from evalyard.features.evals.checks.base import Subject
from evalyard.features.evals.runs.case_kind import CaseKind
from evalyard.features.evals.runs.records import TrafficSample
from evalyard.features.evals.suites.cases import Case
from evalyard.features.evals.suites.manifest import Manifest
from evalyard.features.evals.suites.records import Traffic
from evalyard.features.evals.traces.listing import sampled
from evalyard.features.evals.traces.records import SessionCopy, oldest_kept
from evalyard.features.evals.traces.sessions import batches_of, read_session


def draw_sample(ctx: Context, traffic: Traffic, named: list[str] | None) -> TrafficSample:
    """Sessions that are `named` take the place of a draw."""
    window = timedelta(hours=traffic.hours)
    ids, received = (
        (list(dict.fromkeys(named)), len(named))
        if named
        else sampled(ctx, traffic.service, window, traffic.sample, str(traffic.seed))
    )
    if not ids:
        raise InvalidInput(
            f"No whole session{f' of the service {traffic.service!r}' if traffic.service else ''} has come in the last "
            f"{traffic.hours:g} hours, so a run would check nothing. See `evalyard traces list`."
        )
    manifest = Manifest().with_cases(ctx.records, [Case(name=one, input="") for one in ids]).store(ctx.records)
    return TrafficSample(
        service=traffic.service, since=ctx.now() - window, received=received, size=len(ids), manifest=manifest
    )


def origin_of_sample(sample: TrafficSample, repeats: int) -> dict[str, object]:
    if repeats > 1:
        raise InvalidInput("repeats: a session happened once, so a run of traffic takes none.")
    drawn = f"{sample.size:,} of {counted(sample.received, 'session')}"
    return {"runner": f"{drawn} of {sample.service or 'any service'}", "live": False}


class SessionCase(CaseKind):
    """The result keeps its own copy of the conversation, which later spans do not change, until its first expires."""

    def gather(self) -> Subject:
        if (reply := self.result.answer) is None:
            if self.run.rescore_of:
                if not ((source := self.rescored(self.run.rescore_of)) and source.answer and source.receipt):
                    raise Unchecked(f"{self.run.rescore_of} has no copy of this session")
                self._expire_with(source.receipt)
                reply, asked = source.answer, source.input
            else:
                stored = batches_of(self.ctx, self.case.name, oldest_kept(self.ctx))
                if (session := read_session(stored)) is None:
                    raise Unchecked("there is no such session; it may have expired or been deleted")
                if session.id != self.case.name:  # Deleting the session would not find a copy under another name.
                    raise Unchecked(f"this trace is part of the session '{session.id}'; name that")
                self._expire_with(min(batch.receipt for trace in stored for batch in trace))
                reply, asked = session.as_reply(), session.asked_in(session.turns)
            self.save(answer=reply, input=asked, verdict=None)
        return replace(self.case.subject(reply), input=self.result.input)

    def _expire_with(self, receipt: str) -> None:
        """Before anything of the session is stored, since even an error may quote it."""
        listed = SessionCopy(receipt=receipt, run_id=self.run.id, case=self.case.name)
        self.ctx.records.commit(self.ctx.records.put(listed, overwrite=True))
        self.result = self.result.changed(receipt=receipt)
