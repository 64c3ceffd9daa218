"""What the jobs table says about loops: which are being traced, and which could not be."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import select

from echofuse_backend.data.loops.models import StoredLoop
from echofuse_backend.jobs.models import UNFINISHED, Job, JobInput
from echofuse_backend.platform.database import Db


@dataclass(frozen=True)
class Activity:
    progress: float | None = None
    """None unless a job is waiting or running."""
    error: str | None = None
    job_id: str | None = None


def activities(db: Db, loop_ids: Sequence[str]) -> dict[str, Activity]:
    """For each loop, an unfinished job if it has one, or else its last."""
    query = (
        select(JobInput.resource_id, Job.id, Job.state, Job.progress, Job.error)
        .join(Job)
        .where(JobInput.resource_id.in_(loop_ids), Job.kind.in_(("trace", "trace_batch")))
        .order_by(Job.state.in_(UNFINISHED), Job.created_at)
    )
    return {
        loop_id: Activity(progress, job_id=job_id) if state in UNFINISHED else Activity(error=error)
        for loop_id, job_id, state, progress, error in db.execute(query)
    }


def tracing_progress(db: Db, study_ids: Sequence[str]) -> dict[str, dict[str, float]]:
    """The progress of each loop that is being traced or corrected, by study and then by loop."""
    query = (
        select(StoredLoop.study_id, StoredLoop.id, Job.progress)
        .join(JobInput, JobInput.resource_id == StoredLoop.id)
        .join(Job)
        .where(StoredLoop.study_id.in_(study_ids), Job.state.in_(UNFINISHED))
    )
    progress: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for study_id, loop_id, fraction in db.execute(query):
        progress[str(study_id)][loop_id] = fraction
    return dict(progress)
