"""A clinician's day, and a researcher's work with loops."""

import io
import re
from datetime import date

import numpy as np
import pytest
from PIL import Image

from tests.browser.steps import press
from tests.service.clinic.samples import API, beating, get, measured_study, ok, published_model

expect = pytest.importorskip("playwright.sync_api", reason="needs Playwright").expect


def files(**contents):
    return [
        {"name": name, "mimeType": "application/octet-stream", "buffer": data}
        for name, data in contents.items()
    ]


def drop(page, given, zone="#drop"):
    page.locator(f"{zone} input").first.set_input_files(given)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def drag_a_handle(page, dx):
    handle = page.locator(".handles circle").nth(3)
    handle.hover()
    box = handle.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2 + dx, box["y"] + box["height"] / 2, steps=3)
    page.mouse.up()


def pick_on_the_bullseye(page, segment):
    page.locator(f"[data-bullseye] [data-number='{segment}'] text").first.click()


def wait_for_version(page, number):
    expect(page.locator("[data-version]")).to_have_text(str(number))
    expect(page.locator("[data-saving]")).to_be_hidden()


def test_a_scanners_file_plays_with_its_contour_curves_and_bullseye(visit, real_data):
    page = visit("clinician")
    page.goto("/worklist")
    drop(page, real_data / "dicom" / "DIRW0007")
    expect(page.locator(".stage .segment")).to_have_count(6)
    expect(page.locator("[data-curves] path")).to_have_count(7)
    expect(page.locator("[data-bullseye] title", has_text=re.compile(r": −\d"))).to_have_count(7)
    expect(page.locator("[data-measure=gls]")).to_contain_text(re.compile(r"−\d\d\.\d"))
    expect(page.locator("[data-measure=edv_ml]")).to_contain_text(re.compile(r"\d+ ml"))
    first = page.locator(".stage .wall").get_attribute("points")
    press(page, "Play")
    expect(page.locator(".stage .wall")).not_to_have_attribute("points", first)
    press(page, "Pause")


def test_from_dropping_files_to_a_signed_report(visit, check, server):
    patient = {"patient_name": "Phantom^Day", "patient_id": "PHANTOM-DAY"}
    measured_study(server.client("clinician"), strain=-15.0, study_date=date(2025, 3, 2), **patient)
    page = visit("clinician")
    page.goto("/worklist")
    views = {view: beating(view, **patient) for view in ("a4c", "a2c", "a3c")}
    drop(page, files(**views, letter=b"%PDF-1.7"))
    expect(page.locator("#turned-away li")).to_have_text([re.compile("letter.*PDF")])
    expect(page.locator(".loop-tile:not([data-state=tracing])")).to_have_count(3)
    expect(page.locator("#findings")).to_contain_text(re.compile("Follow-up|accepted"))
    check(page, "study")

    # The page brings up each tracing that needs review by itself.
    page.evaluate("() => { window.clicks = 0; addEventListener('click', () => (window.clicks += 1), true); }")
    while waiting := page.locator(".loop-tile[data-proposed][data-state=review]").count():
        expect(page.locator(".loop-tile[aria-pressed=true]")).to_have_attribute("data-state", "review")
        press(page, "Accept tracing")
        expect(page.locator(".loop-tile[data-proposed][data-state=review]")).to_have_count(waiting - 1)
    expect(page.get_by_label("Conclusion")).to_have_value(
        re.compile("^Left ventricular ejection fraction is")
    )
    press(page, "No to the rest")
    press(page, "Sign")
    expect(page.get_by_role("dialog")).to_contain_text("Global strain")
    assert page.evaluate("() => window.clicks") + 1 <= 6
    check(page, "signing")
    press(page, "Sign the report")
    expect(page.locator("#heading")).to_contain_text("Signed report: clinician")
    expect(page.locator("main")).to_contain_text("Absent: hypertension")
    expect(page.locator("#findings")).to_contain_text("% stronger)")
    expect(page.locator(".handles")).to_be_hidden()
    with page.expect_download() as download:
        page.get_by_role("link", name="PDF", exact=True).click()
    assert download.value.path().read_bytes().startswith(b"%PDF")
    check(page, "signed")

    page.goto("/worklist")
    page.get_by_role("searchbox").fill("day phantom")
    expect(page.locator("#rows tbody tr")).to_have_text([re.compile("Signed"), re.compile("Ready to sign")])
    assert page.url.endswith("/worklist")
    check(page, "worklist")
    page.goto("/cohort")
    page.get_by_role("row", name="Phantom").get_by_role("button", name="Disease", exact=True).first.click()
    export = page.get_by_role("row", name="endocardial Simulated").get_by_role("button", name="Export")
    expect(export).to_be_enabled()
    # The row stays under the pointer, so the second half of a double click cannot label another study.
    expect(page.get_by_role("row", name="Phantom").get_by_role("button", pressed=True)).to_have_text(
        "Disease"
    )
    check(page, "cohort")
    export.click()
    press(page, "Export")
    expect(page.locator("main")).to_contain_text("Researchers can now read")


