"""Creating, changing and reading suites."""

import heapq
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from evalyard.core import limits
from evalyard.core.context import Context
from evalyard.core.errors import Conflict, InvalidInput
from evalyard.core.models import ModelName
from evalyard.core.operation import operation
from evalyard.core.paging import Limit, Paged, PageRequest, take_page
from evalyard.core.programs import Program, Variables
from evalyard.core.records import retrying
from evalyard.core.schema import Line, Model, Note, Number, Slug
from evalyard.features.evals.agents.definitions import AgentSpec
from evalyard.features.evals.agents.kinds.base import AgentKind
from evalyard.features.evals.agents.matrix import Matrix, cells_of
from evalyard.features.evals.checks.kinds import programs_of
from evalyard.features.evals.evidence.artifacts import LeadDestinations
from evalyard.features.evals.suites.cases import Case, Defaults
from evalyard.features.evals.suites.default_check import with_default_check
from evalyard.features.evals.suites.editing import AgentChoice, choose_agent, commit_suite, require_right_to_edit
from evalyard.features.evals.suites.manifest import Manifest
from evalyard.features.evals.suites.records import (
    PassRate,
    Repeats,
    Revision,
    Rounds,
    Scope,
    StoredRevision,
    StoredSuite,
    Suite,
    SuiteSettings,
    SuiteStore,
    Threshold,
    Traffic,
    find_suite,
)
from evalyard.features.evals.suites.replacing import MOST_NAMED, losses
from evalyard.features.evals.suites.rules import check_cases

AgentField = Annotated[
    Annotated[Slug, Tag("<key>")] | Annotated[AgentSpec, Tag("<definition>")],
    Discriminator(lambda agent: "<key>" if isinstance(agent, str) else "<definition>"),
    Field(description="The key of an existing agent, or a whole definition."),
]


class SuiteDefinition(SuiteSettings):
    slug: Slug
    name: Line | None = None
    description: Note = ""
    agent: AgentField | None = None
    scope: Scope = Field("org", description="Every org can see and run a global suite; only staff can change it.")
    cron_enabled: bool | None = Field(
        None, description="Run daily. On by default, except for artifact suites, traffic and attached code."
    )
    gating: bool | None = Field(None, description="On by default. Only a person can turn it off.")
    cases: list[Case] = Field([], max_length=limits.CASES_PER_SUITE, fail_fast=True)
    matrix: Matrix | None = Field(None, exclude=True, description="For `eval run`. It is not stored with the suite.")
    drop_added: bool = Field(False, description="Also drop stored cases that were added outside a suite file.")
    from_file: bool = Field(False, description="Over MCP: it was read from a file, which may later drop its cases.")
    check_env: Variables = Field([], description="Variables that its Python checks need under `evalyard serve`.")
    note: Note = Field("", description="What changed, and why.")

    # The suite file's folder. It is no field, since it means nothing on another machine.
    _folder: str | None = None
    _place: Program | None = None

    def in_folder(self, folder: Path) -> Self:
        placed = self.model_copy()
        placed._folder = str(folder.resolve())
        return placed

    def with_place(self, place: Program) -> Self:
        """For a suite whose agent is named by its key, and whose checks stay under that agent's interpreter."""
        placed = self.model_copy()
        placed._place = place
        return placed

    @property
    def place(self) -> Program:
        """Where its Python checks are: with the file, under the agent's interpreter."""
        if self._place:
            return self._place
        agent = self.agent.program if isinstance(self.agent, AgentKind) else None
        env = list(dict.fromkeys([*(agent.env if agent else []), *self.check_env]))
        if agent and agent.python and "/" in agent.python and agent.cwd != self._folder:
            return Program(cwd=self._folder, python=str(Path(agent.cwd or "", agent.python)), env=env)
        return Program(cwd=self._folder, python=agent.python if agent else None, env=env)

    def programs(self) -> dict[str, Program]:
        """All of its local code, by id."""
        evaluators = itertools.chain(self.defaults.evaluators, *(case.evaluators for case in self.cases))
        place = self.place.model_dump(include={"cwd", "python", "env"})
        checks = {one: program.model_copy(update=place) for one, program in programs_of(evaluators).items()}
        return {program.id: program for program in self.agents_code()} | checks

    def agents_code(self) -> list[Program]:
        """That of its agent and of each cell, but for those that are named by a key."""
        cells = cells_of(self.agent_fields, self.matrix, lambda key: None) if self.matrix else ()
        agents = [self.agent, *(agent for _, agent in cells)]
        return list(filter(None, (getattr(agent, "program", None) for agent in agents)))

    @property
    def agent_fields(self) -> dict[str, Any] | str | None:
        return self.agent.model_dump(mode="json", exclude_unset=True) if isinstance(self.agent, Model) else self.agent

    @field_validator("cases", mode="before")
    @classmethod
    def _counted_first(cls, cases: object) -> object:
        """By itself, max_length refuses a list only after validating as many cases as are allowed."""
        if isinstance(cases, list) and len(cases) > limits.CASES_PER_SUITE:
            raise ValueError(f"a suite holds at most {limits.CASES_PER_SUITE:,} cases. Split it in two")
        return cases


