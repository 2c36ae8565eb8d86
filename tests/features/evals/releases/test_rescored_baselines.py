"""Verdicts made under earlier rules or another judge prompt are never set against today's."""

import shlex
from contextlib import contextmanager
from unittest.mock import patch

import pytest

from evalyard.api import Evalyard
from evalyard.features.evals.scoring import versions
from evalyard.features.evals.suites.cases import Case
from tests.features.builders import RUBRIC, http_suite
from tests.support.cli import write_suite
from tests.support.loopback import Response
from tests.support.model_server import verdict
from tests.support.releases import gate, promote, refusal, rescore, says

SHORT = [{"type": "max_length", "value": 99}]


@contextmanager
def earlier_rules():
    """Under which any other check kept `expected` from being compared."""
    with patch.object(versions, "CHECK_RULES", 1), patch.object(Case, "may_compare_expected", False):
        yield


@contextmanager
def earlier_prompt():
    with patch.object(versions, "JUDGE_PROMPT", versions.JUDGE_PROMPT + 1):
        yield


def recorded(**outputs):
    cases = [{"name": name, "input": name, "expected": "yes", "evaluators": SHORT} for name in "ab"]
    cases.append({"name": "c", "input": "c", "evaluators": SHORT})
    agent = {"key": "bot", "kind": "recorded", "outputs": dict.fromkeys("abc", "yes") | outputs}
    return {"slug": "s", "agent": agent, "cases": cases}


def test_a_run_rescores_every_draw_of_productions_baseline_without_calling_it(yard, agent):
    suite = http_suite(agent, "abc", expected="yes", evaluators=SHORT)
    with earlier_rules():
        says(agent, a="f", c="pf")
        assert yard.run(suite).passed
        promote(yard, 1)
    calls = says(agent, a="f", b="f")
    yard.run("s", agent_label="next")

    [found] = gate(yard).suites
    assert (found.regressions, found.records["b"][:13], calls["a"]) == (["b"], "5 of 5 before", 1)
    assert "other rules for checks, so its stored outputs for 3 cases were rescored" in " ".join(found.overall)
    passes = {row.case: row.before_repeats.count("p") for row in yard.compare_eval_runs().cases}
    assert passes == {"a": 0, "b": 5, "c": 3}
    assert {row.change for row in yard.get_eval_scorecard().checks} <= {None, 0}


def test_another_judge_prompt_rescores_only_judged_cases_and_only_once(yard, agent, model):
    says(agent)
    suite = http_suite(agent, "ab")
    suite["cases"][0]["rubric"] = RUBRIC
    with earlier_prompt():
        yard.run(suite)
        promote(yard, 1)
    model.script, before = lambda call: verdict(call, 1), len(model.calls)

    first = yard.run("s", agent_label="next", no_cache=True)
    assert (gate(yard).allowed, len(model.calls) - before) == (True, 1 + 2)
    assert first.model_usage["anthropic/judge"].input_tokens == 3 * first.judge_usage.input_tokens
    assert "another judge prompt, so its stored outputs for 1 case" in " ".join(gate(yard).suites[0].overall)

    model.script, before = lambda call: verdict(call, 5), len(model.calls)
    yard.run("s", agent_label="later", no_cache=True)
    assert (len(model.calls) - before, gate(yard, 3).suites[0].fixed) == (1, 1)


def test_a_rescoring_that_errs_excuses_nothing_and_is_tried_again(yard, agent, model):
    says(agent)
    with earlier_prompt():
        yard.run(http_suite(agent, "a", rubric=RUBRIC))
        promote(yard, 1)
    says(agent, a="f")
    model.script = lambda call: Response({}, status=400) if "\nyes\n" in call.prompt else verdict(call, 1)
    run = yard.run("s", agent_label="next", no_cache=True)
    assert "which could not be rescored" in " ".join(gate(yard).suites[0].overall)
    assert not gate(yard).allowed

    model.script = lambda call: verdict(call, 1)
    yard.results(yard.resume_eval_run(run_id=run.id).id)
    assert gate(yard).allowed


