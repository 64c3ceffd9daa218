"""From a scanner to the worklist, and from the PACS and back to it, through the pages."""

import pytest

from tests.browser.steps import follow, go, press
from tests.service.clinic.filing.files import clip
from tests.service.clinic.pacs.programs import Orthanc, dcmtk, run, saved
from tests.service.clinic.pacs.steps import ready_study, report_of_alpha
from tests.service.live import LiveServer

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def orthanc():
    with Orthanc() as server:
        yield server


@pytest.fixture
def live(orthanc, tmp_path):
    with LiveServer(tmp_path / "site", dicom_port=0, dicom_senders="CART1@127.0.0.1") as server:
        yield server


def test_an_exam_arrives_a_baseline_is_fetched_and_the_report_goes_back(
    orthanc, live, visit, check, tmp_path
):
    def scanner_sends(*contents):
        port = live.process.wait_for(r"ECHOFUSE@127.0.0.1:(\d+)")[1]
        paths = saved(tmp_path, *contents)
        assert (
            run(dcmtk("storescu", port, *paths, options=["--required", "--propose-lossless"])).returncode == 0
        )

    orthanc.hold(clip(), clip(StudyInstanceUID="1.2.2", StudyDate="20250302", StudyDescription="Adult echo"))
    admin = visit("admin", site=live)
    admin.goto("/admin/peers")
    press(admin, "Add a peer")
    dialog = admin.get_by_role("dialog")
    dialog.get_by_label("Name", exact=True).fill("Archive")
    dialog.get_by_label("Address").fill(orthanc.as_peer("c-get")["address"])
    with admin.expect_navigation():
        press(dialog, "Save")
    press(admin, "Test")
    expect(admin.get_by_text("It answers.")).to_be_visible()

    page = visit("clinician", site=live)
    page.goto("/worklist")
    scanner_sends(clip(), report_of_alpha(), clip(PatientName="Gamma^Ada", PatientBirthDate="19800203"))
    expect(page.locator("#rows").get_by_text("Alpha Ada")).to_be_visible()
    go(page, "Inbox")
    check(page, "inbox")
    with page.expect_navigation():
        press(page, "Add to this study")

    go(page, "Worklist")
    follow(page, "Search the PACS")
    page.get_by_label("Record number").fill("MRN-1")
    press(page, "Search")
    press(page, "Fetch")
    expect(page.get_by_role("link", name="Open")).to_have_count(2)
    check(page, "pacs-search")

    study = ready_study(clinician := live.client("clinician"))
    clinician.wait_until_idle()
    page.goto(f"/studies/{study}")
    press(page, "Sign")
    press(page, "Sign the report")
    expect(page.locator("#exchange").get_by_text("Sent", exact=True)).to_be_visible()
    check(page, "study-sent")
    assert len(orthanc.instances()) == 4

    press(admin, "Import")
    dialog.get_by_label("First day").fill("2025-03-01")
    dialog.get_by_label("Last day").fill("2025-03-03")
    press(dialog, "Start")
    expect(admin.get_by_text("1 exam fetched")).to_be_visible()
    check(admin, "peers")
    assert not any(secret in live.log() for secret in ("Alpha", "MRN-1"))
