"""A config's providers, as agents."""

import re
from dataclasses import dataclass, field
from typing import Any

from evalyard.core.errors import InvalidInput
from evalyard.formats.migration import nunjucks
from evalyard.formats.migration.findings import Findings
from evalyard.formats.migration.sources import Folder, address, data_in, fields_of, listed

_SERVERS = {
    "ollama": "http://localhost:11434/v1",
    "openrouter": "https://openrouter.ai/api/v1",
    "groq": "https://api.groq.com/openai/v1",
    "mistral": "https://api.mistral.ai/v1",
    "deepseek": "https://api.deepseek.com/v1",
    "togetherai": "https://api.together.xyz/v1",
    "xai": "https://api.x.ai/v1",
}
_MODEL = re.compile(rf"(openai|anthropic|{'|'.join(_SERVERS)}):(?:(chat|messages|responses|embeddings?):)?(.+)")
_NOT_CHAT = re.compile(
    r"(completion|image|audio|realtime|video|transcription|assistant|agents|codex|chatkit|moderation|claude-agent|"
    r"claude-code)[\w-]*(:|$)|chat$"
)
_OF_THE_CLIENT = {"cost", "inputCost", "outputCost", "maxRetries", "showThinking", "stream", "apiKeyRequired"}
_OF_THE_SERVER = ("apiBaseUrl", "apiHost", "apiKey", "apiKeyEnvar", "organization", "headers")
_MAX_TOKENS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_ONLY_IN_PROMPTFOO = ("functionToolCallbacks", "mcp", "functions")
_AT_ZERO = re.compile(r"openai/gpt-[34]|anthropic/claude-(3|\w+-4-(\d{8}|[015]))")
# promptfoo's output, where a model calls tools, is the calls.
_CALLS = {
    "openai": """\
const tool_calls = context.tool_calls.map((call) => (
  {type: "function", function: {name: call.name, arguments: JSON.stringify(call.arguments)}}));
return !tool_calls.length ? output : output ? {content: output, tool_calls} : tool_calls;""",
    "anthropic": """\
const uses = context.tool_calls.map((call) =>
  JSON.stringify({type: "tool_use", name: call.name, input: call.arguments}));
return [output, ...uses].filter(Boolean).join("\\n\\n");""",
}


@dataclass(frozen=True)
class Provider:
    place: str
    id: str
    config: dict[str, Any] = field(default_factory=dict)
    label: str | None = None
    prompts: list[str] | None = None
    transform: Any = None


def providers_of(given: Any, folder: Folder, findings: Findings) -> list[Provider]:
    providers = []
    for number, entry in enumerate(listed(given)):
        with findings.dropping(place := f"providers[{number}]"):
            in_a_file = isinstance(entry, str) and re.fullmatch(r"file://.*\.(ya?ml|json)", entry)
            entries = listed(data_in(folder.file(entry)[0])) if in_a_file else [entry]
            providers += [provider_of(one, place) for one in entries]
    return providers


def provider_of(entry: Any, place: str) -> Provider:
    fields = {"id": entry} if isinstance(entry, str) else fields_of(entry, "a provider")
    if "id" not in fields and len(fields) == 1:
        [(name, rest)] = fields.items()
        fields = fields_of(rest, "a provider") | {"id": name}
    if not isinstance(fields.get("id"), str):
        raise InvalidInput("a provider needs an `id`")
    if unknown := fields.keys() - {"id", "config", "label", "prompts", "transform", "delay"}:
        raise InvalidInput(f"the provider's `{min(unknown)}` has no equivalent")
    prompts = [str(one) for one in listed(fields["prompts"])] if "prompts" in fields else None
    config, label = fields_of(fields.get("config"), "config"), str(fields.get("label", "")) or None
    return Provider(place, fields["id"], config, label, prompts, fields.get("transform"))


def model_of(provider: Provider, findings: Findings) -> str:
    """Its name here. One on a server that is not built in needs that server to be named first."""
    found = _MODEL.fullmatch(provider.id)
    if not found or _NOT_CHAT.match(found[3]):
        raise InvalidInput(
            f"the provider {provider.id} has no equivalent; write it as an http, python or command agent"
        )
    name, config, flags = found[1], provider.config, ""
    url = config.get("apiBaseUrl") or (f"https://{config['apiHost']}/v1" if "apiHost" in config else _SERVERS.get(name))
    if url:
        if nunjucks.is_template(url := str(url)) or not (host := address(url).hostname):
            raise InvalidInput("the provider's address is not a plain URL; write it out")
        if name not in _SERVERS or url != _SERVERS[name]:
            flags = " --protocol anthropic" * (name == "anthropic") + " --protocol responses" * (
                found[2] == "responses"
            )
            name = slug(f"server-{host}-{address(url).port or ''}".replace(".", "-"))[:40].rstrip("-")
        command = f"evalyard org providers set {name} --url {url}{flags}"
        findings.add("setup", provider.place, f"run `{command}`, with --secret if the server takes a key")
    elif given := [key for key in _OF_THE_SERVER if key in config]:
        text = f"`{'`, `'.join(given)}` was left out; set {name.upper()}_API_KEY in the environment"
        findings.add("setup", provider.place, text)
    if url and "headers" in config:
        findings.add("changed", provider.place, "a model's `headers` are not sent")
    if found[2] == "responses" and not url:
        findings.add("changed", provider.place, "the model is called through chat completions where it has them")
    return f"{name}/{found[3]}"


def model_agent(provider: Provider, folder: Folder, findings: Findings) -> dict[str, Any]:
    agent: dict[str, Any] = {"kind": "prompt", "model": model_of(provider, findings)}
    config = folder.loaded(
        {key: one for key, one in provider.config.items() if key not in (*_OF_THE_CLIENT, *_OF_THE_SERVER)}
    )
    config |= fields_of(config.pop("passthrough", None), "passthrough") | fields_of(
        config.pop("extra_body", None), "extra_body"
    )
    if used := next((key for key in _ONLY_IN_PROMPTFOO if key in config), None):
        raise InvalidInput(f"the provider's `{used}` has no equivalent; write it as a python agent")
    if nunjucks.names_in(config):
        raise InvalidInput("the provider's config has a template in it; write the value out")
    if ":responses:" in provider.id and agent["model"].startswith("openai/"):
        _as_chat(config)
    for key in config.keys() & _MAX_TOKENS:
        agent["max_tokens"] = config.pop(key)
    if "instructions" in config:
        agent["instructions"] = config.pop("instructions")
    if "temperature" in config or (_AT_ZERO.match(agent["model"]) and "thinking" not in config):
        agent["temperature"] = config.pop("temperature", 0)  # promptfoo's default.
    if "tools" in config:
        agent["transform"] = [_CALLS["anthropic" if provider.id.startswith("anthropic:") else "openai"]]
    return agent | ({"parameters": config} if config else {})


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9.]+", "-", text.lower())[:60].strip("-.")


def _as_chat(config: dict[str, Any]) -> None:
    if isinstance(config.get("reasoning"), dict) and (effort := config.pop("reasoning").get("effort")):
        config["reasoning_effort"] = effort
    if used := config.keys() & {"tools", "previous_response_id", "background", "include", "text", "truncation"}:
        raise InvalidInput(f"`{min(used)}` of the Responses API has no equivalent; write it as an http agent")
