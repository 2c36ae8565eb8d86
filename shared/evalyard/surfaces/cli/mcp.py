"""`evalyard mcp`."""

import click

from evalyard.core.client import Client
from evalyard.features.platform.orgs.operations import whoami
from evalyard.surfaces.cli.commands import Command
from evalyard.surfaces.cli.session import Session
from evalyard.surfaces.client.client import EmbeddedClient
from evalyard.surfaces.mcp.groups import ALL, GROUPS, chosen


@click.command(cls=Command)
@click.option(
    "--tools",
    metavar="GROUPS",
    help="Among evals, web, judging, admin and all (the default), with commas.",
    shell_complete=click.Choice([*GROUPS, ALL]).shell_complete,
)
def mcp(session: Session, tools: str | None) -> None:
    """Serve MCP on stdin and stdout, for a coding agent.

    Start with `--tools evals`, which has what it takes to change an agent, run its suites and ask for a release.
    Every tool takes room in the coding agent's context, and `all` takes about four times as much.
    """
    from evalyard.surfaces.mcp.server import serve_stdio

    session.json = False  # Even an error must stay off stdout.
    groups = chosen(tools)
    serve_stdio(_as_automation(session), groups)


def _as_automation(session: Session) -> Client:
    """The session's own client has a person's rights, which a model never gets."""
    if session.url:
        from evalyard.surfaces.client.remote import RemoteClient

        return RemoteClient(session.url, session.api_key or "", session.org, for_mcp=True)
    caller = session.call(whoami, {}).model_copy(update={"holder": "automation", "surface": "mcp"})
    return EmbeddedClient(session.embedded().services.context(caller))
