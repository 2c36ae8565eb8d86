"""A scripted model on loopback that speaks Anthropic's, Bedrock's and OpenAI's protocols."""

import base64
import json
from dataclasses import dataclass, field
from urllib.parse import unquote

from tests.support.loopback import Loopback, Response
from tests.support.model_streams import streamed


@dataclass
class Call:
    """One request, the same whichever protocol carried it. `messages` leaves out the system prompt."""

    model: str
    system: str
    messages: list
    schema: dict | None
    body: dict

    @property
    def prompt(self):
        """The text of the last message in which the user said something."""
        return next(
            filter(None, (_text(one["content"]) for one in reversed(self.messages) if one["role"] == "user")), ""
        )

    @property
    def images(self):
        """(media type, bytes) of each image, in order."""
        found = []
        for block in self._blocks():
            if block["type"] == "image":
                found.append((block["source"]["media_type"], block["source"]["data"]))
            elif block["type"] == "image_url":
                found.append(block["image_url"]["url"].removeprefix("data:").split(";base64,"))
        return [(media_type, base64.b64decode(data)) for media_type, data in found]

    @property
    def tools(self):
        """The names of the tools on offer."""
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", [])]

    @property
    def results(self):
        """The text of each tool result, in order."""
        blocks = [block["content"] for block in self._blocks() if block["type"] == "tool_result"]
        blocks += [one["output"] for one in self.body.get("input", ()) if one.get("type") == "function_call_output"]
        return blocks or [message["content"] for message in self.messages if message["role"] == "tool"]

    def _blocks(self):
        return [block for one in self.messages if isinstance(one["content"], list) for block in one["content"]]


@dataclass
class Says:
    """`stop` is spelled as Anthropic spells it, and translated for OpenAI's protocol."""

    text: str
    stop: str = "end_turn"
    uses: list = field(default_factory=list)
    thinking: str | None = None
    model: str | None = None


def uses(tool, /, **arguments):
    """A reply that calls one tool. For more, give Says `uses`, a list of (name, arguments)."""
    return Says("", "tool_use", [(tool, arguments)])


def in_turn(*replies):
    """A script that gives the next reply after each tool result. A reply may be a function of the call."""

    def script(call):
        reply = replies[len(call.results)]
        return reply(call) if callable(reply) else reply

    return script


def verdict(call, *scores):
    """A judge's reply with a score for each criterion asked about. The last score repeats."""
    return json.dumps(
        {
            key: {"explanation": f"Scripted reason for {key}.", "score": scores[min(index, len(scores) - 1)]}
            for index, key in enumerate(call.schema["properties"])
        }
    )


class ModelServer(Loopback):
    """`script(call)` returns a str, a Says, a loopback Response or DROP. Use it as a context manager."""

    def __init__(self, script):
        super().__init__(self._answer)
        self.script = script
        self.calls = []
        self.env = {
            "ANTHROPIC_API_KEY": "test-anthropic-key",
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_BEDROCK_BASE_URL": self.url,
            "OPENAI_API_KEY": "test-openai-key",
            "OPENAI_BASE_URL": f"{self.url}/v1",
        }

    def embed(self, texts):
        """Counts letters and, far more, spaces. It gives the vectors in reverse order, as their indexes allow."""
        data = [
            {"index": at, "embedding": [*map(one.count, "abcd"), 20 * one.count(" ")]} for at, one in enumerate(texts)
        ]
        return {"data": data[::-1], "usage": {"prompt_tokens": 7}}

    def _answer(self, request):
        path = request.path.partition("?")[0]
        if path.endswith("/embeddings"):
            return self.embed(request.json["input"])
        if path.endswith("/chat/completions"):
            call, write = _chat_call(request.json), _chat_reply
        elif path == "/v1/messages":
            call, write = _messages_call(request.json, request.json["model"]), _messages_reply
        elif path.startswith("/model/") and path.endswith(("/invoke", "/invoke-with-response-stream")):
            call, write = _messages_call(request.json, unquote(path.split("/")[2])), _messages_reply
        elif path == "/v1/responses":
            call, write = _responses_call(request.json), _responses_reply
        else:
            return Response({"error": {"message": f"no route {path}"}}, status=404)
        self.calls.append(call)
        said = self.script(call)
        if isinstance(said, str):
            said = Says(said)
        if not isinstance(said, Says):
            return said
        whole = write(call, said) | ({"model": said.model} if said.model else {})
        return streamed(whole, path) if call.body.get("stream") or path.endswith("-stream") else whole


def _text(content):
    return (
        content
        if isinstance(content, str)
        else "\n".join(one["text"] for one in content if one["type"] in ("text", "input_text"))
    )


def _numbered(call, said):
    return [(f"use_{number}", *use) for number, use in enumerate(said.uses, len(call.results))]


def _messages_call(body, model):
    schema = body.get("output_config", {}).get("format", {}).get("schema")
    return Call(model, body.get("system", ""), body["messages"], schema, body)


def _messages_reply(call, said):
    thinking = [{"type": "thinking", "thinking": said.thinking, "signature": "signed"}] if said.thinking else []
    used = [{"type": "tool_use", "id": key, "name": name, "input": given} for key, name, given in _numbered(call, said)]
    return {
        "id": "msg_scripted",
        "type": "message",
        "role": "assistant",
        "model": call.model,
        "content": [*thinking, {"type": "text", "text": said.text}, *used],
        "stop_reason": said.stop,
        "usage": {"input_tokens": 10, "output_tokens": 5},
    }


def _chat_call(body):
    system = "".join(message["content"] for message in body["messages"] if message["role"] == "system")
    messages = [message for message in body["messages"] if message["role"] != "system"]
    schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
    return Call(body["model"], system, messages, schema, body)


def _chat_reply(call, said):
    message = {"content": None, "refusal": said.text or "No."} if said.stop == "refusal" else {"content": said.text}
    if said.thinking:
        message["reasoning_content"] = said.thinking
    if said.uses:
        message["tool_calls"] = [
            {"id": key, "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
            for key, name, given in _numbered(call, said)
        ]
    spellings = {"end_turn": "stop", "refusal": "stop", "max_tokens": "length", "tool_use": "tool_calls"}
    finish = spellings.get(said.stop, said.stop)
    return {
        "id": "chatcmpl-scripted",
        "object": "chat.completion",
        "model": call.model,
        "choices": [{"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}],
        "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15},
    }


def _responses_call(body):
    messages = [item for item in body["input"] if "role" in item]
    return Call(
        body["model"],
        body.get("instructions", ""),
        messages,
        body.get("text", {}).get("format", {}).get("schema"),
        body,
    )


def _responses_reply(call, said):
    thinking = (
        [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": said.thinking}]
        if said.thinking
        else []
    )
    text = {"type": "output_text", "text": said.text, "annotations": []}
    used = [
        {"type": "function_call", "call_id": key, "name": name, "arguments": json.dumps(given)}
        for key, name, given in _numbered(call, said)
    ]
    whole = said.stop in ("end_turn", "tool_use")
    return {
        "id": "resp_scripted",
        "object": "response",
        "model": call.model,
        "status": "completed" if whole else "incomplete",
        "incomplete_details": None if whole else {"reason": said.stop},
        "error": None,
        "output": [*thinking, {"type": "message", "role": "assistant", "content": [text]}, *used],
        "usage": {"input_tokens": 10, "output_tokens": 5},
    }
