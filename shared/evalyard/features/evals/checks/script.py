"""A check written in JavaScript, which runs in the sandbox."""

import re
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from evalyard.core import limits
from evalyard.core.context import Context
from evalyard.core.errors import InvalidInput, Unchecked
from evalyard.core.kinds import SuiteFolder
from evalyard.core.replies import Reply
from evalyard.core.schema import NOT_BLANK, Model
from evalyard.core.validation import validated
from evalyard.features.evals.checks.base import Check, CheckOutcome, Need, Subject
from evalyard.features.evals.checks.lookalikes import plain
from evalyard.features.evals.checks.unreported_calls import ScriptCtx, unproven_pass, with_more_calls, without_calls
from evalyard.features.evals.checks.unreported_parts import require_read_captured, require_reported

_READS: dict[Need, str] = {
    "expected": r"""expected|\bctx\[(?!["']\w+["']\])""",  # It may. Whether it does is seen when it runs.
    "tool_calls": r"\btool_calls\b|\.(?:steps|state)\b",
    "latency": r"\blatency_ms\b",
}


class _Returned(Model):
    model_config = ConfigDict(strict=True, extra="ignore")

    passed: bool
    score: Annotated[float, Field(ge=0, le=5)] | None = None
    reasoning: str | None = None
    step: int | None = None


class Script(Check):
    """JavaScript that defines evaluate(ctx) and returns a boolean or {passed, score, reasoning}."""

    type: Literal["script"]
    script: Annotated[str, Field(max_length=limits.SCRIPT_CHARS), NOT_BLANK]
    plain_output: bool = Field(False, description="ctx.output has one kind of space, quote, hyphen and line end.")

    code_field = "script"

    @property
    def revised(self) -> int:
        return 2 if self.plain_output else 1

    @property
    def needs(self) -> set[Need]:
        return {need for need, pattern in _READS.items() if re.search(pattern, self.script)}

    def load(self, ctx: Context) -> None:
        ctx.sandbox.load_script(self.script)

    def evaluate(self, ctx: Context, subject: Subject) -> CheckOutcome:
        given = subject.as_ctx() | ({"output": plain(subject.reply.output)} if self.plain_output else {})
        outcome, read = self._run(ctx, given)
        if outcome.passed:  # A script that copies or prints the whole of ctx reads fields that it never names.
            require_reported(subject.reply, [name for name in read if name in self.script])
            require_read_captured(subject.reply, read)
        # Format 1 never said that its calls were complete. Such a pass stays in a baseline, where it only asks more.
        if subject.of_baseline and subject.reply.migrated:
            return outcome
        in_doubt = outcome.passed and subject.reply.calls_reported != "complete" and "calls_reported" not in self.script
        if in_doubt and {"tool_calls", "steps"}.intersection(read) and self._rests_on_absence(ctx, given, outcome):
            raise unproven_pass(subject.reply)
        return outcome

    def _rests_on_absence(self, ctx: Context, given: ScriptCtx, outcome: CheckOutcome) -> bool:
        """Whether a call that went unreported could undo the pass. One that needs only the calls it saw stands."""

        def holds(changed: ScriptCtx) -> bool:
            try:
                again, _ = self._run(ctx, changed)
            except Unchecked:
                return False
            return again.passed and again.score >= outcome.score

        # It looks into each call, yet needs none: it can only be looking for one that must not be there.
        bare = without_calls(given)
        if not holds(with_more_calls(bare, [None])) and holds(bare):
            return True
        # Any word that the script can know of may be the name of a tool that it forbids.
        known = f"{self.script} {given['expected']} {given['metadata']} {[one['name'] for one in given['tool_calls']]}"
        words = dict.fromkeys([*re.findall(r"\w+", known), *re.findall(r"\w[\w./:-]*", known)])
        return not holds(with_more_calls(given, list(words)))

    def _run(self, ctx: Context, given: ScriptCtx) -> tuple[CheckOutcome, list[str]]:
        value, read = ctx.sandbox.run_script(self.script, given)
        try:
            returned = validated(_Returned, {"passed": value} if isinstance(value, bool) else value)
        except InvalidInput as error:
            problems = error.message.replace("\n", "; ")
            raise Unchecked(f"evaluate() must return a boolean or {{passed, score: 0 to 5}} ({problems})") from None
        score = 5 * returned.passed if returned.score is None else returned.score
        reasoning = returned.reasoning or ("" if returned.passed else "it returned false")
        only_copied = given.keys() <= set(read) and "expected" not in self.needs
        read_expected = "expected" in read and not only_copied
        return CheckOutcome(returned.passed, score, reasoning, returned.step, read_expected), read

    def neutralised(self, reply: Reply) -> Reply | None:
        return None if self.needs - {"expected"} else reply

    def reads(self, ctx: Context, subject: Subject) -> set[str]:
        return set(re.findall(r"\b(?:input|output|tool_calls|steps|state|context)\b", self.script))

    @classmethod
    def from_file(cls, fields: dict[str, Any], folder: SuiteFolder) -> dict[str, Any]:
        if "file" not in fields:
            return fields
        if "script" in fields:
            raise InvalidInput("file: cannot be combined with `script`; keep one")
        if not isinstance(name := fields["file"], str):
            raise InvalidInput("file: should be the path of a JavaScript file")
        return {key: value for key, value in fields.items() if key != "file"} | {"script": folder.script("file", name)}
