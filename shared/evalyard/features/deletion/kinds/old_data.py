"""Everything that is pruned by age."""

from collections.abc import Iterator
from datetime import datetime

from evalyard.core.context import Context
from evalyard.features.deletion.kinds.base import Deletable, Preview
from evalyard.features.deletion.kinds.leads import Leads
from evalyard.features.deletion.kinds.runs import OldRuns
from evalyard.features.deletion.kinds.session import OldCopies, OldSpans
from evalyard.features.deletion.progress import Batch

# Each takes `before`.
_PRUNED = (OldRuns, Leads, OldSpans, OldCopies)


class OldData(Deletable):
    before: datetime

    def preview(self, ctx: Context) -> Preview:
        parts = [kind(before=self.before).preview(ctx) for kind in _PRUNED]
        return Preview(
            f"the runs, traces, leads, chats and results of one-off jobs from before {self.before:%Y-%m-%d %H:%M} UTC"
            + (". There were too many to count them all" if any("too many" in part.what for part in parts) else ""),
            {noun: count for part in parts for noun, count in part.counts.items()},
            [sentence for part in parts for sentence in part.kept],
        )

    def withdraw(self, ctx: Context, cursor: str | None) -> Iterator[Batch]:
        if cursor is None:
            yield Batch(doomed={"before": [self.before.isoformat()]})
        reached, _, its_cursor = (cursor or "0:").partition(":")
        for number, kind in list(enumerate(_PRUNED))[int(reached) :]:
            for batch in kind(before=self.before).withdraw(ctx, its_cursor if number == int(reached) else ""):
                batch.cursor = f"{number}:{batch.cursor}"
                yield batch
