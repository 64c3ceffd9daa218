"""A worker's lanes. Each is a Celery worker with processes of its own, so that none holds up another."""

import logging
import os
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from celery import signals
from celery.exceptions import SecurityWarning

from echofuse_backend.platform.broker import TASK, create_celery
from echofuse_backend.platform.logs import log
from echofuse_backend.platform.queues import Queue
from echofuse_backend.platform.site import Site
from echofuse_worker.runner import Runner
from echofuse_worker.warming import Warmer


@dataclass(frozen=True)
class Lane:
    name: str
    queues: tuple[Queue, ...]
    niceness: int
    """Above zero for all, so that pages stay quick while every lane computes."""


LANES = (
    Lane("clinical", (Queue.CLINICAL,), niceness=8),
    # Its queues take turns, so a clinician's long job waits for one short job of each other queue at most.
    # It shares the clips of an exam with the first lane, since whole jobs share cores better than threads do.
    Lane("general", (Queue.CLINICAL_BATCH, Queue.RESEARCH, Queue.CLINICAL), niceness=12),
    Lane("batch", (Queue.RESEARCH_BATCH,), niceness=16),
)


def run_lane(site: Site, lane: Lane, worker_id: str, slots: Path) -> None:
    """Consume the lane's queues until this process is killed."""
    os.nice(lane.niceness)
    with suppress(OSError):  # if memory runs out all the same, Linux then picks a job and spares the pages
        Path("/proc/self/oom_score_adj").write_text("1000")
    # Celery warns at length about running as root. The image does not, and messages are never pickles.
    warnings.simplefilter("ignore", SecurityWarning)
    runner = Runner(site, worker_id, slots, lane.name)
    warmer = Warmer(site, lane.queues)
    celery = create_celery(site.settings)
    celery.conf.update(
        broker_connection_max_retries=None,
        task_acks_late=True,  # with a prefetch of one, a busy lane leaves the next message for an idle one
        worker_prefetch_multiplier=1,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_remote_control=False,  # the watchdog does the cancelling, the same way on any broker
        worker_lost_wait=1,
        # In kB. A process keeps much of what a large job took, which must not count against the next.
        worker_max_memory_per_child=site.settings.job_memory_mb * 1024 * 3 // 4,
        worker_proc_alive_timeout=600,  # a first warm start compiles
        worker_redirect_stdouts=False,
    )

    @celery.task(name=TASK)
    def run_job(job_id: str) -> None:
        try:
            runner.receive(job_id)
            warmer.use_idle_time()
        except Exception as error:  # the job is still queued or claimed, and the watchdog sees to either
            log("job interrupted", level=logging.WARNING, error=error, job=job_id)

    def begin_process(**_: object) -> None:
        runner.wait_for_watchdog()
        warmer.use_idle_time()

    # A receiver of this signal stops Celery from replacing the logging that is already set up.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    signals.worker_process_init.connect(begin_process, weak=False)
    celery.Worker(
        hostname=f"{lane.name}@{worker_id}",
        queues=[queue.value for queue in lane.queues],
        concurrency=site.settings.lane_processes,
        quiet=True,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    ).start()
