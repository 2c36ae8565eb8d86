"""The groups of tools that a client can ask for, so that a model is not given all of them."""

from typing import Any

from evalyard.core.errors import InvalidInput
from evalyard.core.operation import Operation

ALL = "all"
GROUPS = ("evals", "web", "judging", "admin")

# What it takes to change an agent, run it, read the results and ask for a release.
_EVALS = """
    list_agents get_agent save_agent try_agent
    list_eval_suites get_eval_suite apply_eval_suite add_eval_case update_eval_case remove_eval_case
    run_eval_suite wait_for_eval_run get_eval_run list_eval_runs cancel_eval_run resume_eval_run
    rescore_eval_run compare_eval_runs compare_eval_case check_agent_gate request_promotion
    run_eval_matrix get_eval_matrix
    list_trace_sessions get_trace_session add_case_from_session
"""
_JUDGING = ("evals.audits", "evals.exams", "evals.labels", "judging", "platform.feed")


def chosen(text: str | None) -> frozenset[str]:
    """From a list with commas, such as "evals,web"."""
    names = frozenset(name.strip().lower() for name in (text or ALL).split(",") if name.strip())
    if unknown := sorted(names - {*GROUPS, ALL}) or ([] if names else [text or ""]):
        raise InvalidInput(
            f"tools: there is no group {str(unknown[0])[:40]!r}. Choose among {', '.join(GROUPS)} and {ALL}."
        )
    return frozenset([ALL, *GROUPS]) if ALL in names else names


def groups_of(operation: Operation[Any, Any]) -> set[str]:
    if operation.name == "wait_for_job":  # Any slow tool may answer with a job.
        return set(GROUPS)
    if operation.name in _EVALS.split():
        return {"evals"}
    feature = operation.function.__module__.removeprefix("evalyard.features.")
    if feature.startswith(("web", "judging.reviews")):
        return {"web"}
    return {"judging" if feature.startswith(_JUDGING) else "admin"}
