"""Gets code, models and compiled kernels ready before anyone waits for them."""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from echofuse_backend.identity.models import Role
from echofuse_backend.jobs.kind import AnyKind
from echofuse_backend.jobs.leases import waiting_in
from echofuse_backend.jobs.registry import kinds
from echofuse_backend.platform.logs import log
from echofuse_backend.platform.queues import Queue, queue_for
from echofuse_backend.platform.site import Site
from echofuse_worker.implementations import implementation


def import_kinds() -> None:
    """Call this before forking, so that all lanes share the libraries, and a new process starts at once."""
    for name in kinds():
        with _tolerating_faults(name):
            if preload := implementation(name).preload:
                preload()


class Warmer:
    """Calls the `warm` functions of a lane's kinds.

    That may start threads, which a fork would lose, so it happens in the computing process itself.
    """

    def __init__(self, site: Site, queues: Sequence[Queue]) -> None:
        self._site = site
        self._queues = queues
        served = (kind.name for kind in kinds().values() if _queues_of(kind).intersection(queues))
        self._cold = deque(served if site.settings.warm_start else ())

    def use_idle_time(self) -> None:
        """Give way to any job that waits. The next call carries on from there."""
        while self._cold and not self._has_work():
            name = self._cold.popleft()
            with _tolerating_faults(name):
                if warm := implementation(name).warm:
                    warm()
            if not self._cold:
                log("process warm", queues=self._queues)

    def _has_work(self) -> bool:
        with self._site.transaction() as db:
            return db.scalar(waiting_in(*self._queues).limit(1)) is not None


def _queues_of(kind: AnyKind) -> set[Queue]:
    return {
        queue_for(clinical=role is Role.CLINICIAN, interactive=kind.interactive, background=kind.background)
        for role in kind.roles
    }


@contextmanager
def _tolerating_faults(kind: str) -> Iterator[None]:
    """The kind's own jobs will report the fault, and other kinds still work."""
    try:
        yield
    except Exception as error:
        log("warm start failed", level=logging.ERROR, error=error, kind=kind)
