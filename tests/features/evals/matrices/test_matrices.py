"""A matrix runs each cell, ranks them, and changes no version until one is picked."""

import csv
import threading
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from evalyard.api import Evalyard
from evalyard.core.errors import InvalidInput, NotFound
from evalyard.features.evals.matrices.starting import MatrixRequest
from evalyard.surfaces.triggers.schedule import handle_schedule
from tests.support.automation import settle
from tests.support.cli import write_suite
from tests.support.server import served
from tests.support.visitor import Visitor
from tests.support.yard import recorded_suite

AXES = {"model": ["anthropic/small", "anthropic/big"], "instructions": ["Be <b>brief</b>.", "Quote | the FAQ."]}


def suite(cases=12, **fields):
    agent = {"key": "faq", "kind": "prompt", "model": "anthropic/small", "instructions": "Old."}
    return recorded_suite(dict.fromkeys(f"c{at}" for at in range(cases))) | {"agent": agent, "matrix": AXES, **fields}


@pytest.fixture(autouse=True)
def only_the_big_one_quoting_passes(model):
    model.script = lambda call: "yes" if "big" in call.model and "Quote" in call.system else "no"


def test_one_command_gives_every_cell_a_winner_and_each_report(cli, yard):
    for name, price in (("small", 1), ("big", 20)):
        yard.set_model_price(model=f"anthropic/{name}", input_usd=price, output_usd=price)
    found = cli.json(
        "eval run --watch --html m.html --junit m.xml --csv m.csv --markdown m.md", write_suite(suite()), code=1
    )
    cells = found["cells"]
    assert [list(one["values"].values()) for one in cells] == [
        [a, b] for a in AXES["model"] for b in AXES["instructions"]
    ]
    assert [(one["standing"], one["run"]["pass_rate"], len(one["run"]["results"])) for one in cells] == [
        *[("worse", 0, 12)] * 3,
        ("best", 1, 12),
    ]
    assert (found["winner"], cells[2]["agent_cost_usd"]) == ("D", pytest.approx(20 * cells[0]["agent_cost_usd"]))
    page = Path("m.html").read_text()
    assert ("<b>brief" in page, page.count("D · Pass"), page.count("<circle")) == (False, 12, 4)
    assert [one.get("failures") for one in ElementTree.parse("m.xml").getroot()] == ["12", "12", "12", "0"]
    assert [row["cell"] for row in csv.DictReader(Path("m.csv").read_text("utf-8-sig").splitlines())][::12] == list(
        "ABCD"
    )
    assert r"`Quote \| the FAQ.`" in Path("m.md").read_text()
    assert "D is the best" in cli("eval matrix", cells[1]["run"]["id"]).out


def test_no_version_changes_until_a_cell_is_picked_and_nothing_is_scheduled(cli, yard):
    cells = cli.json("eval run --watch", write_suite(suite(2)), code=1)["cells"]
    cli("eval run --watch", write_suite(suite(2, agent=suite()["agent"] | {"instructions": "Edited."})))
    handle_schedule(yard.services, {"schedule": "daily", "time": yard.services.clock().isoformat()})
    settle(yard)
    assert [one.definition.instructions for one in yard.get_agent(agent_key="faq").versions] == ["Old."]
    assert [(run.agent, run.full) for run in yard.list_eval_runs().runs] == [(None, False)] * 8
    assert [cli.json("eval pick", cells[3]["run"]["id"])["version"] for _ in range(2)] == [2, 2]
    assert yard.run("support").passed
    assert not yard.results(yard.rescore_eval_run(run_id=cells[3]["run"]["id"]).id).full


def test_few_cases_declare_no_winner(cli):
    found = cli.json("eval run --watch", write_suite(suite(5)), code=1)
    assert (found["winner"], [one["standing"] for one in found["cells"]]) == (None, ["tied", "tied", "tied", "best"])


