import pytest

from evalyard.core.errors import NotFound
from evalyard.features.evals.releases.decision import decide
from evalyard.features.evals.runs.index import Entry
from tests.support.releases import answers, run, ship
from tests.support.yard import recorded_suite


@pytest.mark.parametrize(
    ("before", "after", "change", "shift"),
    [
        ("p", "f", "regressed", -1),
        ("p", "e", "regressed", -1),
        ("f", "p", "fixed", 1),
        ("f", "f", "unchanged", 0),
        ("e", "p", "unknown", 0),
        ("f", "-", "unknown", 0),
        ("ppp", "fff", "regressed", -1),
        ("ppp", "pff", "regressed", -1),
        ("ppppf", "fp", "unchanged", -1),
        ("ppppf", "p", "unchanged", 0),
        ("ppppf", "f", "unknown", -1),
        ("ppf", "fff", "unchanged", -1),
        ("pff", "ppp", "unchanged", 1),
        ("ppe", "fff", "regressed", -1),
    ],
)
def test_what_became_of_a_case(before, after, change, shift):
    [found] = decide(*([Entry(0, "a", "same", draws, None, [])] for draws in (before, after)), live=True).pairs
    assert (found.change, found.shift) == (change, shift)


def test_the_newest_run_is_compared_with_productions_regressions_first(yard):
    first = ship(yard, "ad", "bc")
    run(yard, "abc", "d")
    found = yard.compare_eval_runs(limit=3)
    assert found.before.id == first.id
    assert [(row.case, row.change) for row in found.cases] == [("d", "regressed"), ("b", "fixed"), ("c", "fixed")]
    assert [row.case for row in yard.compare_eval_runs(cursor=found.next_cursor).cases] == ["a"]
    assert (found.p_value, found.score_difference) == (pytest.approx(1), 1.25)
    assert found.score_difference_interval == (-5, 5)  # The t interval is -6.37 to 8.87.
    detail = yard.compare_eval_case(case_name="d")
    assert (detail.input, [side.results[0].output for side in detail.runs]) == ("d?", ["yes", "no"])


def test_a_run_is_never_its_own_baseline_and_a_named_one_is_met_on_its_own_suite(yard):
    first = ship(yard, "a")
    with pytest.raises(NotFound, match="Name the two runs"):
        yard.compare_eval_runs()
    second = yard.run("support")
    run(yard, "a", slug="other")
    assert yard.compare_eval_runs(before=first.id).after.id == second.id


def test_an_edited_added_or_removed_case_is_unknown(yard):
    ship(yard, "ab")
    suite = recorded_suite(answers(failing="ac"))
    suite["cases"][0]["input"] = "harder"
    yard.run(suite)
    found = yard.compare_eval_runs()
    assert (found.counts.unknown, found.score_difference) == (3, None)
    assert yard.compare_eval_case(case_name="b").after == "absent"


def test_scorecard_and_clusters_have_no_baseline_for_a_check_that_production_never_ran(yard):
    ship(yard, "abc", "d")
    suite = recorded_suite({"a": "yes indeed", "b": "no", "c": "no", "d": "no"})
    suite["cases"][0]["evaluators"].append({"type": "max_length", "value": 3})
    suite["cases"].append({**suite["cases"][1], "name": "unrecorded"})
    yard.run(suite)
    card = yard.get_eval_scorecard()
    assert ({row.kind: row.change for row in card.checks}, card.could_not_run) == (
        {"contains": -0.5, "max_length": None},
        1,
    )
    assert [(one.kind, one.change, one.cases) for one in yard.get_eval_failure_clusters().clusters] == [
        ("contains", 2, ["b", "c", "d"]),
        ("could_not_run", 1, ["unrecorded"]),
        ("max_length", None, ["a"]),
    ]


def test_the_trend_marks_what_changed_and_has_no_score_where_nothing_ran(yard):
    ship(yard, "a", "b")
    yard.run("support")
    yard.run({**recorded_suite({"z": "yes"}), "cases": recorded_suite({"a": ""})["cases"]})
    points = yard.get_eval_trend(suite_slug="support").points
    assert [(point.pass_rate, [mark.kind for mark in point.marks]) for point in points] == [
        (0.5, ["first_run", "promotion"]),
        (0.5, []),
        (None, ["revision", "first_run"]),
    ]
    assert yard.get_eval_trend(suite_slug="support", limit=1).points == points[-1:]


def test_the_overview_gives_each_versions_gate(yard):
    ship(yard, "a", "b")
    run(yard, "b", "a")
    run(yard, "ab")
    found = yard.get_agent_overview(agent_key="bot")
    assert [(one.gate.allowed, one.in_production) for one in found.versions] == [
        (True, False),
        (False, False),
        (False, True),
    ]
    assert [one.agent_version for one in found.runs] == [3, 2, 1]
