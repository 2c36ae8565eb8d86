"""A check that is a Python function. It reads only stored evidence, so rescoring and audits can run it again."""

import json
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, JsonValue

from evalyard.core.context import Context
from evalyard.core.errors import InvalidInput, Unchecked
from evalyard.core.literals import json_without_literals
from evalyard.core.programs import FunctionName, Program, ProgramAnswer, ProgramCall
from evalyard.core.replies import Reply
from evalyard.core.scalars import TYPED
from evalyard.core.schema import NUMERIC, Model
from evalyard.core.text import shortened
from evalyard.core.validation import validated
from evalyard.features.evals.checks.base import Check, CheckOutcome, Need, Subject
from evalyard.features.evals.checks.unreported_calls import ScriptCtx, unproven_pass, with_more_calls
from evalyard.features.evals.checks.unreported_parts import require_reported
from evalyard.features.evals.conversations.values import checked_text, quoted
from evalyard.features.evals.local_code.registration import call_program


class _Returned(Model):
    model_config = ConfigDict(strict=True, extra="ignore")

    passed: bool
    score: Annotated[float, Field(ge=0, le=5)] | None = None
    reasoning: str | None = None
    step: int | None = None


class PythonCheck(Check):
    """function(ctx, **args) returns a boolean or {passed, score, reasoning}. An AssertionError is a failure."""

    type: Literal["python"]
    function: FunctionName
    args: Annotated[dict[str, JsonValue], TYPED] = {}
    timeout_s: Annotated[float, Field(gt=0, le=300), NUMERIC] = 60

    @property
    def needs(self) -> set[Need]:
        """It may read anything. Whether it reads `expected` cannot be told before it runs."""
        return {"tool_calls", "latency"}

    @property
    def program(self) -> Program:
        return Program(function=self.function, args=self.args)

    def label(self, expected: str | None) -> str:
        return f"python {self.function}"

    def problem(self, expected: str | None) -> str | None:
        if json_without_literals(self.args) != self.args:
            return "`args` holds a credential, which would be stored with the case. Read it from the environment"
        return None

    def evaluate(self, ctx: Context, subject: Subject) -> CheckOutcome:
        outcome, read = self._run(ctx, given := subject.as_ctx())
        if outcome.passed:
            require_reported(subject.reply, read)
        in_doubt = outcome.passed and subject.reply.calls_reported != "complete" and "calls_reported" not in read
        if in_doubt and ("tool_calls" in read or ("steps" in read and self._looks_at_calls(ctx, given, outcome))):
            raise unproven_pass(subject.reply)
        return outcome

    def _looks_at_calls(self, ctx: Context, given: ScriptCtx, outcome: CheckOutcome) -> bool:
        """A check of the steps may read only the messages. So it is run again with calls that cannot be read."""
        try:
            return self._run(ctx, with_more_calls(given, [None]))[0][:2] != outcome[:2]
        except Unchecked:
            return True

    def _run(self, ctx: Context, given: ScriptCtx) -> tuple[CheckOutcome, list[str]]:
        """With the names of the attributes that it read."""
        answer = self._call(ctx, given)
        if answer.timed_out:
            raise Unchecked(
                f"it had not returned after {self.timeout_s:g} s; raise `timeout_s`\n{answer.error or ''}".strip()
            )
        if answer.error:
            raise Unchecked(answer.error)
        sent = json.loads(answer.value)
        value = sent["returned"]
        try:
            returned = validated(_Returned, {"passed": value} if isinstance(value, bool) else value)
        except InvalidInput:
            advice = "; after its last assert, return True" if value is None else ""
            what = "None" if value is None else shortened(checked_text(quoted(value)), 200)
            raise Unchecked(
                f"it returned {what}, not a boolean or {{passed, score: 0 to 5, reasoning}}{advice}"
            ) from None
        score = 5 * returned.passed if returned.score is None else returned.score
        reasoning = returned.reasoning or ("" if returned.passed else "it returned False")
        read = sent["read"]
        if given.keys() <= set(read):  # Going through all of ctx is no sign of having heeded these.
            read = [name for name in read if name not in ("calls_reported", "expected")]
        return CheckOutcome(returned.passed, score, checked_text(reasoning), returned.step, "expected" in read), read

    def neutralised(self, reply: Reply) -> None:
        return None

    def reads(self, ctx: Context, subject: Subject) -> set[str]:
        """A function that does not return is taken to read the answer, so that the probes meet its error."""
        answer = self._call(ctx, subject.as_ctx())
        return {"output"} if answer.timed_out or answer.error else set(json.loads(answer.value)["read"])

    def _call(self, ctx: Context, given: ScriptCtx) -> ProgramAnswer:
        call = ProgramCall(program_id=self.program.id, payload=json.dumps(given), seconds=self.timeout_s)
        return call_program(ctx, self.program, call)
