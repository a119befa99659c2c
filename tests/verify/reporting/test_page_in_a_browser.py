"""The report on a telephone, on paper, by keyboard and in the dark, in Chromium."""

import io
import re
import shutil

import pytest
from matplotlib.image import imread
from playwright.sync_api import sync_playwright

import bounds
import verify

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not BROWSER, reason="It needs Chromium.")

LONG_NAME = "a_name_without_any_place_to_break_" * 4
A4_TEXT_WIDTH = 672  # 210 mm less two margins of 16 mm, at 96 pixels to the inch.
STICKING_OUT = """selector => [...document.querySelectorAll(selector)]
    .filter(element => element.getBoundingClientRect().right > innerWidth + 1)
    .map(element => element.textContent)"""
COLOURS = """() => [...document.querySelectorAll("p, a, .note, .badge, .maths, li")].map(element => {
    let behind = element;
    while (getComputedStyle(behind).backgroundColor == "rgba(0, 0, 0, 0)") behind = behind.parentElement;
    const style = getComputedStyle(element);
    return [element.matches(".maths") ? style.fill : style.color, getComputedStyle(behind).backgroundColor];
})"""


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    typed = bounds.parse(" + ".join(f"sqrt(log(m)/m^{k})" for k in range(1, 15)), name=LONG_NAME)
    held, failed = verify.check(True, "It does."), verify.check(False, "It does not.")
    claims = [
        verify.Claim(bounds.get(name, "printed"), "a case", failed) for name in ("theorem1", "theorem5")
    ]
    claims += [verify.Claim(bounds.get("G"), "a case", held), verify.Claim(typed, LONG_NAME, held)]
    wide = verify.Table(
        "wide", [f"column {k}" for k in range(12)], [[verify.Interval(0.1234, 0.2345, 0.2)] * 12]
    )
    figure = verify.Figure("line", "A line.", lambda canvas: canvas.subplots().plot([0, 1]))
    findings = verify.Findings("Text.", claims, [verify.Control("a control", failed)], [figure], [wide])
    study = verify.Study(LONG_NAME, LONG_NAME, lambda run: {}, lambda measured: findings)
    address = verify.run_studies([study]).save(tmp_path_factory.mktemp("report")).as_uri()
    with sync_playwright() as playwright:
        offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        page = playwright.chromium.launch(executable_path=BROWSER, args=offline).new_page()

        def show(width, unfolded=False, media="screen", color_scheme="light"):
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(media=media, color_scheme=color_scheme)
            page.goto(address)
            page.evaluate(
                "open => document.querySelectorAll('details').forEach(d => d.open = open)", unfolded
            )
            return page

        yield show


def test_a_telephone_shows_every_verdict_and_formula_without_scrolling_sideways(tab):
    page = tab(390, unfolded=True)

    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.evaluate(STICKING_OUT, ".badge, .inequality .maths") == []
    assert page.locator(".overview .badge").count() == 4


def test_paper_gets_every_section_unfolded_and_nothing_cut(tab):
    page = tab(A4_TEXT_WIDTH, media="print")

    assert page.evaluate("[...document.querySelectorAll('.inequality')].every(e => e.checkVisibility())")
    assert page.evaluate(STICKING_OUT, ".maths, td, th, p") == []
    width, height = re.search(rb"/MediaBox \[0 0 (\S+) (\S+)\]", page.pdf(prefer_css_page_size=True)).groups()
    assert (round(float(width)), round(float(height))) == (595, 842)


def test_on_paper_no_page_may_end_between_a_papers_heading_and_its_table(tab):
    breaks = """() => [...document.querySelectorAll(".overview")].map(table => {
        const opening = table.previousElementSibling, style = getComputedStyle(opening);
        return [opening.firstElementChild.tagName, style.breakInside, style.breakAfter].join();
    })"""
    assert set(tab(A4_TEXT_WIDTH, media="print").evaluate(breaks)) == {"H2,avoid,avoid"}


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_figure_has_the_background_of_its_page_and_can_be_seen_on_it(tab, scheme):
    shot = tab(1000, unfolded=True, color_scheme=scheme).locator("figure img").screenshot()
    brightness = imread(io.BytesIO(shot))[..., :3].mean(axis=2)

    assert (brightness.mean() < 0.2) == (scheme == "dark")
    assert brightness.max() - brightness.min() > 0.7


def test_the_keyboard_follows_a_statement_to_its_section_and_folds_it(tab):
    page = tab(1000)
    inequality = page.locator(".inequality").first
    assert not inequality.is_visible()

    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    inequality.wait_for(state="visible", timeout=20_000)

    page.locator("summary").first.press("Enter")
    assert not inequality.is_visible()


def luminance(colour):
    """As WCAG 2 defines it."""
    channels = [int(number) / 255 for number in re.findall(r"\d+", colour)[:3]]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_enough_contrast(tab, scheme):
    pairs = tab(1000, unfolded=True, color_scheme=scheme).evaluate(COLOURS)

    assert (luminance(pairs[0][1]) < 0.1) == (scheme == "dark")
    for pair in set(map(tuple, pairs)):
        darker, lighter = sorted(map(luminance, pair))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair
