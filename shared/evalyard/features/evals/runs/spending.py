"""Prices a run, and holds it to its budget in dollars."""

import threading
import uuid
from collections.abc import Sequence

from evalyard.core.context import Context
from evalyard.core.errors import Halt, InvalidInput
from evalyard.core.records import Record
from evalyard.core.schema import digest
from evalyard.core.store import Write
from evalyard.features.evals.agents.definitions import Definition
from evalyard.features.evals.runs.case_kind import case_kinds
from evalyard.features.evals.runs.cells import spent_by_other_cells
from evalyard.features.evals.runs.needs import check_models, user_models
from evalyard.features.evals.runs.records import Run, stored_run
from evalyard.features.evals.runs.selection import Selection
from evalyard.features.platform.prices.lookup import PriceTable, servers_of
from evalyard.features.platform.prices.table import ModelUsage, added, dollars


class _Spent(Record):
    """What one step of one lane has spent. Each writes only its own, so lanes never contend.

    `note_servers` writes one with no usage, which says where an attempt calls its models.
    """

    run_id: str
    spender: str
    usage: ModelUsage
    servers: dict[str, list[str]] = {}

    KEY = "spent#{run_id}", "{spender}"


class SpendLimit:
    """A run's budget, as one step of one lane spends from it."""

    def __init__(self, ctx: Context, run_id: str, budget_usd: float) -> None:
        run = stored_run(ctx, run_id)
        self._ctx, self._budget_usd, self._prices = ctx, budget_usd, run_prices(ctx, run)
        self._elsewhere = spent_by_other_cells(ctx, run)
        self._spent = _Spent(run_id=run_id, spender=uuid.uuid4().hex, usage={})
        self._lock = threading.Lock()

    def admit(self, model: str) -> None:
        if not self._prices.prices(model):
            raise Halt(_no_price(model))
        if why := _exhausted(spent_by(self._ctx, self._spent.run_id), self._prices, self._budget_usd, self._elsewhere):
            raise Halt(why)

    def pay(self, usage: ModelUsage) -> None:
        with self._lock:
            self._spent = self._spent.changed(usage=added(self._spent.usage, usage))
            self._ctx.records.commit(self._ctx.records.put(self._spent, overwrite=True))


def spent_by(ctx: Context, run_id: str) -> ModelUsage:
    """Of a run with a budget. Unlike its results, this has the calls of tries that were cut off."""
    return added(*(one.usage for one in ctx.records.query(_Spent, f"spent#{run_id}")))


def note_servers(ctx: Context, run: Run, agent: Definition | None) -> None:
    """For an attempt's worker. A run may be sealed or resumed by a process with other settings, or with no keys."""
    if servers := servers_of(ctx, _models_called(ctx, run, agent)):
        noted = _Spent(run_id=run.id, spender=f"servers-{digest(repr(servers))}", usage={}, servers=servers)
        ctx.records.commit(ctx.records.put(noted, overwrite=True))


def run_prices(ctx: Context, run: Run, about_to_call: Sequence[str] = ()) -> PriceTable:
    servers = servers_of(ctx, about_to_call)
    for noted in ctx.records.query(_Spent, f"spent#{run.id}"):
        for model, addresses in noted.servers.items():
            servers.setdefault(model, []).extend(addresses)
    return PriceTable(ctx, servers, run.started_at)


def carried_over(ctx: Context, run: Run) -> Write:
    """For a run that is first given a budget as it resumes: what it has spent counts."""
    return ctx.records.put(_Spent(run_id=run.id, spender="before", usage=run.model_usage), overwrite=True)


def check_budget(ctx: Context, run: Run, agent: Definition | None) -> None:
    """Refuses a budget that could not be kept, or that is already spent. `agent` is the one that the run will call."""
    if run.budget_usd is None:
        return
    called = _models_called(ctx, run, agent)
    prices = run_prices(ctx, run, called)
    for model in (*called, *run.model_usage):
        if not prices.prices(model):
            if model in called:
                ctx.models.endpoint(model)  # Raises if a missing key is the cause.
            raise InvalidInput(f"budget_usd: {_no_price(model)}.")
    if why := _exhausted(run.model_usage, prices, run.budget_usd, spent_by_other_cells(ctx, run)):
        raise InvalidInput(f"{run.id} cannot carry on: {why}.")


def _models_called(ctx: Context, run: Run, agent: Definition | None) -> list[str]:
    selection = Selection.of(ctx, run)
    users = user_models(run, selection) if agent else {}
    models = (
        agent.model_called if agent else None,
        run.judge_model or _reviewer(ctx, run),
        *users,
        *check_models(selection),
    )
    return [model for model in models if model]


def _reviewer(ctx: Context, run: Run) -> str | None:
    """The model that lenses or the page fleet call in a run that has no judge."""
    if run.rescore_of:
        return None
    selection = Selection.of(ctx, run)
    if any(kind.calls_a_model(selection) for kind in case_kinds(ctx, selection)):
        return selection.revision.judge_model or ctx.models.default_judge
    return None


def _exhausted(usage: ModelUsage, prices: PriceTable, budget_usd: float, elsewhere: float) -> str | None:
    cost = prices.cost(usage)
    if cost is None:
        model = next(model for model, tokens in usage.items() if tokens is None or not prices.prices(model))
        if not prices.prices(model):
            return _no_price(model)
        return f"{model} does not count its tokens, so a budget cannot be kept. Start a run without one"
    if (cost := cost + elsewhere) >= budget_usd:
        return f"its budget of {dollars(budget_usd)} is spent (an estimated {dollars(cost)}). Resume with a higher one"
    return None


def _no_price(model: str) -> str:
    return (
        f"{model} has no price, so a budget cannot be kept. "
        f"Set one with `evalyard org prices set {model} --input USD --output USD`"
    )
