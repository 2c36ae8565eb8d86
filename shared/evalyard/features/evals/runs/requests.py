"""What a caller may ask of a run, and the limits on each option."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from evalyard.core import limits
from evalyard.core.models import ModelName
from evalyard.core.schema import NUMERIC, SHA_PATTERN, Id, Line, Model, Number, Slug
from evalyard.features.evals.runs.records import Source
from evalyard.features.evals.runs.tags import Tag
from evalyard.features.evals.scoring.versions import Scoring
from evalyard.features.evals.suites.cases import CaseName
from evalyard.features.evals.suites.records import Repeats, Threshold

Sha = Annotated[str, Field(pattern=SHA_PATTERN), AfterValidator(str.lower)]

Concurrency = Annotated[int, Field(ge=1, le=limits.CONCURRENCY, description="Cases in flight at once."), NUMERIC]

Deadline = Annotated[
    float, Field(gt=0, le=limits.JOB_SECONDS, description="Seconds until the run is abandoned."), NUMERIC
]

Dollars = Annotated[
    float,
    Field(gt=0, le=1_000_000, description="Stop once model calls cost this many US dollars, by estimate."),
    NUMERIC,
]

DEFAULT_DEADLINE = 6 * 3600


class BaselineCase(Model):
    name: str = Field(max_length=200)
    definition: str = Field(max_length=64)
    draws: str = Field(pattern=r"^[pfe-]+$", max_length=1_000)
    answers: list[str] = Field([], max_length=1_000, description="Each draw's reply as JSON, for rescoring.")


class BaselineOrigin(Model):
    run_id: Id
    scoring: Scoring


class GivenBaseline(Model):
    """An exported baseline, as far as the release rule reads it. The CLI sends that of --baseline."""

    baseline: list[BaselineCase] | None = Field(
        None, max_length=limits.CASES_PER_SUITE, description="Also recheck the failures that this baseline passed."
    )
    baseline_origin: BaselineOrigin | None = Field(None, description="If its scoring is older, it is rescored.")


class StartOptions(Model):
    concurrency: Concurrency = 8
    deadline_s: Deadline = DEFAULT_DEADLINE
    budget_usd: Dollars | None = None
    no_cache: bool = Field(False, description="Ask the judge again even about answers that it has scored before.")
    judge_model: ModelName | None = None
    pass_threshold: Threshold | None = None
    cases: list[CaseName] | None = Field(None, min_length=1, max_length=1_000, description="Only these cases.")
    tags: list[Tag] = Field(
        [], max_length=100, description="Only cases with these. Values of one key are alternatives."
    )


class RunRequest(StartOptions, GivenBaseline):
    suite_slug: Slug
    repeats: Repeats | None = None
    agent_version: Number | None = None
    agent_label: Line | None = Field(None, description="Names the code now behind the agent's address.")
    saved_version: Number | None = Field(None, description="Label this version, not the one saved last.")
    measure_baseline: bool = Field(False, description="Draw each case up to five times. A person's is then frozen.")
    commit_sha: Sha | None = None
    frontend_commit_sha: Sha | None = None
    backend_commit_sha: Sha | None = None
    source: Source | None = Field(None, description="Staff only.")
    idempotency_key: Line | None = Field(None, description="A second request with this key returns the first's run.")

    @model_validator(mode="after")
    def _names_one_version(self) -> Self:
        if self.agent_version and self.agent_label:
            raise ValueError("agent_version cannot be combined with agent_label: a version's label never changes")
        if self.measure_baseline and (self.cases or self.tags or self.repeats or self.baseline):
            raise ValueError("measure_baseline draws the whole suite, so it takes no cases, tags, repeats or baseline")
        return self


SHA_FIELDS = {"commit_sha", "frontend_commit_sha", "backend_commit_sha"}
