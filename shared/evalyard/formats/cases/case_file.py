"""A case file of any format as a list of cases, with what the user should know about how it was read."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from evalyard.core import limits
from evalyard.core.errors import InvalidInput
from evalyard.core.placeholders import placeholders
from evalyard.core.text import counted
from evalyard.features.evals.suites.cases import Case
from evalyard.formats.cases.case_columns import KNOWN, columns_of, is_an_input, listed, names_an_input, why_not_metadata
from evalyard.formats.cases.case_lists import case_list
from evalyard.formats.cases.case_names import name_rows
from evalyard.formats.cases.case_options import CaseOptions
from evalyard.formats.cases.case_rows import Reading, case_fields, with_options
from evalyard.formats.cases.column_names import EXPORTED, HEADINGS, REFERENCE, named
from evalyard.formats.cases.faults import Malformed, naming
from evalyard.formats.cases.json_format import parse_json
from evalyard.formats.cases.nested_cells import Rows, column_names, fold_prefixed, lift_named_fields, steps_of
from evalyard.formats.cases.reader import PARSERS, read_data, read_table
from evalyard.formats.cases.row_problems import RowProblems
from evalyard.formats.cases.table import Headings, Table

_FIELDS = frozenset(Case.model_fields)
_COLUMNS = 1_000
_UNCHECKED = (
    "has no expected answer, so nothing would check it; fill that in or name its column with --expected-column. "
    "--rubric and --evaluator add a check to every row"
)


class CaseFile(NamedTuple):
    """`notes` say which column each field came from, and what became of the others."""

    cases: list[Case]
    notes: list[str]


def read_cases(path: Path, options: CaseOptions, build: Callable[[object], Case], *, need_checks: bool) -> CaseFile:
    """`build` validates one case's fields. `need_checks` says that the suite gives its cases no check of its own."""
    problems, cases = RowProblems(), []
    source = read_data(path) if path.suffix.lower() in PARSERS else _table(path, options)
    with naming(path):
        rows, notes = _fields(source, options, problems)
        for number, fields in rows.items():
            with problems.of_row(number):
                cases.append(case := build(fields))
                if need_checks and case.expected is None and not (case.rubric or case.evaluators or case.target_type):
                    problems.add(number, _UNCHECKED)
        problems.refuse_if_any()
        return CaseFile(check_count(cases), notes)


def check_count(cases: object) -> list[Any]:
    if not cases:
        raise InvalidInput("cases: there are none, so nothing would be checked; add at least one")
    if not isinstance(cases, list):
        raise InvalidInput("cases: should be a list, with a name and an input for each case")
    if len(cases) > limits.CASES_PER_SUITE:
        raise InvalidInput(f"cases: there are {len(cases):,}; the limit is {limits.CASES_PER_SUITE:,}, so split them")
    return cases


def _table(path: Path, options: CaseOptions) -> Table:
    ignored = [name for name in options.ignore if "*" not in name]
    known = [*KNOWN, *ignored, *options.named_columns]
    known += [steps[0] for name in options.named_columns if (steps := steps_of(name))[1:]]
    try:
        return read_table(path, known, HEADINGS)
    except InvalidInput as error:
        if not error.message.endswith(Headings(known).missing().message):
            raise
    raise InvalidInput(
        f"{path}: no header was found; name the columns `input` and `expected` in a first row, "
        "or give your own headings with --input-column and --expected-column, or --template"
    )


def _fields(source: object, options: CaseOptions, problems: RowProblems) -> tuple[Rows, list[str]]:
    if isinstance(source, Table):
        check_count(source.rows)
        return _converted(dict(source.records()), set(), options, problems, table=source)
    found = case_list(source, options)
    rows = dict(enumerate(check_count(found.rows), start=1))
    if options == CaseOptions() and not found.of_a_tool and all(map(_is_a_case, rows.values())):
        return rows, []
    variables: set[str] = set()
    flat = {}
    for number, row in rows.items():
        with problems.of_row(number):
            flat[number] = _flat(row, variables, options)
    if not flat:
        problems.refuse_if_any()
    flat, notes = _converted(flat, variables, options, problems, of_a_tool=found.of_a_tool)
    return flat, notes + ([f"Left out {listed(found.unread)}, beside the cases."] if found.unread else [])


def _is_a_case(row: object) -> bool:
    return (
        isinstance(row, dict)
        and row.keys() <= _FIELDS
        and row.get("name") is not None
        and not isinstance(given := row.get("input"), list)
        and (not isinstance(given, dict) or "artifact_kind" in given)
        and not isinstance(row.get("expected"), list | dict)
        and not isinstance(row.get("rubric"), str)
        and "metadata" not in row
    )


