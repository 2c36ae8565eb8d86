"""Mounts the pages on the API's resolver, each behind the same sign-in, form checks, headers and error page."""

import functools
import importlib
import pkgutil
from collections.abc import Callable

from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEventV2 as Event

from evalyard.core.context import Services
from evalyard.core.errors import NotFound
from evalyard.features.platform.orgs.sessions import find_session
from evalyard.surfaces.dashboard import guards, pages
from evalyard.surfaces.dashboard.once import once
from evalyard.surfaces.dashboard.page import Page, Reply, Visit, redirect
from evalyard.surfaces.dashboard.turns import in_turn
from evalyard.surfaces.rest.replies import as_refusal
from evalyard.surfaces.rest.resolver import Resolver


@functools.cache
def all_pages() -> list[Page]:
    modules = [importlib.import_module(f"{pages.__name__}.{one.name}") for one in pkgutil.iter_modules(pages.__path__)]
    return list(dict.fromkeys(one for module in modules for one in vars(module).values() if isinstance(one, Page)))


def mount_dashboard(app: Resolver, services: Services) -> None:
    def handler(page: Page) -> Callable[..., Reply]:
        return lambda **path: _answer(services, app.current_event, page, path)

    for page in all_pages():
        app.route(page.path, page.method)(handler(page))


def missing_page(services: Services, event: Event) -> Reply:
    def refuse(visit: Visit) -> Reply:
        raise NotFound("There is no page at this address.")

    return _answer(services, event, Page("GET", event.path, refuse, None, public=True), {})


def _answer(services: Services, event: Event, page: Page, path: dict[str, str]) -> Reply:
    navigation = sorted((one for one in all_pages() if one.nav), key=lambda one: one.nav or ())
    visit = Visit(services, event, None, "", navigation)
    try:
        token = guards.session_token(event)
        if session := find_session(services.records(), token, services.clock()):
            visit = Visit(services, event, session, guards.csrf_token(token, session.caller.org), navigation)
        if page.method == "GET":
            reply = _admit(visit, page) or page.function(visit, **path)
        else:
            guards.require_same_origin(event)
            reply = once(visit, lambda: _admit(visit, page), lambda: _act(visit, page, path))
    except Exception as error:
        reply = _error_page(visit, error)
    reply.headers = {**guards.HEADERS, **reply.headers}
    return reply


def _admit(visit: Visit, page: Page) -> Reply | None:
    if page.public:
        return None
    if visit.session is None:
        unsent = 1 if page.method != "GET" else None
        return redirect("/sign-in", next=None if visit.back == "/" else visit.back, unsent=unsent)
    if page.method != "GET":
        guards.require_token(visit.form.get("csrf", ""), visit.csrf_token)
    return None


def _act(visit: Visit, page: Page, path: dict[str, str]) -> Reply:
    try:
        with in_turn(visit):
            return page.function(visit, **path)
    except Exception as error:
        return _error_page(visit, error)


def _error_page(visit: Visit, error: Exception) -> Reply:
    refusal = as_refusal(error)
    return visit.render("error.html", refusal.status, error=refusal)
