"""Inspects a page at both viewports at once: looks at it, then uses it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from evalyard.adapters.browser.inspection.analytics import Analytics
from evalyard.adapters.browser.inspection.carousel import advance_carousels, overall
from evalyard.adapters.browser.inspection.lead import LeadSubmitter
from evalyard.adapters.browser.inspection.network import ORIGIN, Network
from evalyard.adapters.browser.inspection.visitor import Visitor
from evalyard.adapters.browser.inspection.widget import load_widget, widget_sources
from evalyard.adapters.browser.observation.checks import checks, excused_assets, lacks_code, unfinished
from evalyard.adapters.browser.observation.look import Look, guarded, hand_over, look
from evalyard.adapters.browser.observation.tab import brief, open_tab, scripts
from evalyard.adapters.browser.session import BrowserSession
from evalyard.core.browser.inspection import Carousel, Inspect, Inspected, LeadAttempt, Widget
from evalyard.core.browser.port import BrowserCheck, BrowserStep, Viewport

_VISITOR = ("effects", "words", "pointer", "scrolling", "covers")
_LEAD = ("forms", "openers", "values", "fields", "calendars", "pickers", "choices", "steps", "refusals")
_CAROUSEL = ("carousel", "carousel_controls", "carousel_motion")
SCRIPTS = scripts(__package__, *_VISITOR, *_LEAD, *_CAROUSEL, "widget", "analytics", "writes", "obstructions")
_OBSTRUCTIONS = ("covered_content", "text_collision")
_SECONDS_TO_REPORT = 2
_SECONDS_FOR_THE_WIDGET = 15
_CUT_SHORT = "The browser died or ran out of time, so it could not be checked. Run it again."


@dataclass
class _Visit:
    """One viewport's evidence so far. Its checks are undecided until the visit has ended."""

    seen: Look
    network: Network
    checks: list[BrowserCheck]
    steps: list[BrowserStep] = field(default_factory=list)
    lead: LeadAttempt | None = None
    carousel: Carousel = field(default_factory=Carousel)
    widget: Widget = field(default_factory=Widget)


async def perform(task: Inspect, session: BrowserSession) -> Inspected:
    visits = [_begin(viewport, session) for viewport in task.viewports]

    def checkpoint() -> None:
        session.checkpoint(_evidence(visits))

    await asyncio.gather(*(_visit(visit, task, session, checkpoint) for visit in visits))
    return _evidence(visits)


def _begin(viewport: Viewport, session: BrowserSession) -> _Visit:
    network = Network(viewport, session.files, Analytics(viewport))
    return _Visit(Look(viewport, f"{ORIGIN}/"), network, unfinished(viewport, _CUT_SHORT, undecided=True))


async def _visit(visit: _Visit, task: Inspect, session: BrowserSession, checkpoint: Callable[[], None]) -> None:
    seen, network = visit.seen, visit.network
    context = await session.context(seen.viewport)
    await asyncio.gather(network.attach(context), context.expose_function("__evalyardEvent", network.analytics.saw))
    tab = await open_tab(context, SCRIPTS)
    tab.hang_seconds = task.hang_seconds
    checkpoint()
    visitor = Visitor(tab, seen.viewport, visit.steps)
    lead, obstructed = None, None
    async with guarded(tab, seen, session.left() - _SECONDS_TO_REPORT):
        await look(tab, seen, session.media)
        visitor.note("load", f"{len(seen.measured.text) if seen.measured else 0:,} characters of text")
        if task.obstructions:
            obstructed = await tab.call("obstructions")
        if task.interact:
            lead = LeadSubmitter(visitor, network)
            await _use(visit, visitor, lead, task, session)
    for message in tab.dialogs:
        visitor.note("dialog", message)
    unstyled = lacks_code(excused_assets(tab, seen, session.is_our_fault))
    if lead:
        visit.lead = lead.attempt(lacks_code=unstyled)
    visit.checks = checks(tab, seen, session.is_our_fault)
    for name in _OBSTRUCTIONS if task.obstructions else ():
        if obstructed is None or unstyled:
            passed, detail = None, "The page was not seen settled, with its styles and scripts."
        else:
            passed, detail = not obstructed[name], brief(obstructed[name], 400)
        visit.checks.append(BrowserCheck(name=name, viewport=seen.viewport, passed=passed, detail=detail))


async def _use(visit: _Visit, visitor: Visitor, lead: LeadSubmitter, task: Inspect, session: BrowserSession) -> None:
    sources = widget_sources(visit.network.embeds, task.trusted_origins)
    visit.carousel, tried = await advance_carousels(visitor)
    await hand_over(visitor.tab, visit.seen, changed=tried)
    # The lead's time ends first, so that running out of it does not read as a page that hung.
    await lead.leave(session.left() - 2 * _SECONDS_TO_REPORT - _SECONDS_FOR_THE_WIDGET * bool(sources))
    if sources and visitor.viewport == "desktop":
        visit.network.analytics.listening = False
        visit.widget = Widget(found=True, loaded=None)  # In case the inspection is cut short.
        visit.widget = await load_widget(visitor, sources)


def _evidence(visits: list[_Visit]) -> Inspected:
    carousels = [visit.carousel.advanced for visit in visits if visit.carousel.found]
    return Inspected(
        checks=[check for visit in visits for check in visit.checks],
        screenshots=[shot for visit in visits for shot in visit.seen.screenshots],
        text={visit.seen.viewport: visit.seen.measured.text for visit in visits if visit.seen.measured},
        leads=[visit.lead for visit in visits if visit.lead],
        posts=[post for visit in visits for post in visit.network.posts],
        mocked_writes=[write for visit in visits for write in visit.network.mocked],
        events=[event for visit in visits for event in visit.network.analytics.events()],
        carousel=overall(carousels),
        widget=next((visit.widget for visit in visits if visit.widget.found), Widget()),
        steps=[step for visit in visits for step in visit.steps],
    )
