"""A version's baseline on a suite: each case's record of passes, which later runs never change."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import Field

from evalyard.core.context import Context
from evalyard.core.records import Record
from evalyard.core.schema import Model
from evalyard.core.store import Write
from evalyard.features.evals.runs.index import Entry
from evalyard.features.evals.runs.records import StoredRun
from evalyard.features.evals.scoring.versions import Scoring
from evalyard.features.evals.suites.records import Scope
from evalyard.stats.release_rule import record


class Baseline(Model):
    agent_key: str
    version: int
    suite_slug: str
    suite_revision: int
    run_id: str = Field(description="The run that it is shown as. It also has the draws of others.")
    draws: int = Field(description="How often each case was drawn, at the most.")
    measured: bool = Field(description="It has all the draws that it needs. If not, fewer verdicts are certain.")
    measurement_id: str | None = Field(None, description="The run that measures it, or did.")
    by: str
    at: datetime


class StoredBaseline(Baseline, Record):
    """`index` is the digest of its entries, and `sources` are the runs that they came from."""

    suite_scope: Scope
    index: str
    sources: list[str]
    judge_model: str | None
    user_model: str | None = None
    pass_threshold: float
    scoring: Scoring = Scoring()
    why_not: str | None = None  # Why no measurement was started.

    KEY = "agent#{agent_key}", "baseline#{suite_slug}#{version:09}"


def frozen_by(ctx: Context, run: StoredRun, entries: Sequence[Entry]) -> list[Write]:
    """A measurement's result as its version's baseline, unless it reached other code or a later one has begun."""
    if not (run.measuring and run.measuring.freezes and run.agent and run.agent_version and run.index):
        return []
    before = ctx.records.find(StoredBaseline, agent_key=run.agent, suite_slug=run.suite_slug, version=run.agent_version)
    draws = [record(entry.repeats + entry.again)[1] for entry in entries]
    promoted = before is not None and before.measurement_id == run.id
    if (
        run.superseded
        or run.agent_gone
        or (before and (before.measurement_id or "") > run.id)
        or (not min(draws) and not promoted)
    ):
        return []
    baseline = StoredBaseline(
        **run.model_dump(
            include={"suite_slug", "suite_revision", "suite_scope", "judge_model", "pass_threshold", "scoring", "index"}
        ),
        user_model=run.user_model,
        agent_key=run.agent,
        version=run.agent_version,
        run_id=before.run_id if before and promoted else run.id,
        sources=[run.id, *run.measuring.counted],
        draws=max(draws),
        measured=min(draws) > 1 or not run.live,
        measurement_id=run.id,
        by=run.started_by,
        at=ctx.now(),
        store_version=before.store_version if before else 0,
    )
    return [ctx.records.put(baseline)]
