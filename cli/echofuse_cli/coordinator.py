"""A hospital's connection to a federation's server. Everything that leaves the hospital passes `_send`."""

import json
import time
from collections.abc import Callable
from typing import Any, TextIO
from urllib.parse import urlsplit

import httpx2

from echofuse.base.errors import InputError
from echofuse.base.records import from_record, to_record
from echofuse.fusion.protocol import VERSION, Report, Round
from echofuse_backend.platform.tls import tls_context
from echofuse_cli.site import read_settings

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_FIRST_PAUSE_S = 0.05
_LONGEST_PAUSE_S = 5
_OUTAGE_S = 3600


class Coordinator:
    """The server, as one hospital sees it. `say` hears how things go, and `log` copies what is sent."""

    def __init__(self, url: str, token: str, say: Callable[[str], None], log: TextIO | None = None) -> None:
        address = urlsplit(url)
        is_local = address.hostname in _THIS_MACHINE
        if address.scheme != "https" and not (address.scheme == "http" and is_local):
            raise InputError(
                "The server's address must start with https://, or the token would travel in the clear."
            )
        if not (token.isascii() and token.isprintable()):
            raise InputError("The token holds characters that no token has. Copy it again.")
        self._http = httpx2.Client(
            base_url=f"{url.rstrip('/')}/api/v1/federation",
            headers={"Authorization": f"Bearer {token}"},
            timeout=60,
            verify=tls_context(read_settings()),
            trust_env=not is_local,
        )
        self._say, self._log, self._has_answered = say, log, False

    def close(self) -> None:
        self._http.close()

    def check_in(self) -> dict[str, Any]:
        """The plan and the current round."""
        assignment = self._send("POST", "/check-in")
        if assignment["protocol"] != VERSION:
            raise InputError(
                "The federation was set up by another version of Echofuse. Install the server's version."
            )
        return assignment

    def take_part(self, answer: Callable[[Round], Report], *, simulated: bool) -> tuple[Round, bool]:
        """Answer each round until the end. Return the last, and whether any hospital's table is simulated."""
        assignment, pause = self.check_in(), _FIRST_PAUSE_S
        while (current := from_record(Round, assignment["round"])).stage != "finished":
            if assignment["reported"]:
                time.sleep(pause)
                assignment, pause = self.check_in(), min(1.3 * pause, _LONGEST_PAUSE_S)
            else:
                report = to_record(answer(current)) | ({"simulated": True} if simulated else {})
                assignment, pause = self._send("PUT", f"/reports/{current.number}", report), _FIRST_PAUSE_S
                self._say(f"Round {current.number} ({current.stage}): reported.")
        return current, assignment["simulated"]

    def _send(self, method: str, path: str, body: object = None) -> dict[str, Any]:
        if self._log and body:
            print(json.dumps({"path": path, "body": body}), file=self._log, flush=True)
        response = self._persist(method, path, body)
        if response.status_code == httpx2.codes.CONFLICT and body:
            return self.check_in()  # the round went on without us
        if "json" not in response.headers.get("content-type", ""):
            raise InputError(f"That address is not an Echofuse server (HTTP {response.status_code}).")
        if not response.is_success:
            raise InputError(f"The server refused: {response.json().get('detail')}")
        self._has_answered = True
        return response.json()

    def _persist(self, method: str, path: str, body: object) -> httpx2.Response:
        """Ride out an outage, once the server is known to exist."""
        deadline = time.monotonic() + _OUTAGE_S
        while True:
            try:
                response = self._http.request(method, path, json=body)
            except httpx2.TransportError as error:
                trouble = str(error) or type(error).__name__
            else:
                if not response.is_server_error and response.status_code != httpx2.codes.TOO_MANY_REQUESTS:
                    return response
                trouble = f"HTTP {response.status_code}"
            if not self._has_answered or time.monotonic() > deadline:
                raise InputError(f"The server does not answer ({trouble}). Run this again to rejoin.")
            self._say(f"The server does not answer ({trouble}); trying again.")
            time.sleep(_LONGEST_PAUSE_S)
