"""Every partition of the store, with its kinds of record and the rule that says which of them a deletion takes.

A new kind of record must be listed here, or a test fails.
"""

from collections.abc import Callable
from typing import NamedTuple

from evalyard.core.context import Context
from evalyard.core.records import INSTALLATION, Record, Records
from evalyard.core.store import Item, Write
from evalyard.features.deletion import rules
from evalyard.features.deletion.progress import Progress
from evalyard.features.deletion.rows import Row
from evalyard.features.deletion.rules import by_field, by_key, by_owner, stays
from evalyard.features.deletion.survey import Notes


class Partition(NamedTuple):
    """`fate` gives True to delete a row, or else a record to store in its place."""

    kinds: str
    fate: Callable[[Context, Row, Notes], bool | Record]


# By the first part of the partition key. Deleting an org takes all of these, whatever their rules say.
OF_AN_ORG = {
    "agent": Partition(
        "Activity StoredPromotion _Pointer StoredVersion Accepted StoredBaseline SuiteEdit DeletedRun", rules.of_agent
    ),
    "attachment": Partition("Attachment Heartbeat WaitingCall WaitingAnswer", rules.of_attachment),
    "audit": Partition("Spending Rejudged CaseAudit", by_owner("jobs")),
    "audits": Partition("StoredAudit", by_owner("runs")),
    "chat": Partition("ChatConversation ChatTurn ChatStep", by_owner("chats")),
    "deployment-checks": Partition("StoredCheck", rules.of_deployment_check),
    "draws": Partition("StoredDraw", by_owner("runs")),
    "examined": Partition("_Examined", by_owner("runs")),
    "feed": Partition("StoredItem SubjectPointer OpenMark", rules.of_feed),
    "fleet": Partition("FleetList _Outcome", by_owner("trials")),
    "job": Partition(
        "Job Lane StoredJobResult StoredDelivery _Sent _Count _PageDone FailedComparison "
        "Round RenderedPage ThreadMemory",
        by_owner("jobs", "runs"),
    ),
    "labels": Partition("StoredLabel", rules.of_label),
    "page": Partition(
        "StoredPage StoredPageVersion Draft _Credentials ReviewStanding _LensVerdicts _QueuedReview", by_owner("pages")
    ),
    "pagedata": Partition("StoredRow _Minute _Recent", rules.of_page_data),
    "pages": Partition("Listing", by_field("page_id", "pages")),
    "promotion-requests": Partition("StoredRequest", by_field("agent_key", "agents")),
    "readings": Partition("_LastReading _KeptOpinion Rendering", by_owner("pages")),
    "registered-checks": Partition("RegisteredChecks", by_key("suites")),
    "rescored": Partition("Rescored RescoredCase", rules.of_rescoring),
    "results": Partition("StoredResult", by_owner("runs")),
    "run-claims": Partition("RunPointer", by_field("run_id", "runs")),
    "session-copies": Partition("SessionCopy", by_field("run_id", "runs")),
    "spent": Partition("_Spent", by_owner("runs")),
    "suite": Partition("StoredRevision", by_owner("org suites")),
    "unattended-claims": Partition("RunPointer", by_field("run_id", "runs")),
    "verdict": Partition("_CachedScores _LastServed", rules.of_cached_verdict),
    # These go first, when the thing is taken out of use.
    "agents": Partition("StoredAgent", stays),
    "going": Partition("RunPointer", stays),
    "runs": Partition("StoredRun RunPointer", stays),
    "session": Partition("SessionTrace", stays),
    "suites": Partition("StoredSuite", stays),
    "trace": Partition("SpanBatch", stays),
    # It has only ids and hashes, and expires with its spans.
    "trace-receipts": Partition("TraceReceipt", stays),
    # Experiments, which no run, suite, agent or lead is copied into. A page that is a variant is kept.
    "backtests": Partition("LastBacktest", stays),
    "bindings": Partition("Binding", stays),
    "experiments": Partition("StoredExperiment", stays),
    "ledger": Partition("Directory Segment Receipt", stays),
    "tournaments": Partition("LastTournament", stays),
    "variants": Partition("StoredVariant", stays),
    # The org's settings. An exam has only our own questions.
    "deployment": Partition("_Latest", stays),
    "judge-exams": Partition("StoredExam", stays),
    "lenses": Partition("StoredLens", stays),
    "prices": Partition("OrgPrices", stays),
    "principles": Partition("StoredPrinciples", stays),
    "providers": Partition("OrgProviders", stays),
    "trace-settings": Partition("StoredTraceSettings SpansThisMinute", stays),
    "trusted-origins": Partition("TrustedOrigins", stays),
    "webhook": Partition("StoredWebhook StoredDelivery", stays),
    "widget-canary": Partition("StoredCanary", stays),
    # Deletion's own.
    "deleted": Partition("Tombstone", stays),
    "deletion": Partition("Deletion", stays),
    "deletion-notes": Partition("Note", stays),
    "fence": Partition("", stays),
}

# These are read only when an org or a global suite is deleted.
OF_THE_INSTALLATION = {
    "agent": Partition("Activity SuiteEdit", rules.of_suite_edit),
    "judge-pool": Partition("Contribution", by_key("orgs")),
    "keys": Partition("StoredKey", by_owner("orgs")),
    "open-jobs": Partition("OpenJob", by_field("org", "orgs")),
    "page": Partition("Listing", by_field("org", "orgs")),
    "page-fleet": Partition("_Baselines _Rotation", rules.of_visual_baselines),
    "page-fleet-reviews": Partition("StoredFleetReview", rules.of_fleet_review),
    "page-registrations": Partition("StoredRegistration", by_field("page_id", "pages")),
    "pages": Partition("Listing LocalServer", by_field("org", "orgs")),
    "sessions": Partition("Grant", rules.of_grant),
    "sign-in-links": Partition("Grant", rules.of_grant),
    "suite": Partition("StoredRevision", by_owner("global suites")),
    "widgets": Partition("StoredWidget", by_field("org", "orgs")),
    # These go first.
    "imports": Partition("Unfinished", stays),
    "orgs": Partition("StoredOrg", stays),
    "suites": Partition("StoredSuite", stays),
    # Hashes and numbers.
    "deleted": Partition("Tombstone", stays),
    "deletion": Partition("SharedDeletion", stays),
    "fence": Partition("", stays),
    "form-receipts": Partition("FormReceipt", stays),  # Encrypted, by a key that is not stored.
    "pace": Partition("", stays),
    "slots": Partition("SlotTicket SlotGuard", stays),
    "waiting-requests": Partition("WaitingRequest", stays),
}


def delete_copies(progress: Progress, records: Records) -> None:
    partitions = OF_THE_INSTALLATION if records.scope == INSTALLATION else OF_AN_ORG

    def write_for(item: Item) -> Write | None:
        row = Row(records, item)
        partition = partitions.get(row.parts[0])
        fate = partition.fate(progress.ctx, row, progress.notes) if partition else False
        return records.put(fate) if isinstance(fate, Record) else row.delete() if fate else None

    progress.each_page(records, lambda items: progress.write(filter(None, map(write_for, items))))
