"""The page in a browser, while the count goes on and things go wrong."""

import re
import shutil

import pytest
from playwright.sync_api import expect

expect.set_options(timeout=15_000)


def headline(state, vote=0):
    return f"{state['votes'][vote]['national']['estimate']:.1f}%"


def wait(visit, seconds):
    """Move the reader's clock on, and let the poll that falls due end."""
    with visit.page.expect_request(re.compile("latest.js")):
        visit.page.clock.fast_forward(1000 * seconds)
    visit.page.wait_for_function("() => !document.querySelector('script[src]')")


@pytest.mark.parametrize("from_disk", [False, True])
def test_new_data_come_into_the_standing_page(newsroom, referendum, from_disk):
    early, live = referendum["early"], referendum["live"]
    newsroom.set_up(referendum)
    newsroom.publish(early)
    with newsroom.visit("#vote-2", from_disk) as visit:
        page = visit.page
        expect(page.locator("#vote-2 h2")).to_be_in_viewport()
        focused = page.locator("#vote-2 .halves button").first.element_handle()
        focused.focus()
        scrolled = page.evaluate("document.querySelector('#vote-2').getBoundingClientRect().top")

        newsroom.publish(live)
        wait(visit, 6)
        expect(page.locator(".estimate b").nth(1)).to_have_text(headline(live, 1))
        expect(page.locator("#vote-2 .halves")).to_contain_text(f"{live['votes'][1]['groups'][0]['low']:.1f}")
        assert headline(early, 1) != headline(live, 1)
        assert focused.evaluate("(button) => button === document.activeElement")
        top = page.evaluate("document.querySelector('#vote-2').getBoundingClientRect().top")
        assert top == pytest.approx(scrolled, abs=2)
        assert visit.errors == []


def test_failed_refreshes_leave_the_page_standing_and_it_recovers(newsroom, referendum):
    newsroom.set_up(referendum)
    newsroom.publish(referendum["early"])
    with newsroom.visit() as visit:
        status, figure = visit.page.locator("#status"), visit.page.locator(".estimate b").first
        visit.page.fill("#query", "zur")
        newsroom.status = 502
        with visit.page.expect_response(newsroom.url):
            wait(visit, 6)
        expect(status).to_contain_text("Live")
        visit.page.wait_for_timeout(200)
        wait(visit, 40)
        expect(status).to_contain_text("unable to load new figures since")
        expect(figure).to_have_text(headline(referendum["early"]))

        newsroom.status = None
        newsroom.publish(referendum["live"])
        wait(visit, 6)
        expect(figure).to_have_text(headline(referendum["live"]))
        expect(status).to_contain_text("Live")
        expect(visit.page.locator("#query")).to_have_value("zur")


def test_a_copy_of_the_page_alone_keeps_its_first_screen_up_to_date(newsroom, referendum):
    newsroom.set_up(referendum)
    newsroom.publish(referendum["waiting"])
    shutil.rmtree(newsroom.folder / "page")
    with newsroom.visit() as visit:
        visit.page.route("**/page/**", lambda route: route.fulfill(status=404))
        newsroom.publish(referendum["live"])
        visit.page.clock.fast_forward(6000)
        expect(visit.page.locator(".estimate b").first).to_have_text(headline(referendum["live"]))


def test_each_state_is_said_in_plain_words(newsroom, night):
    newsroom.set_up(night, time_zone="Asia/Tokyo", number_format="en-GB")
    newsroom.publish(night["waiting"])
    with newsroom.visit(timezone_id="America/New_York") as visit:
        page, status = visit.page, visit.page.locator("#status")

        def shows(state, text, seconds=6):
            newsroom.publish(state)
            wait(visit, seconds)
            expect(status).to_contain_text(text)

        expect(status).to_contain_text("Nothing counted yet")
        expect(page.locator(".summary").first).to_contain_text("This is no result")
        assert page.locator(".estimate, .drawing, table").count() == 0

        live = night["live"]
        shows(live, re.compile(r"Live \d+% of the votes counted. Figures as of 20:10 GMT\+9"))
        page.locator("footer").scroll_into_view_if_needed()
        expect(status).to_be_in_viewport()

        fault = {"problem": "root: Field required", "problem_kind": "unreadable"}
        since = {"problem_since": "2024-03-03T12:11:00+01:00"}
        shows(live | fault | since, "Not up to date The source has been sending a damaged file since 20:11")
        assert "Field required" not in page.inner_text("body")
        shows(live | {"stopped": True}, "Updates were stopped at 20:10")
        shows(live, "Live")
        shows(live, "Updates have stopped: none since 20:10", seconds=300)
        shows(live | {"checked": "2024-03-03T12:00:00+00:00"}, "no new returns since 20:10")

        shows(night["final"] | {"checked": "2024-03-03T12:05:00+00:00", "stopped": True}, "Final result")
        assert not re.search(
            "forecast|90%|range|interval|chance", page.inner_text("body") + page.title(), re.I
        )
        assert set(re.findall(r"\d:\d\d (\S+\w)", page.inner_text("body"))) == {"GMT+9"}
        assert visit.errors == []
