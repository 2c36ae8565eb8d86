"""A config's prompts, as an agent's `template`, `instructions` and `messages`."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from evalyard.core.errors import InvalidInput
from evalyard.formats.migration import nunjucks
from evalyard.formats.migration.findings import Findings
from evalyard.formats.migration.rows import Row
from evalyard.formats.migration.sources import Folder, data_in, fields_of, listed, text_in

Chat = list[dict[str, str]]

_A_PATH = re.compile(r"file://.*|[\w./*-]+\.(txt|md|j2|jsonl?|ya?ml|csv|py|[cm]?[jt]s)(:[\w.]+)?")


@dataclass(frozen=True)
class Prompt:
    place: str
    names: tuple[str, ...]  # What a provider may call it.
    raw: str
    config: dict[str, Any] = field(default_factory=dict)


def prompts_of(given: Any, folder: Folder, findings: Findings) -> list[Prompt]:
    if isinstance(given, dict):
        given = [{"id": path, "label": label} for path, label in given.items()]
    prompts: list[Prompt] = []
    for number, entry in enumerate(listed(given or "{{prompt}}")):
        with findings.dropping(place := f"prompts[{number}]"):
            fields = {"id": entry} if isinstance(entry, str) else fields_of(entry, "a prompt")
            if not isinstance(source := fields.get("raw", fields.get("id")), str):
                raise InvalidInput("a prompt should be a text, or have an `id` or `raw` that is one")
            names = tuple(str(fields[key]) for key in ("label", "id") if key in fields)
            config = fields_of(fields.get("config"), "config")
            prompts += [Prompt(place, names, raw, config) for raw in _texts(source, folder)]
    return prompts


def _texts(source: str, folder: Folder) -> Iterator[str]:
    if re.match(r"(langfuse|portkey|helicone)://|exec:", source):
        raise InvalidInput(f"the prompt {source} is not fetched or run; save its text as a file")
    if not _A_PATH.fullmatch(source):
        yield source
        return
    for path in folder.files(source):
        text = text_in(path)
        if path.suffix == ".csv":
            raise InvalidInput(f"{path.name} is a table of prompts; list them in the config")
        if path.suffix == ".txt":
            yield from filter(None, (part.strip() for part in re.split(r"(?m)^[ \t]*---[ \t]*$", text)))
        elif path.suffix == ".jsonl":
            yield from filter(None, text.split("\n"))
        elif path.suffix in (".yaml", ".yml") or (path.suffix == ".json" and _json(text) is not None):
            yield json.dumps(folder.loaded(data_in(path)), ensure_ascii=False)
        else:
            yield text


def bound(prompt: Prompt, rows: Sequence[Row], *, chat: bool, slot: str | None) -> tuple[dict[str, Any], set[str]]:
    """The agent's fields, and the variables that it fills in. `chat` says that it takes messages, and not one text.

    What those fields cannot express is rendered now: into each row's vars under `slot`, or with none, into its input.
    """
    data, names = _json(prompt.raw), nunjucks.names_in(prompt.raw)
    whole = _chat(data) if chat else None
    messages = whole or [{"role": "user", "content": prompt.raw}]
    prints_alike = all(isinstance(row.variables.get(name, ""), str | int) for row in rows for name in names)
    wrapped = any(row.test["options"].keys() & {"prefix", "suffix"} for row in rows)
    simple = all(nunjucks.is_simple(one["content"]) for one in messages) and (whole or data is None)
    if simple and prints_alike and not wrapped and "_conversation" not in names:
        return agent_fields(messages), names
    chats = [_rendered(prompt.raw, row, chat=chat) for row in rows]
    if slot is None:
        return _as_inputs(rows, chats), set()
    if len({tuple(one["role"] for one in each) for each in chats}) > 1:
        raise InvalidInput("its messages differ in number from test to test; migrate it in a config of its own")
    messages = [dict(one) for one in chats[0]]
    for at, message in enumerate(messages):
        if nunjucks.is_template(message["content"]) or any(each[at] != message for each in chats):
            name = f"{slot}_message_{at + 1}" if len(messages) > 1 else slot
            message["content"] = f"{{{{{name}}}}}"
            for row, each in zip(rows, chats, strict=True):
                row.made["vars"][name] = each[at]["content"]
    return agent_fields(messages), set()


def agent_fields(messages: Chat) -> dict[str, Any]:
    opening, fields = list(messages), dict[str, Any]()
    last = opening.pop() if opening[-1]["role"] == "user" else None
    if opening and opening[0]["role"] == "system" and not nunjucks.is_template(opening[0]["content"]):
        fields["instructions"] = opening.pop(0)["content"]
    return fields | ({"messages": opening} if opening else {}) | ({"template": last["content"]} if last else {})


def _as_inputs(rows: Sequence[Row], chats: Sequence[Chat]) -> dict[str, Any]:
    systems = ["\n\n".join(one["content"] for one in each if one["role"] == "system") for each in chats]
    for row, each in zip(rows, chats, strict=True):
        history = [one for one in each[:-1] if one["role"] != "system"]
        row.made |= {"input": each[-1]["content"]} | ({"history": history} if history else {})
    if len(set(systems)) == 1:
        return {"instructions": systems[0]} if systems[0] else {}
    for row, system in zip(rows, systems, strict=True):
        row.made["vars"]["system_prompt"] = system
    return {"messages": [{"role": "system", "content": "{{system_prompt}}"}]}


def _rendered(raw: str, row: Row, *, chat: bool) -> Chat:
    if (data := _json(raw)) is None:
        text = nunjucks.rendered(raw, row.variables)
    else:  # Each text in it is rendered apart, so that a quote in a variable cannot break the JSON.
        text = json.dumps(nunjucks.rendered(data, row.variables), ensure_ascii=False, indent=2)
    options = row.test["options"]
    text = f"{options.get('prefix', '')}{text}{options.get('suffix', '')}"
    return (_chat(_json(text)) if chat else None) or [{"role": "user", "content": text}]


def _json(text: str) -> Any:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return data if isinstance(data, dict | list) else None


def _chat(data: Any) -> Chat | None:
    if not (data and isinstance(data, list) and all(isinstance(one, dict) and "role" in one for one in data)):
        return None
    messages = []
    for message in data:
        role, content = "system" if message["role"] == "developer" else message["role"], message.get("content")
        if isinstance(content, list):
            if not all(isinstance(part, dict) and isinstance(part.get("text"), str) for part in content):
                raise InvalidInput("a message has an image or a file; save it, and name it in the case's `files`")
            content = "\n".join(part["text"] for part in content)
        if role not in ("system", "user", "assistant") or not isinstance(content, str) or len(message) > 2:
            raise InvalidInput("a message is more than a text from the system, the user or the assistant")
        messages.append({"role": role, "content": content})
    if messages[-1]["role"] != "user":
        raise InvalidInput("the messages do not end with the user's")
    return messages
