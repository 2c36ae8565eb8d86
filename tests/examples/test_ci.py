"""The pytest example, the GitHub Action's script and the example workflow."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.cli import write_suite
from tests.support.seeded_agent import SURE, varying
from tests.support.yard import recorded_suite

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = ACTION["runs"]["steps"]


def act(folder, **inputs):
    """Runs the action's last step as the runner would, with this environment standing in for the installed one."""
    values = {name: one.get("default") for name, one in ACTION["inputs"].items()} | inputs
    by_expression = {f"${{{{ inputs.{name} }}}}": value for name, value in values.items()}
    env = {name: by_expression[expression] for name, expression in STEPS[-1]["env"].items()}
    summary, output = folder / "summary", folder / "output"
    for file in (summary, output):
        file.write_text("")
    if not (folder / "evalyard").exists():
        (folder / "evalyard").symlink_to(sys.prefix)
    env |= {"RUNNER_TEMP": folder, "GITHUB_SHA": "a" * 40, "GITHUB_STEP_SUMMARY": summary, "GITHUB_OUTPUT": output}
    argv = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", STEPS[-1]["run"]]
    ran = subprocess.run(argv, env=os.environ | env, capture_output=True, text=True)
    assert output.read_text() == f"exit-code={ran.returncode}\n", ran
    return ran, summary.read_text()


@pytest.mark.slow
def test_the_action_fails_a_regression_and_takes_inputs_as_text(cli, tmp_path):
    cli("eval run --watch --export base.json", write_suite(recorded_suite({"a b": "yes", "c": "yes"})))
    suite = write_suite(recorded_suite({"a b": "no", "c": "no"}), "$(touch ran); x.json")

    ran, summary = act(tmp_path, suite=suite, baseline="base.json", budget="1", arguments="--case=a b\n")

    assert ran.returncode == 1
    assert "1 case regressed" in summary
    assert not Path("ran").exists()
    assert len(list(Path("evalyard-reports").iterdir())) == 5
    run = json.loads(Path("evalyard-reports/run.json").read_text())["run"]
    assert (run["commit_sha"], run["budget_usd"]) == ("a" * 40, 1)
    first, *_, last = ran.stdout.splitlines()
    assert last == f"::{first.removeprefix('::stop-commands::')}::"

    ran, summary = act(tmp_path, suite="absent.yaml")

    assert ran.returncode == 2
    assert "Not checked" in summary
    assert not list(Path("evalyard-reports").iterdir())


@pytest.mark.slow
def test_the_action_allows_noise_and_fails_a_broken_case(cli, tmp_path, monkeypatch):
    with varying() as agent:
        suite = write_suite(agent.suite())
        cli("eval baseline --export measured.json", suite)
        monkeypatch.setenv("EVALYARD_HOME", str(tmp_path / "runner"))

        ran, summary = act(tmp_path, suite=suite, baseline="measured.json")
        assert (ran.returncode, "Noise" in summary) == (0, True)

        agent.broken = {SURE}
        ran, summary = act(tmp_path, suite=suite, baseline="measured.json")
        assert (ran.returncode, "1 case regressed" in summary) == (1, True)


def test_the_action_fails_when_it_cannot_tell_and_says_what_would_settle_it(cli, tmp_path):
    one_draw = str(ROOT / "tests/fixtures/format-1/promoted/baseline.json")
    with varying(16) as agent:
        agent.draws.update(agent.names)
        agent.broken = {SURE}
        ran, summary = act(tmp_path, suite=write_suite(agent.suite()), baseline=one_draw)

    assert (ran.returncode, "too few draws to tell" in summary) == (3, True)
    assert "evalyard eval baseline s --export FILE" in summary


@pytest.mark.slow
def test_the_action_runs_a_matrix_whose_exports_can_be_compared(cli, tmp_path):
    suite = recorded_suite({"a": "yes"}, matrix={"outputs": [{"a": said} for said in ("no", "yes", "never")]})

    ran, summary = act(tmp_path, suite=write_suite(suite))

    assert (ran.returncode, "B passed most" in summary) == (1, True), ran.stdout
    found = cli.json("eval compare", *(f"evalyard-reports/run.{cell}.json" for cell in "BCA"), code=1)
    assert [one["standing"] for one in found["cells"]] == ["best", "tied", "tied"]


def test_no_script_of_the_action_interpolates():
    assert [step["run"] for step in STEPS if "${{" in step.get("run", "")] == []


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_actionlint_accepts_the_workflow_and_the_actions_steps(tmp_path):
    workflows = tmp_path / ".github/workflows"
    workflows.mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    shutil.copy(ROOT / "action.yml", tmp_path)
    example = (ROOT / "examples/ci/workflow.yml").read_text()
    (workflows / "example.yml").write_text(example.replace("OWNER/evalyard@COMMIT", "./"))
    # actionlint reads an action's inputs but not its steps, so they are also given to it as a workflow's.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": STEPS}
    (workflows / "steps.yml").write_text(yaml.dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": job}}))

    ran = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)

    assert ran.returncode == 0, ran.stdout + ran.stderr


@pytest.mark.slow
def test_the_pytest_example_passes():
    argv = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "examples/ci"]
    ran = subprocess.run(argv, cwd=ROOT, capture_output=True, text=True)
    assert "2 passed" in ran.stdout, ran.stdout
