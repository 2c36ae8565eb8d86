"""The main path: help, `run`, `view` and completion."""

import json
import signal
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.browser import chromium, tab  # noqa: F401
from tests.support.cli import start, write_suite
from tests.support.server import served
from tests.support.visitor import Visitor
from tests.support.yard import recorded_suite


def test_help_starts_with_the_main_path_and_lists_every_command_once(cli):
    from evalyard.surfaces.cli.main import cli as tree

    for command, first in (
        ("", "init run"),
        ("eval", "run results"),
        ("agent", "gate promote"),
        ("org", "create export"),
    ):
        group = tree.commands[command] if command else tree
        lines = cli(f"{command} --help").out.partition("and exit.\n\n")[2].splitlines()
        listed = [line.split()[0] for line in lines if line.startswith("  ") and line[2] != " "]
        assert sorted(listed) == sorted(group.commands)
        assert listed[:2] == first.split()
        assert not any(line.endswith("...") for line in lines)


def test_a_command_without_its_group_is_told_where_it_is(cli):
    refused = cli("results")
    assert (refused.code, "Did you mean `evalyard eval results`?" in refused.err) == (2, True)
    assert "Did you mean 'run'?" in cli("rn").err


def test_run_waits_and_exits_by_the_results_and_a_start_says_that_nothing_is_checked(cli, yard):
    failing = write_suite(recorded_suite({"a": "no"}))
    assert [cli("run", failing).code, cli("run --watch --junit r.xml support").code] == [1, 1]
    started = cli("eval run --json support")
    assert (started.code, "nothing has been checked yet" in started.err) == (0, True)
    yard.results(started.json["run_id"])


def test_the_shell_completes_commands_and_options(cli, monkeypatch):
    assert "_EVALYARD_COMPLETE" in cli("completion zsh").out
    for words, wanted in (
        ("evalyard ev", "plain,eval"),
        ("evalyard eval run --jun", "plain,--junit"),
        ("evalyard run s", "file,s"),
        ("evalyard eval baseline s", "file,s"),
        ("evalyard eval compare a.json b", "file,b"),
        ("evalyard mcp --tools ev", "plain,evals"),
    ):
        for name, value in {
            "_EVALYARD_COMPLETE": "bash_complete",
            "COMP_WORDS": words,
            "COMP_CWORD": words.count(" "),
        }.items():
            monkeypatch.setenv(name, str(value))
        assert (cli("").out.split(), cli("").code) == ([wanted], 0)


@pytest.mark.browser
def test_view_serves_the_newest_run_signed_in(cli, yard, tab):  # noqa: F811
    assert "no run yet" in cli("view").err
    run = yard.run(recorded_suite({"a": "yes"}))
    with served(yard.services):
        assert cli.json("view --no-browser")["url"].endswith(run.id)
    with start("view --no-browser --json") as viewer:
        try:
            tab.goto(json.loads(viewer.stdout.readline())["url"])
            tab.wait_for_url(f"**/runs/{run.id}")
            assert "Passed" in tab.get_by_role("heading", level=1).inner_text()
        finally:
            viewer.send_signal(signal.SIGINT)
    assert viewer.returncode == 0


def test_a_servers_link_has_the_keys_rights_and_ends_with_it(cli, yard, monkeypatch):
    yard.run(recorded_suite({"a": "yes"}))
    key = yard.create_key(name="ci")
    with served(yard.services) as url:
        monkeypatch.setenv("EVALYARD_URL", url)
        monkeypatch.setenv("EVALYARD_API_KEY", key.key)
        (token,) = parse_qs(urlsplit(cli.json("view --no-browser")["url"]).query)["link"]
        visitor = Visitor(url)
        visitor.send("/sign-in", {"link": token})
        assert "Only a person can decide" in visitor.text("/agents/bot/versions/1")
        yard.revoke_key(key_id=key.id)
        assert visitor.get("/runs").status == 303
