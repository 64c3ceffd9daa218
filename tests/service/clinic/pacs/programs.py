"""Other people's DICOM programs, on loopback: DCMTK's tools, and Orthanc as the PACS."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import httpx2
import pytest

from tests.service.clients import PATIENCE_S
from tests.service.servers import Server, free_port

_DICOMWEB_PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")


def program(name):
    """pynetdicom installs scripts of the same names as DCMTK's beside Python, and those are passed over."""
    folders = [each for each in (*os.get_exec_path(), "/usr/sbin") if not (Path(each) / "activate").exists()]
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(f"needs {name}")


def dcmtk(name, port, *files, title="CART1", options=()):
    return [program(name), "-v", "-aet", title, "-aec", "ECHOFUSE", *options, "127.0.0.1", str(port), *files]


def run(command):
    return subprocess.run(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=PATIENCE_S,
    )


def saved(folder, *contents):
    paths = [folder / f"{len(list(folder.iterdir())) + index}.dcm" for index in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    return paths


class Orthanc(Server):
    """A private instance. It never touches the system's own service, configuration or storage."""

    stop_signal = signal.SIGKILL
    PASSWORD = "only-for-tests"

    def __init__(self):
        self.program = program("Orthanc")
        if not _DICOMWEB_PLUGIN.exists():
            pytest.skip("needs orthanc-dicomweb")
        self.dicom_port = free_port()

    def prepare(self):
        configuration = {
            "StorageDirectory": "storage",
            "IndexDirectory": "storage",
            "SyncStorageArea": False,
            "HttpPort": self.port,
            "HttpThreadsCount": 4,
            "RemoteAccessAllowed": False,
            "AuthenticationEnabled": True,
            "RegisteredUsers": {"echofuse": self.PASSWORD},
            "DicomAet": "PACS",
            "DicomPort": self.dicom_port,
            "DicomCheckCalledAet": True,
            "DicomCheckModalityHost": True,
            "DicomAlwaysAllowEcho": False,
            "DicomAlwaysAllowStore": False,
            "DicomModalities": {"echofuse": ["ECHOFUSE", "127.0.0.1", self.dicom_port]},
            "DefaultEncoding": "Utf8",
            "Plugins": [str(_DICOMWEB_PLUGIN)],
        }
        (self.folder / "orthanc.json").write_text(json.dumps(configuration))

    def command(self):
        return [self.program, "orthanc.json"]

    def call(self, method, path, **options):
        url = f"http://127.0.0.1:{self.port}{path}"
        auth = ("echofuse", self.PASSWORD)
        return httpx2.request(
            method, url, auth=auth, timeout=PATIENCE_S, trust_env=False, **options
        ).raise_for_status()

    def answers(self):
        try:
            return bool(self.call("GET", "/system"))
        except httpx2.TransportError:
            return False

    def hold(self, *contents):
        for content in contents:
            self.call("POST", "/instances", content=content)

    def instances(self):
        return [
            self.call("GET", f"/instances/{id}/file").content for id in self.call("GET", "/instances").json()
        ]

    def empty(self):
        for patient in self.call("GET", "/patients").json():
            self.call("DELETE", f"/patients/{patient}")

    def move_to(self, port):
        self.call("PUT", "/modalities/echofuse", json=["ECHOFUSE", "127.0.0.1", port])

    def as_peer(self, protocol):
        if protocol == "dicomweb":
            address = f"http://127.0.0.1:{self.port}/dicom-web"
            details = {"address": address, "username": "echofuse", "secret": self.PASSWORD}
        else:
            details = {"address": f"PACS@127.0.0.1:{self.dicom_port}"}
        return {"name": "Archive", "protocol": protocol, **details}
