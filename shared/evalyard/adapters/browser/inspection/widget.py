"""Confirms that an embedded widget loads. It opens the panel, and starts no conversation."""

import re
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from playwright.async_api import Error

from evalyard.adapters.browser import load
from evalyard.adapters.browser.inspection.network import ORIGIN
from evalyard.adapters.browser.inspection.visitor import GaveUp, Unreachable, Visitor
from evalyard.adapters.browser.observation.tab import origin_of
from evalyard.core.browser.inspection import Widget

_LOADER = re.compile(r"(voice|chat|concierge)[\w.-]*widget|^/widget(\.min)?\.js$|widget[\w.-]*(voice|chat)")
_LOAD_SECONDS = 10
_FRAME_SECONDS = 3


def widget_sources(embeds: Sequence[str], trusted_origins: Sequence[str]) -> list[str]:
    """The scripts and frames that are a registered widget's, or are named like a widget's loader."""
    return [url for url in embeds if origin_of(url) in trusted_origins or _LOADER.search(urlsplit(url).path)]


async def load_widget(visitor: Visitor, sources: list[str]) -> Widget:
    """Opens the widget after reloading the page, since submitting the lead may have left or covered it."""
    tab = visitor.tab
    with suppress(TimeoutError):  # A slow picture holds up the load, and says nothing of the widget.
        async with load.timeout(_LOAD_SECONDS):
            await tab.page.goto(ORIGIN, timeout=0)
    await tab.quiet(3)
    loaded, gave_up = await _frame_shows(visitor, sources), None
    if not loaded and (launcher := await tab.call("widgetLauncher", sources)):
        try:
            point = await visitor.aim(launcher)
            before = await tab.call("visibleCount")
            await visitor.click(*point)
            await tab.call("painted")
            await tab.quiet(5)
            framed = any(_is_widgets(frame.url, sources) for frame in tab.page.frames[1:])
            loaded = await _frame_shows(visitor, sources) if framed else await tab.call("visibleCount") > before
        except Unreachable:
            pass
        except GaveUp as error:
            gave_up = error
    origins = {origin_of(url) for url in sources} - {ORIGIN}
    broken = [
        one
        for one in tab.failures
        if one.url in sources or (origin_of(one.url) in origins and one.kind in ("script", "document"))
    ]
    if gave_up and not broken:
        visitor.note("widget", f"It could not be checked. {gave_up}")
        return Widget(found=True, loaded=None)
    loaded = loaded and not broken
    failure = f"{broken[0].url} failed ({broken[0].reason})." if broken else "It showed no panel."
    visitor.note("widget", "It loaded." if loaded else failure)
    return Widget(found=True, loaded=loaded)


def _is_widgets(url: str, sources: Sequence[str]) -> bool:
    return origin_of(url) in map(origin_of, sources)


async def _frame_shows(visitor: Visitor, sources: Sequence[str]) -> bool:
    for frame in visitor.tab.page.frames[1:]:
        with suppress(Error, TimeoutError):
            if _is_widgets(frame.url, sources) and await (await frame.frame_element()).is_visible():
                async with load.timeout(_FRAME_SECONDS):
                    await frame.wait_for_selector("body *:visible", timeout=0)
                return True
    return False
