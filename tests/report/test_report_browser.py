"""The pages in Chromium: accessible, laid out whole, themed, and with no use of the network."""

import os
from importlib.util import find_spec

import pytest

from support.browser import CHROMIUM, LAYOUT_FAULTS, chromium, opened
from support.report_cases import HOSTILE, PAGES, html_of

pytestmark = pytest.mark.skipif(
    not os.environ.get("SIMCORE_CHROMIUM")
    and not (CHROMIUM and find_spec("axe_playwright_python")),
    reason="needs `pip install playwright axe-playwright-python`, and `apt install chromium` or "
    "a browser's path in SIMCORE_CHROMIUM",
)

WCAG_21_AA = {"type": "tag", "values": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"]}
PHONE = {"width": 320, "height": 700}
A4 = {"width": 680, "height": 1000}  # inside its margins


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def show(browser, tmp_path):
    def open_page(html, **options):
        (path := tmp_path / "report.html").write_text(html, "utf-8")
        return opened(browser, path, **options)

    return open_page


def violations(page):
    from axe_playwright_python.sync_playwright import Axe

    found = Axe().run(page, options={"runOnly": WCAG_21_AA, "resultTypes": ["violations"]})
    return {each["id"]: each["nodes"][0]["html"] for each in found.response["violations"]}


@pytest.mark.parametrize("kind", PAGES)
def test_a_page_is_accessible_whole_and_offline_on_a_desktop_a_dark_phone_and_paper(show, kind):
    with show(html_of(kind)) as (page, requests):
        assert (violations(page), page.evaluate(LAYOUT_FAULTS)) == ({}, [])
        page.emulate_media(color_scheme="dark")
        page.set_viewport_size(PHONE)
        assert (violations(page), page.evaluate(LAYOUT_FAULTS)) == ({}, [])
        page.emulate_media(media="print")
        page.set_viewport_size(A4)
        assert page.evaluate(LAYOUT_FAULTS) == []
        assert HOSTILE in page.inner_text("body")
        assert page.locator("script, img").count() == 0
        assert page.locator("figure svg:visible").count() == page.locator("figure").count() > 0
        assert requests == []


def test_the_checks_catch_planted_faults(show):
    planted = (
        html_of("sweep")
        .replace(
            "</style>", ".note { color: #ccc } svg text { font-size: 60px !important }</style>"
        )
        .replace('role="img" aria-label', 'role="img" data-label')
        .replace("Content-Security-Policy", "none")
        .replace("</main>", '<img alt="" src="planted.png"></main>')
    )
    with show(planted) as (page, requests):
        assert violations(page).keys() == {"color-contrast", "svg-img-alt"}
        faults = " ".join(page.evaluate(LAYOUT_FAULTS))
        assert "overlaps" in faults
        assert "is clipped" in faults
        assert [url.rpartition("/")[2] for url in requests] == ["planted.png"]


def test_the_policy_stops_a_script_that_got_in(show):
    planted = html_of("sweep").replace("</main>", "<script>document.title = 'ran'</script></main>")
    with show(planted) as (page, _):
        assert page.title().endswith("simcore sweep")


def test_charts_turn_dark_on_a_screen_and_stay_light_on_paper(show):
    def ink(page):
        text = page.locator("svg.wide text", has_text="Pareto front")
        return text.evaluate("text => +getComputedStyle(text).fill.match(/\\d+/)[0]")

    with show(html_of("sweep"), color_scheme="dark") as (page, _):
        assert ink(page) > 200
        page.emulate_media(media="print")
        assert ink(page) < 50


def test_the_flow_viewer_follows_the_chosen_time_and_shows_a_clicked_links_transfers(show):
    stroke = "path => getComputedStyle(path).stroke"
    with show(html_of("fabric")) as (page, _):
        viewer = page.locator(".viewer")
        line = viewer.locator("svg a", has_text="gpu2 →").first
        idle = viewer.locator(".idle").first.evaluate(stroke)
        assert line.locator("path").evaluate(stroke) != idle
        viewer.get_by_label("The whole run").focus()
        page.keyboard.press("ArrowRight")  # both jobs still compute
        assert viewer.locator("legend").inner_text().startswith("0 to ")
        assert line.locator("path").evaluate(stroke) == idle
        line.locator("path").click()
        panel = viewer.locator(".panels > div:visible")
        assert panel.locator("h3").inner_text().startswith("gpu2 → ")
        assert panel.locator(".flows tbody tr").count() == 3  # to the job's other GPUs