def test_the_cells_share_one_budget_and_a_resume_carries_on(cli, yard, model):
    for name in AXES["model"]:
        yard.set_model_price(model=name, input_usd=1_000, output_usd=1_000)
    each = yard.run(suite(4, matrix=None)).estimated_cost_usd
    model.calls.clear()
    found = cli.json(f"eval run --watch --concurrency 1 --budget {1.45 * each}", write_suite(suite(4)), code=1)
    assert [one["run"] and one["run"]["status"] for one in found["cells"]] == ["finished", "abandoned", None, None]
    assert len(model.calls) == 6
    yard.resume_eval_run(run_id=found["cells"][1]["run"]["id"], budget_usd=10 * each)
    settle(yard)
    assert (yard.get_eval_matrix(run_id=found["matrix_id"]).status, len(model.calls)) == ("finished", 16)


def test_cells_at_one_address_keep_to_the_concurrency_and_supersede_nothing(yard, agent):
    inside, most = threading.Semaphore(2), []

    def respond(request):
        most.append(inside.acquire(blocking=False))
        time.sleep(0.01)
        inside.release()
        return {"output": request.json["mode"]}

    agent.respond = respond
    bot = {"key": "bot", "kind": "http", "url": agent.url, "body": {"q": "$input", "mode": "yes"}, "output": "output"}
    yard.apply_eval_suite(**suite(4, agent=bot, matrix=None))
    started = yard.run_eval_matrix(suite_slug="support", matrix={"body.mode": ["yes", "no", "yes!"]}, concurrency=2)
    settle(yard)
    assert [one.run.pass_rate for one in yard.get_eval_matrix(run_id=started.matrix_id).cells] == [1, 0, 1]
    assert most == [True] * 12
    assert not yard.run("support").superseded


def test_a_file_may_list_agents_and_name_files_and_leave_out_what_cells_give(cli, yard):
    Path("a.json").write_text('{"c0": "yes"}')
    Path("b.json").write_text('{"c0": 4}')
    head = "slug: s\ncases: [{name: c0, input: Hi, expected: 4}]\n"
    Path("files.yaml").write_text(head + "agent: {key: r, kind: recorded}\nmatrix: {outputs: [a.json, b.json]}")
    assert [one["run"]["pass_rate"] for one in cli.json("eval run files.yaml --watch", code=1)["cells"]] == [0, 1]
    Path("list.yaml").write_text(
        head + "matrix: [r, {key: p, kind: prompt, model: anthropic/small, instructions: 1984}]"
    )
    assert [one["values"] for one in cli.json("eval run list.yaml --watch", code=1)["cells"]] == [
        {"agent": "r"},
        {"agent": "p"},
    ]
    with pytest.raises(NotFound):
        yard.get_agent(agent_key="p")


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        ({"modle": ["a"]}, "modle"),
        ({"model": ["anthropic/small", "nowhere/big"]}, "cell B"),
        ({"instructions": ["a", "a"]}, "same value twice"),
        ({"instructions": list(map(str, range(9))), "max_tokens": list(range(1, 9))}, "72 cells"),
        ({"instructions": "a"}, "matrix.instructions"),
    ],
)
def test_a_bad_matrix_is_refused_before_any_call(cli, model, matrix, cause):
    ran = cli("eval run --watch", write_suite(suite(matrix=matrix)))
    assert (ran.code, cause in ran.err, model.calls) == (2, True, []), ran.err


def test_a_cell_that_could_not_be_checked_is_not_ranked_and_leaves_no_winner(cli, model):
    broken = {"key": "r", "kind": "recorded", "outputs": {"other": "yes"}}
    good = suite()["agent"] | {"model": "anthropic/big", "instructions": "Quote"}
    found = cli.json("eval run --watch", write_suite(suite(matrix=[broken, good])), code=3)
    assert (found["winner"], [one["standing"] for one in found["cells"]]) == (None, ["unranked", "best"])


