"""A tick of the daily cron or the nightly deployment check: {"schedule": "daily" | "nightly", "time": ISO}."""

import contextlib
import logging
from collections.abc import Iterator, Mapping
from datetime import UTC
from functools import partial
from typing import Any, Literal

from pydantic import AwareDatetime

from evalyard.core.caller import Caller
from evalyard.core.context import Context, Services
from evalyard.core.errors import NotFound, Unavailable
from evalyard.core.schema import Model
from evalyard.core.validation import validated
from evalyard.features.deletion.expiry import start_expiry_of_copies
from evalyard.features.evals.agents.versions import find_agent
from evalyard.features.evals.runs.requests import RunRequest
from evalyard.features.evals.runs.unattended import Start, start_once
from evalyard.features.evals.suites.operations.suites import visible_suites
from evalyard.features.evals.suites.records import StoredSuite
from evalyard.features.evals.traces.expiry import start_expiry
from evalyard.features.judging.judges.pool import refresh_contribution
from evalyard.features.platform.jobs.lifecycle import close_dead_jobs
from evalyard.features.platform.orgs.records import all_orgs
from evalyard.features.web.deployments.checks import recheck_latest

Schedule = Literal["daily", "nightly"]

logger = logging.getLogger(__name__)


class _Tick(Model):
    schedule: Schedule
    time: AwareDatetime


def handle_schedule(services: Services, event: Mapping[str, Any]) -> dict[str, int]:
    """Tries everything, then raises Unavailable if a fault got in the way, so that the tick is delivered again."""
    tick = validated(_Tick, event)
    day = tick.time.astimezone(UTC).date()
    starts: list[Start] = []
    faults: list[str] = []

    @contextlib.contextmanager
    def noting_faults(what: str) -> Iterator[None]:
        try:
            yield
        except Exception:
            logger.exception("The %s schedule of %s met a fault in %s", tick.schedule, day, what)
            faults.append(what)

    close_dead_jobs(services)
    for org in all_orgs(services.records()):
        caller = Caller(org=org.slug, name="schedule", role="staff", holder="automation", surface="schedule")
        ctx = services.context(caller)
        with noting_faults(org.slug):
            if tick.schedule == "nightly":
                starts += recheck_latest(ctx, f"nightly#{day}")
                continue
            for suite in visible_suites(ctx, None):
                with noting_faults(f"{org.slug}/{suite.slug}"):
                    if _is_due(ctx, suite):
                        request = partial(RunRequest, suite_slug=suite.slug)
                        starts.append(start_once(ctx, suite.slug, "cron", f"daily#{day}", request))
            start_expiry(ctx)
            start_expiry_of_copies(ctx)
            refresh_contribution(ctx)
    if faults:
        raise Unavailable(
            f"The {tick.schedule} schedule of {day} is incomplete for {', '.join(faults[:10])}; the log has the cause. "
            "Delivering it again starts only what is missing."
        )
    runs = sum(start.run_id is not None for start in starts)
    return {"runs": runs, "not_started": len(starts) - runs}


def _is_due(ctx: Context, suite: StoredSuite) -> bool:
    if not suite.cron_enabled or suite.target_count:
        return False
    if suite.scope == "org":
        return True
    try:
        return suite.agent is not None and find_agent(ctx, suite.agent) is not None
    except NotFound:
        return False
