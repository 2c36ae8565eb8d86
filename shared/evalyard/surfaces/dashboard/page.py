"""How a page is declared, and what it is given: the visit."""

import functools
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote, urlencode

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.utilities.data_classes import APIGatewayProxyEventV2 as Event

from evalyard.core.client import given
from evalyard.core.context import Context, Services
from evalyard.core.errors import Conflict, Unauthenticated
from evalyard.core.operation import In, Operation, Out
from evalyard.core.schema import digest
from evalyard.features.platform.orgs.sessions import Grant
from evalyard.features.platform.orgs.submissions import new_form_id
from evalyard.surfaces.dashboard.guards import local_path
from evalyard.surfaces.dashboard.rendering import render
from evalyard.surfaces.rest.requests import body_of

Reply = Response[str]


SHIP, WORKS, JUDGES = "May it ship?", "Does it work?", "Can the judges be believed?"


class Nav(NamedTuple):
    """An entry of the navigation, under the question that it answers. Lower positions come first."""

    position: int
    label: str
    question: str = ""


@dataclass(frozen=True)
class Page:
    method: str
    path: str
    function: Callable[..., Reply]
    nav: Nav | None
    public: bool


def page(route: str, *, nav: Nav | None = None, public: bool = False) -> Callable[[Callable[..., Reply]], Page]:
    """Declares `function(visit, **path_fields)` at a route such as "GET /runs/<run_id>".

    Unless it is public it needs a session, and a POST needs the form field `csrf`, which `ui.csrf()` writes.
    That also makes the form safe to send twice, so the function need not be.
    """
    method, path = route.split()
    return lambda function: Page(method, path, function, nav, public)


@dataclass(frozen=True)
class Visit:
    """One request. Blank fields of the query and the form are left out, as a browser sends them for "no choice"."""

    services: Services
    event: Event
    session: Grant | None
    csrf_token: str
    navigation: Sequence[Page]

    @property
    def signed_in(self) -> Grant:
        if self.session is None:
            raise Unauthenticated("Your session has ended. Sign in again.")
        return self.session

    @functools.cached_property
    def ctx(self) -> Context:
        return self.services.context(self.signed_in.caller)

    @functools.cached_property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.event.raw_query_string))

    @functools.cached_property
    def form_fields(self) -> list[tuple[str, str]]:
        """A browser sends CRLF for each new line, which would lengthen a text, and change one that was not edited."""
        fields = parse_qsl(body_of(self.event).decode(errors="replace"))
        return [(name, value.replace("\r\n", "\n")) for name, value in fields]

    @property
    def form(self) -> dict[str, str]:
        return dict(self.form_fields)

    @functools.cached_property
    def form_id(self) -> str:
        """For the forms of the page that is being made. `once.py` knows a second click by it."""
        return new_form_id(self.services.clock())

    @property
    def back(self) -> str:
        """The address that shows this page again or, for a form, the page that it was on."""
        if self.event.http_method == "GET":
            return address(quote(self.event.path), self.query)
        return local_path(self.form.get("back"))

    def version_of(self, stored: Mapping[str, str]) -> str:
        return digest(json.dumps(stored, sort_keys=True))[:16]

    def overtaken(self, stored: Mapping[str, str]) -> bool:
        """Whether these stored values have changed since `ui.editing(stored)` showed them in the form that was sent."""
        return self.form.get("seen") not in (None, self.version_of(stored))

    def require_unchanged(self, stored: Mapping[str, str]) -> None:
        if self.overtaken(stored):
            raise Conflict("Someone changed this while you were editing it, so nothing was saved.")

    def call(self, operation: Operation[In, Out], **fields: object) -> Out:
        """Calls the operation as the signed-in user. A field that is None keeps its default."""
        return operation.invoke(self.ctx, given(**fields))

    def render(self, template: str, status: int = 200, /, **values: object) -> Reply:
        return Response(
            status, "text/html; charset=utf-8", render(template, visit=self, refused=status >= 400, **values)
        )

    def here(self, **changes: object) -> str:
        """This page's address with some fields of its query changed, or removed by None."""
        path, _, query = self.back.partition("?")
        return address(path, dict(parse_qsl(query)) | changes)


def address(path: str, query: Mapping[str, Any]) -> str:
    fields = urlencode({name: value for name, value in query.items() if value is not None})
    return f"{path}?{fields}" if fields else path


def redirect(path: str, **query: object) -> Reply:
    return Response(303, "text/plain", "", headers={"Location": address(path, query)})
