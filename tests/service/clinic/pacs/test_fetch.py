"""Searching and fetching, from Orthanc by each protocol, and from archives that answer badly."""

import json
import socket
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qs, urlsplit

import pytest
from pydicom import Dataset
from pynetdicom import AE, evt, sop_class
from pynetdicom.acse import ACSE

from echofuse_backend.clinic.peers import link
from tests.service.clinic.filing.files import census, clip
from tests.service.clinic.pacs.steps import add_peer, loops, report_of_alpha
from tests.service.clinic.samples import API, drop, get, ok

LAST_YEAR = {"StudyInstanceUID": "1.2.2", "StudyDate": "20250302", "AccessionNumber": "A7"}
MULLER = {"StudyInstanceUID": "1.2.9", "PatientID": "MRN-2", "PatientName": "Müller^Anna"}


def search(clinician, **wanted):
    return ok(clinician.post(f"{API}/pacs/search", json=wanted))


def uids(found):
    return [exam["study_uid"] for exam in found["exams"]]


@pytest.fixture
def fetch(clinician, site, monkeypatch):
    """Runs the fetch alone, and leaves the loops untraced."""
    monkeypatch.setattr(site.broker, "held", True)

    def run(peer, *study_uids):
        monkeypatch.setattr(site.broker, "messages", type(site.broker.messages)())
        job = clinician.submit("fetch_exams", peer_id=peer, study_uids=study_uids)
        site.broker.runner.receive(job)
        return clinician.job(job)

    return run


@pytest.mark.parametrize("protocol", ["c-get", "c-move", "dicomweb"])
def test_a_patients_earlier_exams_are_found_and_fetched_once(
    orthanc, protocol, port, admin, clinician, fetch
):
    today = clip()
    orthanc.hold(today, report_of_alpha(), clip(**LAST_YEAR), clip(**LAST_YEAR), clip(**MULLER))
    orthanc.hold(clip(StudyInstanceUID="1.2.8", Modality="CT"))
    orthanc.move_to(port)
    peer = add_peer(admin, **orthanc.as_peer(protocol))
    assert ok(admin.post(f"{API}/admin/peers/{peer}/test"))["answers"]
    study = get(clinician, f"studies/{drop(clinician, today)['study_id']}")

    found = search(clinician, patient_id=study["patient_id"])
    assert [(each["study_uid"], each["study_id"]) for each in found["exams"]] == [
        ("1.2.3", study["id"]),
        ("1.2.2", None),
    ]
    assert uids(search(clinician, accession_number="A7")) == ["1.2.2"]
    assert uids(search(clinician, name="Alpha, A")) == ["1.2.3", "1.2.2"]
    if protocol != "dicomweb":  # Debian's Orthanc does not decode a URL's escapes
        assert uids(search(clinician, name="Müller, A")) == ["1.2.9"]
    assert search(clinician, record_number="MRN-9") == {"exams": [], "warnings": []}

    job = fetch(peer, *uids(found))
    assert job["state"] == "succeeded", job["error"]
    assert (job["result"]["files"], job["result"]["missing"], job["result"]["study_ids"][0]) == (
        3,
        0,
        study["id"],
    )
    assert (census(clinician), loops(clinician)) == ((1, 2, 0), 3)
    assert fetch(peer, "1.2.404")["state"] == "failed"
    assert {"pacs.search", "pacs.fetch", "dicom.receive"} <= {
        e["action"] for e in get(admin, "admin/audit")["items"]
    }


@pytest.mark.parametrize("settings", [{"dicom_senders": "CART1@127.0.0.1"}], indirect=True)
def test_a_move_that_the_receiver_refuses_fails_and_tells_the_admin(orthanc, port, admin, fetch):
    orthanc.hold(clip())
    orthanc.move_to(port)
    assert (
        "among the receiver's senders"
        in fetch(add_peer(admin, **orthanc.as_peer("c-move")), "1.2.3")["error"]
    )
    network = get(admin, "admin/peers")
    assert network["peers"][0]["contact"]["failures"] == 1
    assert "PACS@127.0.0.1" in network["senders"][-1]["failure"]


def test_the_test_button_names_the_cause(orthanc, admin):
    def cause(**changes):
        ok(admin.put(f"{API}/admin/peers/{peer}", json=changes))
        return ok(admin.post(f"{API}/admin/peers/{peer}/test"))["detail"]

    web, classic = orthanc.as_peer("dicomweb"), orthanc.as_peer("c-get")
    peer = add_peer(admin, **web)
    assert web.pop("secret") not in admin.get(f"{API}/admin/peers").text + admin.get("/admin/peers").text
    assert cause(**web) == "It answers."
    assert "401" in cause(**web | {"address": web["address"] + "/"})
    assert "rejected" in cause(**classic | {"address": classic["address"].replace("PACS", "OTHER")})
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "does not answer" in cause(
            **classic | {"address": f"PACS@127.0.0.1:{closed.getsockname()[1]}"}
        )


