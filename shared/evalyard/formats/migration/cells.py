"""Pairs providers with prompts, and writes the pairs as one agent or as a matrix."""

import itertools
import json
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from evalyard.core.errors import InvalidInput
from evalyard.core.literals import json_without_literals
from evalyard.core.validation import validated
from evalyard.features.evals.agents.definitions import AGENT_KINDS
from evalyard.formats.migration import nunjucks, scripts
from evalyard.formats.migration.findings import Findings
from evalyard.formats.migration.http_agents import http_agent
from evalyard.formats.migration.prompts import Prompt, agent_fields, bound
from evalyard.formats.migration.providers import Provider, model_agent, slug
from evalyard.formats.migration.python_module import PythonModule, provider_code
from evalyard.formats.migration.rows import Row
from evalyard.formats.migration.sources import Folder

Agent = dict[str, Any]

_MOST_CELLS = 64
_PYTHON = re.compile(r"python:(.+)|(file://.+\.py(?::[\w.]+)?)")


@dataclass
class Cells:
    """`simulated` says that a user speaks first in every case, so that a prompt is the agent's instructions."""

    rows: Sequence[Row]
    folder: Folder
    module: PythonModule
    findings: Findings
    simulated: bool
    traced: bool
    agents: list[tuple[str, Agent]] = field(default_factory=list)  # Each with its provider's name.
    filled: set[str] = field(default_factory=set)  # The variables that some agent's templates name.
    sources: list[str] = field(default_factory=list)  # The Python providers' code.

    def pair(self, providers: Sequence[Provider], prompts: Sequence[Prompt]) -> None:
        alone = len(prompts) == 1 and all(map(_is_a_model, providers))
        for provider in providers:
            chosen = [(at, one) for at, one in enumerate(prompts, 1) if _takes(provider, one)]
            with self.findings.dropping(provider.place):
                if prompts and not chosen:
                    raise InvalidInput("its `prompts` name none of the config's")
                self._agent(provider)  # So that its faults are listed, whatever becomes of the prompts.
                for number, prompt in chosen:
                    with self.findings.dropping(prompt.place):
                        agent = self._agent(replace(provider, config=provider.config | prompt.config))
                        agent = self._prompted(agent, prompt, None if alone else f"prompt_{number}")
                        agent = self._without_keys(agent, prompt)
                        validated(AGENT_KINDS[agent["kind"]], agent)
                        self.agents.append((provider.label or _short_name(provider), agent))
        with self.findings.dropping("providers and prompts"):
            if (count := len(self.agents)) > _MOST_CELLS:
                del self.agents[_MOST_CELLS:]
                raise InvalidInput(
                    f"they make {count} cells, of which only the first {_MOST_CELLS} are kept; split the config"
                )

    def suite_fields(self, key: str) -> dict[str, Any]:
        """The shortest of the forms that gives exactly these cells."""
        agents = _distinct([agent for _, agent in self.agents])
        values = {name: _distinct([agent.get(name) for agent in agents]) for agent in agents for name in agent}
        varied = {name: listed for name, listed in values.items() if len(listed) > 1}
        shared = {"key": key} | {name: listed[0] for name, listed in values.items()}
        if not varied:
            return {"agent": shared}
        is_flat = all(isinstance(one, str | int | float) for listed in varied.values() for one in listed)
        if is_flat and "kind" not in varied and math.prod(map(len, varied.values())) == len(agents):
            return {"agent": shared, "matrix": varied}
        named = _distinct([[name, agent] for name, agent in self.agents])
        bare = _distinct([[name, {k: one for k, one in agent.items() if k != "template"}] for name, agent in named])
        templates = varied.get("template", [None])
        if None not in templates and len(bare) * len(templates) == len(named):
            return {"matrix": {"agent": _keyed(key, bare), "template": templates}}
        return {"matrix": {"agent": _keyed(key, named)}}

    def _agent(self, provider: Provider) -> Agent:
        agent: Agent
        if _is_a_model(provider):
            agent = model_agent(provider, self.folder, self.findings)
        elif provider.id == "echo":
            agent = {"kind": "python", "function": self.module.echo()}
        elif found := _PYTHON.fullmatch(provider.id):
            path, function = self.folder.file(found[1] or found[2])
            config = self.folder.loaded(provider.config)
            python = {"python": config.pop("pythonExecutable")} if "pythonExecutable" in config else {}
            name = self.module.provider(path, function, config, provider.place, self.findings)
            agent = {"kind": "python", "function": name} | python
            self.sources.append(provider_code(path))
        else:
            agent = http_agent(provider, self.folder, self.rows, self.findings)
        if self.traced and agent["kind"] != "prompt":
            agent["traces"] = True
        if provider.transform:
            code = scripts.transform_code(provider.transform, self.folder)
            parsing = ["parsed(output)"] if scripts.reads_an_object(code) else []
            agent["transform"] = [*agent.get("transform", ()), *parsing, code]
        return agent

    def _without_keys(self, agent: Agent, prompt: Prompt) -> Agent:
        """Those of an HTTP request have already become secrets."""
        hidden = {
            name: one if name in ("url", "headers", "body") else json_without_literals(one)
            for name, one in agent.items()
        }
        if hidden != agent:
            self.findings.add("lost", prompt.place, "a key in the prompt or its provider is written as [hidden]")
            for row in self.rows:
                row.lost.append("a key in the agent's definition was left out")
        return hidden

    def _prompted(self, agent: Agent, prompt: Prompt, slot: str | None) -> Agent:
        chat = agent["kind"] == "prompt"
        if not self.simulated:
            fields, names = bound(prompt, self.rows, chat=chat, slot=slot and (slot if chat else f"{slot}_text"))
        elif chat and nunjucks.is_simple(prompt.raw) and not prompt.raw.lstrip().startswith("["):
            fields, names = agent_fields([{"role": "system", "content": prompt.raw}]), nunjucks.names_in(prompt.raw)
        else:
            raise InvalidInput("with a simulated user, only a plain prompt for a model is carried")
        self.filled |= names
        if "instructions" in agent and "instructions" in fields:
            fields["instructions"] = f"{agent['instructions']}\n\n{fields['instructions']}"
        return agent | fields


def _is_a_model(provider: Provider) -> bool:
    return not (_PYTHON.fullmatch(provider.id) or re.match(r"echo$|https?(://|$)", provider.id))


def _takes(provider: Provider, prompt: Prompt) -> bool:
    return provider.prompts is None or any(
        name == wanted or name.startswith(wanted[:-1] if wanted.endswith("*") else f"{wanted}:")
        for wanted, name in itertools.product(provider.prompts, prompt.names)
    )


def _short_name(provider: Provider) -> str:
    return "http" if provider.id.startswith("http") else re.split("[:/]", provider.id)[-1]


def _distinct(values: Sequence[Any]) -> list[Any]:
    return list({json.dumps(one, sort_keys=True): one for one in values}.values())


def _keyed(key: str, named: Sequence[Sequence[Any]]) -> list[Agent]:
    names = [slug(name)[:36].strip("-.") or "agent" for name, _ in named]
    seen: Counter[str] = Counter()
    agents = []
    for name, (_, agent) in zip(names, named, strict=True):
        seen[name] += 1
        agents.append({"key": f"{key}-{name}" + (f"_{seen[name]}" if names.count(name) > 1 else "")} | agent)
    return agents
