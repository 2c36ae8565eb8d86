"""`evalyard migrate`, on configs of our own, with the suites that it writes run for real."""

import json
from pathlib import Path

import pytest
import yaml

from tests.support.loopback import Loopback
from tests.support.model_server import uses, verdict

KEY = "sk-proj-Zx81kQv04LmNb72TtYwEe55RrUu90Ii3"
BASE = {"prompts": ["Describe {{city}}"], "providers": ["openai:chat:small"], "tests": [{"vars": {"city": "Oslo"}}]}


def migrated(cli, code=0, files=None, **config):
    for name, text in (files or {}).items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    Path("trips.yaml").write_text(json.dumps(BASE | config))
    return cli.json("migrate trips.yaml", code=code), yaml.safe_load(Path("suite.yaml").read_text())


def results(cli, code):
    ran = cli.json("eval run suite.yaml --watch", code=code)
    return {one["case"]: one for one in cli.json("eval results", ran.get("run", ran)["id"], code=code)["results"]}


def statuses(cli, code):
    return {name: one["status"] for name, one in results(cli, code).items()}


def one(name, *assertions, **fields):
    return {"description": name, "vars": {"city": "Oslo"}, "assert": list(assertions)} | fields


def test_a_plain_config_is_a_plain_suite_and_the_answer_is_kept_from_the_agent(cli, model):
    model.script = lambda call: verdict(call, 5) if call.schema else "Oslo is in Norway."
    asserts = [{"type": "contains", "value": "{{country}}"}, {"type": "llm-rubric", "value": "Is brief"}]
    _, suite = migrated(cli, tests=[{"vars": {"city": "Oslo", "country": "Norway"}}], defaultTest={"assert": asserts})
    assert suite == {
        "slug": "trips",
        "agent": {"key": "trips", "kind": "prompt", "model": "openai/small", "template": "Describe {{city}}"},
        "cases": [
            {
                "name": "oslo",
                "vars": {"city": "Oslo"},
                "metadata": {"country": "Norway"},
                "rubric": [{"criterion": "Is brief", "required": True}],
                "evaluators": [{"type": "contains", "value": "Norway"}],
            }
        ],
    }
    assert statuses(cli, 0) == {"oslo": "pass"}
    assert model.calls[0].prompt == "Describe Oslo"
    assert "Norway" not in json.dumps(model.calls[0].body)


def test_prompts_and_providers_become_cells(cli, model):
    model.script = lambda call: f"{call.model}: {call.system} {call.prompt}"
    chat = [{"role": "system", "content": "You know {{city}}."}, {"role": "user", "content": "Go on"}]
    prompts = [{"id": "file://two.txt", "label": "short"}, {"id": "file://chat.json", "label": "chat"}]
    providers = ["openai:small", {"id": "anthropic:messages:big", "prompts": ["chat"]}]
    files = {"two.txt": "A {{city}}\n---\nB {{ city | upper }}\n", "chat.json": json.dumps(chat)}
    made, _ = migrated(
        cli, files=files, prompts=prompts, providers=providers, tests=[one("a", {"type": "regex", "value": "."})]
    )
    assert made["cells"] == len(cli.json("eval run suite.yaml --watch")["cells"]) == 4
    assert sorted((call.model, call.system, call.prompt) for call in model.calls) == [
        ("big", "You know Oslo.", "Go on"),
        ("small", "", "A Oslo"),
        ("small", "", "B OSLO"),
        ("small", "You know Oslo.", "Go on"),
    ]


def test_a_product_is_written_as_two_lists(cli):
    _, suite = migrated(cli, prompts=["A {{city}}", "B {{city}}"], providers=["openai:a", "openai:b"])
    assert suite["matrix"] == {"model": ["openai/a", "openai/b"], "template": ["A {{city}}", "B {{city}}"]}


def test_a_loop_in_a_chat_prompt_becomes_history(cli):
    chat = """[{% for turn in past %}{% for role, text in turn %}{"role": "{{role}}", "content": {{ text | dump }}},
    {% endfor %}{% endfor %}{"role": "user", "content": {{ city | dump }}}]"""
    test = {"vars": {"city": 'Say "Oslo"', "past": [{"user": "Hi"}, {"assistant": "Hello"}]}}
    [case] = migrated(cli, files={"chat.json": chat}, prompts=["file://chat.json"], tests=[test])[1]["cases"]
    assert case["input"] == 'Say "Oslo"'
    assert case["history"] == [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]


