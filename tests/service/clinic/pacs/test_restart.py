"""A report that is on its way when the whole site dies."""

from threading import Event

from pydicom import uid
from pynetdicom import AE, evt

from tests.service.clients import PATIENCE_S, wait_until
from tests.service.clinic.pacs.steps import add_peer, ready_study
from tests.service.clinic.samples import get, sign
from tests.service.live import LiveServer


def test_a_site_killed_in_mid_send_sends_the_rest_once_it_is_back(tmp_path):
    offered, stalled, killed = [], Event(), Event()

    def stall_on_the_second(event):
        offered.append((event.dataset.Modality, event.dataset.SOPInstanceUID))
        if len(offered) == 2:
            stalled.set()
            killed.wait(PATIENCE_S)
        return 0

    archive = AE("PACS")
    for sop_class in (uid.ComprehensiveSRStorage, uid.EncapsulatedPDFStorage):
        archive.add_supported_context(sop_class)
    handlers = [(evt.EVT_C_STORE, stall_on_the_second)]
    port = archive.start_server(("127.0.0.1", 0), block=False, evt_handlers=handlers).server_address[1]
    try:
        with LiveServer(tmp_path, lease_seconds=3) as server:
            clinician = server.client("clinician")
            add_peer(server.client("admin"), protocol="c-get", address=f"PACS@127.0.0.1:{port}")
            sign(clinician, study := ready_study(clinician))
            assert stalled.wait(PATIENCE_S)
            server.process.kill_all()
            killed.set()
            server.start()
            wait_until(
                lambda: get(clinician, f"studies/{study}/pacs")["deliveries"][0]["state"] == "sent",
                "the report to be sent",
            )
    finally:
        archive.shutdown()
    report, cut_off, again = offered
    assert (report[0], cut_off[0], again) == ("SR", "DOC", cut_off)
