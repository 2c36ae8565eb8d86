import asyncio
import itertools
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest
from playwright.async_api import Error

from evalyard.adapters.browser import load
from evalyard.adapters.browser.inspection import widget
from evalyard.adapters.browser.inspection.visitor import GaveUp, Unreachable, Visitor

PANEL = "https://widget.example/panel"


@pytest.mark.parametrize(("clock", "loaded"), [(lambda: 0.0, True), (itertools.count().__next__, False)])
def test_the_time_of_a_page_and_its_frame_runs_only_while_the_browser_has_a_core(monkeypatch, clock, loaded):
    async def shows_late(_, timeout=30_000):
        if timeout:
            raise Error("Playwright's own limit goes by the wall clock.")
        await asyncio.sleep(0.05)

    monkeypatch.setattr(load, "now", clock)
    monkeypatch.setattr(widget, "_FRAME_SECONDS", 0.001)
    monkeypatch.setattr(widget, "_LOAD_SECONDS", 0.001)
    frame = SimpleNamespace(url=PANEL, frame_element=AsyncMock(), wait_for_selector=shows_late)
    page = SimpleNamespace(goto=shows_late, frames=[None, frame])
    tab = SimpleNamespace(page=page, quiet=AsyncMock(), call=AsyncMock(return_value=None), failures=[])

    assert asyncio.run(widget.load_widget(Visitor(tab, "desktop"), [PANEL])).loaded is loaded


@pytest.mark.parametrize(
    ("stop", "loaded"), [(GaveUp("Out of time."), None), (Unreachable({"words": "Chat"}, "is covered"), False)]
)
def test_a_launcher_that_the_visitor_gave_up_on_is_not_the_pages_failure(monkeypatch, stop, loaded):
    monkeypatch.setattr(Visitor, "aim", AsyncMock(side_effect=stop))
    page = SimpleNamespace(goto=AsyncMock(), frames=[None])
    tab = SimpleNamespace(page=page, quiet=AsyncMock(), call=AsyncMock(return_value={"words": "Chat"}), failures=[])

    assert asyncio.run(widget.load_widget(Visitor(tab, "desktop"), [PANEL])).loaded is loaded
