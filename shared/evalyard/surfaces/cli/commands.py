"""The click classes and parameter types that every command uses."""

import functools
import importlib
import itertools
import sys
from collections import UserDict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import click
from pydantic_core import from_json

from evalyard.surfaces.cli.session import Session

F = TypeVar("F", bound=Callable[..., Any])

PASSED, FAILED, REFUSED, UNCHECKED = 0, 1, 2, 3
EXIT_CODES = {"pass": PASSED, "fail": FAILED, "error": UNCHECKED}

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
OR_FILE = click.Path().shell_complete  # For an argument that is a name or a file.
NOTE = click.option("--note", help="What changed, and why.")
AGENT_LABEL = click.option("--agent-label", help="Name this state of the agent's code. A new label is a new version.")
COMMIT_SHA = click.option(
    "--commit-sha", metavar="SHA", help="The commit of the agent's code. A new one is a new version."
)
DROP_ADDED = click.option("--drop-added", is_flag=True, help="Let the file drop cases that were added outside it.")
_ORG_HELP = "Act in this org (or set EVALYARD_ORG)."


def options(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    """Several options as one decorator, for commands that share them."""
    return lambda command: functools.reduce(lambda decorated, option: option(decorated), reversed(decorators), command)


def secret_input(prompt: str) -> str:
    """Reads a secret from a hidden prompt or a pipe. An argument would show in shell history and `ps`."""
    return str(click.prompt(prompt, hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.read()).strip()


def _remember(context: click.Context, option: click.Parameter, value: object) -> None:
    if value:
        setattr(context.find_object(Session), str(option.name), value)


CODE = click.option(
    "--code",
    "code_file",
    type=FILE,
    expose_value=False,
    callback=_remember,
    help="With a server: the suite file whose Python or command code to run. By default, the one last run from here.",
)


class Command(click.Command):
    """Takes the shared options, and passes the Session to its function as the first argument."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        shared: dict[str, Any] = {"expose_value": False, "is_eager": True, "callback": _remember}
        self.params += [
            click.Option(["--org", "pinned_org"], metavar="SLUG", help=_ORG_HELP, **shared),
            click.Option(["--json"], is_flag=True, help="Print one JSON document.", **shared),
        ]
        if self.callback and not isinstance(self, click.Group):
            self.callback = click.pass_obj(self.callback)


class Group(Command, click.Group):
    command_class = Command
    group_class = type

    def __init__(self, *args: Any, sections: Mapping[str, str] | None = None, **kwargs: Any) -> None:
        """`sections` has the names of the commands under each heading of its help. The last takes any that are left."""
        super().__init__(*args, **kwargs)
        self._sections = sections or {"Commands": ""}

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Says where a command is when its group was left out, as in `evalyard results`."""
        if args[0] not in self.commands and not ctx.resilient_parsing:
            groups = (one for one in self.commands.values() if isinstance(one, click.Group))
            if found := [f"`{ctx.command_path} {one.name} {args[0]}`" for one in groups if args[0] in one.commands]:
                ctx.fail(f"No such command {args[0]!r}. Did you mean {' or '.join(found)}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        listed = {heading: names.split() for heading, names in self._sections.items()}
        [*listed.values()][-1].extend(sorted(self.commands.keys() - set(itertools.chain(*listed.values()))))
        width = max(map(len, self.commands))
        for heading, names in listed.items():
            with formatter.section(heading.removesuffix("?")):
                formatter.write_dl([(name.ljust(width), self.commands[name].get_short_help_str(200)) for name in names])


class LazyCommands(UserDict[str, Any]):
    """A group's commands, given as `module="name name"`. A module is imported only when one of its commands is used."""

    def __init__(self, **modules: str) -> None:
        super().__init__({name: module for module, names in modules.items() for name in names.split()})

    def __getitem__(self, name: str) -> Any:
        if not isinstance(entry := self.data[name], str):
            return entry
        defined = vars(importlib.import_module(f"{__package__}.{entry}")).values()
        [command] = (one for one in defined if isinstance(one, click.Command) and one.name == name)
        return command


class _Json(click.ParamType[Any]):
    name = "json"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return from_json(value.encode(errors="surrogateescape"), allow_inf_nan=False)
        except ValueError as error:
            self.fail(f"not JSON: {error}", param, ctx)


JSON = _Json()