class SavedSuite(Suite):
    agent_version: int | None = Field(description="The agent's version, where the request defined the agent.")
    dropped: list[str] = Field([], description="The first of the stored cases that the request lacked.")
    dropped_count: int = 0
    overwritten: list[str] = Field([], description="Cases whose edits, made outside a suite file, were replaced.")


class SuiteChange(Model):
    suite_slug: Slug
    name: Line | None = None
    description: Note | None = None
    agent: AgentField | None = None
    cron_enabled: bool | None = None
    gating: bool | None = Field(None, description="Whether promotion depends on it. Only a person can turn it off.")
    judge_model: ModelName | None = None
    clear_judge_model: bool = False
    pass_threshold: Threshold | None = None
    repeats: Repeats | None = None
    min_pass_rate: PassRate | None = None
    clear_min_pass_rate: bool = False
    evaluate_artifact: bool | None = None
    lead_destinations: LeadDestinations | None = None
    review_rounds: Rounds | None = None
    defaults: Defaults | None = None
    traffic: Traffic | None = None
    note: Note = ""

    @model_validator(mode="after")
    def _does_not_both_set_and_clear(self) -> Self:
        if self.clear_judge_model and self.judge_model:
            raise ValueError("clear_judge_model cannot be combined with judge_model")
        if self.clear_min_pass_rate and self.min_pass_rate is not None:
            raise ValueError("clear_min_pass_rate cannot be combined with min_pass_rate")
        return self


class SuiteQuery(PageRequest):
    suite_slug: Slug
    revision: Number | None = Field(None, description="An earlier revision to show.")
    limit: Limit = 1_000


class SuiteDetail(Suite, Paged):
    cases: list[Case]


class Suites(Paged):
    suites: list[Suite]


class RevisionQuery(PageRequest):
    suite_slug: Slug


class Revisions(Paged):
    revisions: list[Revision]


@operation("POST /v1/evals/suites")
def create_eval_suite(ctx: Context, request: SuiteDefinition) -> SavedSuite:
    """Create a suite with its first cases. Each case needs a rubric, evaluators or both."""
    return _define(ctx, request, may_replace=False)


@operation("POST /v1/evals/apply", effect="destroy")
def apply_eval_suite(ctx: Context, request: SuiteDefinition) -> SavedSuite:
    """Create a suite, or replace it whole, cases included. A revision is made only if the content changed.

    It refuses to drop a case that was added outside a suite file, unless drop_added is set.
    """
    return _define(ctx, request, may_replace=True)


@operation("PUT /v1/evals/suites/{suite_slug}")
def update_eval_suite(ctx: Context, request: SuiteChange) -> SavedSuite:
    """Change a suite's name, agent, judge, threshold, repeats, defaults, artifact judging, gating or daily run.

    A field that is left out keeps its value.
    """

    def update() -> SavedSuite:
        store, suite = find_suite(ctx, request.suite_slug)
        require_right_to_edit(ctx, suite.scope, touches_target=suite.target_count > 0)
        fields = {name: value for name, value in request if value is not None and name in Suite.model_fields}
        del fields["note"]
        fields.pop("agent", None)  # It may be a definition. The suite stores its key, below.
        fields |= {name: None for name in ("judge_model", "min_pass_rate") if getattr(request, f"clear_{name}")}
        if request.evaluate_artifact and not suite.evaluate_artifact:
            fields.setdefault("cron_enabled", False)
        rechecked = request.review_rounds or request.traffic or suite.traffic
        if request.defaults is not None or request.evaluate_artifact is not None or rechecked:
            check_cases(ctx, store.manifest(suite).cases(store.records), suite.changed(**fields))
        agent = choose_agent(ctx, request.agent, suite.scope, request.note)
        fields["agent"] = agent.key or suite.agent
        return _saved(commit_suite(ctx, suite, fields, None, request.note, agent.writes), agent)

    return retrying(update)


