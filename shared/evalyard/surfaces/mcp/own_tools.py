"""The tools that only MCP has, since they are no request to Evalyard."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import Field, JsonValue

from evalyard.catalog import all_operations
from evalyard.core.client import Client, given
from evalyard.core.errors import Forbidden, InvalidInput, NotFound
from evalyard.core.operation import Effect, Operation
from evalyard.core.schema import Line, Model
from evalyard.core.validation import validated
from evalyard.features.evals.agents.definitions import AGENT_KINDS
from evalyard.features.evals.agents.kinds.base import AgentKind
from evalyard.features.evals.agents.operations import get_agent
from evalyard.features.evals.checks.kinds import CHECK_KINDS
from evalyard.features.evals.matrices.operations import run_eval_matrix
from evalyard.features.evals.runs.operations.starting import run_eval_suite
from evalyard.features.evals.runs.requests import Dollars
from evalyard.features.evals.suites.cases import Case, CaseName
from evalyard.features.evals.suites.operations.suites import SuiteDefinition, apply_eval_suite
from evalyard.features.platform.tools.schemas import input_schema
from evalyard.features.platform.tools.tool import Invoke, Tool
from evalyard.formats.cases.suite_file import load_suite
from evalyard.surfaces.client.launching import in_file, is_suite_file, losses_in_words
from evalyard.surfaces.client.matrices import without_matrix


class SchemaQuery(Model):
    name: Line = Field(description="A tool's name, a check's type, an agent's kind, or `case`.")


class Schema(Model):
    json_schema: dict[str, JsonValue]


class SuiteFileRun(Model):
    path: str = Field(min_length=1, max_length=4_000, pattern=r"^[^\x00]*$")
    cases: list[CaseName] | None = Field(None, description="Only these cases.")
    agent_label: Line | None = Field(None, description="Names the agent's code as it is now. Git does, in a checkout.")
    budget_usd: Dollars | None = None
    drop_added: bool = Field(False, description="Drop stored cases that the file lacks.")


class StartedFile(Model):
    run_id: str
    notes: list[str]


def get_schema(client: Client, request: SchemaQuery) -> Schema:
    """Show every field of a check, an agent, a case or a tool's input."""
    inputs = {one.name: one.input for one in all_operations() if one.tool}
    agents = {name: kind.spec_type() for name, kind in AGENT_KINDS.items()}
    # A check and an agent are both called python, so `agent:python` names the agent.
    models = inputs | agents | CHECK_KINDS | {"case": Case} | {f"agent:{name}": one for name, one in agents.items()}
    if (model := models.get(request.name.removeprefix("evalyard_"))) is None:
        raise NotFound(f"Nothing is called {request.name!r}. The checks are {', '.join(CHECK_KINDS)}.")
    return Schema(json_schema=input_schema(model) | {"description": model.__doc__ or ""})


def run_suite_file(client: Client, request: SuiteFileRun) -> StartedFile:
    """Store a suite file and start a run of it. Its local code runs only if a person has already registered that."""
    file = Path(request.path).expanduser()
    if not is_suite_file(file.name):
        raise InvalidInput("path: should be a suite file, ending in .yaml, .yml or .json.")
    on_reading: list[str] = []
    written = load_suite(file, on_reading.append)
    suite = _with_registered_agent(client, written, file)
    suite = suite.model_copy(update={"drop_added": request.drop_added, "from_file": True})
    if suite.matrix and request.agent_label:
        raise InvalidInput("agent_label: is for a run of one version, and this suite has a matrix.")
    options = given(suite_slug=suite.slug, cases=request.cases, budget_usd=request.budget_usd)
    try:
        saved = client.call(apply_eval_suite, without_matrix(client, suite))
        notes = [
            "Nothing has been checked yet: wait for the run, and then read it.",
            *on_reading,
            *losses_in_words(saved),
        ]
        if not suite.matrix:
            # An agent that now goes by its key has lost the file's label, and its run would count for another version.
            label = request.agent_label or (
                None if suite.agent is written.agent else getattr(written.agent, "label", None)
            )
            run = client.call(run_eval_suite, options | given(saved_version=saved.agent_version, agent_label=label))
            return StartedFile(run_id=run.id, notes=notes)
        started = client.call(run_eval_matrix, options | given(matrix=suite.matrix, agent=suite.agent_fields))
    except InvalidInput as error:
        raise in_file(file, error) from None
    return StartedFile(run_id=started.runs[0].id, notes=[*notes, "It is a matrix. See evalyard_get_eval_matrix."])


def _with_registered_agent(client: Client, suite: SuiteDefinition, file: Path) -> SuiteDefinition:
    """Local code is named by its key, if the stored definition is the file's own. A model can register none."""
    agent = suite.agent
    if not (isinstance(agent, AgentKind) and agent.program):
        return suite
    try:
        stored = client.call(get_agent, {"agent_key": agent.key, "limit": 1_000})
        current = [one for one in stored.versions if one.version == stored.current_version and not one.attached_only]
    except NotFound:
        current = []
    # A matrix registers none of the values that it tries, and itself refuses those that would be other code.
    varied = {name.partition(".")[0] for name in suite.matrix or ()}
    if not any(
        all(value == getattr(agent, name) for name, value in one.definition if name not in varied)
        for one in current
        if one.definition.kind == agent.kind
    ):
        raise Forbidden(
            f"The agent '{agent.key}' runs code on this machine, and is not registered as {file} defines it. "
            f"Ask a person to run `evalyard run {file}` once. After that you may edit the code and the cases. "
            "A team's server registers no code, so with one, only that command can run this file."
        )
    return suite.model_copy(update={"agent": agent.key}).with_place(suite.place)


@dataclass(frozen=True)
class OwnTool(Tool):
    client: Client

    @classmethod
    def of(cls, function: Callable[..., Model], effect: Effect, client: Client) -> "OwnTool":
        types = get_type_hints(function)
        fields = {"input": types["request"], "output": types["return"], "function": function}
        described = {"name": function.__name__, "description": function.__doc__ or "", "effect": effect}
        return cls(Operation(method="", path="", role="member", tool=True, **fields, **described), client)  # type: ignore[arg-type]

    def call(self, invoke: Invoke, arguments: Mapping[str, object]) -> str:
        def here(operation: Any, request: Mapping[str, object]) -> Any:
            return operation.function(self.client, validated(operation.input, request))

        return super().call(here, arguments)
