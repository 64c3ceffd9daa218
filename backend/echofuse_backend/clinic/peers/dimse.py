"""A peer on the classic DICOM network: C-ECHO, C-FIND, C-GET, C-MOVE and C-STORE (PS3.4, B and C)."""

import socket
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pydicom import Dataset, uid
from pynetdicom import AE, build_context, build_role, evt
from pynetdicom.association import Association
from pynetdicom.pdu import A_ASSOCIATE_RJ
from pynetdicom.presentation import PresentationContext
from pynetdicom.sop_class import (  # type: ignore[attr-defined]
    StudyRootQueryRetrieveInformationModelFind,
    StudyRootQueryRetrieveInformationModelGet,
    StudyRootQueryRetrieveInformationModelMove,
    Verification,
)
from pynetdicom.status import STATUS_PENDING, STATUS_SUCCESS, STATUS_WARNING, code_to_category

from echofuse.readers.loops.dicom.pixels import COMPRESSED
from echofuse_backend.clinic.peers import link
from echofuse_backend.clinic.peers.link import Keep, PeerError
from echofuse_backend.clinic.peers.models import Peer, Protocol
from echofuse_backend.clinic.peers.schemas import dimse_address
from echofuse_backend.platform.settings import Settings
from echofuse_backend.platform.tls import tls_context

SUCCESS = 0x0000
OUT_OF_RESOURCES = 0xA700
UNCOMPRESSED: list[str] = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]

# Medium and low priority. A move's images quote its message's number, which tells the receiver who asked.
_AWAITED = {"msg_id": 1, "priority": 0}
_IN_BACKGROUND = {"msg_id": 2, "priority": 2}

_DUPLICATE = 0x0111
_UNKNOWN_DESTINATION = 0xA801
_WELL = (STATUS_PENDING, STATUS_SUCCESS, STATUS_WARNING)
_FIND = StudyRootQueryRetrieveInformationModelFind
_GET = StudyRootQueryRetrieveInformationModelGet
_MOVE = StudyRootQueryRetrieveInformationModelMove

# An association holds 128 contexts, so only the class that nearly all loops have is offered every encoding.
_USUAL = (uid.JPEGBaseline8Bit, uid.JPEGLosslessSV1, uid.JPEG2000Lossless, uid.JPEG2000, uid.RLELossless)
_ENCODINGS_BY_CLASS: dict[str, Sequence[str]] = {
    uid.UltrasoundMultiFrameImageStorage: [*sorted(COMPRESSED), *uid.MPEGTransferSyntaxes],
    **dict.fromkeys(
        (
            uid.UltrasoundImageStorage,
            "1.2.840.10008.5.1.4.1.1.3",  # the retired multi-frame class
            "1.2.840.10008.5.1.4.1.1.6",  # the retired single-frame class
            uid.EnhancedUSVolumeStorage,
            uid.SecondaryCaptureImageStorage,
            uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
            uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
            uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
        ),
        _USUAL,
    ),
}


