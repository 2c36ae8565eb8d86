"""A run, and one result of it."""

import operator
import zlib
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, JsonValue

from evalyard.core.context import Context
from evalyard.core.files import CaseFile
from evalyard.core.literals import command_without_literals, json_without_literals, without_literals
from evalyard.core.models import Usage
from evalyard.core.records import Record
from evalyard.core.redaction import Redactor
from evalyard.core.replies import Ending, Reply, ShownDetails, reply_from_format_1
from evalyard.core.schema import Model
from evalyard.core.store import Key
from evalyard.features.evals.agents.asking import Thread
from evalyard.features.evals.agents.versions import StoredVersion
from evalyard.features.evals.evidence.artifacts import Artifact
from evalyard.features.evals.evidence.targets import Findings
from evalyard.features.evals.scoring.verdicts import Verdict
from evalyard.features.evals.scoring.versions import Scoring
from evalyard.features.evals.suites.records import Scope
from evalyard.features.platform.jobs.records import Outcome, Status
from evalyard.features.platform.prices.table import ModelUsage

Source = Literal["post_deploy", "nightly", "rollback"]
Trigger = Literal["manual", "knowledge", "cron"] | Source
JudgeExam = Literal["sitting", "passed", "failed", "undecided", "skipped"]

# A DynamoDB partition takes 1,000 writes a second, so a run's results are spread over several.
RESULT_SHARDS = 16


class Counts(Model):
    """Of cases, not repeats. While a run is going, the three do not yet add up to the total."""

    total: int
    passed: int = 0
    failed: int = 0
    errored: int = 0


class CheckCounts(Model):
    passed: int
    failed: int
    errored: int


class Latency(Model):
    """Of the agent's last turn in each case, without time spent waiting or retrying."""

    median_ms: float
    p95_ms: float


class Totals(Model):
    counts: Counts
    passed: bool = Field(False, description="It finished, and every case passed or it met its min_pass_rate.")
    score: float | None = Field(None, description="The mean over all cases, an error as 0. Null if none was scored.")
    pass_rate: float | None = None
    pass_rate_interval: tuple[float, float] | None = Field(None, description="95% Wilson interval over cases.")
    pass_hat_k: list[float] | None = Field(
        None, description="With repeats: entry k is the chance that k draws of a case all pass. An error is no pass."
    )
    critical_failures: int = 0
    flaky: int = Field(0, description="Cases with both a passed and a failed repeat.")
    errored_results: int = Field(0, description="Repeats that errored or were not finished, in any case.")
    checks: dict[str, CheckCounts] = Field({}, description="Results by type of evaluator.")
    failures: dict[str, int] = Field({}, description="Failed cases by the type of check that failed.")
    by_tag: dict[str, dict[str, Counts]] = Field({}, description="Cases by each key and value of their metadata.")
    agent_usage: Usage | None = None
    judge_usage: Usage | None = None
    model_usage: ModelUsage = Field({}, description="Tokens by each model that Evalyard called; null if uncounted.")
    estimated_cost_usd: float | None = Field(None, description="Of model_usage. Null if it is empty or not all priced.")
    agent_cost_usd: float | None = Field(
        None, description="The sum of what the agent reported, which no budget covers."
    )
    extra_draws: int = Field(0, description="Rechecks and further passes. Only model_usage and the costs include them.")
    drawing_again: int = Field(0, description="While it is running: the cases that are being drawn once more.")
    cached_verdicts: int = 0
    judge_exam: JudgeExam | None = Field(
        None, description="How its judge did in the exam. Null if no rubric was judged."
    )
    shortened_for_judge: int = Field(0, description="Results whose tool calls or passages the judge saw shortened.")
    latency: Latency | None = None
    waited_ms: float = Field(0, description="Time spent on calls that the agent refused and pauses between them.")


class MeasurePlan(Model):
    """What measuring a baseline will take. The fewest calls are enough if every output is the same."""

    draws_made: int = Field(description="Of each case, in earlier runs that count.")
    least_calls: int
    most_calls: int
    most_cost_usd: float | None = Field(description="Going by the version's last run. Null if that had no cost.")


class TrafficSample(Model):
    """A run's cases are these sessions, each named by its id."""

    service: str | None
    since: datetime
    received: int = Field(description="How many sessions it was drawn from.")
    size: int
    manifest: str


class Cell(Model):
    """A run's place in a matrix. Its agent is no version, so it counts for no release."""

    name: str
    agent: str
    values: dict[str, JsonValue]
    run_ids: list[str] = Field(description="Of every cell, in order. Each is started when the one before has finished.")