def test_tests_come_from_files_lists_and_scenarios(cli):
    files = {
        "more/a.csv": 'city,__expected,__metadata:tags[]\n007,icontains:bond,"a,b\\,c"\n',
        "more/b.yaml": "- vars: {city: [Rome, Bern]}\n- vars: {city: 'file://city.txt'}",
        "city.txt": "Lima\n",
    }
    scenarios = [{"config": [{"vars": {"land": "Peru"}}], "tests": [{"vars": {"city": "Cusco, {{land}}"}}]}]
    cases = migrated(cli, files=files, tests="file://more/*", scenarios=scenarios)[1]["cases"]
    assert [case["vars"]["city"] for case in cases] == ["007", "Rome", "Bern", "Lima", "Cusco, Peru"]
    assert cases[0]["metadata"] == {"tags": ["a", "b,c"]}
    assert cases[0]["evaluators"] == [{"type": "contains", "value": "bond", "ignore_case": True}]


ANSWER = '{"city": "Oslo", "sights": ["fjord", "opera"]}'
VERDICTS = [  # An assertion, and a change that makes it fail.
    ({"type": "contains-any", "value": ["x", "fjord"]}, {"value": ["x", "Fjord"]}),
    ({"type": "icontains-all", "value": "OSLO, opera"}, {"value": "OSLO, ski"}),
    ({"type": "not-contains-all", "value": ["Oslo", "ski"]}, {"value": ["Oslo", "opera"]}),
    ({"type": "not-starts-with", "value": "Sure"}, {"value": "{"}),
    ({"type": "regex", "value": r"(?<name>O)slo"}, {"type": "not-regex"}),
    ({"type": "equals", "value": json.loads(ANSWER)}, {"type": "not-equals"}),
    ({"type": "is-json", "value": "file://schema.json"}, {"value": {"type": "array"}}),
    (
        {"type": "contains-json", "value": {"required": ["city"]}, "transform": "`So: ${output}!`"},
        {"transform": "'no'"},
    ),
    (
        {"type": "levenshtein", "value": "Olso", "threshold": 2, "transform": "JSON.parse(output).city"},
        {"threshold": 1},
    ),
    ({"type": "word-count", "value": {"max": 5}}, {"value": 4}),
    ({"type": "javascript", "value": "0.5", "threshold": 0.5}, {"threshold": 0.6}),
    (
        {"type": "javascript", "value": "output.length === context.vars.n", "transform": "JSON.parse(output).sights"},
        {"transform": "[1]"},
    ),
    ({"type": "javascript", "value": "file://has.mjs:has", "config": {"word": "Oslo"}}, {"config": {"word": "Rome"}}),
    ({"type": "python", "value": "context['vars']['n'] == 2 and 'Oslo' in context['prompt']"}, {"type": "not-python"}),
    (
        {"type": "python", "value": "file://my-checks/score.py", "threshold": 0.2, "transform": "JSON.parse(output)"},
        {"threshold": 0.3},
    ),
    ({"type": "assert-set", "assert": [{"type": "is-json"}]}, {"assert": [{"type": "not-is-json"}]}),
    ({"type": "cost", "threshold": 1}, {"threshold": 1e-9}),
]


@pytest.mark.slow
def test_each_assertion_can_pass_and_can_fail(cli, model):
    model.script = lambda call: ANSWER
    cli.json("org prices set openai/small --input 1 --output 1")
    files = {
        "schema.json": '{"required": ["sights"]}',
        "has.mjs": "export async function has(output, context) { return output.includes(context.config.word); }",
        "my-checks/score.py": "def get_assert(output, context):\n"
        "    return {'pass': True, 'score': len(output['sights']) / 10}",
    }
    tests = [one(f"pass {at}", good) for at, (good, _) in enumerate(VERDICTS)]
    tests += [one(f"fail {at}", good | change) for at, (good, change) in enumerate(VERDICTS)]
    migrated(cli, files=files, tests=tests, defaultTest={"vars": {"n": 2}})
    expected = {test["description"]: test["description"][:4] for test in tests}
    assert statuses(cli, 1) == expected
    rescored = cli.json("eval rescore --watch", cli.json("eval runs")["runs"][0]["id"], code=1)
    assert rescored.get("run", rescored)["counts"]["passed"] == len(VERDICTS)


