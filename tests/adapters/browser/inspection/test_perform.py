"""Inspections in real Chromium, which is confined so that it reaches no other machine."""

import io

import pytest
from PIL import Image

from evalyard.adapters.browser.observation.look import HEIGHT_CAP
from evalyard.adapters.browser.pool import LocalBrowser
from evalyard.core.browser.inspection import Inspect
from evalyard.core.browser.port import VIEWPORTS
from evalyard.core.clock import TimeLimit
from evalyard.features.web.pages.encodings import holds_lead
from tests.support.lead_pages import FAILING, WORKING
from tests.support.loopback import Loopback, Response
from tests.support.pages import BROKEN, CRM, FORM, HEAD, HEALTHY, Page, png, scripted
from tests.support.stepped_pages import STEPPED

PAGES = HEALTHY | BROKEN | WORKING | FAILING | STEPPED
LOOK = {"interact": False, "viewports": ["desktop"]}


@pytest.fixture(scope="module")
def inspect():
    browser = LocalBrowser(confined=True, workers=1)
    yield lambda files, **task: browser.run(Inspect(**task), TimeLimit.of(200), files)
    browser.close()


def fate(evidence, lead):
    if lead.posted and any(holds_lead(post.body, lead.token) for post in evidence.posts):
        return "stored"
    if lead.undecided:
        return "undecided"
    return "sent" if lead.sent_to == [CRM] else "lost" if lead.form_found else "none"


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_classified_correctly(inspect, name):
    page = PAGES[name]
    evidence = inspect(page.files(), viewports=page.on).evidence

    failed = {f"{check.name} {check.viewport}" for check in evidence.checks if check.passed is False}
    assert failed == {fail if " " in fail else f"{fail} {viewport}" for fail in page.fails for viewport in page.on}
    assert [check.passed is not None for check in evidence.checks] == [True] * 6 * len(page.on)
    fates = tuple(fate(evidence, lead) for lead in evidence.leads)
    assert fates == (page.lead,) * len(page.on), evidence.steps
    assert page.says in evidence.leads[0].detail
    assert [lead.conversion_event for lead in evidence.leads] == [page.conversion] * len(page.on)
    assert (evidence.carousel.advanced if evidence.carousel.found else None) == page.carousel
    assert (evidence.widget.loaded if evidence.widget.found else None) == page.widget


def verdicts(evidence, name):
    return [check.passed for check in evidence.checks if check.name == name]


def test_the_full_screenshot_shows_what_a_reader_who_scrolls_would_see(inspect):
    page = Page(
        "<style>body { margin:0 } img, #r { position:relative; display:block; width:200px; height:200px }"
        "#r { opacity:0; background:blue; transition:opacity 5s } #r.in { opacity:1 }</style>"
        '<div style="height:4000px">Floors</div><img loading="lazy" src="a.png"><div id="r">Revealed</div>'
        '<div style="position:fixed;top:100%;width:100%;height:100%;background:black"></div>'
        "<script>new IntersectionObserver(([one]) => r.classList.toggle('in', one.isIntersecting)).observe(r)</script>",
        head=HEAD,
        assets={"a.png": png("red")},
    )
    seen = inspect(page.files(), interact=False)

    sizes = [(shot.kind, shot.width, shot.height) for shot in seen.evidence.screenshots]
    assert sizes == [("fold", 1440, 900), ("full", 1440, 4400), ("fold", 390, 844), ("full", 390, 4400)]
    for viewport in VIEWPORTS:
        image = Image.open(io.BytesIO(seen.media[f"{viewport}-full.jpg"]))
        colours = [tuple(round(part / 255) for part in image.getpixel((100, y))) for y in (1200, 4100, 4300)]
        assert colours == [(1, 1, 1), (1, 0, 0), (0, 0, 1)]
        assert seen.evidence.text[viewport] == "Floors\nRevealed"
    assert seen.evidence.leads == []


