"""Settings and wiring: the only place that knows which home the program is in."""

import math
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import platformdirs
from pydantic import ConfigDict, Field

from evalyard.adapters.agents.clients import AgentClients
from evalyard.adapters.browser.pool import LocalBrowser
from evalyard.adapters.embedded.blobs import FileBlobs
from evalyard.adapters.embedded.secrets import FileSecrets
from evalyard.adapters.embedded.store import SqliteStore
from evalyard.adapters.embedded.workflows import LocalWorkflows
from evalyard.adapters.extras import missing_extra
from evalyard.adapters.http.guard import AddressGuard
from evalyard.adapters.models.router import ModelRouter
from evalyard.adapters.programs.local import LocalPrograms
from evalyard.adapters.retry import Limiters
from evalyard.adapters.sandbox.pool import ProcessSandbox
from evalyard.adapters.traces.listener import LoopbackListener
from evalyard.adapters.web import WebClient
from evalyard.catalog import CASE_KINDS, JOB_KINDS
from evalyard.core.caller import LOCAL_ORG
from evalyard.core.clock import system_clock
from evalyard.core.context import Services
from evalyard.core.diagnosis import Diagnosis
from evalyard.core.models import ModelName
from evalyard.core.schema import Model
from evalyard.core.slots import FunctionQuota
from evalyard.core.validation import validated
from evalyard.features.deletion.expiry import expire_overdue
from evalyard.features.platform.jobs.lifecycle import close_dead_jobs
from evalyard.features.platform.orgs.records import ensure_org
from evalyard.surfaces.home import EmbeddedHome
from evalyard.surfaces.triggers.steps import handle_step

WORKER_FLAG = "--worker"
SERVERS_WORKER_FLAG = "--servers-worker"


class Settings(Model):
    """Each field is an EVALYARD_ variable. pydantic-settings would add 0.1 s to every command for the same result."""

    model_config = ConfigDict(extra="ignore", alias_generator=lambda name: f"EVALYARD_{name.upper()}")

    home: Path | None = None
    judge_model: ModelName | None = None
    chat_model: ModelName | None = None
    judge_exam: Literal["on", "off"] = "on"
    traces_port: Annotated[int, Field(ge=0, le=65_535)] = 4318
    chromium: str | None = None
    browser_confined: bool = False
    pages_url: str | None = Field(None, pattern=r"^https?://(\*\.)?[A-Za-z0-9.-]+(:[0-9]{1,5})?$")
    review_delay: Annotated[int, Field(ge=0, le=3_600)] | Literal["off"] = 180

    @property
    def review_delay_s(self) -> int | None:
        return None if self.review_delay == "off" else self.review_delay

    @classmethod
    def read(cls) -> Self:
        return validated(cls, {name: value for name, value in os.environ.items() if value})


class AwsSettings(Settings):
    """template.yaml sets these. The lists are separated by commas."""

    table: str
    bucket: str
    state_machine: str
    secrets_path: str
    model_keys_path: str
    browser_function: str = ""
    agent_functions: str = ""
    allowed_ranges: str = ""
    concurrent_functions: int = Field(10, ge=10)


def embedded(*, jobs_here: float = math.inf, serving: bool = False) -> EmbeddedHome:
    """The first `jobs_here` jobs run in this process's threads. Each later one gets a process that outlives it.

    With `serving`, users' code gets only the variables that it asks for, here and in those processes.
    """
    settings = Settings.read()
    folder = (settings.home or platformdirs.user_data_path("evalyard")).expanduser().absolute()

    def step(event: Mapping[str, Any]) -> dict[str, Any]:
        return handle_step(services, event)

    # -P keeps a folder named evalyard in the user's project from being imported in our place.
    worker = [sys.executable, "-P", "-m", "evalyard", SERVERS_WORKER_FLAG if serving else WORKER_FLAG]
    workflows = LocalWorkflows(folder / "jobs", step, worker, jobs_here)
    store = SqliteStore(folder / "evalyard.db")
    limiters = Limiters(store)
    agents, sandbox = AgentClients(limiters=limiters), ProcessSandbox()
    browser = LocalBrowser(settings.chromium, confined=settings.browser_confined)
    listener = LoopbackListener(settings.traces_port)
    services = Services(
        span_listener=listener,
        store=store,
        blobs=FileBlobs(folder / "blobs"),
        secrets=FileSecrets(folder / "secrets"),
        workflows=workflows,
        models=ModelRouter(settings.judge_model, limiters),
        agents=agents,
        programs=(local_programs := LocalPrograms(serving=serving, listener=listener)),
        sandbox=sandbox,
        browser=browser,
        web=WebClient(),
        clock=system_clock,
        job_kinds=JOB_KINDS,
        case_kinds=CASE_KINDS,
        request_seconds=240,
        examines_judges=settings.judge_exam == "on",
        chat_model=settings.chat_model,
        review_delay_s=settings.review_delay_s,
        pages_url=settings.pages_url,
    )
    ensure_org(services.records(), LOCAL_ORG, system_clock())
    # A retry that this sets off is no part of the command, so it always gets a process of its own.
    close_dead_jobs(replace(services, workflows=LocalWorkflows(folder / "jobs", step, worker)))
    expire_overdue(replace(services, workflows=LocalWorkflows(folder / "jobs", step)))

    def close() -> None:
        # The store goes first: a case that is cut off here must stay unfinished, not be recorded as an error.
        store.close()
        workflows.release()
        local_programs.close()
        listener.close()
        agents.close()
        sandbox.close()
        browser.close()

    return EmbeddedHome(services, workflows, close)


