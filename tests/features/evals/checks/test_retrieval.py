"""The checks of passages and of meaning: retrieved, grounded and similar."""

import json
import re
from unittest.mock import patch

import pytest

from evalyard.core.errors import InvalidInput
from evalyard.features.evals.checks.similar import UNRELATED
from evalyard.features.evals.scoring import versions
from tests.support.loopback import Response
from tests.support.releases import gate, promote

PASSAGES = [
    {"id": "shipping", "text": "Parcels arrive in 7 days."},
    {"id": "returns-policy", "text": "Returns are accepted\nwithin 30 days. We don\u2019t refund sale items."},
]
GROUNDED = {"type": "grounded"}


def suite(*checks, output="You have 30 days.", context=PASSAGES, **case):
    reply = {"output": output} | ({} if context is None else {"context": context})
    case = {"name": "a", "input": "How long?", "evaluators": checks, **case}
    return {"slug": "rag", "agent": {"key": "bot", "kind": "recorded", "outputs": {"a": reply}}, "cases": [case]}


def checked(yard, *checks, **fields):
    [result] = yard.run(suite(*checks, **fields)).results
    return result.status, result.evaluators[-1].reasoning


def finding(**by_part):
    def script(call):
        parts = call.schema["properties"]
        return json.dumps(
            {
                part: {
                    "claims": [
                        dict(zip(("claim", "quote", "supported"), one, strict=True)) for one in by_part.get(part, ())
                    ]
                }
                for part in parts
            }
        )

    return script


@pytest.mark.parametrize(
    ("check", "context", "status", "reason"),
    [
        ({"value": "returns-policy"}, PASSAGES, "pass", ""),
        ({"value": "accepted within 30 DAYS"}, PASSAGES, "pass", ""),
        ({"value": "returns-policy", "top_k": 1}, PASSAGES, "fail", "at rank 2"),
        ({"value": "warranty"}, PASSAGES, "fail", "shipping, returns-policy"),
        ({"value": "7"}, PASSAGES, "fail", "`by: text`"),
        ({"value": "7"}, ["Parcels arrive in 7 days."], "pass", ""),
        ({"value": "shipping", "by": "id"}, ["shipping"], "error", "no ids"),
        ({"value": "shipping"}, [], "fail", "0 passages"),
        ({"value": "shipping"}, None, "error", "reported no passages"),
    ],
)
def test_a_passage_is_found_by_id_or_text_within_the_top_k(yard, check, context, status, reason):
    got, why = checked(yard, {"type": "retrieved", **check}, context=context)
    assert (got, reason in why) == (status, True)


@pytest.mark.parametrize(
    ("claim", "status", "reason"),
    [
        (("sale items stay", "we don't refund sale items.", True), "pass", "every claim is supported"),
        (("returns are free", "", False), "fail", '1 of 2 claims have no support: "returns are free"'),
        (("returns are free", "Returns are free.", True), "fail", "which is in no passage"),
        (("parcels take a day", "Parcels arrive in 7 days", False), "fail", "the passage says"),
        (("returns are free", "are", True), "fail", "quoted only"),
        (("returns are free", "7 days. Returns are", True), "fail", "which is in no passage"),
    ],
)
def test_the_judges_quotes_are_verified(yard, model, claim, status, reason):
    model.script = finding(s1=[("30 days", "accepted within 30 days", True)], s2=[claim])
    got, why = checked(yard, GROUNDED, output="You have 30 days. And there is more.")
    assert (got, reason in why) == (status, True)


def test_a_judge_that_passes_over_a_sentence_gives_no_verdict(yard, model):
    model.script = lambda call: json.dumps({"s1": {"claims": []}})
    assert checked(yard, GROUNDED, output="Hello. Returns are free.")[0] == "error"


@pytest.mark.parametrize("context", [None, []])
def test_without_passages_it_is_an_error_and_the_judge_is_not_asked(yard, model, context):
    assert (checked(yard, GROUNDED, context=context)[0], model.calls) == ("error", [])


def test_it_is_judged_counted_cached_and_spared_as_a_rubric_is(yard, model):
    model.script = finding()
    first, second = yard.run(suite(GROUNDED)), yard.run("rag")
    assert (first.judge_model, first.judge_usage.output_tokens, second.cached_verdicts) == ("anthropic/judge", 5, 1)
    assert checked(yard, GROUNDED, {"type": "contains", "value": "60"}, output="Ninety.")[0] == "fail"
    assert len(model.calls) == 1


