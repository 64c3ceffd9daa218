"""Whole exams and archives, as they leave the scanner."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import select

from echofuse.domain.loop import Loop
from echofuse.readers.loops import read_loop
from echofuse.readers.loops.dicom.writer import write_dicom
from echofuse_backend.clinic.filing import folder
from echofuse_backend.data.loops.models import StoredLoop
from echofuse_backend.jobs.models import Job
from echofuse_worker.tracing import decode
from tests.readers.loops import files
from tests.readers.test_exam import DISC
from tests.service.clinic.samples import API, HEADER, drop, get, outcomes, phantom, stored_files, tiny


@pytest.fixture
def settings(tmp_path):
    return {"import_dir": tmp_path}


@pytest.mark.usefixtures("hold_jobs")
def test_a_zipped_disc_stores_its_loops_and_nothing_else(clinician, site):
    intake = drop(clinician, files.zipped(DISC | {"DICOM/S1/IM1": tiny(0), "DICOM/S1/IM2": tiny(1)}))
    assert sorted(outcomes(intake)) == ["added"] * 2 + ["set_aside"] * 3
    assert len(get(clinician, f"studies/{intake['study_id']}")["loops"]) == len(stored_files(site)) == 2


@pytest.mark.usefixtures("hold_jobs")
def test_each_pane_of_a_split_screen_becomes_a_loop(clinician):
    regions = [files.region((0, 0, 31, 47)), files.region((32, 0, 63, 47))]
    split = files.dicom(SequenceOfUltrasoundRegions=regions, PatientID="7", StudyInstanceUID="1.7")
    assert (
        outcomes(drop(clinician, split)) + outcomes(drop(clinician, split))
        == ["added"] * 2 + ["duplicate"] * 2
    )


@pytest.mark.usefixtures("hold_jobs")
def test_a_drop_may_hold_more_than_a_thousand_frames(clinician):
    frame = files.image(files.FRAMES[:1, :16, :16])
    (result,) = drop(clinician, *((f"{number}.png", frame) for number in range(1001)))["results"]
    assert (result["outcome"], len(result["files"])) == ("added", 1001)


def test_colour_doppler_is_refused_from_a_few_frames_and_gets_none_for_the_viewer(clinician, monkeypatch):
    frames = np.repeat(phantom().loop.frames[:12, ..., None], 3, axis=3)
    frames[:, 150:220, 200:260] = (220, 30, 30)
    monkeypatch.setattr("echofuse_worker.tracing.decode", lambda *_: pytest.fail("decoded whole"))
    (result,) = drop(clinician, files.dicom(frames))["results"]
    loop = get(clinician, f"loops/{result['loop_id']}")
    assert (loop["state"], loop["has_frames"]) == ("rejected", False)
    assert "colour Doppler" in loop["reasons"][0]


def test_another_view_in_a_whole_exam_is_read_whole_only_on_request(clinician, monkeypatch):
    monkeypatch.setattr("echofuse_worker.tracing.HAND_PICKED_LOOPS", 1)
    apical = phantom().loop.frames[:8]
    no_heart = np.random.default_rng(0).integers(40, 120, apical.shape, np.uint8)
    results = drop(clinician, *(write_dicom(Loop(frames), **HEADER) for frames in (apical, no_heart)))[
        "results"
    ]
    traced, refused = (get(clinician, f"loops/{result['loop_id']}") for result in results)
    assert (traced["view"], traced["has_frames"]) == ("a4c", True)
    assert (refused["state"], refused["has_frames"]) == ("rejected", False)
    assert "afresh" in refused["reasons"][1]
    clinician.run("trace", loop_id=refused["id"])
    assert len(get(clinician, f"loops/{refused['id']}")["film"]["frame_ends"]) == 8


def test_a_loop_that_was_traced_untrimmed_goes_on_counting_all_its_frames(clinician, site):
    trimmed = write_dicom(phantom().loop.with_frames(slice(6)), **HEADER, attributes={"StartTrim": 3})
    drop(clinician, trimmed)
    with site.transaction() as db:
        loop = db.scalar(select(StoredLoop))
        assert len(decode(db, loop)) == len(loop.film.frame_ends) == len(read_loop(trimmed)) == 4
        loop.film = replace(loop.film, as_stored=True)
        assert len(decode(db, loop)) == 6


def test_the_named_folder_is_imported_in_parts_behind_other_work(clinician, site, tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "PART_LOOPS", 1)
    other = {"patient_name": "Beta^Bo", "patient_id": "MRN-2", "study_uid": "1.9"}
    contents = {f"a/{seed}": tiny(seed) for seed in range(4)} | {"b/1": tiny(5, **other), "c/0": tiny(6)}
    for name, data in (contents | {"c/1": tiny()[:900], "c/2": files.video(".avi", "MJPG")}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(data)

    def imported():
        result = clinician.run("import_folder")["result"]
        while result["next_job_id"]:
            result = get(clinician, f"jobs/{result['next_job_id']}")["result"]
        return result

    last = imported()
    assert [last["headway"][outcome] for outcome in ("added", "duplicate", "set_aside")] == [6, 0, 2]
    assert ["truncated" in last["not_taken"]["c/1"], "no patient" in last["not_taken"]["c/2"]] == [True] * 2
    assert get(clinician, "studies")["total"] == 2
    with site.transaction() as db:
        assert {(job.queue, job.state) for job in db.scalars(select(Job))} == {
            ("research_batch", "succeeded")
        }
    assert imported()["headway"]["duplicate"] == 6
    assert "Import the archive" in clinician.get("/worklist").text


@pytest.mark.parametrize(("gone", "studies"), [("a", 3), ("b", 2)])
def test_an_import_skips_nothing_when_a_folder_goes_between_its_parts(
    clinician, hold_jobs, tmp_path, monkeypatch, gone, studies
):
    monkeypatch.setattr(folder, "PART_LOOPS", 1)
    for name in "abc":
        (tmp_path / name).mkdir()
        (tmp_path / name / "1").write_bytes(tiny(patient_id=name, study_uid=f"1.{ord(name)}"))
    clinician.submit("import_folder")
    hold_jobs.runner.receive(hold_jobs.messages.popleft())
    shutil.rmtree(tmp_path / gone)
    monkeypatch.setattr(folder, "PART_LOOPS", 10)
    hold_jobs.release()
    assert get(clinician, "studies")["total"] == studies


@pytest.mark.parametrize("settings", [{}])
def test_nothing_is_imported_until_an_admin_names_a_folder(clinician):
    refused = clinician.post(f"{API}/jobs", json={"kind": "import_folder"})
    assert (refused.status_code, "ECHOFUSE_IMPORT_DIR" in refused.text) == (409, True)
