"""The list of jobs, and each job's result."""

from typing import Annotated, Any

from fastapi import Depends, Request, Response

from echofuse_backend.http.dependencies import Analyst, Database
from echofuse_backend.http.rendering import pages, render
from echofuse_backend.jobs import results, service
from echofuse_backend.jobs.models import UNFINISHED, State
from echofuse_backend.jobs.registry import kind_named, kinds, kinds_for
from echofuse_backend.jobs.waiting import until_finished
from echofuse_backend.operations.jobs.labels import settings, subjects
from echofuse_backend.platform.paging import Paging
from echofuse_backend.research.analyses.forms import form_fields

router = pages()


def _job_filters(state: str = "", kind: str = "") -> dict[str, Any]:
    """A filter form sends its blank choices too."""
    return {"state": State(state) if state in list(State) else "", "kind": kind if kind in kinds() else ""}


JobFilters = Annotated[dict[str, Any], Depends(_job_filters)]


@router.get("/jobs")
def jobs_page(request: Request, db: Database, user: Analyst, paging: Paging, filters: JobFilters) -> Response:
    jobs = service.list_jobs(db, user, paging, **filters)
    return render(
        request,
        "jobs/list.html",
        jobs=jobs,
        subjects=subjects(db, user, [job.id for job in jobs.items]),
        busy=any(job.state in UNFINISHED for job in jobs.items),
        filters=filters,
        kinds=kinds_for(user),
        states=list(State),
    )


@router.get("/jobs/{job_id}", dependencies=[Depends(until_finished)])
def job_page(job_id: str, request: Request, db: Database, user: Analyst) -> Response:
    job = service.get_job(db, user, job_id)
    kind = kind_named(job.kind)
    return render(
        request,
        "jobs/job.html",
        job=job,
        kind=kind,
        subject=subjects(db, user, [job.id])[job.id],
        settings=settings(form_fields(db, user, kind), job.params) if job.finished and kind.form else {},
        shown=results.present(db, job) if job.state is State.SUCCEEDED else None,
    )
