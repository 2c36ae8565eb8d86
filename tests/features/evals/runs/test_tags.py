"""Running, filtering and counting by a case's metadata."""

import pytest

from evalyard.core.errors import InvalidInput
from tests.support.cli import write_suite
from tests.support.yard import recorded_suite

TAGS = {
    "a": {"topic": "refunds", "lang": ["en", "de"], "note": "x" * 200},
    "b": {"topic": "refunds", "lang": "de"},
    "c": {"topic": "shipping", "lang": "en"},
    "d": None,
}
SUITE = recorded_suite({"a": "yes", "b": "no", "c": "yes", "d": "yes"})
SUITE["cases"] = [case | {"metadata": TAGS[case["name"]]} for case in SUITE["cases"]]


@pytest.mark.parametrize(
    ("tags", "names"),
    [
        (["topic=refunds"], "ab"),
        (["topic=refunds", "lang=en"], "a"),
        (["topic=refunds", "topic = shipping"], "abc"),
        (["note"], "a"),
    ],
)
def test_a_run_of_some_tags_is_a_partial_run_of_their_cases(yard, tags, names):
    run = yard.run(SUITE, tags=tags)
    assert (run.selected_cases, run.full) == (list(names), False)


def test_the_totals_are_broken_down_and_results_filtered(yard):
    run = yard.run(SUITE)
    rates = {
        key: {value: (one.passed, one.total) for value, one in values.items()} for key, values in run.by_tag.items()
    }
    assert rates == {"topic": {"refunds": (1, 2), "shipping": (1, 1)}, "lang": {"de": (1, 2), "en": (2, 2)}}
    assert [one.case for one in yard.get_eval_run(run_id=run.id, tag="lang=de", status="pass").results] == ["a"]
    with pytest.raises(InvalidInput, match=r"tagged topic=refund\. Its cases have topic=refunds"):
        yard.run("support", tags=["topic=refund"])


def test_the_command_line_takes_tags_and_prints_the_lowest_rates_first(cli):
    write_suite(SUITE)
    assert "refunds: 50% (1 of 2); shipping: 100% (1 of 1)" in cli("eval run suite.json --watch").out
    assert cli("eval run support --watch --tag lang=en").code == 0
