"""Has two people who save the same thing take turns, so that the second is told of the first one's change."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from evalyard.core import limits
from evalyard.core.clock import poll
from evalyard.core.errors import Conflict, Unavailable
from evalyard.features.platform.orgs.submissions import Submission
from evalyard.surfaces.dashboard.page import Visit

# No request outlasts this, so one that died holds nobody up for longer.
_LONGEST = timedelta(seconds=limits.REQUEST_SECONDS + 5)
_WAIT_SECONDS = 10


@contextmanager
def in_turn(visit: Visit) -> Iterator[None]:
    """It holds only for a form with `ui.editing`, whose page compares and then saves."""
    if "seen" not in visit.form or visit.session is None:
        yield
        return
    edited = visit.session.caller.org, visit.event.path, visit.form.get("editing", "")
    edit = Submission.of_any_edit(visit.services.records(), *edited)
    claim = poll(lambda: edit.claim(visit.services.clock(), _LONGEST), lambda one: one is None, _WAIT_SECONDS, 0.05)
    if claim is None:
        raise Conflict("Someone else is saving this, so nothing was saved. Go back to the form and send it again.")
    try:
        yield
    finally:
        with suppress(Unavailable):  # The claim lapses by itself.
            edit.release(claim)