def test_an_endless_noisy_page_gives_bounded_evidence(inspect):
    page = Page(
        "<script>const grow = () => document.body.insertAdjacentHTML('beforeend', '<p style=height:4000px>More');"
        "grow(); onscroll = grow; dataLayer = [];"
        "for (let n = 0; n < 150; n++) { dataLayer.push({event: 'x'.repeat(999)}); reportError(Error(n)) }</script>"
    )
    evidence = inspect(page.files(), interact=False).evidence

    full = [shot for shot in evidence.screenshots if shot.kind == "full"]
    assert [(shot.height, shot.page_height > HEIGHT_CAP) for shot in full] == [(HEIGHT_CAP, True)] * 2
    assert len(evidence.events) == 200
    assert len(evidence.model_dump_json()) < 50_000


def test_a_script_that_never_ends_fails_its_page_and_spares_the_next(inspect):
    hung = inspect(Page("<script>while (true) {}</script>").files(), hang_seconds=0.5).evidence
    assert verdicts(hung, "navigation") == [False, False]
    assert not any(check.passed for check in hung.checks)

    assert all(check.passed for check in inspect(Page(FORM).files(), **LOOK).evidence.checks)


def test_a_crashed_tab_fails_its_page_and_spares_the_next(inspect):
    # V8 ends the tab's process at once when an array outgrows the most that it can hold.
    crashed = inspect(Page("<script>'x'.repeat(2 ** 28).split('')</script>").files()).evidence
    navigation = [(check.passed, check.detail) for check in crashed.checks if check.name == "navigation"]
    assert navigation == [(False, "The page crashed its tab.")] * 2
    assert not any(check.passed for check in crashed.checks)

    assert all(check.passed for check in inspect(Page(FORM).files(), **LOOK).evidence.checks)


def test_our_lack_of_a_network_is_not_the_pages_failure(inspect):
    page = Page('<script src="https://cdn.example/forms.js"></script>' + scripted("Forms.send(f)"))
    evidence = inspect(page.files()).evidence

    assert verdicts(evidence, "critical_assets") == verdicts(evidence, "runtime_errors") == [None, None]
    assert [lead.undecided for lead in evidence.leads] == [True, True]


def test_a_registered_widget_loads_but_no_write_reaches_its_server(inspect):
    loader = b"""const frame = document.body.appendChild(document.createElement('iframe'));
        const to = new URL(document.currentScript.src).origin;
        frame.src = to + '/panel';
        fetch(to + '/json', {method: 'POST', headers: {'content-type': 'application/json'}, body: '{}'});
        const request = new XMLHttpRequest(); request.open('DELETE', to + '/xhr'); request.send();
        new WebSocket(to.replace('http', 'ws') + '/socket');
        new Worker(URL.createObjectURL(new Blob([`fetch('${to}/worker', {method: 'POST'});
            try { new WebSocket('${to.replace('http', 'ws')}/worker-socket') } catch {}`])));
        onpagehide = () => {
            navigator.sendBeacon(to + '/beacon', 'bye');
            fetch(to + '/keepalive', {method: 'POST', keepalive: true});
        }"""
    replies = {"/embed.js": ("text/javascript", loader), "/panel": ("text/html", b"<p>How can I help?")}

    def respond(request):
        kind, body = replies.get(request.path, ("text/plain", b""))
        return Response(body, headers={"content-type": kind})

    with Loopback(respond) as widget:
        page = Page(f'{FORM}<script src="{widget.url}/embed.js"></script>')
        evidence = inspect(page.files(), trusted_origins=[widget.url]).evidence
        inspect(Page("").files(), **LOOK)  # By now the first page has been closed.

    assert {(request.method, request.path) for request in widget.requests} == {("GET", path) for path in replies}
    assert evidence.widget.loaded
    assert {"json", "xhr", "socket", "worker"} <= {write.url.rpartition("/")[2] for write in evidence.mocked_writes}
