"""Reads every record once before any copy is deleted, to find the copies that no key leads to."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from evalyard.core.clock import time_of
from evalyard.core.records import Records
from evalyard.core.schema import digest
from evalyard.core.store import Item
from evalyard.features.deletion.progress import Progress
from evalyard.features.deletion.rows import Row, has_word, texts_in
from evalyard.features.evals.labels.records import (
    StoredLabel,
    format_1_fingerprint,
    labels_partition,
    whole_fingerprint,
)
from evalyard.features.evals.runs.records import StoredResult

Notes = defaultdict[str, set[str]]
Found = Iterator[tuple[str, str]]  # Topics and values.

# The topics of what a job's params may name.
_NAMES = {"run_id": "runs", "page_id": "pages", "suite_slug": "suites", "agent_key": "agents", "agent": "agents"}
# No record leads to a job of these kinds once it has ended.
_ONE_OFF_JOBS = {"webhook", "try_agent", "audit_plan", "page_inspection", "page_build", "lens_draft", "deletion"}
_ID = re.compile(r"(?:run_|row_|pg-)[0-9a-f]{20}")


def survey(progress: Progress, records: Records) -> None:
    notes = progress.notes
    labels = (records.query(StoredLabel, labels_partition(slug)) for slug in notes["suites of runs"])
    labelled = {label.case for some in labels for label in some}

    def read(items: list[Item]) -> None:
        found = defaultdict(set)
        for item in items:
            for topic, value in _found_in(Row(records, item), notes, labelled):
                found[topic].add(value)
        progress.note(found)

    progress.each_page(records, read)


def names_what_goes(params: Mapping[str, Any], notes: Notes) -> bool:
    """A webhook's message has its names one level down."""
    named = params.get("message", {}).get("data", {}) if isinstance(params.get("message"), dict) else params
    return any(isinstance(named.get(field), str) and named[field] in notes[topic] for field, topic in _NAMES.items())


def takes_outputs(notes: Notes) -> bool:
    return bool(notes["runs"] or notes["sessions"] or notes["copies"])


def verdict_mark(explanations: Iterable[str]) -> str:
    return digest(*explanations)[:16]


def is_old(moment: datetime | str | None, notes: Notes) -> bool:
    """Whether it is from before the time that is being pruned to, if there is one."""
    at = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return at is not None and any(at < datetime.fromisoformat(before) for before in notes["before"])


def _found_in(row: Row, notes: Notes, labelled: set[str]) -> Found:
    match row.parts[0]:
        case "job" if row.sk == "job" and (job := row.fields):
            expired = job["kind"] in _ONE_OFF_JOBS and is_old(job["ended_at"], notes)
            if expired or job["id"] in notes["runs"] or names_what_goes(job["params"], notes):
                yield "jobs", job["id"]
                yield "attachments", job["caller"].get("attachment") or ""
        case "results" if takes_outputs(notes) and row.owner not in notes["runs"] and row.fields:
            yield from _kept_by_result(row, labelled)
        case "runs" if row.parts == ["runs"] and notes["rescorings"]:
            for baseline in row.fields.get("against", []):
                yield from (("kept rescorings", old["key"]) for old in baseline["outdated"])
        case "chat" if _mentions_what_goes(row, notes):
            yield "chats", row.owner
        case "feed" if row.owner == "items" and row.fields.get("page_id") in notes["pages"]:
            yield "feed items", row.sk
        case "page-registrations" if row.fields.get("page_id") in notes["pages"]:
            yield "routes", row.fields["url"]


def _kept_by_result(row: Row, labelled: set[str]) -> Found:
    """A cached verdict and a label belong to an output, which several runs may have."""
    if criteria := (row.fields["verdict"] or {}).get("criteria"):
        yield "kept verdicts", verdict_mark(one["reasoning"] for one in criteria)
    if row.fields["case"] in labelled and (result := row.record(StoredResult)).answer:
        yield "kept labels", format_1_fingerprint(result, result.answer)
        yield "kept labels", whole_fingerprint(result, result.answer)


def _mentions_what_goes(row: Row, notes: Notes) -> bool:
    """Any later turn may quote what an earlier one read, so one mention takes the whole conversation."""
    if row.sk == "conversation":
        return any(is_old(time_of(last), notes) for last in row.fields.get("turns", [])[-1:])
    texts = list(texts_in(row.fields))
    ids = {one for text in texts for one in _ID.findall(text)}
    named = (word for topic in ("suites", "agents", "sessions", "values", "copies") for word in notes[topic])
    return any(ids & notes[topic] for topic in ("runs", "leads", "pages")) or any(has_word(texts, one) for one in named)