@pytest.mark.parametrize(
    ("leader", "other", "winner"),
    [
        ("y" * 8 + "-" * 7, "n" * 8 + "y" * 7, None),
        ("y" * 8 + "n" * 7, "n" * 8 + "-" * 7, None),
        ("y" * 9, "n" * 8 + "-", "A"),
    ],
)
def test_a_winner_must_hold_however_the_errors_had_gone(yard, leader, other, winner):
    said = {"y": "yes", "n": "no"}
    outputs = [{f"c{at}": said[one] for at, one in enumerate(cell) if one in said} for cell in (leader, other)]
    yard.apply_eval_suite(**suite(len(leader), agent=recorded_suite(outputs[0])["agent"], matrix=None))
    started = yard.run_eval_matrix(suite_slug="support", matrix={"outputs": outputs})
    settle(yard)
    found = yard.get_eval_matrix(run_id=started.matrix_id)
    assert (found.winner, found.cells[0].standing) == (winner, "best")


def test_compare_ranks_any_number_of_runs_with_their_cost_and_latency(cli, yard):
    yard.set_model_price(model="anthropic/small", input_usd=1, output_usd=1)
    ids = [yard.run(suite(2, matrix=None, agent=suite()["agent"] | {"instructions": text})).id for text in "abc"]
    table = cli("eval compare", *ids)
    assert (table.code, table.out.count("$0.0") >= 3, table.out.count(" ms"), "faq v3" in table.out) == (
        1,
        True,
        3,
        True,
    )
    assert all(word in cli("eval compare", *ids[:2]).out for word in ("Cost", "Latency"))


def test_compare_exits_by_the_worst_of_many_runs_as_a_matrix_does(cli, yard):
    agents = [recorded_suite(said)["agent"] for said in ({"c0": "yes", "c1": "no"}, {"c0": "yes"})]
    agents.append(recorded_suite({"c0": "yes", "c1": "yes"})["agent"])
    failed, errored, passed = (yard.run(suite(2, matrix=None, agent=agent)).id for agent in agents)
    thirds = [yard.run("support").id, failed, errored, yard.run("support", pass_threshold=5).id]
    again = yard.run("support").id
    assert [cli("eval compare", passed, again, third).code for third in thirds] == [0, 1, 3, 3]


def test_a_matrix_offers_no_baseline():
    assert [name for name in MatrixRequest.model_fields if "baseline" in name] == []


def test_python_runs_a_matrix_of_functions():
    def polite(text):
        return "yes"

    def curt(text):
        return "no"

    definition = {name: value for name, value in suite(2, matrix=[polite, curt]).items() if name != "agent"}
    with Evalyard() as yard:
        with pytest.raises(InvalidInput, match="run_matrix"):
            yard.run(definition)
        found = yard.run_matrix(definition)
    assert [(one.values["agent"], one.run.pass_rate) for one in found.cells] == [
        ("support polite", 1),
        ("support curt", 0),
    ]


def test_the_dashboard_filters_to_disagreements_and_a_matrix_is_deleted_whole(yard):
    outputs = [{"same": "yes", "differs": said} for said in ("yes <i>", "no")]
    yard.apply_eval_suite(**recorded_suite(outputs[0]))
    first = yard.run_eval_matrix(suite_slug="support", matrix={"outputs": outputs}).matrix_id
    settle(yard)
    second = yard.get_eval_matrix(run_id=first).cells[1].run.id
    with served(yard.services) as url:
        person = Visitor(url, yard.create_key(name="me", person=True).key)
        page = person.text(f"/runs/{second}/matrix")
        assert ("<h3>differs" in page, "<h3>same" in page, "<i>" in page) == (True, False, False)
        assert "<h3>same" in person.text(f"/compare/many?{first}=1&{second}=1&cases=all")
        assert all("/matrix" in person.text(path) for path in ("/runs", f"/runs/{first}", "/suites/support"))
        assert person.submit(f"/runs/{second}/pick").status == 303
    assert yard.delete_eval_run(run_id=second).counts == {"run": 2}
    assert not yard.run("support").passed
