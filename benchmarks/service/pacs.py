"""Searching, fetching, importing and sending by each protocol, with Orthanc on loopback as the PACS.

Run it on a quiet machine:

    python -m benchmarks.service.pacs
"""

from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from pydicom.uid import generate_uid

from benchmarks.echo.exams import sixty_clips
from benchmarks.harness import print_table, timed
from benchmarks.interfaces.ways import run_job
from tests.service.clients import wait_until
from tests.service.clinic.filing.files import tagged
from tests.service.clinic.pacs.programs import Orthanc
from tests.service.clinic.pacs.steps import add_peer
from tests.service.clinic.samples import API, accept, get, ok, sign
from tests.service.live import LiveServer

PROTOCOLS = ("c-get", "c-move", "dicomweb")

_numbers = count(1)


def put_exam(orthanc: Orthanc, clips: list[bytes]) -> tuple[str, str]:
    """The study's UID and record number. It is all that the PACS holds, and new to the site."""
    study_uid, number = generate_uid(), f"SIM-{next(_numbers)}"
    tags = {
        "StudyInstanceUID": study_uid,
        "SeriesInstanceUID": generate_uid(),
        "PatientID": number,
        "PatientName": number,
        "StudyDate": "20260302",
    }
    orthanc.empty()
    orthanc.hold(*(tagged(clip, **tags, SOPInstanceUID=generate_uid()) for clip in clips))
    return study_uid, number


def waits(server: LiveServer, orthanc: Orthanc, protocol: str, clips: list[bytes]) -> Iterator[float]:
    admin, clinician = server.client("admin"), server.client("clinician")
    peer = add_peer(admin, **orthanc.as_peer(protocol))
    study_uid, number = put_exam(orthanc, clips)
    found, seconds = timed(lambda: ok(clinician.post(f"{API}/pacs/search", json={"record_number": number})))
    assert found["exams"], found
    yield seconds

    job, seconds = timed(partial(run_job, clinician, "fetch_exams", peer_id=peer, study_uids=[study_uid]))
    assert job["result"]["files"] == len(clips), job
    yield seconds
    yield seconds + timed(clinician.wait_until_idle)[1]

    [study] = job["result"]["study_ids"]
    for loop_id in get(clinician, f"studies/{study}")["proposed"].values():
        accept(clinician, loop_id)

    def send() -> None:
        sign(clinician, study)
        deliveries = partial(get, clinician, f"studies/{study}/pacs")
        wait_until(lambda: deliveries()["deliveries"][0]["state"] == "sent", every_s=0.02)

    yield timed(send)[1]

    def fill() -> None:
        run_job(clinician, "import_pacs", peer_id=peer, first_day="2026-03-02", last_day="2026-03-02")
        clinician.wait_until_idle()

    put_exam(orthanc, clips)
    yield timed(fill)[1]
    ok(admin.delete(f"{API}/admin/peers/{peer}"))


def main() -> None:
    settings = {"dicom_port": 0, "dicom_senders": "PACS@127.0.0.1", "warm_start": True}
    with TemporaryDirectory() as name, Orthanc() as orthanc, LiveServer(Path(name), **settings) as server:
        orthanc.move_to(int(server.process.wait_for(r"ECHOFUSE@127.0.0.1:(\d+)")[1]))
        server.process.wait_for("(?s)(process warm.*){3}")
        exams = ((protocol, list(sixty_clips(patient))) for patient, protocol in enumerate(PROTOCOLS))
        print_table(
            "Seconds, for an exam of 60 clips",
            ["Protocol", "Searching", "Fetching", "Until traced", "Signing and sending", "Importing"],
            ([protocol, *waits(server, orthanc, protocol, clips)] for protocol, clips in exams),
        )


if __name__ == "__main__":
    main()