class PlannedCell(Model):
    """`version` is numbered 0, and is stored nowhere else."""

    run_id: str
    cell: Cell
    version: StoredVersion


class RunSetup(Model):
    """What was run, by whom and how. None of it changes once the run has started."""

    id: str
    suite_slug: str
    suite_revision: int
    suite_scope: Scope
    agent: str | None
    agent_version: int | None
    agent_label: str | None
    # An older release, and its exported runs, may give a command with a key in it.
    runner: Annotated[str, AfterValidator(command_without_literals)] = Field(description="Where the outputs came from.")
    rescore_of: str | None
    selected_cases: list[str] | None = Field(description="Null when every case was run.")
    full: bool = Field(description="Every case was run, with the revision's own settings.")
    judge_model: str | None
    user_model: str | None = Field(None, description="Played the simulated users that name no model of their own.")
    pass_threshold: float
    scoring: Scoring = Scoring()
    repeats: int
    min_pass_rate: float | None = None
    live: bool = Field(True, description="Its agent can be drawn again, which recorded and stored outputs cannot.")
    measurement: MeasurePlan | None = Field(
        None, description="Set if it measures a baseline. Such runs are not listed."
    )
    cell: Cell | None = None
    traffic: TrafficSample | None = Field(None, description="Set if it scores production's sessions.")
    concurrency: int
    use_cache: bool
    has_targets: bool
    builds_pages: bool
    triggered_by: Trigger
    started_by: str
    started_at: datetime
    commit_sha: str | None
    frontend_commit_sha: str | None
    backend_commit_sha: str | None

    def scoring_difference(self, other: Scoring) -> str:
        """What would make verdicts of its cases differ under those versions, in words. Empty if nothing."""
        return self.scoring.difference(other, judged=self.judge_model is not None)

    @property
    def scoring_is_old(self) -> bool:
        return bool(self.scoring_difference(Scoring.current()))

    def has_failed(self, totals: Totals) -> bool:
        """Whether its failures are too many, even if every case that could not be checked would have passed."""
        counts = totals.counts
        if self.min_pass_rate is None or totals.critical_failures:
            return counts.failed > 0
        return (counts.total - counts.failed) / counts.total < self.min_pass_rate


class Run(Totals, RunSetup):
    status: Status
    stop_reason: str | None = Field(None, description="Why the run was abandoned, or is stopping.")
    deadline: datetime
    finished_at: datetime | None = None
    resumes: int = 0
    budget_usd: float | None = None
    superseded: bool = Field(False, description="A newer version had taken the address that it called.")

    @property
    def outcome(self) -> Outcome:
        """Of a run that has ended. A failed case outweighs one that could not be checked."""
        return "pass" if self.passed else "fail" if self.has_failed(self) else "error"


class Outdated(Model):
    """The `index` of a baseline's cases that other scoring decided. Their outputs are in `runs`, or in the blob
    `answers`, and their new verdicts are kept under `key`."""

    key: str
    index: str
    runs: list[str]
    answers: str | None


class Against(Model):
    """A baseline that a run's surprises are rechecked against, and the version's earlier runs that count with it.
    Each is the digest of an index. The baseline's `outdated` cases are rescored first."""

    baseline: str
    earlier: list[str] = []
    outdated: list[Outdated] = []
    rechecks: bool = True


class Measuring(Model):
    """`counted` are earlier runs of the version, whose draws are in the index `prior`. With `freezes`, the result
    becomes the version's baseline."""

    counted: list[str]
    prior: str
    freezes: bool


class Round(Model):
    """The draws that are being made, by position: a `whole` pass, or rechecks. `index` has all before them.

    A round that `rescores` draws nothing, and scores those cases' outputs in a baseline.
    """

    index: str
    positions: list[int]
    whole: bool
    rescores: bool = False


