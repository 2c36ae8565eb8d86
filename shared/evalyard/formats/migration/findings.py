"""What a migration could not carry, what it changed, and what is left for the user to set up."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from evalyard.core.errors import InvalidInput
from evalyard.core.literals import without_literals
from evalyard.core.text import first_few, shortened

Kind = Literal["lost", "changed", "setup"]


@dataclass
class Findings:
    """Each is kept once, with all the places where it was met."""

    _places: dict[tuple[Kind, str], dict[str, None]] = field(default_factory=dict)
    dropped: dict[str, list[str]] = field(default_factory=dict)  # Why parts were not carried at all, by their place.

    def add(self, kind: Kind, place: str, text: str) -> None:
        self._places.setdefault((kind, _line(text, 600)), {})[_line(place, 120)] = None

    @contextmanager
    def losing(self, place: str, lost: list[str] | None = None) -> Iterator[None]:
        """Records an InvalidInput, in `lost` too, and goes on after the block."""
        try:
            yield
        except InvalidInput as error:
            self.add("lost", place, error.message)
            if lost is not None:
                lost.append(_line(error.message, 600))

    @contextmanager
    def dropping(self, place: str) -> Iterator[None]:
        """As `losing`, around a whole test, provider or prompt."""
        lost: list[str] = []
        with self.losing(place, lost):
            yield
        if lost:
            self.dropped.setdefault(_line(place, 120), []).extend(lost)

    def lines(self, kind: Kind) -> list[str]:
        return [f"{first_few(list(at), 3)}: {text}" for (of, text), at in self._places.items() if of == kind]

    def listed(self, kind: Kind) -> list[dict[str, object]]:
        return [{"places": list(at), "text": text} for (of, text), at in self._places.items() if of == kind]


def _line(text: str, most: int) -> str:
    printable = "".join(char if char.isprintable() else " " for char in without_literals(text))
    return shortened(" ".join(printable.split()), most)