def test_everything_lost_is_listed_at_once_and_nothing_that_lost_a_part_can_pass(cli, model):
    model.script = lambda call: "Oslo"
    holds = {"type": "contains", "value": "Oslo"}
    tests = [
        one("whole", holds),
        one("type", holds, {"type": "perplexity"}, {"type": "javascript", "value": "require('fs')"}),
        one("threshold", holds, threshold=0.9),
        one("field", holds | {"novel": 1}),
        "file://absent.yaml",
    ]
    made, _ = migrated(cli, 3, tests=tests, providers=["openai:small", "bedrock:other"])
    lost = " ".join(one["text"] for one in made["lost"])
    for word in ("perplexity", "require", "threshold", "novel", "absent.yaml", "bedrock:other"):
        assert word in lost
        assert word in Path("suite.yaml").read_text().partition("\nslug:")[0]
    assert statuses(cli, 3) == {"whole": "pass"} | dict.fromkeys(
        ["type", "threshold", "field", "not migrated: absent.yaml", "not migrated: providers[1]"], "error"
    )


@pytest.mark.parametrize(
    ("config", "place"),
    [
        ({"providers": ["openai:small", {"label": "no id"}]}, "providers[1]"),
        ({"prompts": ["Describe {{city}}", "langfuse://other"]}, "prompts[1]"),
        ({"prompts": ["Describe {{city}}", "{% if %}"]}, "prompts[1]"),
    ],
)
def test_a_suite_that_lost_a_provider_or_a_prompt_cannot_pass(cli, model, config, place):
    model.script = lambda call: "Oslo"
    made, _ = migrated(cli, 3, tests=[one("whole", {"type": "contains", "value": "Oslo"})], **config)
    found = results(cli, 3)
    assert found["whole"]["status"] == "pass"
    assert made["lost"][0]["text"] in found[f"not migrated: {place}"]["error"]


def test_only_a_tests_own_option_disables_assertions_and_only_those_of_the_default_test(cli):
    default, shared, own = ({"type": "contains", "value": word} for word in ("default", "shared", "own"))
    off = {"options": {"disableDefaultAsserts": True}}
    _, suite = migrated(
        cli,
        defaultTest={"assert": [default]} | off,
        tests=[one("plain", own), one("text", own, options={"disableDefaultAsserts": "false"})],
        scenarios=[{"config": [{"assert": [shared]}], "tests": [one("scenario", own, **off)]}],
    )
    assert suite["defaults"] == {"evaluators": [own]}
    assert [case.get("evaluators") for case in suite["cases"]] == [[default], [default], [shared]]


def test_a_set_with_no_weight_keeps_its_assertions(cli):
    outer, inner = ({"type": "contains", "value": word} for word in ("outer", "inner"))
    tests = [one("a", outer, {"type": "assert-set", "weight": 0, "assert": [inner, outer | {"weight": 0}]})]
    assert migrated(cli, tests=tests)[1]["cases"][0]["evaluators"] == [outer, inner]


@pytest.mark.parametrize(
    ("assertion", "options"),
    [
        ({"type": "llm-rubric", "value": "Rate its tact from 1 to 10", "threshold": 9}, {}),
        ({"type": "model-graded-factuality", "value": "It is in Norway"}, {"factuality": {"subset": 0}}),
    ],
)
def test_a_graders_own_scale_is_a_loss(cli, assertion, options):
    made, _ = migrated(cli, 3, tests=[one("a", assertion, options=options)])
    assert made["unchecked_cases"] == 1


