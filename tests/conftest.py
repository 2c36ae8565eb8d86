"""Fixtures for every test. None may see the developer's own data, keys or accounts."""

import os
import shlex

import pytest

from evalyard import bootstrap
from tests.support.cli import Cli
from tests.support.model_server import ModelServer, verdict
from tests.support.yard import Yard

KEPT = ("EVALYARD_REFERENCE_DATA", "EVALYARD_CHROMIUM")

# A test gets a mark from its folder, or from a fixture that it takes. `make test-quick` leaves marked tests out.
FOLDERS = {
    "aws": ("tests/aws/", "tests/adapters/aws/"),
    "browser": ("tests/adapters/browser/",),
    "slow": ("tests/drills/",),
}
FIXTURES = {
    "aws": {"dynamo_store", "s3_blobs", "ssm_secrets"},
    "browser": {"chromium", "warm_browser", "lambdas_browser"},
}


def pytest_itemcollected(item):
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    # A parameter may name the fixture to use, as those of the ports' contracts do.
    taken = {*item.fixturenames, *(value for value in parameters if isinstance(value, str))}
    for mark, folders in FOLDERS.items():
        if item.nodeid.startswith(folders) or taken & FIXTURES.get(mark, set()):
            item.add_marker(mark)


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("EVALYARD_", "ANTHROPIC_", "OPENAI_", "AWS_")) and name not in KEPT:
            monkeypatch.delenv(name)
    monkeypatch.setenv("EVALYARD_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("EVALYARD_BROWSER_CONFINED", "true")
    monkeypatch.setenv("EVALYARD_REVIEW_DELAY", "off")  # A review that waits would be a process that outlives its test.
    monkeypatch.setenv("EVALYARD_JUDGE_EXAM", "off")  # Most scripted judges would fail it.
    monkeypatch.setenv("EVALYARD_TRACES_PORT", "0")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "testing")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "testing")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture(scope="session")
def no_chromium(tmp_path_factory):
    """A script that only notes that it was started, and the file that it notes this in."""
    folder = tmp_path_factory.mktemp("chromium")
    program, started = folder / "chromium", folder / "started"
    program.write_text(f"#!/bin/sh\n: > {shlex.quote(str(started))}\nexit 1\n")
    program.chmod(0o700)
    return program, started


@pytest.fixture(autouse=True)
def chromium_only_where_marked(isolated_environment, request, monkeypatch, no_chromium):
    """Keeps the quick tests free of Chromium."""
    if any(request.node.get_closest_marker(mark) for mark in ("browser", "aws", "slow", "drill", "third_party")):
        yield
        return
    program, started = no_chromium
    started.unlink(missing_ok=True)
    monkeypatch.setenv("EVALYARD_CHROMIUM", str(program))
    yield
    assert not started.exists(), "This test starts Chromium. Mark it with @pytest.mark.browser."


@pytest.fixture
def model(isolated_environment, monkeypatch):
    """The scripted model server, as the default judge. It gives every criterion 5 until its script is replaced."""
    with ModelServer(lambda call: verdict(call, 5)) as server:
        for name, value in {**server.env, "EVALYARD_JUDGE_MODEL": "anthropic/judge"}.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def yard(isolated_environment, request):
    if "model" in request.fixturenames:
        request.getfixturevalue("model")
    home = bootstrap.embedded()
    yield Yard(home.services)
    home.close()


@pytest.fixture
def cli(isolated_environment, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return Cli(capsys, monkeypatch)