def test_the_gate_names_the_command_where_no_run_has_rescored(cli, yard):
    with earlier_rules():
        yard.run(recorded(a="no"))
    yard.run(recorded(a="nope"))
    promote(yard, 1)
    assert "scored under other rules for checks, which may affect 2 cases" in refusal(yard)

    cli(refusal(yard).split("`evalyard ")[1].partition("`")[0])
    assert gate(yard).allowed


def test_a_candidate_older_than_the_baseline_must_run_again(yard):
    yard.run(recorded())
    promote(yard, 1)
    with earlier_rules():
        yard.run(recorded(a="no"))
    assert "evalyard run s --agent-version 2" in refusal(yard)
    yard.run("s", agent_version=2)
    assert gate(yard).suites[0].regressions == ["a"]


def test_a_promotion_does_not_pool_earlier_verdicts_with_new_draws(yard, agent):
    says(agent, a="f")
    with earlier_rules():
        yard.run(http_suite(agent, "ab", expected="yes", evaluators=SHORT))
    promote(yard, 1)
    yard.run("s", agent_label="next")
    assert {row.case: row.before_repeats for row in yard.compare_eval_runs().cases} == {"a": "ff", "b": "pp"}


@pytest.mark.parametrize("as_file", [True, False])
def test_a_comparison_cannot_tell_until_its_command_is_run(cli, monkeypatch, tmp_path, as_file):
    with earlier_rules():
        old = cli.json("eval run --watch --export old.json", write_suite(recorded(a="no")))["id"]
    if as_file:
        old = "old.json"
        monkeypatch.setenv("EVALYARD_HOME", str(tmp_path / "ci"))
    new = cli.json("eval run --watch", write_suite(recorded(a="nope")), code=1)["id"]

    unsure = cli.json("eval compare", old, new, code=3)
    assert unsure["counts"] == {"regressed": 0, "fixed": 0, "unchanged": 1, "unknown": 2}
    assert cli("", *shlex.split(unsure["next_step"].partition("evalyard ")[2])).code == 0
    assert cli.json("eval compare", old, new)["counts"]["unchanged"] == 3

    broken = cli.json("eval run --watch --baseline", old, write_suite(recorded(a="no", b="no")), code=1)["baseline"]
    assert [row["case"] for row in broken["cases"] if row["change"] == "regressed"] == ["b"]


def test_the_python_api_rescores_a_file(tmp_path):
    with Evalyard() as evalyard:
        with earlier_rules():
            evalyard.run(recorded(a="no")).write("export", tmp_path / "old.json")
        evalyard.run(recorded(a="nope")).assert_passed(baseline=tmp_path / "old.json")


def test_outputs_sent_with_a_request_never_become_productions(yard):
    with earlier_rules():
        old = yard.run(recorded())
        promote(yard, 1)
    forged = [
        {"name": one.name, "definition": one.definition, "draws": "p", "answers": ['{"output": "no"}']}
        for one in yard.list_eval_run_outcomes(run_id=old.id).cases
    ]
    origin = {"run_id": old.id, "scoring": old.scoring}
    yard.as_(holder="automation").run(recorded(a="no"), baseline=forged, baseline_origin=origin)
    assert gate(yard).suites[0].regressions == ["a"]


def test_a_run_resumed_across_an_upgrade_is_of_neither_kind(yard, agent):
    says(agent, a="f", b="ep")
    with earlier_rules():
        old = yard.run(http_suite(agent, "ab", expected="yes", evaluators=SHORT))
    mixed = yard.results(yard.resume_eval_run(run_id=old.id, retry_errors=True).id)
    again = rescore(yard, mixed)
    assert (mixed.passed, again.passed) == (True, False)
    assert yard.compare_eval_runs(before=again.id, after=mixed.id).outcome == "error"
