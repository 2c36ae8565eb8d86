"""Previewing a deletion, beginning one, or finishing the one that was interrupted. An org has one at a time."""

from dataclasses import replace

from evalyard.core.context import Context
from evalyard.core.errors import Conflict, NotFound, StillWorking
from evalyard.core.records import retrying
from evalyard.core.schema import digest
from evalyard.core.store import Write
from evalyard.features.deletion.job import FIRST_STAGE, next_job
from evalyard.features.deletion.kinds.base import Deletable
from evalyard.features.deletion.progress import Batch, batch_writes
from evalyard.features.deletion.records import MOST_KEPT, Deletion, Removal, in_words
from evalyard.features.platform.jobs.lifecycle import close_if_dead, find_job, job_writes, launch, start_job
from evalyard.features.platform.jobs.results import result_of
from evalyard.features.platform.orgs.deletions import Unfinished, no_shared_deletion


def delete(ctx: Context, subject: Deletable, *, dry_run: bool) -> Removal:
    ctx.caller.require_person("Deleting")
    asked = _hash_of(subject)
    earlier = ctx.records.stored_or(Deletion())
    # What was taken out of use can no longer be found, so the same request is known by its hash.
    same = earlier.asked == asked and (earlier.pending or _is_gone(ctx, subject))
    if dry_run and same:
        summary = "This finishes a deletion that was begun earlier."
        return Removal(deleted=False, summary=summary, counts=earlier.counts)
    if dry_run:
        what, counts, kept = subject.preview(ctx)
        # Pages go only with their runs. Chats are not counted, so a pruning that finds nothing may still take some.
        nouns = [f"{noun}s" for noun in counts if noun != "page"]
        none = f"No {' or '.join(filter(None, [', '.join(nouns[:-1]), *nouns[-1:]]))} were found."
        summary = f"This deletes {what}. " + (f"That is {in_words(counts)}." if any(counts.values()) else none)
        counts = {noun: count for noun, count in counts.items() if count}
        return Removal(deleted=False, summary=summary, counts=counts, kept=list(kept[:MOST_KEPT]), kept_count=len(kept))
    if earlier.pending or same:
        try:
            finished = result_of(ctx, retrying(lambda: _revived(ctx)), Removal)
        except StillWorking as working:
            if same:
                raise
            raise Conflict(f"Another deletion is under way, as the job {working.job_id}. Try again after it.") from None
        if same:
            return finished
    return result_of(ctx, retrying(lambda: _begin(ctx, subject, asked)), Removal)


def begin_unasked(ctx: Context, subject: Deletable) -> str | None:
    """For what has expired. Gives the job, if one could begin."""
    try:
        return retrying(lambda: _begin(ctx, subject, _hash_of(subject)))
    except Conflict:  # Another deletion, or an import, is under way. It will still have expired the next time.
        return None


def _hash_of(subject: Deletable) -> str:
    return digest(type(subject).__name__, subject.model_dump_json())


def _is_gone(ctx: Context, subject: Deletable) -> bool:
    try:
        subject.preview(ctx)
    except NotFound:
        return True
    return False


def _revived(ctx: Context) -> str:
    """The job that is working on the org's deletion. One that is only waiting to try again is replaced."""
    close_if_dead(ctx, ctx.records.stored_or(Deletion()).job_id)
    deletion = ctx.records.stored_or(Deletion())
    if not deletion.pending:
        return deletion.job_id
    if (job := find_job(ctx, deletion.job_id)).status == "running" and not job.delay_s:
        ctx.workflows.start(job.ref)  # Its request may have died before doing so.
        return job.id
    job = next_job(ctx)
    start_job(ctx, job, ctx.records.put(deletion.changed(job_id=job.id, tries=1)))
    return job.id


def _begin(ctx: Context, subject: Deletable, asked: str) -> str:
    """The intent, the job and the first batch are one transaction."""
    earlier, job = ctx.records.stored_or(Deletion()), next_job(ctx)
    if earlier.pending and earlier.asked == asked:  # The same request was sent twice at once.
        return earlier.job_id
    if earlier.pending:
        raise Conflict(f"Another deletion has just begun, as the job {earlier.job_id}. Try again after it.")
    subject.preview(ctx)
    deletion = Deletion(
        kind=type(subject).__name__,
        subject=subject.model_dump(mode="json"),
        asked=asked,
        job_id=job.id,
        stage=FIRST_STAGE,
        store_version=earlier.store_version,
    )
    exclusions = _exclusions(ctx, subject)
    writes, changes = batch_writes(ctx, deletion, next(subject.withdraw(ctx, None), Batch()))
    ctx.records.commit(ctx.records.put(deletion.changed(**changes)), *writes, *exclusions, *job_writes(ctx, job))
    subject.withdraw_at_once(ctx)
    launch(ctx, job)
    return job.id


def _exclusions(ctx: Context, subject: Deletable) -> list[Write]:
    """An import stores all of its blobs before any record, so no sweep may run beside it."""
    installation, shared = ctx.installation, subject.shared(ctx)
    no_new_import = installation.nothing_removed()
    for one in installation.query(Unfinished, Unfinished.KEY[0]):
        if one.org == ctx.caller.org or (shared and shared.removing_org != one.org):
            raise Conflict(
                f"An import into the org '{one.org}' has not ended. Finish it first, or give it up with "
                f"`evalyard org rm {one.org}`."
            )
    if shared is None:
        return [no_new_import]
    no_shared_deletion(installation)
    return [installation.put(shared), replace(installation.removal(), version=no_new_import.version)]
