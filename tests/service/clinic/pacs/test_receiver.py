"""The storage receiver, as DCMTK's storescu and echoscu meet it."""

import io
import socket
import subprocess
from collections import namedtuple
from datetime import timedelta

import pydicom
import pytest
from pydicom import uid
from pynetdicom import AE
from pynetdicom.sop_class import Verification
from sqlalchemy import update

from echofuse_backend.clinic.pacs import arrivals, others
from echofuse_backend.clinic.pacs.models import OtherObject
from echofuse_backend.platform.database import now
from echofuse_backend.platform.settings import Settings
from tests.readers.loops import files
from tests.service.clients import wait_until
from tests.service.clinic.filing.files import census, clip, tagged
from tests.service.clinic.pacs.programs import dcmtk, program, run, saved
from tests.service.clinic.pacs.steps import ALPHA, loops, ready_study, report_of_alpha, senders
from tests.service.clinic.samples import API, get, ok, sign, stored_files
from tests.service.live import LiveServer

LOSSLESS = ("--required", "--propose-lossless")


@pytest.fixture
def send(port, tmp_path):
    def storescu(*contents, options=LOSSLESS, **more):
        return run(dcmtk("storescu", port, *saved(tmp_path, *contents), options=options, **more))

    return storescu


def uncompressed(content, **tags):
    dataset = pydicom.dcmread(io.BytesIO(content))
    del dataset.PixelData
    dataset.add_new("PixelData", "OB", bytes(dataset.Rows * dataset.Columns * dataset.NumberOfFrames))
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return tagged(file.getvalue(), **tags)


def age_the_others(site, **by):
    with site.transaction() as db:
        db.change(update(OtherObject).values(created_at=now() - timedelta(**by)))


@pytest.mark.usefixtures("on_both_databases")
def test_an_exam_in_several_associations_is_one_study_and_repeats_are_kept_once(send, clinician, admin, site):
    first, second = clip(), clip()
    for sent in (
        send(first, report_of_alpha()),
        send(second, first, report_of_alpha()),
        send(uncompressed(first)),
    ):
        assert sent.returncode == 0, sent.stdout
    assert (census(clinician), loops(clinician), len(stored_files(site))) == ((1, 1, 0), 2, 3)
    assert get(clinician, "jobs")["total"] == 2

    study = get(clinician, "studies")["items"][0]
    assert get(clinician, f"studies/{study['id']}/pacs")["others"] == [
        "A report, or another object with no image"
    ]
    kept = clinician.get(f"{API}/studies/{study['id']}/pacs/others/1").content
    assert pydicom.dcmread(io.BytesIO(kept)).Modality == "SR"
    trail = {
        (each["action"], each["patient_id"], each["subject"]) for each in get(admin, "admin/audit")["items"]
    }
    assert ("dicom.receive", study["patient_id"], "sender:CART1@127.0.0.1") in trail
    assert senders(admin)["CART1@127.0.0.1"]["succeeded_at"]
    ok(clinician.delete(f"{API}/patients/{study['patient_id']}"))
    assert not stored_files(site)


def test_every_class_is_taken_and_only_loops_are_traced(send, clinician, admin):
    classes = ["1.2.840.10008.5.1.4.1.1.3", uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage]
    sent = send(
        *(uncompressed(clip(), SOPClassUID=each) for each in classes),
        uncompressed(clip(NumberOfFrames=1), SOPClassUID="1.2.840.10008.5.1.4.1.1.6"),
        uncompressed(clip(), NumberOfFrames=9),
        options=["--required"],
    )
    assert sent.stdout.count("Store Response (Success)") == 4, sent.stdout
    study = get(clinician, "studies")["items"][0]["id"]
    still, broken = get(clinician, f"studies/{study}/pacs")["others"]
    assert (loops(clinician), still, "truncated" in broken) == (2, "A still", True)
    assert "cannot be read" in senders(admin)["CART1@127.0.0.1"]["failure"]


def test_a_private_class_is_taken_and_a_readable_encoding_is_preferred(port, site):
    private = pydicom.dcmread(io.BytesIO(report_of_alpha(SOPClassUID="1.2.840.113543.6.6.1.3.10002")))
    cart = AE("CART1")
    cart.add_requested_context(private.SOPClassUID, uid.ExplicitVRLittleEndian)
    cart.add_requested_context(uid.UltrasoundMultiFrameImageStorage, ["1.2.3.4", uid.JPEGBaseline8Bit])
    association = cart.associate("127.0.0.1", port, ae_title="ECHOFUSE")
    assert association.accepted_contexts[1].transfer_syntax == [uid.JPEGBaseline8Bit]
    assert association.send_c_store(private).Status == 0
    association.release()

    assert len(stored_files(site)) == 1
    age_the_others(site, days=31)
    with site.transaction() as db:
        others.expire(db)
    assert not stored_files(site)


def test_frames_that_come_one_a_file_become_a_loop_once_their_series_has_ended(send, clinician, site):
    frames = files.dicom_series(each=lambda index: {"SOPInstanceUID": f"1.5.{index}"}, **ALPHA)
    assert send(*frames.values(), options=["--required"]).returncode == 0
    for expected in (0, 1, 1):
        with site.transaction() as db:
            arrivals.join_frames(db)
        assert loops(clinician) == expected
        age_the_others(site, minutes=1)


