"""How a computing process shows its watchdog what it is doing, with no thread and no database.

Native code may hold the interpreter for minutes, so the process cannot renew its own lease. It keeps
a small file locked instead. The system frees the lock the moment the process dies, however it dies.
"""

import fcntl
import io
import os
import signal
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path

import psutil

from echofuse_backend.platform.database import new_id
from echofuse_backend.platform.locks import try_lock

_LAYOUT = struct.Struct("qdd")  # pid, deadline, progress


class Slot:
    """The computing process's side. The file is named after the claim, and exists before it is made."""

    def __init__(self, claim: str, file: io.FileIO) -> None:
        self.claim = claim
        self._file = file
        self._deadline = inf
        self.report(0)

    def start(self, time_limit_s: float) -> None:
        self._deadline = time.monotonic() + time_limit_s
        self.report(0)

    def report(self, progress: float) -> None:
        fraction = min(progress, 1) if progress > 0 else 0
        os.pwrite(self._file.fileno(), _LAYOUT.pack(os.getpid(), self._deadline, fraction), 0)


@contextmanager
def open_slot(folder: Path, lane: str) -> Iterator[Slot]:
    claim = new_id()
    draft, path = folder / f"{claim}.draft", folder / f"{claim}.{lane}.slot"
    try:
        with io.FileIO(draft, "x") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            slot = Slot(claim, file)
            draft.rename(path)
            yield slot
    finally:
        draft.unlink(missing_ok=True)
        path.unlink(missing_ok=True)


@dataclass(frozen=True)
class Computation:
    """The watchdog's side: a slot whose process is alive."""

    path: Path
    claim: str
    lane: str
    pid: int
    deadline: float
    progress: float

    @property
    def started(self) -> bool:
        return self.deadline < inf

    @property
    def overdue(self) -> bool:
        return time.monotonic() > self.deadline

    def memory(self) -> int:
        """The bytes that its process holds."""
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(self.pid).memory_info().rss
        return 0

    def kill(self) -> None:
        if _read(self.path):  # the process may have gone on to another job
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)


def computations(folder: Path) -> dict[str, Computation]:
    """The live slots, by claim."""
    return {found.claim: found for path in folder.glob("*.slot") if (found := _read(path))}


def _read(path: Path) -> Computation | None:
    with suppress(FileNotFoundError), path.open("r+b") as file:
        if not try_lock(file, fcntl.LOCK_SH):  # shared, or one reader would take another for the process
            claim, lane, _ = path.name.split(".")
            return Computation(path, claim, lane, *_LAYOUT.unpack(file.read()))
        path.unlink()
    return None