class DimseLink:
    def __init__(self, peer: Peer, settings: Settings) -> None:
        self._title, self._host, self._port = dimse_address(peer.address)
        self._moves = peer.protocol == Protocol.C_MOVE
        self._tls = (tls_context(settings), self._host) if peer.tls else None

    def test(self) -> None:
        with self._associate([build_context(Verification)], link.SEARCH_S) as association:
            _category(association.send_c_echo())

    def find(self, query: Dataset) -> Iterator[Dataset]:
        return self._find("STUDY", query)

    def retrieve(self, study_uid: str, keep: Keep, *, background: bool) -> Iterator[bool]:
        query = Dataset()
        query.StudyInstanceUID, query.SeriesInstanceUID, query.Modality = study_uid, "", ""
        for series in list(filter(link.holds_images, self._find("SERIES", query))):
            wanted = Dataset()
            wanted.QueryRetrieveLevel, wanted.StudyInstanceUID = "SERIES", study_uid
            wanted.SeriesInstanceUID = series.SeriesInstanceUID
            urgency = _IN_BACKGROUND if background else _AWAITED
            yield from self._move(wanted, urgency) if self._moves else self._get(wanted, keep, urgency)

    def store(self, document: Dataset) -> None:
        contexts = [build_context(document.SOPClassUID, UNCOMPRESSED)]
        with self._associate(contexts, 3 * link.SEARCH_S) as association:
            status = association.send_c_store(document)
        if status.get("Status") != _DUPLICATE:
            _category(status)

    def _find(self, level: str, query: Dataset) -> Iterator[Dataset]:
        query.QueryRetrieveLevel = level
        if not all(str(element.value).isascii() for element in query):
            query.SpecificCharacterSet = "ISO_IR 192"
        with self._associate([build_context(_FIND)], link.SEARCH_S) as association:
            for status, found in association.send_c_find(query, _FIND):
                if _category(status) == STATUS_PENDING and found:
                    yield found

    def _move(self, wanted: Dataset, urgency: dict[str, int]) -> Iterator[bool]:
        with self._associate([build_context(_MOVE)], link.TRANSFER_S) as association:
            yield from _outcomes(association.send_c_move(wanted, link.TITLE, _MOVE, **urgency))

    def _get(self, wanted: Dataset, keep: Keep, urgency: dict[str, int]) -> Iterator[bool]:
        errors: list[Exception] = []

        def on_store(event: evt.Event) -> int:
            try:
                keep(event.encoded_dataset())
            except Exception as error:  # pynetdicom would swallow it
                errors.append(error)
                return OUT_OF_RESOURCES
            return SUCCESS

        contexts = [build_context(_GET)]
        for storage, encodings in _ENCODINGS_BY_CLASS.items():
            contexts += [
                build_context(storage, UNCOMPRESSED),
                *(build_context(storage, each) for each in encodings),
            ]
        roles = [build_role(storage, scp_role=True) for storage in _ENCODINGS_BY_CLASS]
        handlers = [(evt.EVT_C_STORE, on_store)]
        with self._associate(contexts, link.TRANSFER_S, ext_neg=roles, evt_handlers=handlers) as association:
            try:
                yield from _outcomes(association.send_c_get(wanted, _GET, **urgency))
            finally:
                if errors:
                    raise errors[0]

    @contextmanager
    def _associate(
        self, contexts: list[PresentationContext], patience_s: float, **options: Any
    ) -> Iterator[Association]:
        """The first context is the service that is needed."""
        entity = AE(link.TITLE)
        entity.connection_timeout = entity.acse_timeout = link.CONNECT_S
        entity.dimse_timeout = entity.network_timeout = patience_s
        heard: set[type] = set()  # pynetdicom's own `is_rejected` misses a rejection that comes at once
        handlers: list[evt.EventHandlerType] = [
            (evt.EVT_CONN_OPEN, tune_socket, [patience_s]),
            (evt.EVT_PDU_RECV, lambda event: heard.add(type(event.pdu))),
            *options.pop("evt_handlers", ()),
        ]
        try:
            association = entity.associate(
                self._host,
                self._port,
                contexts,
                self._title,
                tls_args=self._tls,
                evt_handlers=handlers,
                **options,
            )
        except OSError:
            raise PeerError("Its host name is not known.") from None
        try:
            _check_accepted(association, contexts[0], heard, tls=bool(self._tls))
            yield association
            association.release()
        except RuntimeError:  # pynetdicom's word for an association that has just ended
            raise PeerError("It broke the connection off.") from None
        finally:
            if association.is_established:
                association.abort()


def is_of_an_import(event: evt.Event) -> bool:
    request: Any = event.request
    asked_by = (request.MoveOriginatorApplicationEntityTitle or "").strip(), request.MoveOriginatorMessageID
    return asked_by == (link.TITLE, _IN_BACKGROUND["msg_id"])


def tune_socket(event: evt.Event, patience_s: float) -> None:
    """Otherwise a stall inside a packet holds its thread for ever, and each answer waits 40 ms."""
    connection = event.assoc.dul.socket and event.assoc.dul.socket.socket
    if connection:
        connection.settimeout(patience_s)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _check_accepted(
    association: Association, needed: PresentationContext, heard: set[type], *, tls: bool
) -> None:
    if A_ASSOCIATE_RJ in heard:
        raise PeerError(f"It rejected the connection. Check its title, and that it knows {link.TITLE}.")
    if any(each.context_id == 1 for each in association.rejected_contexts):
        raise PeerError(f"It does not offer {uid.UID(needed.abstract_syntax or '').name}.")
    if not association.is_established:
        raise PeerError(f"It does not answer. Check its host{', certificate' if tls else ''} and port.")


def _category(status: Dataset) -> str:
    """Pending, success or warning. Anything else is raised."""
    if "Status" not in status:
        raise PeerError("It stopped answering, or broke the connection off.")
    if status.Status == _UNKNOWN_DESTINATION:
        raise PeerError(f"It does not know where {link.TITLE} is. Enter Echofuse there as a destination.")
    category = code_to_category(status.Status)
    if category not in _WELL:
        raise PeerError(f"It refused the request, with status {status.Status:04X}.")
    return category


def _outcomes(responses: Iterable[tuple[Dataset, Dataset | None]]) -> Iterator[bool]:
    """Turn a retrieval's running totals into one answer an image."""
    came = failed = 0
    for status, _ in responses:
        done, warned, lost = (
            status.get(f"NumberOf{kind}Suboperations") or 0 for kind in ("Completed", "Warning", "Failed")
        )
        yield from [True] * (done + warned - came) + [False] * (lost - failed)
        came, failed = max(came, done + warned), max(failed, lost)
        if status.get("Status") in (None, _UNKNOWN_DESTINATION):
            _category(status)
        elif not failed and code_to_category(status.Status) not in _WELL:
            yield False  # it gave this series up without counting, and may still send the next