def test_a_conflict_and_a_late_file_wait_in_the_inbox(clinician, send):
    study = ready_study(clinician)
    signed, late = sign(clinician, study), clip()
    assert send(late, uncompressed(late), clip(PatientName="Beta^Bo")).returncode == 0
    assert [each["files"] for each in get(clinician, "inbox")["items"]] == [1, 1]
    assert get(clinician, f"studies/{study}/report") == signed


@pytest.mark.parametrize("settings", [{"dicom_senders": "CART1@127.0.0.1,CART2@192.0.2.5"}], indirect=True)
def test_only_the_named_pairs_of_title_and_address_are_answered(port, admin):
    assert "Response (Success)" in run(dcmtk("echoscu", port)).stdout
    assert "Calling AE Title Not Recognized" in run(dcmtk("echoscu", port, title="CART2")).stdout
    assert senders(admin)["Anyone else"]["failure"] == "CART2@127.0.0.1 is not among the senders."
    assert "Called AE Title Not" in run(dcmtk("echoscu", port, options=["-aec", "OTHER"])).stdout
    with socket.create_connection(("127.0.0.1", port), source_address=("127.0.0.9", 0)) as stranger:
        assert stranger.recv(1) == b""
    assert "CART2@192.0.2.5" in admin.get("/admin/peers").text


@pytest.mark.parametrize("text", ["CART1", "CART1@cart.example", "@127.0.0.1", f"{'A' * 17}@127.0.0.1"])
def test_a_sender_that_is_written_wrongly_is_refused_at_the_start(text):
    with pytest.raises(ValueError, match="TITLE@address"):
        Settings(dicom_senders=text)


def test_a_full_disk_is_out_of_resources_and_nothing_is_kept(send, site, clinician, admin, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda path: namedtuple("Usage", "free")(1000))
    assert "Refused: OutOfResources" in send(clip()).stdout
    monkeypatch.undo()
    assert (census(clinician), stored_files(site)) == ((0, 0, 0), [])
    assert "disk is full" in senders(admin)["CART1@127.0.0.1"]["failure"]


@pytest.mark.parametrize("settings", [{"max_upload_mb": 1, "dicom_max_associations": 1}], indirect=True)
def test_the_limits_of_size_and_associations_hold(send, port, clinician):
    sent = send(uncompressed(clip(Rows=1100, Columns=1100)), clip(), options=[*LOSSLESS, "--no-halt"])
    assert [line.rpartition("(")[2] for line in sent.stdout.splitlines() if "Store Response" in line] == [
        "Refused: OutOfResources)",
        "Success)",
    ]
    assert loops(clinician) == 1

    cart = AE("CART1")
    cart.add_requested_context(Verification)
    held = wait_until(
        lambda: (one := cart.associate("127.0.0.1", port, ae_title="ECHOFUSE")).is_established and one
    )
    assert "Local Limit Exceeded" in run(dcmtk("echoscu", port)).stdout
    held.release()


class TestTls:
    @pytest.fixture
    def settings(self, tmp_path):
        key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
        request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"]
        assert run([program("openssl"), *request, "-keyout", key, "-out", certificate]).returncode == 0
        pem = {"dicom_key": key, "dicom_certificate": certificate, "dicom_senders_ca": certificate}
        return {"dicom_port": 0, "dicom_senders": "CART1@127.0.0.1", **pem}

    def test_only_a_sender_with_a_trusted_certificate_gets_through(self, settings, send, port, clinician):
        trust = ["--add-cert-file", settings["dicom_certificate"]]
        own = ["--enable-tls", settings["dicom_key"], settings["dicom_certificate"]]
        with socket.create_connection(("127.0.0.1", port)):  # a silent caller holds nobody up
            assert send(clip(), options=[*LOSSLESS, *own, *trust]).returncode == 0
        send(clip())
        send(clip(), options=[*LOSSLESS, "--anonymous-tls", *trust])
        assert loops(clinician) == 1


def test_a_receiver_killed_in_mid_transfer_loses_nothing_acknowledged_and_doubles_nothing(tmp_path):
    paths = saved(tmp_path, *(clip() for _ in range(40)))
    with LiveServer(tmp_path / "site", worker=False, dicom_port=0, dicom_senders="CART1@127.0.0.1") as server:

        def storescu():
            port = server.process.wait_for(r"ECHOFUSE@127.0.0.1:(\d+)")[1]
            return dcmtk("storescu", port, *paths, options=LOSSLESS)

        with subprocess.Popen(
            storescu(), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as cart:
            acknowledged = 0
            for line in cart.stdout:
                acknowledged += "Store Response (Success)" in line
                if acknowledged == 3 and server.process.popen.poll() is None:
                    server.process.kill_all()
        server.start()
        clinician = server.client("clinician")
        assert 3 <= acknowledged <= loops(clinician) < 40
        assert run(storescu()).returncode == 0
        assert (census(clinician), loops(clinician)) == ((1, 1, 0), 40)
        assert not any(secret in server.log() for secret in ("Alpha", "MRN-1"))
