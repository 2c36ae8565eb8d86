"""Built pages in the dashboard, in a real Chromium."""

from playwright.sync_api import expect

from tests.support.browser import serious_findings, sign_in
from tests.support.pages import FORM, HEAD, HERO, scripted
from tests.support.server import Http
from tests.support.yard import built_suite

MARKUP = "<img src=x>"


def test_a_lost_lead_is_seen_beside_the_page_that_kept_it_which_is_then_restored(tab, yard, url, key):
    kept = FORM.replace("<button", f'<input type="hidden" name="note" value="{MARKUP}"><button')
    before, after = (yard.run(built_suite({"a": HEAD + HERO + form})) for form in (kept, scripted("f.remove()")))
    sign_in(tab, f"{url}/runs/{after.id}?case=a", key)
    expect(tab.get_by_text("Lost", exact=True)).to_be_visible()
    expect(tab.get_by_text("is not in the page's data store").first).to_be_visible()
    assert serious_findings(tab) == []

    tab.goto(f"{url}/compare/case?before={before.id}&after={after.id}&case=a")
    for image, width in zip(tab.locator(".shots img").all(), [1440, 390, 1440, 390], strict=True):
        expect(image).to_have_js_property("naturalWidth", width)
    tab.get_by_role("link", name="The page and its test leads").first.click()
    expect(tab.get_by_text(MARKUP)).to_have_count(2)
    tab.get_by_role("button", name="Restore").click()
    expect(tab.get_by_role("link", name="Open the page")).to_be_visible()
    expect(tab.get_by_text("No leads yet")).to_be_visible()
    assert serious_findings(tab) == []
    tab.get_by_role("navigation", name="Main").get_by_role("link", name="Pages").click()
    expect(tab.locator("tbody tr")).to_have_count(1)
    tab.get_by_role("link", name="Deleted too").click()
    expect(tab.locator("tbody tr")).to_have_count(2)

    artifact = before.results[0].artifact
    yard.create_org(slug="acme")
    form = f"key={yard.as_(org='acme').create_key(name='outsider').key}"
    http = Http(url, None)
    cookie = http("POST", "/sign-in", body=form, headers={"Origin": url}).headers["Set-Cookie"].partition(";")[0]
    for path in (f"/evidence/{artifact.screenshots[0].file}", f"/pages/{artifact.page_id}"):
        assert http("GET", path, headers={"Cookie": cookie}).status == 404
