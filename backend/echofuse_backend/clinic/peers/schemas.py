"""Peers and deliveries as the API takes and gives them."""

import re
from datetime import date, datetime, timedelta
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, NonNegativeInt, model_validator

from echofuse_backend.clinic.peers.models import Protocol
from echofuse_backend.jobs.models import State
from echofuse_backend.platform.schemas import Name, Schema
from echofuse_backend.platform.tls import is_this_machine

_DIMSE_ADDRESS = re.compile(
    r"([!-\[\]-~][ -\[\]-~]{0,15})@([\w.-]+|\[[0-9a-f:.]+\]):(\d{1,5})", re.ASCII | re.I
)


def dimse_address(address: str) -> tuple[str, str, int]:
    match = _DIMSE_ADDRESS.fullmatch(address)
    if match is None or not 0 < int(match[3]) < 2**16:
        raise ValueError("Write the address as TITLE@host:port, with a title of up to 16 characters.")
    return match[1], match[2].strip("[]"), int(match[3])


class PeerDetails(Schema):
    name: Name
    protocol: Protocol
    address: Name = Field(description="TITLE@host:port, or for DICOMweb the service's URL.")
    tls: bool = Field(False, description="For c-get and c-move. DICOMweb's URL says so itself.")
    username: Name | None = None
    searched: bool = Field(True, description="Clinicians search it, and fetch from it.")
    takes_reports: bool = Field(True, description="Signing sends it the report.")


class PeerInput(PeerDetails):
    secret: str | None = Field(
        None,
        max_length=4000,
        pattern=r"^[ -~]+$",
        description="DICOMweb's password or, with no username, its bearer token. It is never shown again.",
    )

    @model_validator(mode="after")
    def _check_address(self) -> Self:
        if self.protocol != Protocol.DICOMWEB:
            dimse_address(self.address)
            if self.username or self.secret:
                raise ValueError("Only DICOMweb takes a username or a secret.")
            return self
        url = urlsplit(self.address)
        extras = "@" in url.netloc or url.query or url.fragment
        # Reading the port raises for one that cannot be.
        if url.scheme not in ("http", "https") or not url.hostname or url.port == 0 or extras:
            raise ValueError("Write the address as https://host/path, with no password or query in it.")
        if (self.secret or self.tls) and url.scheme == "http" and not is_this_machine(url.hostname):
            raise ValueError("A secret, or TLS, needs an address that starts with https.")
        return self


class ContactView(Schema):
    succeeded_at: datetime | None = None
    failed_at: datetime | None = None
    failure: str | None = None
    failures: int = 0


class ExamQuery(Schema):
    """The ultrasound exams to import."""

    first_day: date = Field(ge=date(1980, 1, 1))
    last_day: date
    description: Name | None = Field(
        None, description="Text that an exam's description must hold, in any case, such as “echo”."
    )

    @model_validator(mode="after")
    def _check_days(self) -> Self:
        # The scanner's today may be the server's tomorrow.
        if not self.first_day <= self.last_day <= date.today() + timedelta(days=1):
            raise ValueError("The last day must lie between the first day and today.")
        return self


class PacsHeadway(Schema):
    """How far an import has come."""

    days: NonNegativeInt = Field(0, description="Those that are done, from the first day on.")
    after_uid: str = Field("", max_length=200, description="The next day's exams are done up to this UID.")
    fetched: NonNegativeInt = Field(0, description="Exams that came whole.")
    incomplete: NonNegativeInt = Field(0, description="Exams that came in part, or not at all.")
    files: NonNegativeInt = 0


class ImportView(ExamQuery):
    job_id: str = Field(description="Its latest part. Cancel that to stop it, or retry it if it failed.")
    state: State
    error: str | None
    headway: PacsHeadway


class PeerView(PeerDetails):
    id: str
    has_secret: bool
    contact: ContactView
    unsent: int = Field(description="Signed reports that it has not yet taken.")
    last_import: ImportView | None


class SenderView(ContactView):
    party: str


class Network(Schema):
    peers: list[PeerView]
    senders: list[SenderView] = Field(description="Who may send to the receiver, and who was refused.")


class PeerTest(Schema):
    answers: bool
    detail: str


class DeliveryView(Schema):
    peer: str
    number: int = Field(description="1 is the signed report, 2 its first amendment, and so on.")
    state: Literal["sending", "retrying", "sent", "stopped"]
    tries: int
    error: str | None
    sent_at: datetime | None
    next_try_at: datetime | None
