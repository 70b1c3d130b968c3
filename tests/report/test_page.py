"""`report.html` in a browser."""

from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.browser import SCREENS, open_page
from tests.report.hostile import NAME

pytestmark = pytest.mark.xdist_group("report")
A4 = round((210 - 2 * 12) / 25.4 * 96)  # pixels between the margins
ALL_DRAWN = """() => [...document.querySelectorAll(".canvas")].every(
    (canvas) => !canvas.clientWidth || canvas.dataset.drawn == canvas.clientWidth)"""
CUT_OFF = """(selector) => [...document.querySelectorAll(selector)]
    .filter((node) => node.getBoundingClientRect().right > innerWidth + 1).map((node) => node.textContent)"""


@contextmanager
def opened(run, **screen):
    with open_page(Path(run.location, "report.html"), **screen) as visit:
        visit.page.wait_for_function(ALL_DRAWN)
        yield visit


def section(page, title):
    return page.locator("section", has=page.locator("h2", has_text=title))


def shown(page, title):
    return section(page, title).locator(".group:not([hidden])")


@pytest.mark.parametrize("screen", SCREENS)
@pytest.mark.parametrize("kind", ["run", "election"])
def test_it_fits_is_accessible_and_asks_no_host(request, kind, screen):
    with opened(request.getfixturevalue(kind), **SCREENS[screen]) as visit:
        page = visit.page
        assert page.inner_text("h1") == f"{NAME} (synthetic data)"
        assert (page.locator("script").count(), page.locator("img").count()) == (3, 0)
        assert page.locator(".canvas svg:visible").count() >= 10
        assert (visit.errors, len(visit.requests), visit.overflows()) == ([], 1, False)
        assert visit.accessibility_faults() == []
        label = page.locator(".role-legend-label text").first.evaluate(
            "(text) => getComputedStyle(text).fill"
        )
        assert label == ("rgb(230, 234, 240)" if "dark" in screen else "rgb(27, 35, 48)")


@pytest.mark.parametrize(
    ("kind", "keys", "metric"), [("run", "National m", "national mean"), ("election", "Seat e", "seat error")]
)
def test_the_keyboard_chooses_the_metric_and_n_k_for_every_section(request, kind, keys, metric):
    with opened(request.getfixturevalue(kind)) as visit:
        page = visit.page

        def type_into(key, text):
            for _ in range(60):
                page.keyboard.press("Tab")
                if page.evaluate("document.activeElement.dataset.key") == key:
                    return page.keyboard.type(text)
            raise AssertionError(f"The keyboard does not reach {key}.")

        type_into("Metric", keys)
        assert metric in shown(page, "Verdict").locator(".headline").inner_text()
        assert metric in shown(page, "Error against N_k").locator("h3").first.inner_text()
        type_into("N_k", "100")
        for title in ("One stage", "The hardest votes"):
            assert "with 100 regions known" in shown(page, title).locator("h3").inner_text()
        page.wait_for_function(ALL_DRAWN)
        assert visit.errors == []


def test_terms_are_explained_and_votes_and_places_go_by_name(run):
    with opened(run) as visit:
        page = visit.page
        assert "A trial is one order" in page.inner_text("header")
        assert {"RMSE", "Best", "BIAS"} <= {*shown(page, "Verdict").locator("dt").all_text_contents()}
        for title in ("The hardest votes", "Error by group", "Regional error"):
            assert shown(page, title).locator("tbody th").first.inner_text().startswith(NAME)
        assert (
            shown(page, f"Beside {NAME} (2018)").locator("h3").last.inner_text().startswith("Table 2: RMSE")
        )

        worst = run.table("regions").nlargest(10, "rmse")["name"].tolist()
        regional = shown(page, "Regional error")
        assert regional.locator("tbody th").all_text_contents() == worst
        numbers = regional.locator(".mark-text.role-mark").last.locator("text").all_text_contents()
        assert sorted(int(rank) for label in numbers for rank in label.split(",") if rank) == [*range(1, 11)]
        regional.locator(".mark-symbol.role-mark").last.locator("path").first.dispatch_event("pointermove")
        assert worst[0] in page.inner_text("#vg-tooltip-element")
        assert (page.locator("img").count(), visit.errors) == (0, [])


def test_on_a_phone_names_stay_beside_their_figures(run):
    with opened(run, width=320) as visit:
        box = shown(visit.page, "Error against N_k").locator(".scroll").first
        name, last = box.locator("tbody th").first, box.locator("tbody tr").first.locator("td").last
        before = name.bounding_box()["x"]
        assert box.evaluate("(box) => (box.scrollLeft = box.scrollWidth, box.scrollLeft)") > 0
        beside = name.bounding_box()
        assert beside["x"] == pytest.approx(before, abs=1)
        assert beside["x"] + beside["width"] <= last.bounding_box()["x"]


@pytest.mark.parametrize("kind", ["run", "election"])
def test_a4_holds_every_column_and_every_block(request, kind):
    run = request.getfixturevalue(kind)
    with opened(run) as visit:
        page = visit.page
        page.emulate_media(media="print")
        page.set_viewport_size({"width": A4, "height": 1000})
        assert page.evaluate(CUT_OFF, "th, td, .canvas svg") == []
        errors = section(page, "Error against N_k")
        assert errors.locator(".canvas svg:visible").count() == 2
        headings = {*errors.locator("thead th:visible").all_text_contents()}
        assert headings == {"Configuration", *(f"N_k = {n}" for n in run.summary["n_known"])}
