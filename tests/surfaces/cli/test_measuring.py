"""Measuring a baseline is a job like any run: it survives a kill, obeys a budget, and can call attached code."""

import threading
from pathlib import Path

import pytest

from tests.features.builders import PATIENCE, RUBRIC
from tests.support.attached import calls, python_suite
from tests.support.cli import start, until, write_suite
from tests.support.git import commit_all, git
from tests.support.seeded_agent import SURE, varying
from tests.support.server import served


def baseline_of(cli):
    [baseline] = cli.json("agent production bot")["baselines"]
    return baseline


@pytest.mark.slow
def test_a_killed_measurement_is_resumed_without_drawing_again_what_it_had(cli):
    reached, released = threading.Event(), threading.Event()

    def holds_a_fourth_draw(request):
        if request.json["input"] == SURE and agent.draws[SURE] == 3 and not reached.is_set():
            reached.set()
            released.wait(PATIENCE)
            return {"output": "too late"}
        return agent(request)

    with varying(8, 0.7) as agent:
        agent.server.respond = holds_a_fourth_draw
        cli("eval run --watch --agent-label v1 --concurrency 1", write_suite(agent.suite()))
        with start("agent promote bot --version 1 --yes") as command:
            until(reached.is_set)
            command.kill()
        released.set()

        stopped = baseline_of(cli)
        assert (stopped["measured"], stopped["measuring"], stopped["draws"]) == (False, False, 1)
        assert stopped["why_unmeasured"]
        assert cli("eval resume --watch", stopped["measurement_id"]).code == 0

    done = baseline_of(cli)
    assert (done["measured"], done["draws"], set(agent.draws.values())) == (True, 5, {5})


@pytest.fixture
def judged(cli, model):
    """Four cases, each of whose draws costs a dollar to judge."""
    cli("org prices set anthropic/judge --input 50000 --output 100000")
    with varying(4, 0.6) as agent:
        write_suite(agent.suite(rubric=RUBRIC, evaluators=[{"type": "regex", "value": "."}]))
        agent.server.respond = lambda request: {"output": f"{agent(request)} {agent.draws.total()}"}
        yield agent


def test_a_promotion_shows_what_measuring_costs_and_stops_it_at_the_budget(cli, model, judged):
    cli("eval run suite.json --watch --agent-label v1 --concurrency 1")

    promoted = cli("agent promote bot --version 1 --yes --budget 6")

    assert (promoted.code, len(model.calls)) == (0, 4 + 6)
    assert "$16" in promoted.out
    stopped = baseline_of(cli)
    assert (stopped["measured"], "budget" in stopped["why_unmeasured"]) == (False, True)
    assert cli("eval resume --watch --budget 20", stopped["measurement_id"]).code == 0
    assert (baseline_of(cli)["measured"], len(model.calls), set(judged.draws.values())) == (True, 20, {5})


def test_a_measurement_that_its_budget_stopped_exports_nothing_until_it_is_resumed(cli, model, judged):
    stopped = cli.json("eval baseline suite.json --export baseline.json --concurrency 1 --budget 10", code=3)
    assert (len(model.calls), Path("baseline.json").exists()) == (10, False)

    assert cli("eval resume --watch --budget 20 --export baseline.json", stopped["id"]).code == 0
    check = cli.json("eval run suite.json --watch --baseline baseline.json")["baseline"]
    assert {row["before_repeats"] for row in check["cases"]} == {"ppppp"}


@pytest.fixture(params=["embedded", "attached"])
def checkout(request, yard, cli, monkeypatch, tmp_path):
    """A Python agent in a git repository, which is the current folder. Gives its commit's label."""
    (tmp_path / "repository").mkdir()
    monkeypatch.chdir("repository")
    python_suite("a", "b")
    commit_all()
    label = f"git-{git('rev-parse', '--short=12', 'HEAD')}"
    if request.param == "embedded":
        yield label
        return
    with served(yard.services) as url:
        monkeypatch.setenv("EVALYARD_URL", url)
        monkeypatch.setenv("EVALYARD_API_KEY", yard.create_key(name="ada", person=True).key)
        monkeypatch.setenv("EVALYARD_HOME", str(tmp_path / "laptop"))
        yield label


def edit_the_agent():
    Path("bot.py").write_text(Path("bot.py").read_text().replace('"output": "yes",', '"output": "no",'))


@pytest.mark.slow
def test_local_code_is_labelled_from_git_and_measured_where_it_is(cli, checkout):
    first, again = (cli.json("eval run s.json --watch") for _ in range(2))
    assert {(run["agent_version"], run["agent_label"]) for run in (first, again)} == {(1, checkout)}
    assert cli("agent promote bot --version 1 --yes").code == 0
    assert (baseline_of(cli)["measured"], len(calls())) == (True, 4)  # Two draws that agree are enough.

    assert cli("eval baseline s --agent-version 1 --export baseline.json").code == 0
    assert (baseline_of(cli)["measured"], len(calls())) == (True, 8)

    edit_the_agent()
    edited = cli.json("eval run s.json --watch --baseline baseline.json", code=1)
    assert (edited["agent_version"], edited["agent_label"].partition("+")[:2]) == (2, (checkout, "+"))
    assert cli.json("agent gate bot --version 2", code=1)["suites"][0]["regressions"] == ["a", "b"]


def test_a_promotion_calls_local_code_to_measure_it(cli, checkout):
    cli("eval run s.json --watch")
    assert cli("agent promote bot --version 1 --yes").code == 0
    assert (baseline_of(cli)["measured"], len(calls())) == (True, 4)


def test_code_that_was_edited_since_its_run_is_not_called_as_that_version(cli, checkout):
    cli("eval run s.json --watch")
    edit_the_agent()

    for command in ("eval run s --watch", "eval baseline s"):
        refused = cli(command, "--agent-version", 1)
        assert (refused.code, f"its code was {checkout}" in refused.err) == (2, True)
    promoted = cli("agent promote bot --version 1 --yes")
    assert (promoted.code, baseline_of(cli)["measured"], len(calls())) == (0, False, 2)
    assert f"its code was {checkout}" in promoted.out


@pytest.mark.slow
def test_a_given_label_lasts_until_the_checkout_changes_and_a_report_is_no_change(cli, checkout):
    cli("eval run s.json --watch --agent-label red --junit junit.xml")
    assert cli.json("eval run s.json --watch")["agent_label"] == "red"

    Path("helper.py").touch()
    assert cli.json("eval run s.json --watch")["agent_label"].startswith(f"{checkout}+")
