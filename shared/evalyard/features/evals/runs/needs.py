"""Refuses a run whose agent or models could not give its cases what they need."""

from evalyard.core.context import Context
from evalyard.core.errors import Halt, InvalidInput, Unchecked
from evalyard.features.evals.agents.definitions import Definition
from evalyard.features.evals.agents.kinds.base import LiveAgent
from evalyard.features.evals.runs.records import RunSetup
from evalyard.features.evals.runs.selection import Selection


def default_user_model(ctx: Context, selection: Selection, runs_judge: str | None) -> str | None:
    """None if no case needs one. The suite's judge comes first, so that trying another keeps the conversations."""
    if "user:" not in selection.needs:
        return None
    return selection.revision.judge_model or ctx.models.default_judge or runs_judge


def user_models(run: RunSetup, selection: Selection) -> dict[str | None, str]:
    """The models that play the run's users, each with a case. None stands for one that is not configured."""
    needs = selection.needs.items() if run.live else ()
    return {need.removeprefix("user:") or run.user_model: case for need, case in needs if need.startswith("user:")}


def check_models(selection: Selection) -> dict[str, str]:
    """The models that the run's checks call, each with a case."""
    return {need.removeprefix("check:"): case for need, case in selection.needs.items() if need.startswith("check:")}


def require_needs_met(ctx: Context, run: RunSetup, selection: Selection, agent: Definition | None) -> None:
    for called, name in check_models(selection).items():
        _require_model(ctx, called, f"cases[{name!r}].evaluators")
    if not isinstance(agent, LiveAgent):
        return
    if (case := selection.needs.get("template")) and not agent.template:
        raise InvalidInput(
            f"cases[{case!r}].input: required, since the agent '{run.agent}' has no `template` to make one."
        )
    for field in ("history", "files"):
        try:
            why = (case := selection.needs.get(field)) and agent.cannot_take(ctx, field)
        except (Unchecked, Halt) as error:
            why = str(error)
        if why:
            other = ", or send the user's turns as setup_messages" if field == "history" else ""
            raise InvalidInput(
                f"cases[{case!r}].{field}: the agent '{run.agent}' cannot take it: {why}. Add that{other}."
            )
    for model, case in user_models(run, selection).items():
        if model is None:
            raise InvalidInput(
                f"cases[{case!r}].user: needs a model, and none is configured. Give it a `model`, set judge_model or "
                "EVALYARD_JUDGE_MODEL, or script its `replies`."
            )
        _require_model(ctx, model, f"cases[{case!r}].user")


def _require_model(ctx: Context, model: str, place: str) -> None:
    try:
        ctx.models.endpoint(model)
    except InvalidInput as error:
        raise InvalidInput(f"{place}: {error.message}") from None