def test_a_run_with_no_model_for_them_is_refused(yard):
    with pytest.raises(InvalidInput, match=r"cases\['a'\]\.evaluators: needs a judge"):
        yard.run(suite(GROUNDED))
    with pytest.raises(InvalidInput, match="OPENAI_API_KEY"):
        yard.run(suite(rubric=[], expected="x") | {"defaults": {"evaluators": [{"type": "similar"}]}})


@pytest.mark.parametrize(("notices", "weak"), [(True, []), (False, ["invented_claim"])])
def test_an_audit_adds_an_invented_claim(yard, model, notices, weak):
    model.script = finding(s2=[("an accord", "", False)] * notices)
    run = yard.run(suite(GROUNDED, {"type": "contains", "value": "30 days"}))
    audit = yard.audit_eval_run(run_id=run.id)
    assert [one.probe for one in audit.weak_cases] == weak
    assert any(re.search("Harrowgate", call.prompt) for call in model.calls)


@pytest.mark.parametrize(
    ("check", "output", "status"),
    [
        ({"value": "aab"}, "aaaabb", "pass"),
        ({"value": "aab"}, "ccd", "fail"),
        ({"value": "ab", "threshold": 0.7}, "a", "pass"),
        ({"value": "ab"}, "a", "fail"),
        ({"value": "ab"}, "xyz", "error"),
    ],
)
def test_similarity_is_the_cosine_of_two_embeddings(yard, model, check, output, status):
    assert checked(yard, {"type": "similar", **check}, output=output)[0] == status


@pytest.mark.parametrize(
    ("output", "threshold", "status"),
    [("other", 0.75, "error"), ("other", 0.82, "fail"), ("same", 0.82, "error"), ("same", 0.9, "pass")],
)
def test_similar_passes_nothing_at_a_threshold_that_unrelated_text_comes_near(yard, model, output, threshold, status):
    def crowded(texts):
        """Any two different texts have a cosine of 0.8."""
        vectors = [[2, *(int(at == texts.index(text)) for at in range(len(texts)))] for text in texts]
        return {"data": [{"index": at, "embedding": one} for at, one in enumerate(vectors)]}

    model.embed = crowded
    found, why = checked(yard, {"type": "similar", "value": "same", "threshold": threshold}, output=output)
    assert (found, "Raise that to 0.88" in why) == (status, status == "error")


def test_similar_takes_the_place_of_expected_and_counts_in_the_cost(yard, model):
    yard.set_model_price(model="openai/small", input_usd=1_000, output_usd=0)
    run = yard.run(suite({"type": "similar", "model": "openai/small"}, output="baa", expected="aab"), budget_usd=1)
    assert (run.passed, run.estimated_cost_usd, model.requests[0].json) == (
        True,
        0.007,
        {"model": "small", "input": ["baa", "aab", *UNRELATED]},
    )


def test_a_server_that_refuses_the_texts_makes_an_error(yard, model):
    model.embed = lambda texts: Response({"error": {"message": "too long"}}, 400)
    assert checked(yard, {"type": "similar", "value": "a"}) == (
        "error",
        "openai/text-embedding-3-small refused the request (HTTP 400: too long)",
    )


def test_the_judge_sees_every_message_that_an_answer_may_repeat(yard, model):
    model.script = finding()
    assert checked(yard, GROUNDED, history=[{"role": "user", "content": "I bought a red kettle."}])[0] == "pass"
    assert "red kettle" in model.calls[0].prompt


def test_an_audit_measures_the_judges_noise_on_answers_that_it_failed(yard, model):
    model.script = finding(s1=[("30 days", "", False)])
    run = yard.run(suite(rubric=[]) | {"defaults": {"evaluators": [GROUNDED]}})
    model.script = finding()
    assert yard.audit_eval_run(run_id=run.id).judge_noise.flipped == 1


def test_a_baseline_that_another_prompt_judged_is_rescored(yard, model):
    model.script = finding()
    with patch.object(versions, "JUDGE_PROMPT", versions.JUDGE_PROMPT + 1):
        ship = yard.run(suite(GROUNDED), no_cache=True)
        promote(yard, ship.agent_version)
    model.script = finding(s1=[("a month", "", False)])
    yard.run(suite(GROUNDED, output="You have a month."), no_cache=True)
    [found] = gate(yard).suites
    assert (found.regressions, "were rescored" in " ".join(found.overall).replace("was", "were")) == ([], True)
