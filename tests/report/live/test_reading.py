"""The page in a browser, as readers use it."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from fhcr_dask import Forecaster, InputError, watch
from fhcr_dask.core.outcome import QUANTITY
from fhcr_dask.core.panel import Panel
from tests.browser import PHONE, SCREENS, open_page

expect.set_options(timeout=15_000)
MARKUP = "<img src=x onerror=alert(2)>"


def rows_of(state, region):
    return [row for row in state["votes"][0]["regions"] if row["region"] == region]


@pytest.mark.parametrize("screen", SCREENS)
def test_every_screen_is_accessible_and_asks_no_other_host(newsroom, night, screen):
    language = {"small phone": "de", "phone, dark": "fr"}.get(screen, "en")  # the longest words on phones
    newsroom.set_up(night, language=language)
    newsroom.publish(night["live"])
    with newsroom.visit("?place=zurich", **SCREENS[screen]) as visit:
        expect(visit.page.locator("#place table").first).to_be_visible()
        assert (visit.overflows(), visit.accessibility_faults(), visit.errors) == (False, [], [])
        assert all(url.startswith(newsroom.url) for url in visit.requests)
        assert (language == "en") != bool(
            re.search("maschinell|automatiquement", visit.page.inner_text("footer"))
        )


def test_a_phone_s_first_screen_gives_every_vote(newsroom, referendum):
    state = referendum["live"]
    state["votes"][1]["national"] |= {"called": "no", "called_at": state["data_time"], "withdrawn": "yes"}
    newsroom.set_up(referendum, time_zone="UTC", votes={state["votes"][0]["vote"]: "Ban on leaf blowers"})
    newsroom.publish(state)
    with newsroom.visit(width=PHONE, height=664) as visit:
        cards = visit.page.locator(".summary")
        for card, vote in zip(cards.all(), state["votes"], strict=True):
            expect(card).to_be_in_viewport(ratio=1)
            figures = "{estimate:.1f}% yes.*range{low:.1f}.{high:.1f}Tally{tally:.1f}%Counted".format(
                **vote["national"]
            )
            expect(card).to_contain_text(re.compile(f"{figures}{int(vote['national']['percent_counted'])}%"))
            expect(card).to_contain_text(f"Doubtful returns: {len(vote['flags'])}")
        expect(cards.first).to_contain_text("Ban on leaf blowers")
        expect(cards.last).to_contain_text(
            re.compile(r"Called 11:10.*Rejected.*An earlier call \(yes\) was withdrawn")
        )
        doubtful = {row["group"] for row in state["votes"][0]["regions"] if row["flag"]}
        marked = visit.page.locator("#vote-1 .halves button:has(.mark)")
        assert {button.get_attribute("data-place") for button in marked.all()} == doubtful != set()
        expect(visit.page.locator("#vote-1-doubts")).to_contain_text("More votes than voters")


def test_a_phone_s_first_screen_gives_seats_and_change(newsroom, election):
    state = election["live"]
    national, parties = state["votes"][0]["national"], state["votes"][0]["parties"]
    red = next(party for party in parties if party["party"] == "Red")
    newsroom.set_up(
        election,
        parties={"red": {"name": "Workers", "color": "#aa0011", "previous_seats": 12}},
        number_format="de",
    )
    newsroom.publish(state)
    with newsroom.visit(width=PHONE, height=664) as visit:
        row, seats = visit.page.locator(".summary tr[data-key=Red]"), visit.page.locator(".seats")
        expect(row).to_be_in_viewport(ratio=1)
        shares = [f"{red[key]:.1f}" for key in ("estimate", "low", "high", "tally")]
        change = [f"{red['estimate'] - red['previous']:+.1f}", f"Seats +{red['seats'] - 12}"]
        shown = ["Workers", *shares, red["seats"], red["seats_low"], red["seats_high"], *change]
        expect(row).to_contain_text(
            re.compile(".*".join(re.escape(str(cell).replace(".", ",")) for cell in shown))
        )
        expect(seats).to_be_in_viewport(ratio=1)
        expect(seats).to_contain_text(f"Majority: {national['majority']} of {national['seats_total']}")
        assert seats.locator("path[fill='#aa0011']").count() == 1


def test_any_place_is_found_by_keyboard_with_count_and_forecast_apart(newsroom, night):
    state, regions = night["live"], night.panel.regions.tolist()
    group = next(row for row in state["votes"][0]["groups"] if 0 < row["percent_counted"] < 100)
    newsroom.set_up(night, groups={group["group"]: "Upper Valley"})
    newsroom.publish(state)
    with newsroom.visit() as visit:
        page, table = visit.page, visit.page.locator("#place table").first
        for _ in range(10):
            if page.evaluate("document.activeElement.id") != "query":
                page.keyboard.press("Tab")

        def look_up(name, titles, figure):
            page.keyboard.press("Control+A")
            page.keyboard.type(name)
            expect(table).to_contain_text(f"{figure:.1f}%")
            assert re.findall("Result|Tally|Forecast", table.inner_text()) == titles

        look_up("zuerich", ["Result"], rows_of(state, regions[1])[0]["tally"])
        look_up(regions[100], ["Forecast"], rows_of(state, regions[100])[0]["estimate"])
        look_up("valley up", ["Tally", "Forecast"], group["tally"])

        page.fill("#query", "synthetic")
        page.keyboard.press("Tab")
        page.keyboard.press("Tab")
        second = page.evaluate("document.activeElement.firstChild.data")
        page.keyboard.press("Enter")
        expect(page.locator("#place")).to_be_focused()
        expect(page.locator("#place h2")).to_contain_text(second)


def test_users_text_stays_text(newsroom, election):
    state, panel = election["live"] | {"problem": MARKUP, "notes": [f"</script>{MARKUP}"]}, election.panel
    hostile = str(panel.region_names[0])
    boundaries = newsroom.squares(
        [str(panel.regions[0])], name=MARKUP, image="http://127.0.0.1:1/", href=MARKUP
    )
    names = {
        "parties": {"Red": {"name": MARKUP, "colour": "#aa0011"}},
        "groups": dict.fromkeys(panel.group_names.tolist(), MARKUP),
    }
    newsroom.set_up(
        election, title=f"</title>{MARKUP}", boundaries=boundaries, words={"map": MARKUP}, **names
    )
    newsroom.publish(state)
    with newsroom.visit() as visit:
        page = visit.page
        page.fill("#query", hostile)
        expect(page.locator("#place h2")).to_contain_text(hostile)
        expect(page.locator("h1")).to_have_text(f"</title>{MARKUP} (synthetic data)")
        for mark, text in ((".map canvas", hostile), (".seats path[fill='#aa0011']", MARKUP)):
            page.hover(mark)
            expect(page.locator("#vg-tooltip-element")).to_contain_text(text)
        assert (page.locator("img").count(), visit.errors) == (0, [])
        assert all(url.startswith(newsroom.url) for url in visit.requests)


def test_the_map_draws_the_user_s_boundaries_and_leads_to_the_place(newsroom, referendum):
    state, panel = referendum["live"], referendum.panel
    groups = newsroom.squares(panel.group_names.tolist()[:1])
    regions = newsroom.squares(panel.regions.tolist()[99:102])
    newsroom.set_up(referendum, boundaries=regions, group_boundaries=groups)
    newsroom.publish(state)
    with newsroom.visit() as visit:
        page, canvas = visit.page, "#vote-1 .map canvas"
        page.click(canvas)
        expect(page.locator("#place h2")).to_contain_text(str(panel.group_names[0]))
        page.select_option("#vote-1 select", "regions")
        expect(page.locator("#vote-1")).to_contain_text("Places not on the map: 117")
        page.wait_for_function("(one) => document.querySelectorAll(one).length === 1", arg=canvas)
        page.hover(canvas)
        [middle] = rows_of(state, panel.regions[100])
        tip = f"{middle['name']} Nothing counted yet. Forecast: {middle['estimate']:.1f}%"
        expect(page.locator("#vg-tooltip-element")).to_contain_text(tip)


def test_each_part_can_be_embedded_alone(newsroom, election):
    newsroom.set_up(election, credit="The Office")
    newsroom.publish(election["live"])
    parts = {
        "summary": ".parties",
        "seats": ".seats svg",
        "map": ".map canvas",
        "history": ".history svg",
        "groups": ".halves",
    }
    with newsroom.visit(width=320) as visit:
        page = visit.page
        links = [link.evaluate("(link) => link.href") for link in page.locator(".links a").all()]
        assert all(page.request.get(link).ok for link in links)
        for part, selector in parts.items():
            page.goto(next(link for link in links if f"embed={part}" in link))
            expect(page.locator(selector)).to_be_visible()
            expect(page.locator("body")).to_contain_text(re.compile("Live.*synthetic data.*The Office"))
            assert page.locator(".drawing").count() == (part != "groups")
            assert (page.locator("#query").count(), visit.overflows(), visit.errors) == (0, False, [])


def test_a_quantity_with_no_groups_or_coordinates(tmp_path):
    values = np.random.default_rng(0).normal(size=(30, 1)) + np.linspace(-12, -8, 6)
    panel = Panel(np.arange(30).astype(str), np.array(list("abcdef")), values, QUANTITY)
    returns = pd.DataFrame({"region": panel.regions[:10], "vote": "g", "value": values[:10, -1] + 1})
    returns.to_csv(tmp_path / "returns.csv", index=False)
    history = watch(
        Forecaster(panel, "Swing", storage=tmp_path), tmp_path / "returns.csv", out=tmp_path / "live", polls=1
    )
    with open_page(tmp_path / "live/index.html") as visit:
        expect(visit.page.locator(".history svg")).to_be_visible()
        expect(visit.page.locator(".estimate")).to_have_text(f"Forecast{history['estimate'][0]:.4g}")
        expect(visit.page.locator("#status")).to_contain_text("Updates were stopped")
        assert not re.search("yes|called|map|null|undefined|NaN", visit.page.inner_text("main"), re.I)
        assert visit.errors == []


def test_a_grid_sets_the_page_even_before_its_feed_answers(tmp_path):
    page = "[page]\ntitle = 'Wahlsonntag'\nlanguage = 'de'\n"
    (tmp_path / "grid.toml").write_text(f"[data]\nsource = 'synthetic-election'\n{page}")
    forecaster = Forecaster.from_grid(tmp_path / "grid.toml", "Swing", storage=tmp_path)
    with pytest.raises(InputError, match="No snapshot"):
        watch(forecaster, tmp_path / "missing.csv", out=tmp_path / "live", polls=1)
    with open_page(tmp_path / "live/index.html") as visit:
        expect(visit.page).to_have_title("Wahlsonntag (synthetische Daten)")
        expect(visit.page.locator("#status")).to_contain_text("Noch nichts ausgezählt")
        assert visit.errors == []
