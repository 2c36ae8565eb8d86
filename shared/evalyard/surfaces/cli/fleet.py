"""The `evalyard pages` commands that keep the page fleet's list."""

import click

from evalyard.core.client import given
from evalyard.features.web.targets import baselines, operations, registrations
from evalyard.surfaces.cli.commands import Command
from evalyard.surfaces.cli.session import Session
from evalyard.surfaces.cli.terminal import say, table, when


@click.command(cls=Command)
@click.argument("url")
@click.option("--marker", metavar="TEXT", help="Text that only this page shows, once it is ready.")
@click.option("--page", "page_id", metavar="ID", help="The URL is a custom-domain route to this hosted page.")
@click.option("--custom-domain", is_flag=True, help="The URL is a custom-domain route. Needs --marker or --page.")
def register(session: Session, /, **request: object) -> None:
    """Add a page hosted elsewhere, or a custom-domain route, to the fleet. Staff only."""

    def text(one: registrations.Registration) -> None:
        say(f"Registered {one.url}. Check the fleet with: evalyard run deployed-pages-live")
        if not (one.marker or one.page_id):
            say("Without --marker, a wrong page at this address would not be noticed.")

    session.show(operations.register_fleet_page, given(**request), text)


@click.command(cls=Command)
def registered(session: Session) -> None:
    """List the registered pages and routes. Staff only."""

    def text(found: operations.Registrations) -> None:
        rows = [
            (
                one.url,
                "custom domain" if one.custom_domain else "canonical",
                "active" if one.active else "inactive",
                one.page_id,
                one.marker,
            )
            for one in found.registrations
        ]
        empty = "Nothing is registered. Add a page with `evalyard pages register URL`."
        table(["url", "kind", "state", "page", "marker"], rows, empty=empty)

    session.show_all(operations.list_fleet_pages, {}, "registrations", text)


@click.command(cls=Command)
@click.argument("url")
def deactivate(session: Session, url: str) -> None:
    """Stop checking a registered URL until it is registered again. Staff only."""
    session.show(operations.deactivate_fleet_page, {"url": url}, lambda one: say(f"Deactivated {one.url}"))


@click.command(cls=Command)
@click.argument("url")
def unregister(session: Session, url: str) -> None:
    """Remove a registered URL. Staff only."""
    session.show(operations.remove_fleet_page, {"url": url}, lambda one: say(f"Removed {one.url}"))


@click.command("fleet-reviews", cls=Command)
def fleet_reviews(session: Session) -> None:
    """List the reviews of the page fleet, with their visual scores. Staff only."""

    def text(found: operations.FleetReviews) -> None:
        rows = [
            (
                one.id,
                when(one.started_at),
                f"{one.counts.passed}/{one.counts.failed}/{one.counts.unchecked} of {one.counts.total}",
                f"accepted by {one.accepted.by}" if one.accepted else "advanced" if one.passed else "kept",
                " ".join(str(visual.score) if visual else "?" for visual in one.sample.values()),
            )
            for one in found.reviews
        ]
        table(["review", "started", "pass/fail/unchecked", "baselines", "scores"], rows, empty="No reviews yet.")

    session.show_all(operations.list_fleet_reviews, {}, "reviews", text)


@click.command("accept-review", cls=Command)
@click.argument("review_id", metavar="REVIEW")
@click.option("--reason", required=True, help="Why these scores are right. It is kept with the review.")
def accept_review(session: Session, /, **request: object) -> None:
    """Make a review's visual scores the baselines, as after a redesign. Staff only, and a person."""

    def text(review: baselines.FleetReview) -> None:
        rows = [(key, one.baseline, one.score) for key, one in review.sample.items() if one]
        table(["page", "baseline then", "baseline now"], rows, empty="")
        say("Check the fleet again with: evalyard run deployed-pages-live")

    session.show(operations.accept_fleet_review, given(**request), text)
