"""One row of a case file as the fields of a case. Nothing in it is dropped unless the user says so."""

import re
from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import Any

from evalyard.core.errors import InvalidInput
from evalyard.core.placeholders import filled
from evalyard.core.scalars import typed
from evalyard.features.evals.checks.answers import reference
from evalyard.features.evals.suites.default_check import may_read_expected
from evalyard.formats.cases.case_cells import answers_in, match_check, text_of
from evalyard.formats.cases.case_columns import MAKE_AN_INPUT, Columns, listed
from evalyard.formats.cases.case_exchange import Exchange
from evalyard.formats.cases.case_options import CaseOptions
from evalyard.formats.cases.column_names import named
from evalyard.formats.cases.json_format import parse_json
from evalyard.formats.cases.nested_cells import structure
from evalyard.formats.cases.peer_checks import carry_evaluators, tool_calls_check
from evalyard.formats.cases.promptfoo import assertion_in_cell, checks_of
from evalyard.formats.cases.table import SheetError

_LISTS = ("evaluators", "setup_messages", "skip_probes", "assert", "metadata", "history", "user", "vars")
_MOST_INNER_KEYS = 20


@dataclass
class Reading:
    """What holds for all of a file's rows, and what reading them found. `unwrap` marks another tool's own file."""

    columns: Columns
    options: CaseOptions
    refused: dict[str, str]
    table: bool
    semicolons: bool
    unwrap: bool
    kept: dict[str, None] = field(default_factory=dict)
    sent_as_vars: dict[str, None] = field(default_factory=dict)
    not_carried: dict[str, None] = field(default_factory=dict)
    sent_as_json: bool = False


class CaseFileRow:
    """Remembers which columns were quoted. In a table, a blank cell is an absent value."""

    def __init__(self, cells: dict[str, Any], columns: Columns, *, table: bool) -> None:
        self.cells, self.columns, self.table = cells, columns, table
        self.quoted: set[str] = set()

    def get(self, column: str) -> Any:
        value = self._cell(column)
        return None if self.table and not str(value).strip() else value

    def text(self, name: str) -> str:
        column = name if name in self.cells else self.columns.headings.name(name)
        if self._cell(column) is None:
            raise InvalidInput(f"needs {{{{{name[:80]}}}}}, and the row has only {listed(list(self.cells))}")
        self.quoted.add(column)
        return text_of(self.cells[column])

    def variables(self) -> object:
        return {name: typed(value) for name, value in self.cells.items() if name != "assert" and name[:2] != "__"}

    def _cell(self, column: str) -> Any:
        if isinstance(value := self.cells.get(column), SheetError):
            raise InvalidInput(f"{column[:80]}: holds the error {value[:80]}; mend its formula, or type it as text")
        return value


def case_fields(cells: dict[str, Any], reading: Reading) -> tuple[dict[str, Any], list[str]]:
    """The row's own fields, among them any `description`, and its expected answers."""
    row, options = CaseFileRow(cells, reading.columns, table=reading.table), reading.options
    fields = {part: value for part, column in row.columns.parts.items() if (value := row.get(column)) is not None}
    for part in _LISTS:
        if fields.get(part) == "":
            del fields[part]
        if isinstance(text := fields.get(part), str):
            if not text.lstrip().startswith(("[", "{")):
                raise InvalidInput(f"{part}: should be a list or an object, written as JSON in a cell")
            fields[part] = parse_json(text)
    if "files" in fields:
        fields["files"] = _items(fields["files"])
    fields["rubric"] = _rubric(fields.get("rubric", []))
    kept = _add_scenario(fields)
    exchange = _exchange(row, fields, reading)
    if answers := answers_in(exchange.expected, options, semicolons=reading.semicolons):
        fields["expected"] = reference(answers)
    metrics = _add_assertions(row, fields)
    reading.not_carried |= dict.fromkeys(carry_evaluators(fields, options))
    fields["evaluators"] += [*exchange.evaluators, *tool_calls_check(fields.pop("tool calls", None))]
    unread = [name for name in row.columns.spare if name not in row.quoted and _holds_unread(row, name, fields)]
    if refused := [reading.refused[name] for name in unread if name in reading.refused]:
        raise InvalidInput("\n".join(refused))
    kept |= exchange.kept | {name: row.get(name) for name in unread}
    reading.kept |= dict.fromkeys(kept)
    own = _metadata(row, fields.pop("metadata", {})) | ({"metrics": metrics} if metrics else {})
    if metadata := own | {f"{key} (column)" if key in own else key: one for key, one in _as_metadata(kept).items()}:
        fields["metadata"] = metadata
    return fields, answers


def with_options(fields: dict[str, Any], answers: list[str], options: CaseOptions) -> dict[str, Any]:
    """Adds the options' checks to a row. A lone expected answer is left to the suite's defaults to check."""
    match = options.match
    alone = not (fields["rubric"] or fields["evaluators"] or may_read_expected(options))
    if match is None and alone and (len(answers) > 1 or options.evaluators):
        match = "equals"
    if match == "none" and answers and alone and not options.evaluators:
        raise InvalidInput("with --match none nothing would check it; add --rubric or --evaluator")
    check = [match_check(match, answers)] if answers and match and match != "none" else []
    return fields | {
        "rubric": [*fields["rubric"], *options.rubric],
        "evaluators": [*fields["evaluators"], *check, *options.evaluators],
    }


def _holds_unread(row: CaseFileRow, column: str, fields: dict[str, Any]) -> bool:
    """Whether the cell holds something that no script reads."""
    if row.get(column) in (None, "", [], {}):
        return False
    read = re.compile(rf"""vars\??(\.|\[["']){re.escape(column)}\b""")
    return not any(read.search(str(one.get("script"))) for one in fields["evaluators"] if isinstance(one, dict))