def _flat(row: object, variables: set[str], options: CaseOptions) -> dict[str, Any]:
    """With promptfoo's `vars` as columns of their own, which are added to `variables`."""
    if not isinstance(row, dict):
        raise InvalidInput("should be an object with named fields")
    flat, given = dict(row), row.get("vars") or {}
    flat.pop("vars", None)
    if not isinstance(given, dict):
        raise InvalidInput("vars: should be an object with named fields")
    if given and _has_its_own_vars(row, options):
        return flat | {"vars": {name: value for name, value in given.items() if not options.ignores(name)}}
    for name, value in given.items():
        if options.ignores(name):
            continue
        place = f"vars.{name[:80]}"
        if name in flat:
            raise InvalidInput(f"{place}: the row has a field of this name too; rename one")
        if isinstance(value, list) and not any(isinstance(item, dict) for item in value):
            raise InvalidInput(f"{place}: a list stands for one test for each item; write those tests out")
        if isinstance(value, str) and value.startswith(("file://", "package:")):
            raise InvalidInput(f"{place}: {value[:80]!r} is not read; put its text in its place")
        flat[name] = value
        variables.add(name)
    return flat


def _has_its_own_vars(row: dict[str, Any], options: CaseOptions) -> bool:
    """promptfoo's test has its input among its `vars`, and has assertions or options that quote them."""
    if options.template or any(name == "assert" or name.startswith("__") for name in (*row, *row["vars"])):
        return False
    if any(name in row["vars"] for name in options.named_columns):
        return False
    return bool(row.keys() & {"name", "history", "files", "user"}) or any(is_an_input(name, options) for name in row)


def _converted(
    rows: Rows,
    variables: set[str],
    options: CaseOptions,
    problems: RowProblems,
    *,
    table: Table | None = None,
    of_a_tool: bool = False,
) -> tuple[Rows, list[str]]:
    if (count := len(column_names(rows))) > _COLUMNS:
        raise InvalidInput(f"has {count:,} different fields; the limit is {_COLUMNS:,}")
    lift_named_fields(rows, options)

    def cells(column: str) -> list[object]:
        return [cell for row in rows.values() if (cell := row.get(column)) not in (None, "", [])]

    own = [name for name in column_names(rows) if name not in {*variables, *options.named_columns}]
    own = [name for name in own if not options.ignores(name)]
    if not (options.input_column or options.template or any(map(names_an_input, column_names(rows)))):
        of_a_tool |= fold_prefixed(rows, own)
    of_a_tool |= any(map(cells, named(f"{EXPORTED}|outputs|turns", own)))
    archived = _as_langfuse_means(rows, quoted=table is not None) if named("sourcetraceid", own) else 0
    columns = columns_of(column_names(rows), variables, options, cells)
    of_a_tool |= bool(named("userinput", columns.parts.values()) and any(map(cells, columns.spare)))
    refused = {name: why for name in columns.spare if (why := why_not_metadata(name, columns, variables))}
    reading = Reading(columns, options, refused, bool(table), bool(table and table.semicolons), of_a_tool)
    read, cases = {}, {}
    for number, row in rows.items():
        with problems.of_row(number):
            read[number] = case_fields(row, reading)
    name_rows(list(read), [fields for fields, _ in read.values()], problems)
    for number, (fields, answers) in read.items():
        with problems.of_row(number):
            cases[number] = with_options(fields, answers, options)
    return cases, _notes(reading, archived)


def _as_langfuse_means(rows: Rows, *, quoted: bool) -> int:
    """Removes and counts the archived items, which Langfuse does not run either. In a table, a cell may be JSON."""
    for row in rows.values() if quoted else ():
        for name, cell in row.items():
            if isinstance(cell, str) and (cell == "null" or cell.startswith('"')):
                with suppress(Malformed):
                    row[name] = parse_json(cell)
    archived = [number for number, row in rows.items() if row.get("status") == "ARCHIVED"]
    for number in archived:
        del rows[number]
    if not rows:
        raise InvalidInput("every item is archived, so nothing would be checked; make one active")
    return len(archived)


def _notes(reading: Reading, archived: int) -> list[str]:
    parts = reading.columns.parts
    read = "Read " + ", ".join(f"{part} from {column!r}" for part, column in parts.items()) + "."
    notes = [read] if any(part != column for part, column in parts.items()) else []
    if reading.sent_as_vars:
        notes.append(
            f"Sent to the agent as vars: {listed(list(reading.sent_as_vars))}. "
            "If one holds the answer, leave it out with --ignore NAME."
        )
    if reading.kept:
        notes.append(f"Kept as metadata, which the agent is not sent: {listed(list(reading.kept))}.")
    if "system" in reading.kept and "system" not in reading.columns.spare:
        notes.append("A case cannot set its agent's instructions. --flatten-chat sends the system message as input.")
    if reading.sent_as_json:
        notes.append(f"The input is sent as JSON. --input-column {parts['input']}.FIELD sends one field of it.")
    if sent := named(f"{REFERENCE}|outputs|expected", placeholders(reading.options.template or "")):
        notes.append(f"The template sends {listed(sent)} to the agent. If that holds the answer, take it out.")
    if names := list(reading.not_carried):
        notes.append(
            f"No check here stands for {listed(names)}, so the cases that have them cannot pass. "
            "Write each as a check, and leave it out with --ignore NAME."
        )
    return notes + ([f"Left out {counted(archived, 'archived item')}."] if archived else [])
