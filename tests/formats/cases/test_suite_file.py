"""Suite and agent files, and the files that they name."""

import json
from pathlib import Path

import pytest

from evalyard.core.errors import InvalidInput
from evalyard.formats.cases.suite_file import inline_script_files, load_agent, load_suite
from tests.support.cli import write_suite
from tests.support.yard import recorded_suite

ONE_CASE = "cases: [{name: a, input: hi}]"
RECORDED = f"agent: {{key: r, kind: recorded, outputs: out.yaml}}\n{ONE_CASE}"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(suite, others=None):
        for name, text in {"suite.yaml": f"slug: s\n{suite}", **(others or {})}.items():
            path = Path("evals", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return load_suite(Path("evals/suite.yaml"))

    return load


def test_a_builders_brief_keeps_its_numbers_and_booleans(load):
    (case,) = load("cases: [{name: a, input: {artifact_kind: app, tabs: 3, dark: false, code: '3'}}]").cases
    assert json.loads(case.input) == {"artifact_kind": "app", "tabs": 3, "dark": False, "code": "3"}


def test_each_field_gets_the_type_that_it_wants(load):
    suite = load("""
pass_threshold: 4.50
agent: {key: h, kind: http, url: "http://127.0.0.1/", label: 1.10, body: {q: $input, n: 2, stream: false, id: "7"}}
cases:
  - name: 007
    input: 12:30
    expected: True
    evaluators:
      - {type: equals, value: 1.10, ignore_case: yes}
      - {type: max_length, value: 30}
      - {type: json_schema, value: {maxItems: 2, uniqueItems: true}}
""")
    (case,) = suite.cases
    assert (case.name, case.input, case.expected, suite.agent.label) == ("007", "12:30", "True", "1.10")
    assert type(case.expected) is str
    assert (suite.pass_threshold, case.evaluators[0].ignore_case) == (4.5, True)
    assert json.dumps([one.value for one in case.evaluators]) == '["1.10", 30, {"maxItems": 2, "uniqueItems": true}]'
    assert json.dumps(suite.agent.body) == '{"q": "$input", "n": 2, "stream": false, "id": "7"}'


@pytest.mark.parametrize(("name", "shape"), [("c.jsonl", "%s"), ("c.json", "[%s]"), ("c.yaml", "cases: [%s]")])
def test_a_path_is_relative_to_the_file_that_names_it(load, name, shape):
    case = '{"name": "a", "input": "hi", "expected": 30, "evaluators": [{"type": "script", "file": "gate.js"}]}'
    suite = load(
        f"defaults: {{evaluators: [{{type: script, file: gate.js}}]}}\ncases: data/{name}",
        {f"data/{name}": shape % case, "gate.js": "outer", "data/gate.js": "inner"},
    )
    assert (suite.defaults.evaluators[0].script, suite.cases[0].evaluators[0].script) == ("outer", "inner")
    assert suite.cases[0].expected == "30"


@pytest.mark.parametrize("outputs", ["{a: 1.0, 2: ''}", "[{name: a, output: 1.0}, {case: 2, output: '', ms: 3}]"])
def test_recorded_outputs_come_from_a_mapping_or_rows(load, outputs):
    assert load(RECORDED, {"out.yaml": outputs}).agent.outputs == {"a": "1.0", "2": ""}


@pytest.mark.parametrize(("field", "folder"), [("", "evals"), (", cwd: ../app", "app")])
def test_a_command_runs_in_an_absolute_folder(load, tmp_path, field, folder):
    agent = f"{{key: c, kind: command, argv: [bot, 1.0]{field}}}"
    suite = load(f"agent: {agent}\n{ONE_CASE}", {"agent.yaml": agent})
    assert (suite.agent.cwd, suite.agent.argv) == (str(tmp_path.resolve() / folder), ["bot", "1.0"])
    assert load_agent(Path("evals/agent.yaml")) == suite.agent


@pytest.mark.parametrize(
    ("suite", "others", "problem"),
    [
        ("", {}, "suite.yaml: cases: there are none"),
        ("cases: c.json", {"c.json": "[]"}, "c.json: cases: there are none"),
        ("cases: c.yaml", {"c.yaml": "- {name: a, input: hi, rubrik: x}"}, "c.yaml: row 1: nothing uses 'rubrik'"),
        ("cases: c.yaml", {"c.yaml": f"defaults: {{}}\n{ONE_CASE}"}, "c.yaml: only `cases` is read, so 'defaults'"),
        (
            "cases: [{name: a, input: hi, rubric: [{criterion: c, weight: true}]}]",
            {},
            "suite.yaml: cases['a'].rubric[0].weight: should be a valid number",
        ),
        (
            "cases: [{name: a, input: hi, evaluators: [{type: script, file: gone.js}]}]",
            {},
            "suite.yaml: cases['a'].evaluators[0].file: evals/gone.js: cannot be read",
        ),
        (
            f"defaults: {{evaluators: [{{type: script, file: a.js, script: b}}]}}\n{ONE_CASE}",
            {},
            "defaults.evaluators[0].file: cannot be combined",
        ),
        (
            RECORDED,
            {"out.yaml": "[{name: a, output: x}, {name: a, output: y}]"},
            "out.yaml: row 2: the case 'a' already",
        ),
        (RECORDED, {"out.yaml": "a:"}, "out.yaml: outputs.a: should be a valid string"),
    ],
)
def test_an_error_names_the_file_case_and_field(load, suite, others, problem):
    with pytest.raises(InvalidInput) as refusal:
        load(suite, others)
    assert problem in refusal.value.message


def test_an_agent_file_names_its_fault(tmp_path):
    (tmp_path / "agent.json").write_text('{"key": "h", "kind": "http"}')
    with pytest.raises(InvalidInput, match=r"agent\.json: url: required"):
        load_agent(tmp_path / "agent.json")


def test_evaluators_from_flags_can_name_a_script_file(tmp_path):
    (tmp_path / "gate.js").write_text("code")
    given = [{"type": "script", "file": "gate.js"}, "malformed"]
    assert inline_script_files(given, tmp_path) == [{"type": "script", "script": "code"}, "malformed"]


def test_a_key_left_blank_is_absent(tmp_path):
    (tmp_path / "s.yaml").write_text("slug: s\ndescription:\ndefaults:\ncases: [{name: a, input: b, expected: c}]")
    assert load_suite(tmp_path / "s.yaml").description == ""


def test_running_or_storing_a_suite_says_what_its_case_file_sends(cli):
    row = {"inputs": {"question": "Capital?", "gt": "Paris"}, "outputs": {"answer": "Paris"}, "name": "a"}
    Path("rows.json").write_text(json.dumps([row]))
    Path("plain.csv").write_text("name,input,expected\na,Capital?,Paris\n")
    suite = recorded_suite({"a": "Paris"})
    for command in ("eval run --watch --junit out.xml", "eval apply"):
        assert cli(command, write_suite(suite | {"cases": "rows.json"})).err.count("as vars: 'inputs.gt'") == 1
    for cases in ({"file": "rows.json", "ignore": ["inputs.gt"]}, "plain.csv"):
        ran = cli("eval run --watch", write_suite(suite | {"cases": cases}))
        assert (ran.code, "vars" in ran.err, "input from" in ran.err) == (0, False, cases != "plain.csv")
