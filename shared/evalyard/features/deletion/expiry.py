"""Erases what the org's retention time has passed for, with no person asking. Every embedded command imports this."""

import functools
import itertools
import logging
from collections.abc import Iterator
from datetime import datetime, timedelta

from evalyard.core.caller import Caller
from evalyard.core.clock import id_floor
from evalyard.core.context import Context, Services
from evalyard.core.errors import Unavailable
from evalyard.features.evals.traces.expiry import erase_receipt, receipts_before
from evalyard.features.evals.traces.records import SessionCopy, kept_since, oldest_kept
from evalyard.features.platform.jobs.records import Job
from evalyard.features.platform.jobs.results import wait_for
from evalyard.features.platform.orgs.records import all_orgs

logger = logging.getLogger(__name__)


def start_expiry_of_copies(ctx: Context) -> str | None:
    """Gives the job, if one began. It is a deletion, since a copy is also in blobs, cached verdicts and audits."""
    if not any(copies_before(ctx, before := kept_since(ctx))):
        return None
    from evalyard.features.deletion.kinds.session import OldCopies
    from evalyard.features.deletion.starting import begin_unasked

    return begin_unasked(ctx, OldCopies(before=before))


def copies_before(ctx: Context, before: datetime) -> Iterator[SessionCopy]:
    """Those of a run that is going are left until it ends, since it may not have stored them yet."""

    @functools.cache
    def is_going(run_id: str) -> bool:
        job = ctx.records.find(Job, id=run_id)
        return job is not None and job.status == "running"

    floor, listed = id_floor("in", before), ctx.records.query(SessionCopy, SessionCopy.KEY[0], batch=100)
    return (one for one in itertools.takewhile(lambda one: one.receipt < floor, listed) if not is_going(one.run_id))


def expire_overdue(services: Services) -> None:
    """For a home that no schedule visits. It rewrites the file, so it waits until a schedule would have come.

    It leaves no job running, since that would keep the very command that set it off from exporting.
    """
    for org in all_orgs(services.records()):
        caller = Caller(org=org.slug, name="schedule", role="staff", holder="automation", surface="schedule")
        ctx = services.context(caller)
        try:
            overdue = kept_since(ctx) - timedelta(days=1)
            if any(receipts_before(ctx, id_floor("in", overdue))):
                for receipt in receipts_before(ctx, oldest_kept(ctx)):
                    erase_receipt(ctx, receipt)
                ctx.records.compact()
            if any(copies_before(ctx, overdue)) and (job_id := start_expiry_of_copies(ctx)):
                wait_for(ctx, job_id, ctx.request_seconds)
        except Unavailable as error:
            logger.warning("The expired traces of %s could not be deleted. %s", org.slug, error.message)
        except Exception:  # It is no part of the command, which must still run.
            logger.exception("The expired traces of %s could not be deleted", org.slug)