def test_a_rejection_that_comes_at_once_is_not_taken_for_silence(admin, monkeypatch):
    def send_and_be_late(acse, send=ACSE.send_request):
        send(acse)
        acse.dul.join()

    monkeypatch.setattr(ACSE, "send_request", send_and_be_late)
    archive = AE("PACS")
    archive.require_called_aet = True
    archive.add_supported_context(sop_class.Verification)
    server = archive.start_server(("127.0.0.1", 0), block=False)
    peer = add_peer(admin, protocol="c-get", address=f"OTHER@127.0.0.1:{server.server_address[1]}")
    answer = ok(admin.post(f"{API}/admin/peers/{peer}/test"))
    server.shutdown()
    assert "rejected" in answer["detail"]


@pytest.mark.parametrize(
    ("details", "cause"),
    [
        ({"protocol": "c-get", "address": "pacs.example:104"}, "TITLE@host:port"),
        ({"protocol": "dicomweb", "address": "ftp://pacs.example"}, "https://host/path"),
        ({"protocol": "dicomweb", "address": "https://:secret@pacs.example"}, "no password"),
        ({"protocol": "dicomweb", "address": "https://pacs.example/#web"}, "https://host/path"),
        ({"protocol": "dicomweb", "address": "https://pacs.example:99999"}, "Port out of range"),
        ({"protocol": "dicomweb", "address": "http://pacs.example", "secret": "x"}, "starts with https"),
    ],
)
def test_a_peer_that_is_written_wrongly_is_refused(admin, details, cause):
    assert cause in admin.post(f"{API}/admin/peers", json={"name": "A"} | details).json()["detail"]


def exam(number, patient="MRN-1"):
    tags = Dataset()
    tags.update(
        {"StudyInstanceUID": f"1.{number}", "PatientID": patient, "StudyDate": f"20{number + 10}0101"}
    )
    return tags


@pytest.mark.parametrize("ending", ["stalls", "fails"])
def test_a_search_that_breaks_off_shows_what_came_and_says_so(admin, clinician, monkeypatch, ending):
    def on_find(event):
        yield from ((0xFF00, each) for each in (exam(1), exam(2, "a stranger's")))
        while ending == "stalls" and event.assoc.is_established and not event.assoc.acse.is_aborted():
            time.sleep(0.05)
        yield 0xA700, None

    monkeypatch.setattr(link, "SEARCH_S", 2 if ending == "stalls" else 200)
    archive = AE("PACS")
    archive.add_supported_context(sop_class.StudyRootQueryRetrieveInformationModelFind)
    server = archive.start_server(("127.0.0.1", 0), block=False, evt_handlers=[(evt.EVT_C_FIND, on_find)])
    add_peer(admin, protocol="c-get", address=f"PACS@127.0.0.1:{server.server_address[1]}")
    found = search(clinician, record_number="MRN-1")
    server.shutdown()
    assert uids(found) == ["1.1"]
    assert {"stalls": "stopped answering", "fails": "status A700"}[ending] in found["warnings"][0]


class Stingy(BaseHTTPRequestHandler):
    """A DICOMweb service with pages of two, and one image of its two lost."""

    def do_GET(self):
        url = urlsplit(self.path)
        offset = int(parse_qs(url.query).get("offset", [0])[0])
        listed = {
            "studies": [exam(number).to_json_dict() for number in range(5)][offset : offset + 2],
            "series": [{"0020000E": {"vr": "UI", "Value": ["7"]}}],  # whatever the offset
            "instances": [{"00080018": {"vr": "UI", "Value": [each]}} for each in "89"][offset:],
        }
        last = url.path.rpartition("/")[2]
        if last in listed:
            status, kind, body = 200, "application/dicom+json", json.dumps(listed[last]).encode()
        else:
            status, kind = (
                200 if last == "8" else 404,
                'multipart/related; type="application/dicom"; boundary=b0',
            )
            body = b"--b0\r\nContent-Type: application/dicom\r\n\r\n" + clip() + b"\r\n--b0--"
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body)


def test_short_pages_are_followed_and_a_partial_fetch_says_what_is_missing(admin, clinician, fetch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Stingy) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        peer = add_peer(admin, protocol="dicomweb", address=f"http://127.0.0.1:{server.server_port}")
        found, job = search(clinician, record_number="MRN-1"), fetch(peer, "1.2.3")
        server.shutdown()
    assert uids(found) == ["1.4", "1.3", "1.2", "1.1", "1.0"]
    assert (job["result"]["files"], job["result"]["missing"], loops(clinician)) == (1, 1, 1)