def test_a_config_with_no_assertions_runs_and_is_unchecked(cli, model):
    model.script = lambda call: "A city by a fjord."
    assert migrated(cli)[0]["unchecked_cases"] == 1
    assert [(one["status"], one["output"]) for one in results(cli, 3).values()] == [("error", "A city by a fjord.")]


def test_nothing_is_written_when_nothing_could_run(cli):
    Path("c.yaml").write_text(json.dumps(BASE | {"providers": ["exec:./a", "openai:image:b", "http://[x"]}))
    ran = cli("migrate c.yaml")
    assert (ran.code, "exec:./a" in ran.err, "openai:image:b" in ran.err) == (2, True, True)
    assert not Path("suite.yaml").exists()


@pytest.mark.slow
def test_a_python_provider_keeps_its_convention_and_gets_only_the_vars_that_it_names(cli, monkeypatch):
    source = """
async def call_api(prompt, options, context):
    if context["vars"]["tier"] == "none":
        return {"error": "no tier"}
    seen = {"prompt": prompt, "vars": sorted(context["vars"]), "key": options["config"]["apiKey"][:2]}
    return {"output": seen, "tool_calls": [{"name": "find", "arguments": {"id": 7}}, {"name": "book"}]}

def get_assert(output, context):
    return output == context["vars"]["wanted"]
"""
    seen = "output.vars.join() === 'city,tier' && output.key === 'ab' && output.prompt === context.vars.wanted"
    tests = [
        one("sees", {"type": "javascript", "value": seen}),
        one("in order", {"type": "trajectory:tool-sequence", "value": {"steps": ["find", "book"]}}),
        one("args", {"type": "trajectory:tool-args-match", "value": {"name": "find", "args": {"id": 8}}}),
        one("never", {"type": "not-trajectory:tool-used", "value": "book"}),
        one("twice", {"type": "trajectory:tool-used", "value": {"name": "find", "min": 2}}),
        one("raises", {"type": "is-json"}, vars={"city": "Oslo", "tier": "none"}),
    ]
    provider = {"id": "file://bot/agent.py", "config": {"apiKey": KEY}}
    default = {"vars": {"tier": "gold", "wanted": "Describe Oslo"}}
    made, _ = migrated(cli, files={"bot/agent.py": source}, providers=[provider], tests=tests, defaultTest=default)
    assert all(KEY not in Path(name).read_text() for name in made["files"])
    monkeypatch.setenv("API_KEY", "abc")
    assert statuses(cli, 1) == {
        "sees": "pass",
        "in order": "pass",
        "args": "fail",
        "never": "fail",
        "twice": "fail",
        "raises": "error",
    }


@pytest.mark.parametrize(
    "reading", ["json.data[0].text", "json.data.map((one) => one.text).join()", "(json) => json.data[0].text"]
)
def test_an_http_provider_gets_its_body_and_its_key_becomes_a_secret(cli, reading):
    bodies = []

    def answer(request):
        bodies.append(request.json)
        return {"data": [{"text": "fjord"}]}

    with Loopback(answer) as server:
        body = {"q": "{{prompt}}", "user": {"tier": "{{tier}}", "tag": "in-{{city}}"}}
        config = {"headers": {"Authorization": f"Bearer {KEY}"}, "body": body, "transformResponse": reading}
        tests = [one("a", {"type": "equals", "value": "FJORD"}, vars={"city": "Oslo", "tier": "gold"})]
        made, suite = migrated(
            cli, providers=[{"id": server.url, "config": config, "transform": "output.toUpperCase()"}], tests=tests
        )
        assert suite["agent"]["headers"] == {"Authorization": "Bearer ${secret:AUTHORIZATION}"}
        assert KEY not in json.dumps([made, suite])
        cli.json("secrets set AUTHORIZATION --host 127.0.0.1", stdin=KEY)
        assert statuses(cli, 0) == {"a": "pass"}
    assert bodies == [{"q": "Describe Oslo", "user": {"tier": "gold", "tag": "in-Oslo"}}]


