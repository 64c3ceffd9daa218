"""Working through the review queue by keyboard."""

import pytest

from tests.service.clinic.samples import accept, get
from tests.service.clinic.test_review import doubtful

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect


def test_each_tracing_is_decided_with_one_key_and_the_next_is_loaded_ahead(visit, check, server):
    client = server.client("clinician")
    while left_by_other_tests := get(client, "review")["items"]:
        accept(client, left_by_other_tests[0]["id"])
    for number in "123":
        doubtful(client, patient_id=number, patient_name=f"Phantom^{number}", study_uid=f"1.8.{number}")
    first, second, third = (item["id"] for item in get(client, "review")["items"])
    page = visit("clinician")

    def press(key, then):
        expect(page.get_by_role("button", name="Back" if key == "b" else "Skip")).to_be_enabled()
        page.keyboard.press(key)
        expect(page.locator("[data-left]")).to_have_text(then)

    with page.expect_response(f"**/loops/{second}/frames"):
        page.goto("/review")
    check(page, "review")
    press("a", "2 left, 1 done")
    press("x", "1 left, 2 done")
    press("c", "1 left, 2 done")
    expect(page.locator(".handles circle").first).to_be_focused()
    page.keyboard.press("Shift+ArrowLeft")
    press("a", "0 left, 3 done")
    expect(page.get_by_text("Nothing more to review")).to_be_visible()
    loops = [get(client, f"loops/{loop}") for loop in (first, second, third)]
    assert [(loop["state"], loop["use"], loop["version"]) for loop in loops] == [
        ("accepted", "chosen", 1),
        ("review", "set_aside", 1),
        ("accepted", "chosen", 2),
    ]
    press("b", "1 left, 3 done")
    press("x", "0 left, 3 done")
    assert get(client, f"loops/{third}")["use"] == "set_aside"
