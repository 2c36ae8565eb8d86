"""A served dashboard, and a person's key to sign in with."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium, sign_in, tab  # noqa: F401
from tests.support.server import served

expect.set_options(timeout=30_000)


@pytest.fixture
def url(yard):
    with served(yard.services) as base:
        yield base


@pytest.fixture
def key(yard):
    return yard.create_key(name="reviewer", person=True).key


@pytest.fixture
def show(tab, url, key):  # noqa: F811
    """Opens a path, signed in, and gives the page's main part."""

    def opened(path):
        if tab.url.startswith(url):
            tab.goto(url + path)
        else:
            sign_in(tab, url + path, key)
        return tab.locator("main")

    return opened
