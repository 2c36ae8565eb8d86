"""Raises the refusal that starting a run would give, by the same rules. Nothing is written, imported or called."""

from datetime import timedelta
from functools import cached_property
from itertools import islice

from evalyard.core.clock import id_floor
from evalyard.core.context import Context
from evalyard.core.errors import InvalidInput
from evalyard.core.spans import RUN_TRACE
from evalyard.features.evals.runs import starting
from evalyard.features.evals.runs.case_kind import case_kinds
from evalyard.features.evals.runs.records import StoredRun
from evalyard.features.evals.runs.requests import RunRequest
from evalyard.features.evals.runs.run_lock import take_run_lock
from evalyard.features.evals.runs.selection import Selection
from evalyard.features.evals.runs.trials import preparing
from evalyard.features.evals.suites.manifest import Manifest
from evalyard.features.evals.suites.records import StoredSuite, SuiteStore, Traffic, find_suite
from evalyard.features.evals.traces.records import RECEIPTS, TraceReceipt, oldest_kept

_NO_JOB = ""
_RECEIPTS_READ = 50


class Readiness:
    """Of a suite as it is now. It reads the suite once, however many versions are asked about."""

    def __init__(self, ctx: Context, slug: str) -> None:
        self._ctx = ctx
        self._store, self._suite = find_suite(ctx, slug)

    @cached_property
    def _selected(self) -> tuple[StoredSuite, Selection]:
        return starting.select_cases(self._ctx, self._suite.slug, _telling_cases(self._store.manifest(self._suite)))

    def require_runnable(self, version: int | None = None) -> None:
        ctx = self._ctx
        if self._suite.traffic:
            _require_traffic(ctx, self._suite, self._suite.traffic)
            return
        request = RunRequest(suite_slug=self._suite.slug, agent_version=version)
        suite, selection = self._selected
        called, _ = starting.version_to_run(ctx, suite, selection, request)
        origin = starting.origin_of(ctx, _NO_JOB, called, request) | {"repeats": suite.repeats}
        run = starting.planned_run(ctx, suite, selection, request, origin)
        with preparing(ctx, run, selection, called):
            take_run_lock(ctx, run)


def require_rescorable(ctx: Context, run: StoredRun) -> None:
    store, suite = find_suite(ctx, run.suite_slug)
    names = run.selected_cases or _telling_cases(store.manifest(suite)) or None
    _, selection = starting.select_cases(ctx, run.suite_slug, names, rescoring=run)
    starting.judge_model_of(ctx, suite, selection, None)
    for kind in case_kinds(ctx, selection):
        kind.require(ctx)
    selection.with_its_code(ctx, _NO_JOB)


def require_its_checks(ctx: Context, run: StoredRun) -> None:
    """Whether the Python checks of the run's own revision may run here."""
    store = SuiteStore.of(ctx, run.suite_scope)
    names = run.selected_cases or _telling_cases(store.manifest(store.revision(run.suite_slug, run.suite_revision)))
    Selection.of(ctx, run, names).with_its_code(ctx, _NO_JOB)


def _telling_cases(manifest: Manifest) -> list[str]:
    """A few cases that between them need all that any does, so that a large suite is answered for as fast."""
    firsts: dict[str, str] = {}
    for chunk in manifest.chunks:
        asking = (line for line in range(len(chunk.names)) if line not in chunk.targets)
        lines = {"judge": chunk.judged, "target": chunk.targets, "agent": list(islice(asking, 1))}
        for need, having in (lines | {function: [0] for function in chunk.functions}).items():
            if having:
                firsts.setdefault(need, chunk.names[having[0]])
    return list({*firsts.values(), *manifest.needs().values()})


def _require_traffic(ctx: Context, suite: StoredSuite, traffic: Traffic) -> None:
    """Drawing the sample would read every arrival, so this refuses only if a few tell that nothing came."""
    since = max(oldest_kept(ctx), id_floor("in", ctx.now() - timedelta(hours=traffic.hours)))
    receipts = list(
        islice(ctx.records.query(TraceReceipt, RECEIPTS, after=since, batch=_RECEIPTS_READ), _RECEIPTS_READ)
    )
    told = (one for receipt in receipts for one in receipt.arrivals if one.has_content)
    services = {one.service for one in told if not one.trace_id.startswith(RUN_TRACE)}
    if len(receipts) < _RECEIPTS_READ and not any(traffic.service in (None, one) for one in services):
        of = f" of the service {traffic.service!r}" if traffic.service else ""
        raise InvalidInput(f"No session{of} has come in the last {traffic.hours:g} hours.")
    if suite.defaults.is_judged:
        if (judge := suite.judge_model or ctx.models.default_judge) is None:
            raise InvalidInput("It needs a judge, and no model is configured. Set EVALYARD_JUDGE_MODEL.")
        ctx.models.endpoint(judge)
