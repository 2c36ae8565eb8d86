"""Migrates a whole config: reads it, and gives the text of each file to write."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalyard.core.errors import InvalidInput
from evalyard.core.literals import without_literals
from evalyard.core.validation import validated
from evalyard.features.evals.suites.cases import Case
from evalyard.formats.cases.faults import naming
from evalyard.formats.cases.suite_export import as_yaml
from evalyard.formats.migration.assertions import Assertions
from evalyard.formats.migration.cases import case_of, has_a_user, named
from evalyard.formats.migration.cells import Cells
from evalyard.formats.migration.findings import Findings
from evalyard.formats.migration.prompts import prompts_of
from evalyard.formats.migration.providers import providers_of, slug
from evalyard.formats.migration.python_module import PythonModule
from evalyard.formats.migration.rows import Row, rows_of
from evalyard.formats.migration.sources import Folder, data_in, fields_of

_CARRIED = {"description", "prompts", "providers", "targets", "tests", "defaultTest", "scenarios", "tracing"}
_CARRIED |= {"evaluateOptions", "assertionTemplates", "definitions", "$schema"}
_NO_BEARING = {"outputPath", "sharing", "tags", "metadata", "writeLatestResults", "derivedMetrics"}
_RUN_OPTIONS = {"maxConcurrency", "showProgressBar", "cache", "delay", "timeoutMs", "maxEvalTimeMs", "share", "verbose"}
_DEFAULT_THRESHOLD = 3.5


@dataclass(frozen=True)
class Migration:
    """`files` has the suite's first. `unchecked` counts the cases that cannot pass as they stand."""

    files: dict[Path, str]
    findings: Findings
    cases: int
    cells: int
    unchecked: int


def migrate(source: Path, to: Path) -> Migration:
    """Raises InvalidInput, with all that was found, if nothing would be left to run."""
    config, folder, findings = data_in(source), Folder(source.parent), Findings()
    with naming(source):
        if not isinstance(config, dict) or not (config.get("providers") or config.get("targets")):
            raise InvalidInput("a promptfoo config has `providers`. For a file of tests alone, use `eval import`")
        rows = rows_of(config, folder, findings)
        settings = _settings(config, rows, findings)
    module = PythonModule(to.with_name(re.sub(r"\W", "_", to.stem) + "_python.py"))
    simulated = bool(rows) and all(map(has_a_user, rows))
    traced = isinstance(config.get("tracing"), dict) and bool(config["tracing"].get("enabled"))
    cells = Cells(rows, folder, module, findings, simulated, traced)
    providers = providers_of(config.get("providers") or config["targets"], folder, findings)
    cells.pair(providers, prompts_of(config.get("prompts"), folder, findings) if rows else [])
    agents = [agent for _, agent in cells.agents]
    tools = list({str(one): one for agent in agents if (one := agent.get("parameters", {}).get("tools"))}.values())
    assertions = Assertions(folder, module, findings, any(map(_may_give_an_object, agents)), tools)
    made = []
    for row in rows:
        with findings.dropping(row.place):
            case = case_of(row, cells, assertions, findings)
            checks = [one for one in case.get("evaluators", ()) if "file" not in one]
            validated(Case, case | {"name": "case", "evaluators": checks})
            made.append((row, case))
    if not (made and agents):
        lines = [f"nothing was written, since no {'provider with a prompt' if made else 'test'} could be carried"]
        raise InvalidInput("\n".join(f"{source}: {line}" for line in [*lines, *findings.lines("lost")]))
    cases = named([row for row, _ in made], [case for _, case in made])
    # Or the suite could pass without the tests, providers and prompts that it lacks.
    asked = {"vars": dict.fromkeys(sorted(cells.filled), "none")} if cells.filled else {"input": ""}
    cases += [
        {"name": f"not migrated: {place}", **asked, "evaluators": [{"type": "unchecked", "reason": why[0]}]}
        for place, why in findings.dropped.items()
    ]
    unchecked = sum(any(one["type"] == "unchecked" for one in case.get("evaluators", ())) for case in cases)
    name = slug(source.resolve().parent.name if source.stem == "promptfooconfig" else source.stem) or "migrated"
    suite: dict[str, Any] = {"slug": name}
    if config.get("description"):
        suite["description"] = without_literals(str(config["description"]))[:2_000]
    suite |= cells.suite_fields(name) | _judging(assertions, cases, findings) | settings | _with_defaults(cases)
    files = {to: _heading(source, findings) + _spaced(suite)} | ({module.path: text} if (text := module.text()) else {})
    return Migration(files, findings, len(cases), len(agents), unchecked)