@operation("GET /v1/evals/suites")
def list_eval_suites(ctx: Context, request: PageRequest) -> Suites:
    """List the org's suites and the global ones, with their agents and settings."""
    SuiteStore.of(ctx, "global").seed_missing()
    suites, cursor = take_page(visible_suites(ctx, request.cursor), request.limit, lambda page: page[-1].slug)
    return Suites(suites=list(suites), next_cursor=cursor)


@operation("GET /v1/evals/suites/{suite_slug}")
def get_eval_suite(ctx: Context, request: SuiteQuery) -> SuiteDetail:
    """Show a suite with its cases."""
    store, suite = find_suite(ctx, request.suite_slug)
    if request.revision:
        suite = suite.changed(**dict(store.revision(suite.slug, request.revision)))
    start = request.offset()
    stored = store.manifest(suite).cases(store.records, start)
    cases, cursor = take_page(stored, request.limit, lambda page: str(start + len(page)))
    return SuiteDetail(**suite.fields_of(Suite), cases=cases, next_cursor=cursor)


@operation("GET /v1/evals/suites/{suite_slug}/revisions")
def list_eval_suite_revisions(ctx: Context, request: RevisionQuery) -> Revisions:
    """List a suite's revisions, newest first, each with its note, author and time."""
    store, suite = find_suite(ctx, request.suite_slug)
    pk, after = StoredRevision.key_of(slug=suite.slug, revision=request.offset() or suite.revision + 1)
    stored = store.records.query(StoredRevision, pk, "revision#", after=after, reverse=True, batch=request.limit + 1)
    revisions, cursor = take_page(stored, request.limit, lambda page: str(page[-1].revision))
    return Revisions(revisions=list(revisions), next_cursor=cursor)


def visible_suites(ctx: Context, after: str | None = None) -> Iterator[StoredSuite]:
    """In order of slug. The org's own suite hides a global one of the same slug."""
    shelves = (records.query(StoredSuite, "suites", after=after) for records in (ctx.records, ctx.installation))
    merged = heapq.merge(*shelves, key=lambda suite: suite.slug)
    return (next(same) for _, same in itertools.groupby(merged, key=lambda suite: suite.slug))


def _define(ctx: Context, request: SuiteDefinition, *, may_replace: bool) -> SavedSuite:
    require_right_to_edit(ctx, request.scope, touches_target=any(case.target_type for case in request.cases))
    if request.matrix:
        raise InvalidInput("matrix: is run, and never stored. Use `evalyard eval run FILE`, or run_eval_matrix.")
    cases = [with_default_check(case, request) for case in request.cases]
    check_cases(ctx, cases, request)
    store = SuiteStore.of(ctx, request.scope)
    manifest = Manifest().with_cases(store.records, cases)

    def define() -> SavedSuite:
        before = store.suite(request.slug)
        if before and not may_replace:
            raise Conflict(f"The suite '{request.slug}' already exists. Update it, or choose another slug.")
        require_right_to_edit(ctx, request.scope, touches_target=bool(before and before.target_count))
        lost = losses(store, before, manifest)
        if not request.drop_added:
            lost.refuse_to_drop_added(request.slug)
        agent = choose_agent(ctx, request.agent, request.scope, request.note)
        cron_enabled = request.cron_enabled
        if cron_enabled is None:
            same_sort = before is not None and before.evaluate_artifact == request.evaluate_artifact
            cron_enabled = before.cron_enabled if before and same_sort else not request.evaluate_artifact
            if before is None and ctx.caller.attachment:  # Nobody will be attached when the schedule comes.
                cron_enabled = False
        fields = request.fields_of(SuiteSettings) | {
            "slug": request.slug,
            "name": request.name or request.slug,
            "description": request.description,
            "agent": agent.key,
            "scope": request.scope,
            "cron_enabled": cron_enabled,
            "gating": (before is None or before.gating) if request.gating is None else request.gating,
        }
        # What a model sends over MCP or in the chat is in nobody's file, unless it was read from one.
        from_file = may_replace and (request.from_file or ctx.caller.surface not in ("mcp", "dashboard"))
        suite = commit_suite(
            ctx,
            before,
            fields,
            manifest,
            request.note,
            agent.writes,
            request.place,
            from_file=from_file,
            asks_for_cron=bool(request.cron_enabled),
        )
        named = {"dropped": lost.dropped[:MOST_NAMED], "overwritten": lost.overwritten[:MOST_NAMED]}
        return _saved(suite, agent).model_copy(update=named | {"dropped_count": len(lost.dropped)})

    return retrying(define)


def _saved(suite: StoredSuite, agent: AgentChoice) -> SavedSuite:
    return SavedSuite(**suite.fields_of(Suite), agent_version=agent.version.version if agent.version else None)
