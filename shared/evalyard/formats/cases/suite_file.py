"""Turns a suite or agent file, and the files that it names, into a request that stands alone."""

import base64
import functools
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, cast

from evalyard.core import limits
from evalyard.core.errors import InvalidInput
from evalyard.core.files import CaseFile
from evalyard.core.kinds import Kind
from evalyard.core.scalars import typed
from evalyard.core.validation import validated
from evalyard.features.evals.agents.definitions import AGENT_KINDS, AgentSpec
from evalyard.features.evals.agents.kinds.recorded import RecordedSpec
from evalyard.features.evals.agents.matrix import OneAgent
from evalyard.features.evals.checks.kinds import CHECK_KINDS
from evalyard.features.evals.suites.cases import Case
from evalyard.features.evals.suites.operations.suites import SuiteDefinition
from evalyard.formats.cases.case_file import check_count, read_cases
from evalyard.formats.cases.case_options import CaseOptions, CaseSource
from evalyard.formats.cases.faults import naming
from evalyard.formats.cases.matrix_file import standing_alone
from evalyard.formats.cases.reader import read_bytes, read_data, read_text
from evalyard.formats.cases.recordings import read_outputs

_SCRIPT_BYTES = 4 * limits.SCRIPT_CHARS
_MAY_BE_BLANK = ("description", "note", "defaults", "lead_destinations")


class _Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._files: dict[str, CaseFile] = {}
        # Many cases name one script, which is read and held once.
        self._script = functools.cache(lambda name: read_text(path / name, _SCRIPT_BYTES))

    def script(self, field: str, name: str) -> str:
        with naming(field):
            return self._script(name)

    def case_file(self, field: str, name: str) -> dict[str, object]:
        """Only the first case that names a file carries its bytes, however many do."""
        if known := self._files.get(name):
            return known.holding(None).model_dump()
        with naming(field):
            self._files[name] = load_file(self.path / name)
        return self._files[name].model_dump()

    def outputs(self, field: str, name: str) -> object:
        with naming(field):
            return read_outputs(self.path / name)


def load_suite(path: Path, tell: Callable[[str], object] = lambda note: None) -> SuiteDefinition:
    """`tell` is given each note on how a case file that it names was read."""
    data = read_data(path)
    with naming(path):
        if not isinstance(data, dict):
            raise InvalidInput("a suite is an object with `slug`, `agent` and `cases`; name a case file in its `cases`")
        data = {key: value for key, value in data.items() if value is not None or key not in _MAY_BE_BLANK}
        if "slug" not in data and data.keys() & {"providers", "targets", "prompts"}:
            raise InvalidInput(
                f"this is a promptfoo config. Make a suite of it with: evalyard migrate {shlex.quote(str(path))}"
            )
        fields, folder = dict(data), _Folder(path.parent)
        if isinstance(named := data.get("cases"), str | dict):
            given = _with_evaluators(named, folder, "cases") if isinstance(named, dict) else {"file": named}
            with naming("cases"):
                source = validated(CaseSource, given)
                options = CaseOptions(**source.fields_of(CaseOptions))
                bare = not (data.get("defaults") or data.get("evaluate_artifact"))
                fields["cases"], notes = load_cases(path.parent / source.file, options, need_checks=bare)
            for note in notes:
                tell(f"{source.file}: {note}")
        elif data.get("cases") or "traffic" not in data:
            fields["cases"] = _cases(data.get("cases"), folder)
        if "defaults" in data:
            fields["defaults"] = _with_evaluators(data["defaults"], folder, "defaults")
        if "matrix" in data:
            fields |= standing_alone(data, lambda agent: _from_file(AGENT_KINDS, "kind", agent, folder, "agent."))
        elif "agent" in data:
            fields["agent"] = _from_file(AGENT_KINDS, "kind", data["agent"], folder, "agent.")
        suite = validated(SuiteDefinition, fields).in_folder(path.parent)
    if isinstance(agent := cast(object, suite.agent), RecordedSpec) and "repeats" not in data and agent.repeats > 1:
        return suite.model_copy(update={"repeats": agent.repeats})  # Or all but the first would go unchecked.
    return suite


def load_cases(path: Path, options: CaseOptions, *, need_checks: bool = False) -> tuple[list[Case], list[str]]:
    """The cases, and notes on how the file was read."""
    folder = _Folder(path.parent)
    return read_cases(path, options, lambda row: validated(Case, _case(row, folder, "")), need_checks=need_checks)


def case_options(fields: dict[str, Any], folder: Path) -> CaseOptions:
    return validated(CaseOptions, fields | {"evaluators": inline_script_files(fields["evaluators"], folder)})


def load_file(path: Path) -> CaseFile:
    data = base64.b64encode(read_bytes(path, limits.CASE_FILES_BYTES)).decode()
    with naming(path):
        return validated(CaseFile, {"name": path.name, "data": data})


def load_agent(path: Path) -> AgentSpec:
    data = read_data(path)
    with naming(path):
        return validated(OneAgent, _from_file(AGENT_KINDS, "kind", data, _Folder(path.parent), "")).root


def inline_script_files(evaluators: object, folder: Path) -> object:
    """Replaces each script's `file` with its text. What is malformed is left for validation to name."""
    return _evaluators(evaluators, _Folder(folder), "evaluators")


def _cases(cases: object, folder: _Folder) -> list[object]:
    return [_case(case, folder, _case_place(case, index)) for index, case in enumerate(check_count(cases))]


def _case(case: object, folder: _Folder, place: str) -> object:
    if isinstance(case, dict) and isinstance(case.get("input"), dict):  # A builder's JSON.
        with naming(f"{place}.input"):
            case = case | {"input": typed(case["input"])}
    if isinstance(case, dict) and isinstance(named := case.get("files"), list | str):
        names = [named] if isinstance(named, str) else named
        case = case | {
            "files": [folder.case_file(f"{place}.files", one) if isinstance(one, str) else one for one in names]
        }
    return _with_evaluators(case, folder, place)


def _case_place(case: object, index: int) -> str:
    name = case.get("name") if isinstance(case, dict) else None
    return f"cases[{name[:80]!r}]" if name and isinstance(name, str) else f"cases[{index}]"


def _with_evaluators(holder: object, folder: _Folder, place: str) -> object:
    if not isinstance(holder, dict) or "evaluators" not in holder:
        return holder
    return holder | {"evaluators": _evaluators(holder["evaluators"], folder, f"{place}.evaluators")}


def _evaluators(evaluators: object, folder: _Folder, place: str) -> object:
    if not isinstance(evaluators, list):
        return evaluators
    return [_from_file(CHECK_KINDS, "type", one, folder, f"{place}[{index}].") for index, one in enumerate(evaluators)]


def _from_file(kinds: Mapping[str, type[Kind]], tag: str, fields: object, folder: _Folder, prefix: str) -> object:
    if not (isinstance(fields, dict) and isinstance(name := fields.get(tag), str) and name in kinds):
        return fields
    try:
        return kinds[name].from_file(fields, folder)
    except InvalidInput as error:
        raise InvalidInput("\n".join(prefix + line for line in error.message.split("\n")), error.details) from None