def programs() -> LocalPrograms:
    """For a client of a server, which runs its own code."""
    return LocalPrograms()


def work_detached(execution_input: str, *, serving: bool) -> None:
    home = embedded(serving=serving)
    assert isinstance(home.workers, LocalWorkflows)
    try:
        home.workers.run_detached(execution_input)
    finally:
        home.close()


def aws(*, marks_format: bool = True, seconds_between_jobs: int = 0) -> Services:
    """For a Lambda function. It makes no call: each adapter connects when it is first used."""
    return _on_aws(AwsSettings.read(), marks_format=marks_format, seconds_between_jobs=seconds_between_jobs)


def browser_in_lambda() -> LocalBrowser:
    """For one invocation of the browser function, which has no other service."""
    settings = Settings.read()
    return LocalBrowser(settings.chromium, confined=settings.browser_confined, single_process=True)


def deployed(stack: str) -> tuple[Services, str]:
    """A stack's services, for its operator's machine, and its URL."""
    if find_spec("pynamodb") is None:
        raise missing_extra("This command", "aws")
    from evalyard.adapters.aws.stack import stack_outputs

    outputs = stack_outputs(stack)
    return _of_stack(outputs), outputs["Url"]


def examine(stack: str | None, models: Sequence[str]) -> Iterator[Diagnosis]:
    if find_spec("pynamodb") is None:
        raise missing_extra("This command", "aws")
    from evalyard.adapters.aws.doctor import examination

    return examination.examine(stack, models, _of_stack)


def _of_stack(outputs: Mapping[str, str]) -> Services:
    settings = {
        "EVALYARD_TABLE": outputs["TableName"],
        "EVALYARD_BUCKET": outputs["BucketName"],
        "EVALYARD_STATE_MACHINE": outputs["StateMachineArn"],
        "EVALYARD_SECRETS_PATH": outputs["SecretsPath"],
        "EVALYARD_MODEL_KEYS_PATH": outputs["ModelKeysPath"],
    }
    # This is not a function, so waiting here takes nothing from the quota.
    return replace(_on_aws(validated(AwsSettings, settings)), function_quota=None)


def _on_aws(settings: AwsSettings, *, marks_format: bool = True, seconds_between_jobs: int = 0) -> Services:
    from evalyard.adapters.aws.blobs import S3Blobs
    from evalyard.adapters.aws.browser import LambdaBrowser
    from evalyard.adapters.aws.model_keys import SsmKeyedModels
    from evalyard.adapters.aws.secrets import SsmSecrets
    from evalyard.adapters.aws.store import DynamoStore
    from evalyard.adapters.aws.workflows import StepFunctionsWorkflows

    guard = AddressGuard(_listed(settings.allowed_ranges))
    store = DynamoStore(settings.table, marks_format=marks_format)
    limiters = Limiters(store, first_calls=1)  # Each of a run's eight lanes starts by itself.
    return Services(
        store=store,
        blobs=S3Blobs(settings.bucket),
        secrets=SsmSecrets(settings.secrets_path),
        workflows=StepFunctionsWorkflows(settings.state_machine, seconds_between_jobs),
        function_quota=FunctionQuota(settings.concurrent_functions),
        models=SsmKeyedModels(settings.model_keys_path, settings.judge_model, limiters, guard),
        agents=AgentClients(guard=guard, functions=_listed(settings.agent_functions), limiters=limiters),
        sandbox=ProcessSandbox(),
        browser=LambdaBrowser(settings.browser_function, settings.bucket),
        web=WebClient(guard),
        examines_judges=settings.judge_exam == "on",
        chat_model=settings.chat_model,
        review_delay_s=settings.review_delay_s,
        pages_url=settings.pages_url,
        clock=system_clock,
        job_kinds=JOB_KINDS,
        case_kinds=CASE_KINDS,
    )


def _listed(text: str) -> list[str]:
    return text.replace(",", " ").split()
