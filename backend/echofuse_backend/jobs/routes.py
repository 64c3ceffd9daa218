from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Response

from echofuse_backend.http.dependencies import Analyst, Database
from echofuse_backend.http.downloads import Format
from echofuse_backend.jobs import results, service
from echofuse_backend.jobs.models import State
from echofuse_backend.jobs.registry import kinds_for
from echofuse_backend.jobs.schemas import JobDetail, JobRequest, JobSummary, KindDescription, PresentedResult
from echofuse_backend.jobs.waiting import until_finished
from echofuse_backend.platform.paging import Page, Paging

router = APIRouter(tags=["Jobs"])


@router.get("/job-kinds")
def list_job_kinds(user: Analyst, paging: Paging) -> Page[KindDescription]:
    """The kinds of job that your role may submit."""
    kinds = list(kinds_for(user).values())
    items = [
        KindDescription(
            name=kind.name,
            title=kind.title,
            description=kind.description,
            interactive=kind.interactive,
            time_limit_s=kind.time_limit_s,
            params_schema=kind.params.model_json_schema(),
        )
        for kind in kinds[paging.offset :][: paging.limit]
    ]
    return Page(items=items, total=len(kinds), limit=paging.limit, offset=paging.offset)


@router.post("/jobs", status_code=202, response_model=JobDetail)
def submit_job(
    body: JobRequest,
    db: Database,
    user: Analyst,
    idempotency_key: Annotated[
        str | None,
        Header(max_length=200, description="Sent again, it returns the first job and queues nothing."),
    ] = None,
) -> Response:
    job = service.submit(db, user, body.kind, body.params, idempotency_key=idempotency_key)
    location = {"Location": f"/api/v1/jobs/{job.id}"}
    return Response(results.detail_json(db, job), 202, location, "application/json")


@router.get("/jobs")
def list_jobs(
    db: Database, user: Analyst, paging: Paging, state: State | None = None, kind: str | None = None
) -> Page[JobSummary]:
    return service.list_jobs(db, user, paging, state=state, kind=kind)


@router.get("/jobs/{job_id}", response_model=JobDetail, dependencies=[Depends(until_finished)])
def read_job(
    job_id: str,
    db: Database,
    user: Analyst,
    result: Annotated[bool, Query(description="False leaves out the result, which may be large.")] = True,
) -> Response:
    job = service.get_job(db, user, job_id)
    return Response(results.detail_json(db, job, with_result=result), media_type="application/json")


@router.post("/jobs/{job_id}/cancel")
def cancel_job(job_id: str, db: Database, user: Analyst) -> JobDetail:
    """Cancel a queued job, or stop a running one."""
    return JobDetail.model_validate(service.cancel(db, user, job_id))


@router.post("/jobs/{job_id}/rerun", status_code=202)
def rerun_job(job_id: str, db: Database, user: Analyst) -> JobDetail:
    """Queue a new job with the same parameters."""
    return JobDetail.model_validate(service.rerun(db, user, job_id))


@router.get("/jobs/{job_id}/presentation")
def present_result(job_id: str, db: Database, user: Analyst) -> PresentedResult:
    """The result as its page shows it: facts, tables and Plotly figures."""
    return results.as_json(results.present(db, service.get_job(db, user, job_id)))


@router.get("/jobs/{job_id}/download", response_class=Response)
def download_result(
    job_id: str,
    db: Database,
    user: Analyst,
    format: Format = Format.CSV,
    table: Annotated[
        int | None, Query(ge=0, description="Only this table of the result, counted from 0.")
    ] = None,
) -> Response:
    return results.download_result(db, service.get_job(db, user, job_id), format, table)