class StoredRun(Run, Record):
    """`index` is the digest of the blob that sealed it. Errors from before attempt `retry_before` are tried again.

    `agent_gone` is set on a run resumed after its address was taken: it may score what it has, but call nothing.
    `vouched` is set where a person named its version, or started it as a rescore.
    `was_finished` is set on one that was resumed after it had finished, and which a cancel cannot undo.
    `was_counted` is set on one that counted at the gate before a resume, and which still does if it is then superseded.
    """

    index: str | None = None
    agent_gone: bool = False
    retry_before: int = 0
    was_finished: bool = False
    was_counted: bool = False
    vouched: bool = False
    labelled: bool = False  # Its request named the label, where others only inherit one.
    against: list[Against] = []
    measuring: Measuring | None = None
    round: Round | None = None
    cells: list[PlannedCell] = []  # Its own, and those to come.
    format_1: bool = False

    @classmethod
    def from_format_1(cls, old: dict[str, Any]) -> dict[str, Any]:
        return old | {
            "format_1": True,
            "stop_reason": old.get("stop_reason") and without_literals(old["stop_reason"]),
            "retry_before": old["retry_before"] * (old["status"] != "finished"),
            "live": not old["rescore_of"] and old["runner"] != "recorded outputs",
        }

    KEY = "runs", "{id}"


class RunPointer(Record):
    """Lists a run under something other than its id."""

    pk: str
    sk: str
    run_id: str

    KEY = "{pk}", "{sk}"


class Going(Model):
    """How far a conversation with a simulated user has got. The last two are the user's newest move."""

    thread: Thread
    so_far: Reply | None = None
    next_turn: str = ""
    ending: Ending | None = None


class CaseData(Model):
    """What a case was asked with besides its input."""

    vars: dict[str, JsonValue] = Field({}, exclude_if=operator.not_)
    files: list[CaseFile] = Field([], exclude_if=operator.not_, description="Without their bytes.")

    def fit_to_show(self, redactor: Redactor) -> dict[str, Any]:
        """Just these fields, with credentials hidden as they are in the input."""
        return {"vars": json_without_literals(redactor.json(self.vars)), "files": self.files}


class StoredResult(CaseData, Record):
    """Written with the answer as soon as there is one, and again with the verdict. `asked` hashes the turns sent.

    `restarts` counts the times that a target was begun afresh after an error. `model_usage` covers every try, and
    `retried_judge_usage` the errored ones whose verdicts were replaced.
    """

    run_id: str
    case: str
    repeat: int
    attempt: int
    input: str | None
    asked: str
    answer: Reply | None = None
    broken_off: Reply | None = None  # The turns before an error. They are shown, and never scored.
    going: Going | None = None
    artifact: Artifact | None = None
    findings: Findings | None = None
    restarts: int = 0
    extra: Literal["whole", "recheck"] | None = None  # For a draw after the run's own repeats.
    verdict: Verdict | None = None
    model_usage: ModelUsage = {}
    retried_judge_usage: Usage | None = None
    receipt: str | None = Field(None, exclude_if=operator.not_)  # For a traced session, that of its oldest span.

    @classmethod
    def from_format_1(cls, old: dict[str, Any]) -> dict[str, Any]:
        findings = old.get("findings") and old["findings"] | {
            "answer": reply_from_format_1(old["findings"]["answer"], None)
        }
        return old | {
            "answer": reply_from_format_1(old.get("answer"), None if findings else old["input"]),
            "findings": findings,
        }

    def store_key(self) -> Key:
        return result_key(self.run_id, self.case, self.repeat)


class RescoredCase(Record):
    """What a run made of one case's outputs in a baseline, with a letter for each."""

    run_id: str
    key: str
    case: str
    attempt: int
    letters: str = ""
    scores: list[float] = []
    failed: list[str] = []
    model_usage: ModelUsage = {}
    done: bool = False

    KEY = "rescored#{run_id}", "{key}#{case}"


class _Which(Model):
    case: str
    repeat: int
    input: str | None = None
    output: str | None = None


class Result(ShownDetails, Verdict, CaseData, _Which):
    flaky: bool = False
    evidence: dict[str, JsonValue] = Field({}, description="What a target found.")
    artifact: Artifact | None = None


def models_differ(*models: str | None) -> bool:
    """Of runs' judges, or their users' models. A run that needed none agrees with any."""
    return len(set(models) - {None}) > 1


def version_partition(slug: str, agent: str, version: int | None) -> str:
    return f"runs#{slug}#{agent}#{version}"


def result_partition(run_id: str, shard: int) -> str:
    return f"results#{run_id}#{shard}"


def result_key(run_id: str, case: str, repeat: int) -> Key:
    return Key(result_partition(run_id, zlib.crc32(case.encode()) % RESULT_SHARDS), f"{case}#{repeat:03}")


def stored_run(ctx: Context, run_id: str) -> StoredRun:
    missing = f"There is no run '{run_id}'. See `evalyard eval runs`."
    return ctx.records.require(StoredRun, missing, id=run_id)
