"""The command tree, and the one place where an error becomes a message and an exit code."""

import json
import os
import traceback
from collections.abc import Sequence

import click

from evalyard.core.errors import EvalyardError, GateRefused, InvalidInput
from evalyard.core.text import plain
from evalyard.formats.reports.ci_logs import inert
from evalyard.surfaces.cli.commands import FAILED, REFUSED, UNCHECKED, Group, LazyCommands
from evalyard.surfaces.cli.session import Session
from evalyard.surfaces.home import Homes

_COMMANDS = LazyCommands(
    agents="agent",
    aws="aws",
    experiments="experiments",
    feed="feed",
    judges="judges",
    ledger="ledger",
    mcp="mcp",
    migrate="migrate",
    orgs="auth org secrets",
    pages="pages",
    setup="init serve",
    shortcuts="run completion",
    viewing="view",
    traces="traces",
    widgets="widgets",
)
_EVAL_COMMANDS = LazyCommands(
    audits="audit",
    baselines="baseline",
    case_files="import export schema",
    cases="case",
    comparisons="compare scorecard clusters trend",
    deleting="rm suite-rm",
    deployments="check-deployment deployment",
    labels="label labels",
    matrices="matrix pick",
    runs="run resume rescore cancel results runs",
    suites="suites suite revisions create update apply",
    widgets="canary",
)
_SECTIONS = {
    "Start here": "init run view migrate",
    "May it ship?": "eval agent",
    "Does it work?": "traces pages widgets",
    "Can the judges be believed?": "judges experiments ledger feed",
    "Serving and setting up": "serve mcp",
}
_EVAL_SECTIONS = {
    "Run and read": "run results runs resume cancel rescore",
    "Compare": "compare baseline matrix pick scorecard clusters trend",
    "Write suites": "suites suite apply create update case import export revisions schema",
    "Check the checks": "audit label labels",
    "Check a deployment": "check-deployment deployment canary",
    "Delete": "rm suite-rm",
}
_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 100}


@click.group(cls=Group, commands=_COMMANDS, sections=_SECTIONS, context_settings=_SETTINGS)
@click.version_option(package_name="evalyard", prog_name="evalyard")
def cli() -> None:
    """Evalyard tells you whether your AI agent may ship. Start with `evalyard init`.

    Exit codes: 0 passed or done; 1 something failed; 2 bad input or a refused request; 3 nothing failed, but
    something could not be checked.
    """


@cli.group("eval", commands=_EVAL_COMMANDS, sections=_EVAL_SECTIONS)
def eval_() -> None:
    """Read and compare runs, measure baselines, and edit suites."""


def run(homes: Homes, arguments: Sequence[str]) -> int:
    session = Session.from_environment(homes)
    try:
        code = cli.main(arguments, prog_name="evalyard", obj=session, standalone_mode=False)
    except EvalyardError as error:
        click.echo(f"{click.style('Error:', fg='red', bold=True)} {inert(plain(error.message))}", err=True)
        code = _refuse(session, error)
    except click.ClickException as error:
        error.show()
        session.json = session.json or "--json" in arguments
        code = _refuse(session, InvalidInput(error.format_message()))
    except click.Abort:
        click.echo("Interrupted.", err=True)
        code = UNCHECKED
    except SystemExit as ended:  # On a closed pipe click exits with 1, which would say that a case failed.
        code = 0 if ended.code == 0 and "_EVALYARD_COMPLETE" in os.environ else UNCHECKED
    except Exception as error:
        # Python's own exit code for a crash would also say that a case failed.
        click.echo(f"Error: {error}" if isinstance(error, OSError) else traceback.format_exc(), err=True)
        code = UNCHECKED
    finally:
        session.close()
    return int(code or 0)


def _refuse(session: Session, error: EvalyardError) -> int:
    if session.json:
        body = {"error": {"code": error.code, "message": error.message, "details": error.details}}
        session.print_json(json.dumps(body).encode())
    if isinstance(error, GateRefused):
        return FAILED
    return UNCHECKED if error.status >= 500 else REFUSED
