"""`evalyard run` and `evalyard completion`."""

import copy
from typing import Any

import click
from click.shell_completion import get_completion_class

from evalyard.surfaces.cli import runs
from evalyard.surfaces.cli.commands import Command
from evalyard.surfaces.cli.session import Session


def _always_watching(command: click.Command) -> click.Command:
    def callback(**flags: Any) -> Any:
        assert command.callback
        return command.callback(**flags | {"watch": True})

    short, watch = copy.copy(command), click.Option(["--watch"], is_flag=True, hidden=True)
    short.params = [watch if one.name == "watch" else one for one in command.params]
    short.callback = callback
    short.help = """Run a suite and print its results.

    Exits 0 if it passed, 1 if a case failed, 2 if the input was refused, and 3 if something could not be checked.
    This is short for `evalyard eval run --watch`.
    """
    return short


run = _always_watching(runs.run)


@click.command(cls=Command)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(session: Session, shell: str) -> None:
    """Print the script that completes commands in your shell.

    \b
    In ~/.bashrc:                   eval "$(evalyard completion bash)"
    In ~/.zshrc, after compinit:    eval "$(evalyard completion zsh)"
    In ~/.config/fish/config.fish:  evalyard completion fish | source
    """
    completing = get_completion_class(shell)
    assert completing
    script = completing(click.get_current_context().find_root().command, {}, "evalyard", "_EVALYARD_COMPLETE").source()
    session.tell({"script": script}, script) if session.json else click.echo(script)
