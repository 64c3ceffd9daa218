"""Runs jobs: claim, compute, and store the result or the reason for failing."""

import logging
import time
from dataclasses import dataclass
from pathlib import Path

from echofuse.base.threads import using_threads
from echofuse_backend.jobs import leases
from echofuse_backend.jobs.models import Failure, Job
from echofuse_backend.jobs.registry import kind_named
from echofuse_backend.jobs.service import authorise
from echofuse_backend.platform.database import Db
from echofuse_backend.platform.errors import DiskFull, Forbidden, Unavailable, as_problem
from echofuse_backend.platform.logs import log
from echofuse_backend.platform.queues import Queue
from echofuse_backend.platform.site import Site
from echofuse_worker.context import JobContext
from echofuse_worker.implementations import implementation
from echofuse_worker.slots import Slot, computations, open_slot

_PAUSE_S = 0.05


class _ClaimLost(Exception):
    """The job was cancelled, deleted or given to another worker while it ran here."""


@dataclass(frozen=True)
class Runner:
    site: Site
    worker_id: str
    slots: Path
    lane: str

    def wait_for_watchdog(self) -> None:
        """Call this in a new process. The job of the one that it replaces then keeps its place in line."""
        while True:
            with self.site.transaction() as db:
                claims = {job.claim for job in leases.running_on(db, self.worker_id)}
            if claims.issubset(computations(self.slots)):
                return
            time.sleep(_PAUSE_S)

    def receive(self, announced_id: str) -> None:
        """Act on a message by running one job. A duplicate finds none left, and does nothing."""
        with open_slot(self.slots, self.lane) as slot:
            with self.site.transaction() as db:
                job = leases.claim_next(db, announced_id, claim=slot.claim, worker_id=self.worker_id)
            if job:
                self._run(job, slot)

    def _run(self, job: Job, slot: Slot) -> None:
        log("job started", job=job.id, kind=job.kind, attempt=job.attempts)
        started = time.monotonic()
        try:
            self._compute_and_store(job, slot)
        except _ClaimLost:
            log("job abandoned", job=job.id, kind=job.kind)
        except Exception as error:
            self._store_failure(job, slot, error)
        else:
            log("job succeeded", job=job.id, kind=job.kind, seconds=round(time.monotonic() - started, 3))

    def _compute_and_store(self, job: Job, slot: Slot) -> None:
        kind = kind_named(job.kind)
        slot.start(kind.time_limit_s)
        with self.site.transaction() as db:
            owner = db.merge(job.owner, load=False)
            if not owner.active or owner.role is not job.owner_role:
                raise Forbidden(
                    "The account that submitted this job has been deactivated or given another role."
                )
            params, _ = authorise(db, owner, kind, job.params)  # access may have ended while the job waited
            context = JobContext(
                id=job.id,
                user=owner,
                db=db,
                transaction=self.site.transaction,
                simulated=job.simulated,
                progress=slot.report,
            )
            with using_threads(self._threads(db, job)):
                result = implementation(job.kind).run(context, params)
            kept = kind.kept_elsewhere.address(result) if kind.kept_elsewhere else result
            if not leases.succeed(db, slot.claim, kept):
                raise _ClaimLost

    def _threads(self, db: Db, job: Job) -> int:
        """Whole jobs share cores better than threads do, so only a job with no company takes them all.

        Those that wait for this very process are no company. Two lanes serve the clinicians' queue.
        """
        is_shared = db.settings.lane_processes > 1 or job.queue == Queue.CLINICAL
        others = [queue for queue in Queue if queue != job.queue or is_shared]
        if db.scalar(leases.waiting_in(*others).limit(1)) or len(leases.running_on(db, self.worker_id)) > 1:
            return db.settings.job_threads
        return db.settings.lone_job_threads

    def _store_failure(self, job: Job, slot: Slot, error: Exception) -> None:
        if isinstance(error, Unavailable):
            with self.site.transaction() as db:
                leases.put_back(db, slot.claim)
        problem = as_problem(error)
        if isinstance(problem, Unavailable):
            raise error  # if the database is down, the watchdog finds the slot empty and queues the job again
        if problem:
            failure, message = (
                Failure.DISK if isinstance(problem, DiskFull) else Failure.INPUT,
                problem.detail,
            )
        elif isinstance(error, MemoryError):
            failure, message = (
                Failure.MEMORY,
                "The job needs more memory than the worker has. Try a smaller input.",
            )
        else:
            failure = Failure.INTERNAL
            message = (
                f"Echofuse met an internal error ({type(error).__name__}). The worker's log has the details."
            )
        level = logging.INFO if failure is Failure.INPUT else logging.ERROR
        log(
            "job failed",
            level=level,
            error=None if problem else error,
            job=job.id,
            kind=job.kind,
            failure=failure,
        )
        with self.site.transaction() as db:
            leases.fail(db, slot.claim, failure, message)
