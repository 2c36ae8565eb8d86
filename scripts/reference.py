"""Writes the generated files of docs/. `make docs` runs it, and tests fail when they are stale."""

import re
from pathlib import Path

from evalyard.catalog import all_operations
from evalyard.formats.cases.suite_schema import suite_schema

PAGE = Path(__file__).parents[1] / "docs" / "reference" / "operations.md"
SCHEMA = PAGE.parents[1] / "suite.schema.json"

_HEAD = """\
# Operations

Each operation is a [REST](rest.md) route and, unless it shows a dash, an [MCP](../guides/mcp.md) tool.
Those marked **Staff** need a staff key. `/openapi.json` has every field and caveat, and `make docs` writes this page.

| Route | MCP tool | What it does |
|---|---|---|
"""


def reference() -> str:
    rows = []
    for one in all_operations():
        tool = f"`evalyard_{one.name}`" if one.tool else "—"
        purpose, *more = re.split(r"(?<=\.) ", " ".join(one.description.split("\n\n")[0].split()))
        summary = " ".join([purpose, *(sentence for sentence in more if "person" in sentence)])
        summary += " **Staff.**" if one.role == "staff" else ""
        rows.append(f"| `{one.method} {one.path}` | {tool} | {summary} |\n")
    return _HEAD + "".join(rows)


if __name__ == "__main__":
    PAGE.write_text(reference())
    SCHEMA.write_text(suite_schema())
