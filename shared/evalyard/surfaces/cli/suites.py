"""The `evalyard eval` commands for suites."""

from pathlib import Path
from typing import Any

import click

from evalyard.core.client import given
from evalyard.core.errors import InvalidInput
from evalyard.core.text import counted, shortened
from evalyard.features.evals.suites.cases import DEFAULT_CHECK, Case
from evalyard.features.evals.suites.default_check import must_equal_expected
from evalyard.features.evals.suites.operations import suites as operations
from evalyard.features.evals.suites.operations.suites import SavedSuite
from evalyard.features.evals.suites.records import SuiteSettings
from evalyard.formats.reports.ci_logs import inert
from evalyard.surfaces.cli.commands import DROP_ADDED, FILE, JSON, NOTE, Command, options
from evalyard.surfaces.cli.session import Session
from evalyard.surfaces.cli.terminal import fields, say, table, when
from evalyard.surfaces.client.launching import in_file, losses_in_words, with_options
from evalyard.surfaces.client.matrices import without_matrix

_settings = options(
    click.option("--agent", metavar="KEY", help="An existing agent."),
    click.option("--name"),
    click.option("--description"),
    click.option("--judge-model", metavar="MODEL"),
    click.option("--pass-threshold", type=float, help="Above 0 and at most 5; 3.5 by default."),
    click.option("--min-pass-rate", type=float, help="From 0 to 1: the share of cases that a run must pass."),
    click.option("--repeat", "repeats", type=int, help="How often each case is run."),
    click.option("--evaluate-artifact/--no-evaluate-artifact", default=None, help="Judge the page that it builds."),
    click.option("--lead-destination", "destinations", multiple=True, metavar="ORIGIN", help="Counts as a capture."),
    click.option("--review-rounds", type=int, help="How often lenses may send a page back to its builder."),
    click.option("--cron/--no-cron", "cron_enabled", default=None, help="Run it daily."),
    click.option("--gating/--no-gating", default=None, help="Whether promotion depends on it."),
    NOTE,
)


@click.command("suites", cls=Command)
def list_suites(session: Session) -> None:
    """List the suites."""

    def text(found: operations.Suites) -> None:
        rows = [
            (
                one.slug,
                one.agent,
                "traffic" if one.traffic else one.case_count,
                one.revision,
                "daily" if one.cron_enabled else None,
                one.scope,
            )
            for one in found.suites
        ]
        headings = ["slug", "agent", "cases", "revision", "cron", "scope"]
        table(headings, rows, empty="No suites yet. `evalyard init` writes one to start from.")

    session.show_all(operations.list_eval_suites, {}, "suites", text)


@click.command("suite", cls=Command)
@click.argument("slug")
@click.option("--revision", type=int, help="An earlier revision.")
def show_suite(session: Session, slug: str, revision: int | None) -> None:
    """Show a suite and its cases."""
    session.show_all(operations.get_eval_suite, given(suite_slug=slug, revision=revision), "cases", _print_suite)


@click.command(cls=Command)
@click.argument("slug")
def revisions(session: Session, slug: str) -> None:
    """List a suite's revisions."""

    def text(found: operations.Revisions) -> None:
        rows = [(r.revision, r.case_count, when(r.revised_at), r.revised_by, r.note) for r in found.revisions]
        table(["revision", "cases", "created", "by", "note"], rows, empty="")

    session.show_all(operations.list_eval_suite_revisions, {"suite_slug": slug}, "revisions", text)


@click.command(cls=Command)
@click.argument("slug")
@click.option("--case", "cases", type=JSON, multiple=True, help="A case, as JSON. Repeat it for more.")
@click.option("--global", "everywhere", is_flag=True, help="Let every org see and run it. Staff only.")
@_settings
def create(session: Session, /, cases: tuple[object, ...], everywhere: bool, **settings: Any) -> None:
    """Create a suite."""
    request = given(cases=list(cases), scope="global" if everywhere else None, **_fields(**settings))
    session.show(operations.create_eval_suite, request, _print_saved)


@click.command(cls=Command)
@click.argument("suite_slug", metavar="SLUG")
@click.option("--clear-judge-model", is_flag=True, help="Use the default judge again.")
@click.option("--clear-min-pass-rate", is_flag=True, help="Expect every case to pass again.")
@_settings
def update(session: Session, /, **settings: Any) -> None:
    """Change a suite's settings."""
    session.show(operations.update_eval_suite, _fields(**settings), _print_saved)


@click.command(cls=Command)
@click.argument("file", type=FILE)
@NOTE
@DROP_ADDED
def apply(session: Session, file: Path, note: str | None, drop_added: bool) -> None:
    """Store a suite file without running it."""
    from evalyard.formats.cases.suite_file import load_suite

    definition = without_matrix(session, load_suite(file, session.warn))
    try:
        session.show(operations.apply_eval_suite, with_options(definition, note, drop_added), _print_saved)
    except InvalidInput as error:
        raise in_file(file, error) from None


def _fields(destinations: tuple[str, ...], **settings: object) -> dict[str, object]:
    return given(lead_destinations=list(destinations) or None, **settings)


def _print_saved(suite: SavedSuite) -> None:
    content = f"and scores {suite.traffic.in_words}" if suite.traffic else f"with {counted(suite.case_count, 'case')}"
    say(f"{suite.slug} is at revision {suite.revision}, {content}.")
    for line in losses_in_words(suite):
        say(inert(line))


def _print_suite(suite: operations.SuiteDetail) -> None:
    fields(
        [
            ("Suite", suite.slug if suite.name == suite.slug else f"{suite.slug} ({suite.name})"),
            ("About", suite.description),
            ("Revision", f"{suite.revision}, by {suite.revised_by} on {when(suite.revised_at)}. {suite.note}".strip()),
            ("Agent", suite.agent),
            ("Traffic", suite.traffic.in_words if suite.traffic else None),
            ("Judge", suite.judge_model or "the default model"),
            ("Threshold", f"{suite.pass_threshold:g} of 5"),
            ("Minimum", None if suite.min_pass_rate is None else f"a pass rate of {suite.min_pass_rate * 100:.4g}%"),
            ("Repeats", str(suite.repeats)),
            ("Judges", "the page that the agent builds" if suite.evaluate_artifact else None),
            ("Reviews", f"up to {counted(suite.review_rounds, 'round')} of fixes" if suite.review_rounds else None),
            ("Gating", "yes" if suite.gating else "no"),
            ("Cron", "daily" if suite.cron_enabled else "off"),
        ]
    )
    say()
    rows = [(one.name, shortened(one.input or "", 50), _checks(one, suite)) for one in suite.cases]
    table(["case", "input", "checks"], rows, empty=f"No cases yet. Add one with `evalyard eval case add {suite.slug}`.")


def _checks(own: Case, suite: SuiteSettings) -> str:
    case = own.with_defaults(suite.defaults)
    parts = ["critical"] if case.critical else []
    parts += [f"target {case.target_type}"] if case.target_type else []
    parts += [f"after {counted(len(case.setup_messages), 'setup turn')}"] if case.setup_messages else []
    parts += [f"history of {len(case.history)}"] if case.history else []
    parts += [counted(len(case.vars), "var")] if case.vars else []
    parts += [file.name for file in case.files]
    parts += [f"{'simulated' if case.user.instructions else 'scripted'} user"] if case.user else []
    parts += [f"rubric of {len(case.criteria)}"] if case.criteria else []
    checks = case.checks + [DEFAULT_CHECK] * must_equal_expected(own, suite)
    return ", ".join([*parts, *(check.name or check.label(case.expected) for check in checks)])
