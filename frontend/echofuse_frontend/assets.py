"""The files that pages load, under an address that changes whenever one of them does."""

import hashlib
from importlib.metadata import version
from pathlib import Path


def _fingerprint() -> str:
    digest = hashlib.sha256(f"{version('plotly')} {version('font-roboto')}".encode())
    for file in sorted((Path(__file__).parent / "static").rglob("*.*")):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:12]


ROOT = f"/static/{_fingerprint()}"
"""Browsers keep what is under it for good: no page waits to revalidate, and no file outlives an upgrade."""

FOLDERS = {
    f"{ROOT}/plotly": ("plotly", "package_data"),
    f"{ROOT}/fonts": ("font_roboto", "files"),
    ROOT: ("echofuse_frontend", "static"),
}
"""The installed package and folder behind each address."""
