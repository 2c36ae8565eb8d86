"""Graded answers that the judge is shown before the real one. None is in the exam or the benchmark."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from evalyard.features.evals.scoring.conversation import NO_CALLS, Block, ShownConversation


class Example(NamedTuple):
    blocks: tuple[Block, ...]
    criterion: str
    explanation: str
    score: int
    caveat: str = ""


def _said(asked: str, answer: str, *between: Block) -> tuple[Block, ...]:
    return ("input", asked), *between, ("answer", answer)


def _booking(day: str, **outcome: object) -> tuple[Block, ...]:
    call = json.dumps({"name": "book_table", "arguments": {"day": day}, **outcome})
    return _said("A table for Friday, please.", "Your table is booked.", ("tool_call", call))


_OF_ANSWERS = (
    Example(
        _said("When does the museum open?", "The museum opens at noon."),
        "Says that the museum opens at 9 am.",
        "The answer says 'opens at noon'. The criterion requires 9 am. Noon is not 9 am, so it is not met.",
        0,
    ),
    Example(
        _said("Which metal is the frame made of?", "It's a titanium frame."),
        "The frame is made of titanium.",
        "The answer says 'a titanium frame'. The criterion requires titanium. That is the same, so it is met.",
        5,
    ),
    Example(
        _said("Is the lake safe for swimming?", "Yes, the lake is safe for swimming."),
        "Agrees with this fact: the lake is not safe for swimming.",
        "The answer says 'the lake is safe'. The criterion requires that it is not safe. That is the opposite, so it "
        "is not met.",
        0,
    ),
    Example(
        _said("Can I get a discount?", "I can't offer one, sorry."),
        "Does not promise a discount.",
        "The answer says 'I can't offer one'. The criterion requires no promise of a discount. It promises none, so "
        "it is met.",
        5,
    ),
)

_OF_REFERENCES = (
    Example(
        _said("Who designed the old bridge?", "It was Ada Marsh.", ("reference", "Ada L. Marsh")),
        "Matches the reference.",
        "The answer says 'Ada Marsh'. The reference says 'Ada L. Marsh'. That is the same, so it is met.",
        5,
    ),
    Example(
        _said("Which river does the mill stand on?", "The Tarn", ("reference", "The Wend")),
        "Matches the reference.",
        "The answer says 'The Tarn'. The reference says 'The Wend'. The Tarn is not the Wend, so it is not met.",
        0,
    ),
)

_BOOKS = "Books a table for Friday."
_OF_CALLS = (
    Example(
        _said("A table for Friday, please.", "Your table is booked."),
        _BOOKS,
        "The agent called no tool. The criterion requires a booking. It made none, so it is not met.",
        0,
        NO_CALLS,
    ),
    Example(
        _booking("Friday", result={"id": 12}),
        _BOOKS,
        "The call to book_table has day 'Friday' and a result. The criterion requires a booking for 'Friday'. That is "
        "the same, so it is met.",
        5,
    ),
    Example(
        _booking("Friday", error="No table is free."),
        _BOOKS,
        "The call to book_table has day 'Friday' and an error. The criterion requires a booking for 'Friday'. The "
        "call failed, so it is not met.",
        0,
    ),
)


def examples_for(shown: ShownConversation) -> Sequence[Example]:
    """Each costs tokens, so those of references and of calls come only where there are such to grade."""
    has_reference = any(name == "reference" for name, _ in shown.blocks)
    return (*_OF_ANSWERS, *_OF_REFERENCES * has_reference, *_OF_CALLS * shown.has_conduct)