def _settings(config: dict[str, Any], rows: list[Row], findings: Findings) -> dict[str, Any]:
    options = fields_of(config.get("evaluateOptions"), "evaluateOptions")
    options |= fields_of(config.get("commandLineOptions"), "commandLineOptions")
    for key in [*(key for key in config if key not in {*_CARRIED, "commandLineOptions"}), *options]:
        if key in _NO_BEARING or key in _RUN_OPTIONS:
            findings.add("changed", key, "left out, since no verdict rests on it")
        elif key == "env":
            findings.add("setup", key, f"set {', '.join(fields_of(config[key], key))} in the environment")
        elif key in ("extensions", "nunjucksFilters", "redteam") or (key in options and key != "repeat"):
            findings.add("lost", key, "it has no equivalent, and could change any test")
            for row in rows:
                row.lost.append(f"the config's `{key}` has no equivalent")
        elif key != "repeat":
            findings.add("changed", key, "left out, since it is not one of promptfoo's settings that is known here")
    return {"repeats": options["repeat"]} if options.get("repeat", 1) != 1 else {}


def _may_give_an_object(agent: dict[str, Any]) -> bool:
    return agent["kind"] != "prompt" or "transform" in agent or "parameters" in agent


def _judging(assertions: Assertions, cases: list[dict[str, Any]], findings: Findings) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if judges := list(assertions.judges):
        fields["judge_model"] = judges[0]
        if judges[1:]:
            findings.add(
                "changed", "judge_model", f"a suite has one judge, so {judges[0]} replaces {', '.join(judges[1:])}"
            )
    elif any(case.keys() & {"rubric", "user"} for case in cases):
        findings.add("setup", "judge_model", "add one to the suite, or set EVALYARD_JUDGE_MODEL")
    if assertions.thresholds:
        fields["pass_threshold"] = max(_DEFAULT_THRESHOLD, round(5 * max(assertions.thresholds), 6))
        text = f"every criterion needs {fields['pass_threshold']:g} of 5, in place of the assertions' own thresholds"
        findings.add("changed", "pass_threshold", text)
    return fields


def _with_defaults(cases: list[dict[str, Any]]) -> dict[str, Any]:
    """What every case has is written once."""
    defaults = {}
    for name in ("rubric", "evaluators") if len(cases) > 1 else ():
        if shared := [one for one in cases[0].get(name, ()) if all(one in case.get(name, ()) for case in cases)]:
            defaults[name] = shared
            for case in cases:
                if own := [one for one in case.pop(name) if one not in shared]:
                    case[name] = own
    return ({"defaults": defaults} if defaults else {}) | {"cases": cases}


def _heading(source: Path, findings: Findings) -> str:
    lines = [f"Migrated from {' '.join(source.name.split())}."]
    lines += [f"Not carried: {line}" for line in findings.lines("lost")]
    lines += [f"Before it runs: {line}" for line in findings.lines("setup")]
    return "".join(f"# {line}\n" for line in lines)


def _spaced(suite: dict[str, Any]) -> str:
    """With a blank line between cases."""
    head = as_yaml({name: value for name, value in suite.items() if name != "cases"})
    return f"{head}cases:\n" + "\n".join(as_yaml([case]).removesuffix("...\n") for case in suite["cases"])