def test_editing_is_linked_undoable_kept_and_never_overwrites_a_colleague(visit, server):
    colleague = server.client("colleague", "clinician")
    study = measured_study(colleague, ("a4c", "a2c"), patient_name="Phantom^Edit", patient_id="PHANTOM-EDIT")
    loop = get(colleague, f"studies/{study}")["proposed"]["a4c"]
    page = visit("clinician")
    page.goto(f"/loops/{loop}")
    picked = page.locator(".stage .segment.picked")
    pick_on_the_bullseye(page, 4)
    expect(picked).to_have_attribute("data-segment", "4")  # in the other view, which opens
    pick_on_the_bullseye(page, 9)
    expect(picked).to_have_attribute("data-segment", "9")
    expect(button(page, "9 mid inferoseptal")).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("ArrowRight")
    expect(page.locator("[data-position]")).to_contain_text("2 / ")
    page.locator("[data-curves] .number").first.click()
    expect(page.locator("[data-position]")).not_to_have_text(re.compile("^2 / "))
    frame = int(page.locator("[data-position]").inner_text().split()[0]) - 1
    pointed = get(colleague, f"loops/{loop}/tracing")["saved"]["tracing"]["segments"][
        picked.get_attribute("data-segment")
    ]
    expect(page.locator(".readout")).to_have_text(
        f"{pointed['number']} {pointed['name']}: {pointed['curve'][frame]:z.1f}".replace("-", "−")
    )
    page.keyboard.press("s")
    expect(page.locator("[data-position]")).to_contain_text("ES")

    volume = page.locator("[data-measure=esv_ml]")
    before = volume.inner_text()
    drag_a_handle(page, 14)
    wait_for_version(page, 2)
    assert volume.inner_text() != before
    page.keyboard.press("Control+z")
    wait_for_version(page, 3)
    assert volume.inner_text() == before
    page.get_by_label("Include segment 12").uncheck()
    wait_for_version(page, 4)
    page.reload()
    expect(page.get_by_label("Include segment 12")).not_to_be_checked()

    colleague.run("correct", loop_id=loop, based_on=4, excluded_segments=[3])
    page.refusals.append(409)
    page.get_by_label("Include segment 6").uncheck()
    expect(page.locator("#viewer [data-error]")).to_contain_text("colleague saved version 5")
    expect(page.get_by_label("Include segment 3")).not_to_be_checked()
    expect(page.get_by_label("Include segment 6")).to_be_checked()


def test_a_study_is_screened_from_its_loops_until_its_inputs_change(visit, check, server):
    model = published_model(server.client("Publisher", "researcher"))
    study = measured_study(server.client("clinician"), patient_name="Phantom^Screen", patient_id="PHANTOM-S")
    page = visit("clinician")
    page.goto(f"/studies/{study}")
    page.get_by_label("Age (years)").fill("60")
    page.locator("#screen").get_by_role("combobox").select_option(model)
    page.locator("#other-inputs summary").click()
    page.get_by_label("troponin").fill("11")
    press(page, "Screen")
    expect(page.locator("#screening .finding")).to_contain_text("Probability")
    expect(page.locator("#explanation")).to_contain_text("Simulated referrals")
    check(page, "study-screened")
    page.get_by_role("radiogroup", name="Smoking").get_by_label("Yes").check()
    expect(page.locator("#findings")).to_contain_text("changed since the last screening")
    expect(page.locator("#screening .finding")).to_be_hidden()


