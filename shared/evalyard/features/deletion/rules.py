"""The rules by which a stored row goes with what is being deleted. `copies.py` says which applies where."""

from collections.abc import Callable

from evalyard.core.context import Context
from evalyard.core.records import INSTALLATION, Record
from evalyard.features.deletion.rows import Row
from evalyard.features.deletion.stopping import open_jobs
from evalyard.features.deletion.survey import Notes, is_old, takes_outputs, verdict_mark
from evalyard.features.evals.local_code.attachments import LAPSE, Heartbeat
from evalyard.features.evals.runs.records import StoredRun
from evalyard.features.evals.runs.unattended import Start
from evalyard.features.web.deployments.checks import StoredCheck
from evalyard.features.web.targets.baselines import StoredFleetReview, without_baselines

Rule = Callable[[Context, Row, Notes], bool]


def stays(ctx: Context, row: Row, notes: Notes) -> bool:
    return False


def by_owner(*topics: str) -> Rule:
    return lambda ctx, row, notes: any(row.owner in notes[topic] for topic in topics)


def by_key(topic: str) -> Rule:
    return lambda ctx, row, notes: row.sk in notes[topic]


def by_field(field: str, topic: str) -> Rule:
    return lambda ctx, row, notes: bool(notes[topic]) and row.fields.get(field) in notes[topic]


def of_agent(ctx: Context, row: Row, notes: Notes) -> bool:
    return row.owner in notes["agents"] or of_suite_edit(ctx, row, notes)


def of_suite_edit(ctx: Context, row: Row, notes: Notes) -> bool:
    """An edit that names no case stays, since it tells an approver what became of the suite."""
    suites = notes["global suites" if row.records.scope == INSTALLATION else "org suites"]
    if not (row.sk.startswith("edit_") and row.fields.get("suite_slug") in suites):
        return False
    return bool(row.fields["removed"] or row.fields["edited"])


def of_attachment(ctx: Context, row: Row, notes: Notes) -> bool:
    """A call or an answer is normally deleted as it is read. One that was left names no run."""
    beat = row.records.find(Heartbeat, attachment_id=row.owner)
    if row.sk in ("attachment", "heartbeat"):
        return beat is None or (is_old(beat.at, notes) and ctx.now() - beat.at > LAPSE)
    gone = beat is None or ctx.now() - beat.at > LAPSE or row.owner in notes["attachments"]
    return gone and all(job.caller.attachment != row.owner for job in open_jobs(ctx))


def of_cached_verdict(ctx: Context, row: Row, notes: Notes) -> bool:
    """Its key is a hash of what was asked, so it is kept only if a result that stays has the same words."""
    if not (row.sk == "scores" and takes_outputs(notes)):
        return False
    return verdict_mark(one["explanation"] for one in row.fields.get("scores", [])) not in notes["kept verdicts"]


def of_label(ctx: Context, row: Row, notes: Notes) -> bool:
    if row.owner not in notes["suites of runs"] or row.sk in notes["kept labels"]:
        return False
    keys = [StoredRun.key_of(id=marking["run_id"]) for marking in row.fields.get("history", [])]
    return not any(row.records.get_many(StoredRun, keys))  # It may have been given since the survey.


def of_rescoring(ctx: Context, row: Row, notes: Notes) -> bool:
    if row.owner:
        return row.owner in notes["runs"]
    return row.sk in notes["rescorings"] and row.sk not in notes["kept rescorings"]


def of_deployment_check(ctx: Context, row: Row, notes: Notes) -> bool | Record:
    """The check stays, as one that did not pass, because the nightly schedule repeats it."""
    check, gone = row.record(StoredCheck), {"run_id": None, "refusal": "its run was deleted"}
    starts: list[Start] = [one.model_copy(update=gone) if one.run_id in notes["runs"] else one for one in check.starts]
    return starts != check.starts and check.changed(starts=starts)


def of_feed(ctx: Context, row: Row, notes: Notes) -> bool:
    return (row.sk if row.owner == "items" else row.fields.get("item_id")) in notes["feed items"]


def of_page_data(ctx: Context, row: Row, notes: Notes) -> bool:
    """The records of recent posts have hashes of their senders' addresses and fields."""
    if row.sk.startswith("recent#") and any(row_id in notes["leads"] for _, row_id in row.fields["rows"].values()):
        return True
    return row.owner in notes["pages"] or (row.sk == "minute" and row.owner in notes["pages of leads"])


def of_grant(ctx: Context, row: Row, notes: Notes) -> bool:
    key_partition = (row.fields["key"] or [""])[0]
    return row.fields["caller"]["org"] in notes["orgs"] or key_partition.removeprefix("keys#") in notes["orgs"]


def of_visual_baselines(ctx: Context, row: Row, notes: Notes) -> bool | Record:
    return (row.sk == "baselines" and without_baselines(row.records, notes["pages"] | notes["routes"])) or False


def of_fleet_review(ctx: Context, row: Row, notes: Notes) -> bool | Record:
    """Another org's review stays, without what it says of the deleted org's pages."""
    review = row.record(StoredFleetReview)
    sample = {
        key: one for key, one in review.sample.items() if key not in notes["pages"] and key not in notes["routes"]
    }
    return review.org in notes["orgs"] or (sample != review.sample and review.changed(sample=sample))
