"""Why a control is not offered. Each reason comes from the rule that would refuse it, so the two cannot drift apart."""

from collections.abc import Callable

from evalyard.core.context import Context
from evalyard.core.errors import Conflict, Forbidden, InvalidInput, NotFound, TooLarge
from evalyard.features.judging.lenses.operations.drafting import lens_model


def why_not(require: Callable[[], object]) -> str | None:
    try:
        require()
    except (Conflict, Forbidden, InvalidInput, NotFound, TooLarge) as refusal:
        return refusal.message
    return None


def why_no_lens_model(ctx: Context) -> str | None:
    return why_not(lambda: lens_model(ctx))