def _exchange(row: CaseFileRow, fields: dict[str, Any], reading: Reading) -> Exchange:
    """Sets the input, history and vars in `fields`, and takes the expected answer out."""
    exchange, options, parts = Exchange(expected=fields.pop("expected", None)), reading.options, row.columns.parts
    if named("groundtruths", [column := parts.get("expected", "")]):
        exchange.expected = structure(exchange.expected)
    # Ragas's `reference` and pydantic-evals' `expected_output` are the very thing that the agent returns.
    elif reading.unwrap and column != "reference" and (parts.get("input"), column) != ("inputs", "expected_output"):
        exchange.read_expected(column, exchange.expected)
    # A target needs no input, and an agent's template or a simulated user can make one.
    if "input" not in fields and ("target_type" in fields or (fields.keys() & MAKE_AN_INPUT and not options.template)):
        return exchange
    if options.template:
        fields["input"] = filled(options.template, row.text)
        return exchange
    exchange.read_input(parts.get("input", "input"), fields.get("input"), options, unwrap=reading.unwrap)
    fields["input"] = f"{exchange.input}{_choices(row)}"
    reading.sent_as_json |= exchange.sent_as_json
    reading.sent_as_vars |= dict.fromkeys(exchange.var_places)
    for part, found in (("history", exchange.history), ("vars", exchange.vars)):
        if found and fields.get(part):
            raise InvalidInput(f"{part}: is given both in its own column and in the input; remove one")
        if found:
            fields[part] = found
    return exchange


def _choices(row: CaseFileRow) -> str:
    """Inspect's `target` is the letter of one of its `choices`, so the question is not whole without them."""
    if row.columns.parts.get("expected") != "target" or "choices" not in row.columns.spare:
        return ""
    choices = structure(row.get("choices"))
    if isinstance(choices, str):
        choices = [one.strip() for one in choices.split("," if "," in choices else None) if one.strip()]
    if not choices or not isinstance(choices, list):
        return ""
    if len(choices) > len(ascii_uppercase):
        raise InvalidInput("choices: there are more than there are letters; write them into the input")
    row.quoted.add("choices")
    lines = "".join(f"\n{letter}) {text_of(one)}" for letter, one in zip(ascii_uppercase, choices, strict=False))
    return f"\n{lines}" + ("\n\nAnswer with the letter alone." if len(str(row.get("target"))) == 1 else "")


def _add_scenario(fields: dict[str, Any]) -> dict[str, object]:
    """A DeepEval scenario with no turns is played by a simulated user. Gives back what is left to keep."""
    if outcome := fields.pop("outcome", None):
        fields["rubric"].append({"criterion": f"The conversation reaches this outcome: {outcome}", "required": True})
    about: dict[str, object] = {part: fields.pop(part) for part in ("scenario", "persona") if part in fields}
    if not about or structure(fields.get("input")):
        return about
    fields.pop("input", None)
    fields["user"] = {"instructions": "\n\n".join(map(text_of, about.values()))}
    return {}


def _as_metadata(kept: dict[str, Any]) -> dict[str, object]:
    """The fields of a small object become keys of their own, so that each can be a tag."""
    flat: dict[str, Any] = {}
    for name, value in kept.items():
        small = isinstance(value, dict) and len(value) <= _MOST_INNER_KEYS
        flat |= {f"{name}.{key}": one for key, one in value.items()} if small else {name: value}
    return _texts({" ".join(name.split())[:190]: value for name, value in flat.items()})


def _texts(given: dict[str, Any]) -> dict[str, object]:
    return {
        key: list(map(text_of, value)) if isinstance(value, list) else text_of(value)
        for key, value in given.items()
        if value is not None
    }


def _items(value: object) -> object:
    """A text is a list in JSON, or else has an item on each line."""
    if not isinstance(value, str):
        return value
    return (
        parse_json(value) if re.match(r'\s*\[\s*["{\]]', value) else [*filter(None, map(str.strip, value.split("\n")))]
    )


def _rubric(value: object) -> list[object]:
    value = _items(value)
    if not isinstance(value, list):
        raise InvalidInput("rubric: should be a list of criteria, or a text with one on each line")
    return [{"criterion": one.strip()} if isinstance(one, str) else one for one in value]


def _add_assertions(row: CaseFileRow, fields: dict[str, Any]) -> list[str]:
    metric = {"metric": fields.pop("metric", None)}
    cells = [assertion_in_cell(text_of(cell)) | metric for name in row.columns.assertions if (cell := row.get(name))]
    if not isinstance(fields.setdefault("evaluators", []), list):
        raise InvalidInput("evaluators: should be a list")
    metrics = []
    for assertions in filter(None, (fields.pop("assert", None), cells)):
        checks = checks_of(assertions, row.text, row.variables)
        fields["rubric"] = fields["rubric"] + checks.rubric
        fields["evaluators"] = fields["evaluators"] + checks.evaluators
        metrics += checks.metrics
    return metrics


def _metadata(row: CaseFileRow, given: object) -> dict[str, object]:
    if not isinstance(given, dict):
        raise InvalidInput("metadata: should be an object with named fields")
    found = _texts(given)
    for column in row.columns.metadata:
        if (cell := row.get(column)) is None:
            continue
        key, text = column.partition(":")[2].strip(), text_of(cell).strip()
        items = [item.strip().replace("\\,", ",") for item in re.split(r"(?<!\\),", text) if item.strip()]
        found[key.removesuffix("[]")] = items if key.endswith("[]") else text
    return found
