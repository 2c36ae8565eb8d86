"""The templates' filters. Each shows a missing value as a dash."""

import json
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from evalyard.core.text import counted
from evalyard.formats.cases.suite_export import as_yaml
from evalyard.formats.reports.wording import planned

DASH = "\N{EM DASH}"

_WORDS = {
    "knowledge": "CLI or API",
    "llm_rubric": "Judge's rubric",
    "json_schema": "JSON schema",
    "max_latency_ms": "Max latency",
}


def percent(share: float) -> str:
    """Never rounds to all or none: 9,999 of 10,000 is not 100%."""
    if 0.999 < share < 1:
        return ">99.9%"
    if 0 < share < 0.001:
        return "<0.1%"
    return f"{share * 100:.1f}".removesuffix(".0") + "%"


def _signed(number: float, places: int = 0) -> str:
    return f"{number:+,.{places}f}".replace("-", "\N{MINUS SIGN}") if number else "0"


def _when(moment: datetime) -> str:
    moment = moment.astimezone(UTC)
    return f"{moment.day} {moment:%b %Y, %H:%M} UTC"


def _duration(ms: float) -> str:
    if ms < 1_000:
        return f"{ms:.0f} ms"
    return f"{ms / 1_000:.1f} s" if ms < 120_000 else f"{ms / 60_000:,.0f} min"


def _options(fields: dict[str, object]) -> str:
    """A check's fields as its file has them, but for a text that is shown by itself."""
    rest = {name: one for name, one in fields.items() if not (name in ("value", "script") and isinstance(one, str))}
    return as_yaml(rest).strip() if rest else ""


def _or_dash(show: Callable[..., str]) -> Callable[..., str]:
    return lambda value, *options: DASH if value is None or value == "" else show(value, *options)


_SHOWN: dict[str, Callable[..., str]] = {
    "dash": str,
    "number": "{:,}".format,
    "exact": "{:,.12g}".format,
    "label": lambda label: label[:12] if re.fullmatch(r"[0-9a-f]{13,}", label) else label,  # Only a commit is cut.
    "score": "{:.2f}".format,
    "percent": percent,
    "interval": lambda ends: f"{percent(ends[0])} to {percent(ends[1])}",
    "signed": _signed,
    "json": lambda value: json.dumps(value, indent=2, ensure_ascii=False),
    "counted": counted,
    "planned": planned,
    "when": _when,
    "duration": _duration,
    "words": lambda name: _WORDS.get(name) or name.replace("_", " ").capitalize(),
}
FILTERS: dict[str, Any] = {name: _or_dash(show) for name, show in _SHOWN.items()} | {"options": _options}
