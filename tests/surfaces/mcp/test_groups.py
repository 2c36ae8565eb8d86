"""Groups of tools, and running a suite file by its path."""

import json
import sys
from pathlib import Path

import anyio
import pytest
from mcp import Client

from evalyard.surfaces.client.client import EmbeddedClient
from evalyard.surfaces.mcp.groups import GROUPS, chosen
from evalyard.surfaces.mcp.server import build_server
from evalyard.surfaces.mcp.toolbox import INSTRUCTIONS, tools_for
from tests.support.cli import write_suite
from tests.support.server import Http, served
from tests.support.yard import recorded_suite


def on_stdio(yard, ask):
    async def asking():
        server = build_server(
            EmbeddedClient(yard.as_(surface="mcp", holder="automation").ctx), chosen("evals"), reads_files=True
        )
        async with Client(server) as client:
            return await ask(client)

    return anyio.run(asking)


def call(yard, tool, **arguments):
    reply = on_stdio(yard, lambda client: client.call_tool(f"evalyard_{tool}", arguments))
    return reply.content[0].text if reply.is_error else json.loads(reply.content[0].text)


def test_the_evals_group_is_small_and_has_the_whole_loop(yard):
    tools = on_stdio(yard, lambda client: client.list_tools()).tools
    listed = json.dumps(
        [one.model_dump(mode="json", exclude_none=True, by_alias=True) for one in tools], separators=(",", ":")
    )
    assert len(listed + INSTRUCTIONS) < 30_000  # Such JSON takes a token for each 3 characters or more.
    assert {word.strip(".,;") for word in INSTRUCTIONS.split() if word.startswith("evalyard_")} <= {
        one.name for one in tools
    }
    assert "never" in call(yard, "get_schema", name="tool_calls")["json_schema"]["properties"]
    assert "in the group 'judging'" in call(yard, "list_lenses")


def test_over_http_the_groups_make_up_all_and_none_reads_files(yard):
    def names(query):
        reply = http(
            "POST",
            f"/mcp{query}",
            {"jsonrpc": "2.0", "id": 1, "method": "tools/list"},
            headers={"Accept": "application/json"},
        )
        assert len(json.dumps(reply.json())) < 130_000
        return {one["name"] for one in reply.json()["result"]["tools"]} if reply.status == 200 else reply.status

    with served(yard.services) as url:
        http = Http(url, yard.create_key(name="me", staff=True).key)
        every = {"evalyard_get_schema", *(one.name for one in tools_for("staff"))}
        assert names("") == names("?tools=all") == names(f"?tools={','.join(GROUPS)}") == every
        assert ("evalyard_deploy_page" in names("?tools=web"), names("?tools=evil")) == (True, 400)


def test_a_suite_file_is_run_by_its_path(yard, cli):
    started = call(yard, "run_suite_file", path=write_suite(recorded_suite({"a": "yes"})))
    assert yard.results(started["run_id"]).passed
    assert "missing.yaml" in call(yard, "run_suite_file", path="missing.yaml")


def test_a_case_that_the_file_had_can_leave_it(yard, cli):
    for outputs in ({"a": "yes", "b": "yes"}, {"a": "yes", "c": "yes"}):
        assert yard.results(call(yard, "run_suite_file", path=write_suite(recorded_suite(outputs)))["run_id"]).passed


@pytest.mark.slow
def test_its_local_code_runs_only_as_a_person_registered_it(yard, cli):
    Path("bot.py").write_text("open('ran', 'a').close(); print('yes')")
    agent = {"key": "bot", "kind": "command", "argv": [sys.executable, "bot.py"]}
    path = write_suite(recorded_suite({"a": ""}, agent=agent))
    assert ("Ask a person" in call(yard, "run_suite_file", path=path), Path("ran").exists()) == (True, False)
    assert cli("run", path).code == 0
    write_suite(recorded_suite({"a": "", "b": ""}, agent=agent))
    assert yard.results(call(yard, "run_suite_file", path=path)["run_id"]).counts.passed == 2
    write_suite(recorded_suite({"a": "", "b": ""}, agent=agent | {"argv": [*agent["argv"], "--other"]}))
    assert "Ask a person" in call(yard, "run_suite_file", path=path)


@pytest.mark.slow
def test_registered_code_takes_the_files_label_and_its_matrix(yard, cli):
    def run(more_of_agent, more=None, **options):
        path = write_suite(recorded_suite({"a": ""}, agent=agent | more_of_agent, **more or {}))
        return yard.results(call(yard, "run_suite_file", path=path, **options)["run_id"])

    agent = {"key": "bot", "kind": "command", "argv": ["echo", "yes"]}
    assert cli("run", write_suite(recorded_suite({"a": ""}, agent=agent))).code == 0
    versions = [run({}), run({"label": "v2"}), run({"label": "v2"}), run({}, agent_label="v3")]
    assert [one.agent_version for one in versions] == [1, 2, 2, 3]
    assert run({}, {"matrix": {"template": ["Say {{input}}", "Ask {{input}}"]}}).passed
    path = write_suite(recorded_suite({"a": ""}, agent=agent, matrix={"argv": [["touch", "ran"], ["true"]]}))
    assert ("only the embedded CLI" in call(yard, "run_suite_file", path=path), Path("ran").exists()) == (True, False)


def test_a_files_python_checks_and_cells_are_not_run_unregistered(yard, cli):
    Path("mine.py").write_text("open('ran', 'a').close()")
    check = {"defaults": {"evaluators": [{"type": "python", "function": "mine:check"}]}}
    cells = {"matrix": ["bot", {"key": "other", "kind": "python", "function": "mine:answer"}]}
    for more in (check, cells):
        path = write_suite(recorded_suite({"a": "yes"}, **more))
        assert "only the embedded CLI" in call(yard, "run_suite_file", path=path)
    assert not Path("ran").exists()
