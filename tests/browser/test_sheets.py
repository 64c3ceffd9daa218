"""Entering outcomes from a catheter lab's sheet."""

import pytest

from tests.browser.steps import drop, follow, press
from tests.service.clinic.samples import API, get, imported_study, ok

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect


def test_a_sheet_of_outcomes_is_previewed_entered_and_undone(visit, check, server):
    colleague = server.client("colleague", "clinician")
    studies = [imported_study(colleague, f"SHEET-{n}", name=f"Sheet Patient{n}") for n in (1, 2)]
    ok(colleague.put(f"{API}/studies/{studies[1]}/outcome", json={"outcome": False}))
    page = visit("clinician")
    page.goto("/cohort")
    follow(page, "Outcomes from a sheet")
    rows = "SHEET-1,2026-03-09,yes,no\nSHEET-2,2026-03-20,3VD,\nSHEET-3,2026-03-20,no,\n"
    drop(page, "cath.csv", f"MRN,Cath date,CAD,diabetes\n{rows}".encode())
    page.get_by_label("3VD").select_option("disease")
    expect(page.locator("[data-state=unmatched]")).to_contain_text("No study has this record number.")
    check(page, "sheet")
    page.get_by_label("Replace: outcome no → yes").click()
    press(page, "Enter 2 rows")
    expect(page.locator("#toasts")).to_contain_text("The sheet is entered.")
    assert [get(colleague, f"studies/{study}")["outcome"] for study in studies] == [True, True]
    press(page, "Undo")
    press(page.get_by_role("dialog"), "Undo")
    expect(page.locator("#toasts")).to_contain_text("Put back 3 entries.")
