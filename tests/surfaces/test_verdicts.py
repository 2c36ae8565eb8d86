"""A comparison's verdict, `critical` and `min_pass_rate` read the same in the CLI, reports and the dashboard."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from evalyard.features.chat.blocks import links_to
from evalyard.formats.reports.wording import progress
from tests.support.cli import write_suite
from tests.support.releases import answers
from tests.support.server import served
from tests.support.varying import Scripted
from tests.support.visitor import Visitor
from tests.support.yard import recorded_suite

REPORTS = "--junit r.xml --markdown r.md --html r.html"


@pytest.fixture
def page(yard):
    with served(yard.services) as url:
        yield Visitor(url, yard.create_key(name="reviewer", person=True).key).text


@pytest.fixture
def agent(cli):
    """In production, and measured into base.json. Its case c11 varies."""
    with Scripted(12) as scripted:
        scripted.script(c11="pfppppfp")
        cli("eval run --watch --agent-label one", write_suite(scripted.suite()))
        assert cli("agent promote bot --version 1 --yes").code == 0
        assert cli("eval baseline support --export base.json").code == 0
        yield scripted


def against_the_baseline(cli, suite="support"):
    return cli(f"eval run {suite} --watch --agent-label two --baseline base.json {REPORTS}")


def junit():
    """The cases that are not plain passes."""
    cases = ElementTree.parse("r.xml").iter("testcase")
    return {case.get("name"): part.tag for case in cases for part in case if not part.tag.startswith("system")}


def everywhere(ran, page):
    return [ran.out, Path("r.md").read_text(), Path("r.html").read_text(), page("/compare")]


def test_noise_is_called_noise(cli, yard, agent, page):
    agent.script(c0="fp")
    ran = against_the_baseline(cli)
    assert (ran.code, junit()) == (0, {"c0": "failure"})
    assert 'message="Noise (5 of 5 before, 1 of 2 now). ' in Path("r.xml").read_text()
    for text in everywhere(ran, page):
        assert "no case regressed, 1 case failed by chance" in text
        assert text.count("5 of 5 before, 1 of 2 now") == text.count("could be missed") == 1
    assert "FAILED" not in ran.out
    assert "notice stack tight good" in page("/compare")
    assert "12, to tell a regression from noise" in page(f"/runs/{yard.list_eval_runs().runs[0].id}")


def test_a_broken_case_is_named_with_its_record_beside_the_noise(cli, yard, agent, page):
    agent.script(c0="fp", c1="f")
    ran = against_the_baseline(cli)
    assert (ran.code, junit()) == (1, {"c0": "failure", "c1": "failure"})
    assert all("1 case regressed" in text and "5 of 5 before, 0 of " in text for text in everywhere(ran, page))
    assert ran.out.index("FAIL   c1") < ran.out.index("FAIL   c0")
    link, case = links_to(yard.compare_eval_runs())
    assert (link.outcome, link.reason, case.case) == ("fail", "1 case regressed", "c1")


def test_no_case_of_a_broad_fall_is_called_noise(cli, agent, page):
    agent.script("fp", c10="p", c11="p")
    ran = against_the_baseline(cli)
    assert (ran.code, set(junit().values()), "(against the baseline)" in junit()) == (1, {"failure"}, True)
    for text in everywhere(ran, page):
        assert (text.lower().count("the pass rate fell") in (1, 2), "part of the fall" in text.lower()) == (True, True)
        assert "by chance" not in text


@pytest.mark.parametrize(
    ("later", "reason"),
    [
        (recorded_suite({"a": "yes"}), "lacks the case '@team'"),
        (recorded_suite({"a": "yes", "@team": "yes"}, pass_threshold=1), "threshold was 3.5"),
    ],
)
def test_where_nobody_can_tell_the_reports_are_not_green(cli, later, reason):
    cli("eval run --watch --export base.json", write_suite(recorded_suite({"a": "yes", "@team": "no"})))
    ran = against_the_baseline(cli, write_suite(later))
    assert (ran.code, junit()) == (3, {"(against the baseline)": "error"})
    heading, _, rest = Path("r.md").read_text().partition("\n")
    assert heading.endswith("Cannot tell against the baseline")
    assert all(reason in text and "fixed" not in text.lower() for text in (ran.out, rest))


def test_a_run_that_meets_min_pass_rate_passes_and_one_under_it_does_not(cli, yard, page):
    suite = write_suite(recorded_suite(answers("abc", "d"), min_pass_rate=0.75))
    ran = cli(f"eval run --watch --export base.json {REPORTS}", suite)
    assert (ran.code, junit()) == (0, {"d": "failure"})
    shown = page(f"/runs/{yard.list_eval_runs().runs[0].id}")
    assert all("a pass rate of 75%, which it met" in text for text in (ran.out, Path("r.md").read_text(), shown))
    assert "Met its 75% minimum" in page("/suites")

    cli("eval update support --min-pass-rate 0.9")
    ran = against_the_baseline(cli)
    assert (ran.code, junit(), "which it missed" in ran.out) == (1, {"d": "failure"}, True)


def test_a_critical_failure_fails_a_run_that_meets_min_pass_rate(cli, yard, page):
    cli("eval run --watch --export base.json", write_suite(recorded_suite(answers("ab", "cd"), min_pass_rate=0.5)))
    cli("eval case update support d --critical")
    ran = cli(f"eval run support --watch {REPORTS}")
    assert (ran.code, junit()["d"], "1 critical case failed" in ran.out) == (1, "failure", True)
    assert "1 critical case failed" in page(f"/runs/{yard.list_eval_runs().runs[0].id}")
    ran = against_the_baseline(cli)
    assert (ran.code, junit()["d"], "critical failure" in ran.out) == (1, "failure", True)


def test_critical_and_min_pass_rate_are_set_shown_exported_and_cleared(cli, page):
    cli("eval apply", write_suite(recorded_suite({"a": "yes"})))
    Path("cases.csv").write_text("name,input,expected,Critical\nb,b?,yes,TRUE\nc,c?,yes,\nd,d?,yes,false\n")
    assert cli("eval import support cases.csv").code == 0
    cli("eval case add support --name e --input e? --expected yes --critical")
    cli("eval update support --min-pass-rate 0.8")
    exported = cli.json("eval export support")
    assert exported["min_pass_rate"] == 0.8
    assert [case["name"] for case in exported["cases"] if case.get("critical")] == ["b", "e"]
    shown = cli("eval suite support").out
    assert (shown.count("critical"), "a pass rate of 80%" in shown) == (2, True)
    assert page("/suites/support/cases").count(">Critical<") == 2
    assert all("80%" in page(f"/suites/support{tab}") for tab in ("", "/revisions"))

    assert cli("eval update support --min-pass-rate 80").code == 2
    cli("eval update support --clear-min-pass-rate")
    for name in "be":
        cli(f"eval case update support {name} --no-critical")
    assert [word for word in ("critical", "min_pass_rate") if word in cli("eval export support").out] == []


def test_a_measurement_says_that_it_is_one(cli, agent, page):
    run_id = json.loads(Path("base.json").read_text())["run"]["id"]
    shown = page(f"/runs/{run_id}")
    assert ("measures a baseline of version 1" in shown, "the gate does not count it" in shown) == (True, False)
    assert "to measure the baseline" in cli("eval results", run_id).out


def test_progress_says_when_a_run_is_rechecking(yard, agent, page):
    answer, seen = agent.respond, []

    def watched(request):
        if (now := yard.list_eval_runs().runs[0]).drawing_again:
            seen.append((progress(now), page(f"/runs/{now.id}/progress")))
        return answer(request)

    agent.script(c0="fp")
    agent.respond = watched
    yard.run("support", agent_label="two")
    line, shown = seen[0]
    assert line == "11 passed, 1 failed, 0 errored of 12; rechecking 12 cases"
    assert "Rechecking 12 cases." in shown