def test_strain_from_a_table_and_a_study_under_the_wrong_patient(visit, check, server):
    ok(server.client("clinician").post(f"{API}/patients", json={"name": "Right <b>Patient</b>"}))
    page = visit("clinician")
    page.goto("/worklist")
    press(page, "Add a patient")
    page.get_by_label("Name", exact=True).fill("Wrong Patient")
    press(page, "Add")
    press(page, "New study")
    expect(page.locator("#findings")).to_contain_text("Nothing is measured yet")
    check(page, "empty-study")
    drop(page, files(table=b"pss_1,pss_2,pss_3,glps_mid\n-18,-17,-9,-16.2\n"), "#strain-files")
    page.get_by_label("this patient's?").select_option("yes")
    page.get_by_label("Which program").select_option("echopac mid-layer")
    check(page, "import")
    press(page, "Import")
    expect(page.locator("#findings")).to_contain_text("EchoPAC, mid-layer")

    page.get_by_role("radiogroup", name="Diabetes").get_by_label("Yes").check()
    expect(page.locator("#details-status")).to_have_text("Saved")
    press(page, "Move to another patient")
    page.get_by_role("searchbox").fill("right")
    page.get_by_role("option", name="Right <b>Patient</b>").click()
    press(page, "Move the study")
    expect(page.get_by_role("heading", level=1)).to_have_text("Right <b>Patient</b>")
    expect(page.get_by_role("radiogroup", name="Diabetes").get_by_label("Yes")).to_be_checked()
    page.get_by_role("link", name="Patient", exact=True).click()
    check(page, "patient")
    press(page, "Delete patient")
    page.get_by_role("dialog").get_by_role("button", name="Delete patient").click()
    expect(page.locator("#toasts")).to_contain_text("The patient is deleted.")


def test_a_researcher_draws_on_a_reference_and_traces_a_batch_with_it(visit, check):
    page = visit("drawer", "researcher")
    page.goto("/loops")
    drop(page, files(normal=beating(), weak=beating("a4c", -15.0)))
    expect(page.locator("tbody tr")).to_have_text([re.compile(r"−\d\d\.\d")] * 2)
    page.get_by_label("Select all").check()
    check(page, "loops")
    page.locator("#loops").evaluate("(rows) => rows.refresh()")  # as while other loops are being traced
    expect(page.locator("[data-loop]:checked")).to_have_count(2)
    press(page, "Build a reference")
    expect(page.get_by_role("dialog").get_by_label("View")).to_have_value("a4c")
    press(page, "Build")
    page.get_by_role("link", name="Draw on it").click()
    drag_a_handle(page, 12)
    press(page, "Save contour")
    expect(page.locator("#toasts")).to_contain_text("The contour is saved")
    check(page, "reference")
    page.goto("/references")
    expect(page.locator("a.card")).to_contain_text("Drawn")
    check(page, "references")

    page.goto("/loops")
    page.get_by_label("Select all").check()
    press(page, "Trace into one table")
    page.get_by_role("combobox", name="Reference").select_option(index=1)
    press(page, "Trace")
    expect(page.locator("main")).to_contain_text("2 of 2 loops gave a GLS")
    page.goto("/loops")
    page.get_by_role("link", name="weak").click()
    page.get_by_text("scale and more").click()
    expect(page.locator("[data-versions]")).to_contain_text("Traced with a drawn reference")
    expect(page.locator("[data-curves] path")).to_have_count(7)
    check(page, "loop")


def test_the_curves_are_saved_as_the_picture_that_shows(visit, server):
    header = {"patient_name": "Phantom^Picture", "patient_id": "PHANTOM-PICTURE", "study_uid": "1.77"}
    study = measured_study(server.client("colleague", "clinician"), **header)
    page = visit("clinician")
    page.goto(f"/studies/{study}")
    expect(page.locator("[data-curves] path")).to_have_count(7)
    with page.expect_download() as saving:
        button(page, "Save the curves as a picture").click()
    saved = Image.open(saving.value.path()).convert("RGB")
    shown = Image.open(io.BytesIO(page.locator("[data-curves] svg").screenshot())).convert("RGB")
    assert saved.width > 2 * shown.width
    coarse = [np.asarray(each.resize((60, 30), Image.Resampling.BOX), float) for each in (saved, shown)]
    assert np.corrcoef(coarse[0].ravel(), coarse[1].ravel())[0, 1] > 0.95
