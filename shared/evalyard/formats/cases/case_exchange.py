"""Parts what a row asks from what it expects, in the nested shapes that other tools save."""

import re
from dataclasses import dataclass, field
from typing import Any

from evalyard.core.errors import InvalidInput
from evalyard.formats.cases.case_cells import text_of
from evalyard.formats.cases.case_options import CaseOptions
from evalyard.formats.cases.chat_messages import ends_with_a_reply, is_chat, last_reply, read_chat
from evalyard.formats.cases.column_names import ANSWER, MAYBE_ANSWER, PASSAGES, QUESTION, REFERENCE, TOOLS, named
from evalyard.formats.cases.nested_cells import structure
from evalyard.formats.cases.peer_checks import tool_calls_check


@dataclass
class Exchange:
    """`kept` becomes metadata, which the agent never sees."""

    input: str | None = None
    expected: Any = None
    history: list[dict[str, str]] = field(default_factory=list)
    vars: dict[str, Any] = field(default_factory=dict)
    var_places: list[str] = field(default_factory=list)  # Where each was found, as an option would name it.
    evaluators: list[object] = field(default_factory=list)
    kept: dict[str, object] = field(default_factory=dict)
    sent_as_json: bool = False

    def read_expected(self, column: str, cell: object) -> None:
        """Finds the answer in a reference output, such as {"answer": "Lisbon", "sources": [...]}."""
        value = structure(cell)
        if ends_with_a_reply(value) or ends_with_a_reply([value]):
            reply = last_reply(value if isinstance(value, list) else [value])
            self.expected = reply.answer
            self.evaluators += tool_calls_check(reply.calls)
            return
        if not isinstance(value, dict):
            self.expected = cell
            return
        rest = dict(value)
        for key in named(TOOLS, value):
            self.evaluators += tool_calls_check(rest.pop(key))
        answers = named(ANSWER, rest) or (list(rest) if len(rest) == 1 and column.lower() == "outputs" else [])
        if len(answers) != 1:
            self.expected = rest or None
            return
        answer = rest.pop(answers[0])
        self.kept |= {f"{column}.{key}": one for key, one in rest.items()}
        if ends_with_a_reply(inner := structure(answer)) or ends_with_a_reply([inner]):
            self.read_expected(column, inner)
        else:
            self.expected = [answer] if isinstance(answer, list) else answer  # A list here is one answer.

    def read_input(self, column: str, cell: object, options: CaseOptions, *, unwrap: bool) -> None:
        """Without `unwrap`, an object is sent as it is written, unless that would give the answer away."""
        if cell in (None, "", []):
            raise InvalidInput("has no input; fill it in, or remove the row")
        value = structure(cell)
        if isinstance(cell, list) or ends_with_a_reply(value) or (unwrap and is_chat(value)):
            self._read_chat(value, options)
        elif isinstance(value, dict) and "artifact_kind" not in value and (unwrap or self._gives_away(value)):
            self._read_object(column, value, options)
        else:
            self.input, self.sent_as_json = text_of(cell), isinstance(value, dict) and "artifact_kind" not in value

    def _read_chat(self, messages: list[object], options: CaseOptions) -> None:
        chat = read_chat(messages, options)
        self.input, self.history = chat.input, chat.history
        self.kept |= chat.kept
        if self.expected is None:
            self.expected = chat.answer
            self.evaluators += tool_calls_check(chat.calls)
        elif chat.answer is not None and chat.answer != self.expected:
            self.kept["last_reply"] = chat.answer

    def _read_object(self, column: str, value: dict[str, Any], options: CaseOptions) -> None:
        rest = {key: one for key, one in value.items() if one is not None}
        withheld = self._references(rest)
        if named(QUESTION, rest):
            withheld += named(PASSAGES, rest)
        for key in dict.fromkeys(withheld):
            if self.expected is None and named(ANSWER, [key]):
                self.expected = rest.pop(key)
            else:
                self.kept[f"{column}.{key}"] = rest.pop(key)
        chats = [key for key in rest if is_chat(structure(rest[key]))]
        asked = [key for key in named(QUESTION, rest) if key not in chats] or chats or list(rest)
        if len(asked) != 1:
            if not rest or any(ends_with_a_reply(structure(rest[key])) for key in chats):
                raise InvalidInput(f"{column[:80]}: no one field is the input; name it in --input-column")
            self.input, self.sent_as_json = text_of(rest), True
            return
        question = rest.pop(asked[0])
        if isinstance(question, list) and not is_chat(question):
            question = text_of(question)
        self.read_input(f"{column}.{asked[0]}", question, options, unwrap=True)
        for key in (key for key in chats if key in rest):
            self._read_earlier(f"{column}.{key}", structure(rest.pop(key)), options)
        self.vars |= rest
        self.var_places += [f"{column}.{key}" for key in rest]

    def _read_earlier(self, name: str, messages: list[object], options: CaseOptions) -> None:
        """Messages beside a question are its history, unless they hold that question, and so perhaps its answer."""
        chat = read_chat([*messages, {"role": "user", "content": self.input}], CaseOptions(ignore=options.ignore))
        if self.history or {"role": "user", "content": self.input} in chat.history:
            self.kept[name] = text_of(messages)
        else:
            self.history, self.kept = chat.history, self.kept | chat.kept

    def _references(self, value: dict[str, Any]) -> list[str]:
        """A plain `answer` beside another expected answer is what the agent is asked about, as when it is a grader."""
        maybe = named(MAYBE_ANSWER, value) if named(QUESTION, value) else []
        same = [key for key in maybe if self.expected in (None, value[key])]
        same += [key for key in named("answer|solution|expected|ideal", value) if value[key] in self._answers()]
        inside = [key for key, one in value.items() if isinstance(one, dict) and named(REFERENCE, one)]
        return [*named(REFERENCE, value), *same, *inside]

    def _answers(self) -> list[Any]:
        return [one for one in (self.expected if isinstance(self.expected, list) else [self.expected]) if one]

    def _gives_away(self, value: dict[str, Any]) -> bool:
        chats = (one for key, one in value.items() if not re.search("history", key, re.IGNORECASE))
        return bool(self._references(value)) or any(map(ends_with_a_reply, chats))
