"""Checks that the output means much the same as a text, by their embeddings."""

import math
import statistics
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from evalyard.core import limits
from evalyard.core.context import Context
from evalyard.core.errors import Unchecked
from evalyard.core.models import ModelName
from evalyard.core.schema import NOT_BLANK, NUMERIC
from evalyard.features.evals.checks.answers import answers_of
from evalyard.features.evals.checks.base import Check, CheckOutcome, Need, Subject, quoted

# Some models put any two texts at 0.75, and others at 0.05. These show which it is, for the text that is wanted.
UNRELATED = (
    "The glacier carved this valley long ago.",
    "She tuned her violin before the concert.",
    "Thank you, that is all for today.",
    "Blue paint",
)
# Unrelated texts scatter about their mean, so a threshold must be this share of the way from there to 1.
_MARGIN = 0.4


class SimilarCheck(Check):
    """The cosine of the output's embedding and the value's is at least `threshold`. Without a `value`, the case's
    `expected` is used. A text and its negation are often very similar, so check facts in another way."""

    type: Literal["similar"]
    value: Annotated[str, Field(max_length=limits.INPUT_CHARS), NOT_BLANK] | None = None
    model: ModelName = "openai/text-embedding-3-small"
    threshold: Annotated[float, Field(gt=0, le=1), NUMERIC] = 0.75

    @property
    def needs(self) -> set[Need]:
        return {"expected"} if self.value is None else set()

    @property
    def model_called(self) -> str:
        return self.model

    def label(self, expected: str | None) -> str:
        return f"similar to {' or '.join(map(quoted, self._wanted(expected)[:5]))}"

    def problem(self, expected: str | None) -> str | None:
        usable = all(map(str.strip, self._wanted(expected)))
        return None if usable else "similar needs a value, or the case needs an expected answer that is not blank"

    def evaluate(self, ctx: Context, subject: Subject) -> CheckOutcome:
        assert subject.help
        if not subject.reply.output.strip():  # It ended on a tool call. Servers refuse to embed an empty text.
            return CheckOutcome(False, 0, "the output is blank", read_expected=self.value is None)
        texts = [subject.reply.output, *self._wanted(subject.expected), *UNRELATED]
        output, *others = ctx.models.embed(self.model, texts, subject.help.time_limit).vectors
        wanted, unrelated = others[: -len(UNRELATED)], others[-len(UNRELATED) :]
        nearest = max(wanted, key=lambda one: _cosine(output, one))
        best = round(_cosine(output, nearest), 9)
        if passed := best >= self.threshold:
            self._require_able_to_fail(statistics.fmean(_cosine(nearest, one) if any(one) else 0 for one in unrelated))
        reasoning = f"the similarity is {math.floor(best * 1e3) / 1e3:g}; the threshold is {self.threshold:g}"
        return CheckOutcome(passed, 5 * passed, reasoning, read_expected=self.value is None)

    def _require_able_to_fail(self, of_unrelated: float) -> None:
        least = round(of_unrelated + _MARGIN * (1 - of_unrelated), 2)
        if self.threshold < least:
            raise Unchecked(
                f"{self.model} gives unrelated text a similarity of {of_unrelated:.2f}, so a threshold of "
                f"{self.threshold:g} cannot tell it apart. Raise that to {least:g} or more, or use another model"
            )

    def _wanted(self, expected: str | None) -> list[str]:
        return answers_of(expected or "") if self.value is None else [self.value]


def _cosine(one: Sequence[float], other: Sequence[float]) -> float:
    if not (lengths := math.hypot(*one) * math.hypot(*other)):
        raise Unchecked("the model gave an embedding that is all zeros")
    return math.fsum(a * b for a, b in zip(one, other, strict=True)) / lengths