def test_a_models_tool_calls_are_its_output(cli, model):
    model.script = lambda call: uses("weather", city="Oslo" if "Oslo" in call.prompt else 7)
    tools = [
        {
            "type": "function",
            "function": {"name": "weather", "parameters": {"properties": {"city": {"type": "string"}}}},
        }
    ]
    asserts = [
        {"type": "is-valid-openai-tools-call"},
        {"type": "equals", "value": "weather", "transform": "output[0].function.name"},
    ]
    tests = [one("valid", *asserts), one("invalid", *asserts, vars={"city": "Rome"})]
    migrated(cli, providers=[{"id": "openai:small", "config": {"tools": tools}}], tests=tests)
    assert statuses(cli, 1) == {"valid": "pass", "invalid": "fail"}


@pytest.mark.parametrize(
    "config",
    [
        {"providers": [{"id": "openai:small", "config": {"apiKey": KEY}}]},
        {"providers": [{"id": "openai:small", "config": {"apiBaseUrl": f"http://127.0.0.1:9/v1?key={KEY}"}}]},
        {
            "providers": [
                {"id": f"http://127.0.0.1:9/?key={KEY}", "config": {"body": {"token": KEY, "q": "{{prompt}}"}}}
            ]
        },
        {
            "providers": [{"id": "http://127.0.0.1:9/", "config": {"body": {"q": "{{prompt}}"}}}],
            "prompts": [f"Use {KEY}"],
        },
        {"prompts": [f"Use {KEY} for {{{{city}}}}"]},
        {"tests": [{"description": KEY, "vars": {"city": KEY}}]},
        {"tests": [one("a", {"type": "python", "value": f"output != '{KEY}'"}, {"type": KEY})]},
        {"env": {"OPENAI_API_KEY": KEY}, "description": KEY},
    ],
)
def test_no_key_is_written_or_printed(cli, config):
    Path("c.yaml").write_text(json.dumps(BASE | config))
    ran = cli("migrate c.yaml")
    assert ran.code in (0, 3)
    written = [path.read_text() for path in Path().glob("suite*")]
    assert KEY[8:].lower() not in "".join([ran.out, ran.err, *written]).lower()


def test_an_input_is_never_replaced_and_another_file_only_when_asked(cli):
    migrated(cli, files={"tests.yaml": "- vars: {city: Oslo}"}, tests="file://tests.yaml")
    Path("link.yaml").symlink_to("tests.yaml")
    Path("suite.yaml").write_text("mine")
    for name in ("trips.yaml", "tests.yaml", "link.yaml"):
        assert "a file that it reads" in cli(f"migrate trips.yaml --force --to {name}").err
    assert (cli("migrate trips.yaml").code, Path("suite.yaml").read_text()) == (2, "mine")
    assert cli("migrate trips.yaml --force").code == 0
    assert "slug: trips" in Path("suite.yaml").read_text()


def test_running_a_config_points_to_migrate(cli):
    Path("promptfooconfig.yaml").write_text(json.dumps(BASE))
    assert "evalyard migrate promptfooconfig.yaml" in cli("eval run promptfooconfig.yaml").err


def test_a_reply_of_a_known_shape_reaches_its_transform_whole(cli):
    with Loopback(
        lambda request: {"choices": [{"message": {"content": " fjord "}, "finish_reason": "stop"}]}
    ) as server:
        reading = "({output: json.choices[0].message.content.trim()})"
        config = {"url": server.url, "body": {"q": "{{prompt}}"}, "transformResponse": reading}
        migrated(
            cli, providers=[{"id": "https", "config": config}], tests=[one("a", {"type": "regex", "value": "^fjord$"})]
        )
        assert statuses(cli, 0) == {"a": "pass"}


def test_a_transform_that_cannot_be_trusted_is_an_error(cli):
    transforms = {"throws": "JSON.parse(output)", "nothing": "output.absent", "unreported": "context.tool_calls"}
    cases = [
        {"name": name, "input": "?", "evaluators": [{"type": "not_contains", "value": "refund", "transform": code}]}
        for name, code in transforms.items()
    ]
    agent = {"key": "a", "kind": "recorded", "outputs": dict.fromkeys(transforms, "Done.")}
    Path("suite.yaml").write_text(json.dumps({"slug": "s", "agent": agent, "cases": cases}))
    assert statuses(cli, 3) == dict.fromkeys(transforms, "error")
