"""What every page shares: the keyboard, a lost server, an ended session, the clock, and the checks."""

import json

import pytest

from echofuse_frontend import assets
from tests.browser.steps import press

expect = pytest.importorskip("playwright.sync_api", reason="needs the checks extra").expect


def test_a_token_is_made_by_keyboard_alone(visit):
    page = visit("Typist", "researcher")
    page.goto("/account")
    for key in ("Tab", "Enter", "Tab", "Enter"):  # the skip link, then the page's first button
        page.keyboard.press(key)
    expect(page.get_by_label("Label")).to_be_focused()
    page.keyboard.type("No mouse\n")
    expect(page.get_by_role("dialog", name="Your new token")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_role("row", name="No mouse")).to_be_visible()


def test_a_live_page_says_when_it_is_out_of_date_and_recovers(visit):
    page = visit("Watcher", "admin")
    page.goto("/admin/jobs")
    page.refusals.append(503)
    page.route("**/admin/jobs", lambda route: route.fulfill(status=503), times=1)
    expect(page.get_by_text("This is out of date")).to_be_visible()
    expect(page.get_by_text("This is out of date")).to_be_hidden()


def test_an_ended_session_leads_to_signing_in(visit):
    page = visit("Away", "researcher")
    page.goto("/account")
    page.context.clear_cookies()
    page.refusals.append(401)
    page.get_by_label("New password").fill("a long enough password")
    press(page, "Save password")
    page.wait_for_url("**/sign-in?next=/account")


def test_a_second_page_asks_the_server_for_no_script_or_style(visit):
    page = visit("Returner", "researcher")
    downloaded = """() => performance.getEntriesByType("resource")
        .filter(({ name, transferSize }) => transferSize && /[.](js|css)$/.test(name)).length"""
    page.goto("/datasets")
    assert page.evaluate(downloaded) > 10
    page.goto("/jobs")
    assert page.evaluate(downloaded) == 0


@pytest.mark.parametrize(
    ("folders", "expected"),
    [
        ({"a4c/IM": (90, 2.4), "a2c/IM": (90, 2.4), "a3c/IM": (150, 2.4)}, [90, 90, 150]),
        ({"study/IM": (12, 50)}, [5, 5, 2]),
        ({"clips/clip": (2000, 0.1)}, [2000]),
        ({"a/IM": (10, 1), "b/IM": (10, 1)}, [20]),
    ],
    ids=["series", "large loops", "many clips", "small study"],
)
def test_a_large_drop_is_sent_in_batches_that_keep_a_series_whole(visit, folders, expected):
    files = [
        {"name": f"{stem.rpartition('/')[2]}{index}", "path": f"{stem}{index}", "size": megabytes * 1e6}
        for stem, (count, megabytes) in folders.items()
        for index in range(count)
    ]
    page = visit()
    page.goto("/sign-in")
    sizes = page.evaluate(
        "async ([module, files]) => (await import(module)).batches(JSON.parse(files)).map((b) => b.length)",
        [f"{assets.ROOT}/js/studies/drop.js", json.dumps(files)],
    )
    assert sizes == expected


@pytest.mark.parametrize(
    ("markup", "fault"),
    [("<button></button>", "button-name"), ("<p style='width: 999px'>Wide</p>", "too wide")],
)
def test_the_page_check_can_fail(visit, check, markup, fault):
    page = visit()
    page.goto("/sign-in")
    page.locator("main").evaluate("(main, markup) => main.insertAdjacentHTML('beforeend', markup)", markup)
    with pytest.raises(AssertionError, match=fault):
        check(page, "faulty")


def test_playback_follows_a_loops_own_uneven_frame_times(visit):
    page = visit()
    page.clock.install(time=0)
    page.goto("/sign-in")
    page.clock.pause_at(3600)
    page.evaluate(
        """async (module) => {
        window.playhead = new (await import(module)).Playhead();
        playhead.setLoop(4, [0, 100, 500, 600]);
        playhead.play();
    }""",
        f"{assets.ROOT}/js/viewer/playhead.js",
    )
    shown = []
    for milliseconds in (50, 100, 300, 100, 200, 100):
        page.clock.run_for(milliseconds)
        shown.append(page.evaluate("() => playhead.frame"))
    assert shown == [0, 1, 1, 2, 3, 0]
