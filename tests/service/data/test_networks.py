"""Learning from corrections: labels out, and a better network in."""

from dataclasses import replace
from hashlib import sha256

import numpy as np
import pytest

from echofuse.base.errors import InputError
from echofuse.base.records import to_json
from echofuse.domain.loop import Loop
from echofuse.domain.networks import COMPARISON_FILE, Comparison
from echofuse.echo.network.labels import WALL, dice, labelled_frames
from echofuse.echo.network.tissue import OUTLINER_FILE, SHIPPED, load_model
from echofuse.echo.training.tissue.retrain import retrain
from echofuse.readers.loops.dicom.writer import write_dicom
from echofuse_worker.labels import export_labels
from tests.service.clinic.samples import API, HEADER, accept, add_view, get, ok, phantom

NETWORKS = f"{API}/admin/networks"


def half_a_beat():
    return phantom().loop.with_frames(slice(14))


def exported(site, folder, simulated=True):
    return export_labels(site, folder, simulated=simulated, progress=lambda _: None)


def test_what_clinicians_drew_or_accepted_becomes_labels_that_name_nobody(clinician, site, tmp_path):
    source = half_a_beat()
    frames = source.frames[:, ::-1, ::2].copy()
    frames[:, -12:-4, 2:40:3] = 255  # writing
    spacing_mm = source.spacing_mm[0] * np.array([2, 1])
    loop = add_view(
        clinician, "a4c", write_dicom(Loop(frames, spacing_mm, 25, acquisition=source.acquisition), **HEADER)
    )
    with pytest.raises(InputError, match="No clinician"):
        exported(site, tmp_path / "none")

    drawn = np.array(get(clinician, f"loops/{loop['id']}/tracing")["saved"]["tracing"]["contours"][4])
    drawn = (drawn - drawn.mean(0)) * 0.9 + drawn.mean(0)
    job = clinician.run("correct", loop_id=loop["id"], based_on=1, contours={4: drawn.tolist()})
    assert job["state"] == "succeeded", job
    accept(clinician, loop["id"])
    with pytest.raises(InputError, match="No clinician"):
        exported(site, tmp_path / "real", simulated=False)
    assert exported(site, tmp_path / "labels").frames == 3

    (frame,) = (each for each in labelled_frames(tmp_path / "labels") if each.image_path.stem.endswith("_4"))
    image, labels = frame.read()
    upright = drawn * [2, -1] + [0.5, len(image) - 1]
    assert dice(upright, labels) > 0.99
    assert image[labels == WALL].mean() > 1.5 * image[labels == 1].mean()
    assert not image[:16, :80].any()
    assert frame.patient.startswith("simulated-P")
    assert get(clinician, f"studies/{loop['study_id']}")["patient_id"][:8] not in frame.patient

    exported(site, tmp_path / "again")
    assert {each.patient for each in labelled_frames(tmp_path / "again")} == {frame.patient}
    with pytest.raises(InputError, match="new or empty"):
        exported(site, tmp_path / "again")


def model_files(mark=b"x", **changes):
    """The shipped network with a remark added, which gives it another name."""
    network = (SHIPPED / OUTLINER_FILE).read_bytes() + b"\x32\x01" + mark
    found = {"network": sha256(network).hexdigest()[:12], "present": load_model().name, "patients": 7}
    comparison = Comparison(**found | {"dice": 0.93, "present_dice": 0.9, "least_gain": 0.01} | changes)
    return {f"model/{OUTLINER_FILE}": network, "model/comparison.json": to_json(comparison)}


def offer(admin, files):
    return admin.post(NETWORKS, files=[("file", each) for each in files.items()])


@pytest.mark.usefixtures("on_both_databases")
def test_an_admin_switches_to_a_better_network_and_back(admin, clinician):
    def traced_by():
        loop = add_view(clinician, "a4c", write_dicom(half_a_beat().with_frames(slice(1)), **HEADER))
        return get(clinician, f"loops/{loop['id']}/tracing")["saved"]["tracing"]["network"]

    name = ok(offer(admin, model_files()))["comparison"]["network"]
    assert traced_by() == name != load_model().name
    assert f"the site uses {name}" in offer(admin, model_files(b"y")).text
    second = ok(offer(admin, model_files(b"y", present=name)))["comparison"]["network"]
    assert [each["comparison"]["network"] for each in ok(admin.get(NETWORKS))] == [second, name]
    assert "0.930" in admin.get("/admin/networks").text

    assert admin.delete(f"{NETWORKS}/{name}").status_code == 409
    for each in (second, name):
        ok(admin.delete(f"{NETWORKS}/{each}"))
    assert traced_by() == load_model().name


def test_what_retrain_makes_of_exported_labels_is_judged_and_traces(admin, clinician, site, tmp_path):
    pytest.importorskip("torch", reason="needs the train extra")
    loop = add_view(clinician, "a4c", write_dicom(half_a_beat(), **HEADER))
    accept(clinician, loop["id"])
    exported(site, tmp_path / "labels")
    found = retrain(tmp_path / "labels", tmp_path / "model", minutes=0.005).comparison
    files = {path.name: path.read_bytes() for path in (tmp_path / "model").iterdir()}
    assert "was not better" in offer(admin, files).json()["detail"]

    # A true gain takes some twenty patients and minutes of training.
    ok(offer(admin, files | {COMPARISON_FILE: to_json(replace(found, least_gain=0.01))}))
    tracing = clinician.run("trace", loop_id=loop["id"])["result"]
    assert tracing["network"] == found.network != found.present
    assert tracing["gls"] == pytest.approx(loop["gls"], abs=3)


def test_no_other_network_is_taken(admin):
    for cause, files in {
        "was not better": model_files(least_gain=-0.002),
        "about another network": model_files(network="0" * 12),
        "needs the comparison": model_files() | {"model/comparison.json": b"{"},
        "is damaged": model_files() | {f"model/{OUTLINER_FILE}": b"\1"},
    }.items():
        assert cause in offer(admin, files).json()["detail"]
    assert ok(admin.get(NETWORKS)) == []
