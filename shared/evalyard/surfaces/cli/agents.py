"""`evalyard agent`."""

from pathlib import Path

import click

from evalyard.core.client import given
from evalyard.features.evals.agents import operations
from evalyard.features.platform.prices.table import dollars
from evalyard.formats.reports.timeline import Timeline
from evalyard.formats.reports.wording import ATTACHED_ONLY
from evalyard.surfaces.cli.commands import CODE, FILE, JSON, NOTE, PASSED, UNCHECKED, Group, LazyCommands
from evalyard.surfaces.cli.report import tokens
from evalyard.surfaces.cli.session import Session
from evalyard.surfaces.cli.terminal import fields, say, table, when

_RELEASES = LazyCommands(
    deleting_agents="rm",
    promoting="gate promote accept",
    promotion_requests="request-promotion requests decline",
    production="production promotions overview",
)
_SECTIONS = {
    "Decide a release": "gate promote request-promotion requests decline accept",
    "See what has shipped": "overview production promotions",
    "Define agents": "list show add try rm",
}


@click.group(cls=Group, commands=_RELEASES, sections=_SECTIONS)
def agent() -> None:
    """Ask the release gate about a version of an agent, and promote it."""


@agent.command("list")
def list_agents(session: Session) -> None:
    """List the agents."""

    def text(found: operations.Agents) -> None:
        rows = [(one.key, one.kind, one.current_version) for one in found.agents]
        table(["key", "kind", "version"], rows, empty="No agents yet. A suite file defines one: see `evalyard init`.")

    session.show_all(operations.list_agents, {}, "agents", text)


@agent.command()
@click.argument("key")
def show(session: Session, key: str) -> None:
    """Show an agent's versions (* is the one that runs use)."""

    def text(found: operations.AgentDetail) -> None:
        rows = [
            (
                f"{one.version}{'*' if one.version == found.current_version else ''}",
                one.label and one.label[:20],
                one.definition.description + (" (attached only)" if one.attached_only else ""),
                when(one.created_at),
                one.created_by,
                one.note,
            )
            for one in found.versions
        ]
        table(["version", "label", "runs as", "created", "by", "note"], rows, empty="")
        if any(one.attached_only for one in found.versions):
            say(f"\nA version that is attached only {ATTACHED_ONLY}.")

    session.show_all(operations.get_agent, {"agent_key": key}, "versions", text)


@agent.command()
@click.argument("file", type=FILE)
@NOTE
def add(session: Session, file: Path, note: str | None) -> None:
    """Add an agent, or a version of one, from a YAML or JSON file."""
    from evalyard.formats.cases.suite_file import load_agent

    request = operations.SaveAgent(agent=load_agent(file), note=note or "")
    session.show(operations.save_agent, request, lambda saved: say(f"{saved.key} is at version {saved.version}."))


@agent.command("try")
@click.argument("key")
@click.argument("text")
@click.option("--version", type=int)
@click.option("--vars", "variables", type=JSON, help="A JSON object, as a case's vars.")
@CODE
def try_agent(session: Session, key: str, text: str, version: int | None, variables: object) -> int:
    """Send one message and print the exchange."""
    request = given(agent_key=key, input=text, version=version, vars=variables)
    exchange = session.show(operations.try_agent, request, _print_exchange)
    return UNCHECKED if exchange.error else PASSED


def _print_exchange(exchange: operations.Exchange) -> None:
    lines = [("Agent", f"{exchange.agent_key}, version {exchange.version}")]
    if (answer := exchange.answer) is None:
        lines.append(("Input", exchange.input))
    else:
        timeline = Timeline(answer, exchange.input, answer.output)
        lines += [(line.label, line.text or "(blank)") for line in timeline.lines(fold=False)]
        lines += [
            ("Latency", "" if answer.latency_ms is None else f"{answer.latency_ms:,.0f} ms"),
            ("Tokens", tokens(answer.usage)),
            ("Cost", "" if answer.cost_usd is None else dollars(answer.cost_usd)),
        ]
    fields([*lines, ("Error", exchange.error)])
