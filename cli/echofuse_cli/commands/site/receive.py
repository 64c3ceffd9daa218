from contextlib import suppress

from echofuse.base.errors import InputError
from echofuse_cli import server
from echofuse_cli.site import open_site, require_files


def command() -> None:
    """Run the DICOM receiver alone, on ECHOFUSE_DICOM_PORT."""
    with open_site() as site, suppress(KeyboardInterrupt):
        require_files(site)
        if (receive := server.open_receiver(site)) is None:
            raise InputError("Set ECHOFUSE_DICOM_PORT, and name who may send in ECHOFUSE_DICOM_SENDERS.")
        receive()
