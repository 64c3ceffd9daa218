"""The catalogue of analyses, each one's form, the list of jobs and each job's result."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import Depends, Request, Response

from echofuse_backend.http.dependencies import Analyst, Database
from echofuse_backend.http.rendering import pages, render
from echofuse_backend.identity.models import User
from echofuse_backend.jobs import results, service
from echofuse_backend.jobs.kind import AnyKind
from echofuse_backend.jobs.models import UNFINISHED, State
from echofuse_backend.jobs.registry import kind_named, kinds, kinds_for
from echofuse_backend.jobs.waiting import until_finished
from echofuse_backend.platform.errors import NotFound
from echofuse_backend.platform.paging import Paging
from echofuse_backend.research.analyses.forms import form_fields
from echofuse_backend.research.analyses.labels import settings, subjects

router = pages()


def _job_filters(state: str = "", kind: str = "") -> dict[str, Any]:
    """A filter form sends its blank choices too."""
    return {"state": State(state) if state in list(State) else "", "kind": kind if kind in kinds() else ""}


JobFilters = Annotated[dict[str, Any], Depends(_job_filters)]


def startable(user: User) -> dict[str, AnyKind]:
    return {name: kind for name, kind in kinds_for(user).items() if kind.form}


@router.get("/analyses")
def catalogue_page(request: Request, user: Analyst, dataset_id: str = "") -> Response:
    """Given a table, offer only what can run on one."""
    offered = {
        name: kind
        for name, kind in startable(user).items()
        if not dataset_id or "dataset_id" in kind.params.model_fields
    }
    return render(request, "jobs/catalogue.html", kinds=offered, dataset_id=dataset_id)


@router.get("/analyses/{name}")
def form_page(name: str, request: Request, db: Database, user: Analyst, like: str = "") -> Response:
    """The form starts from the settings of the job named by `like`, or from those in the query."""
    if (kind := startable(user).get(name)) is None:
        raise NotFound("There is no such analysis for your role.")
    fields = form_fields(db, user, kind)
    query = request.query_params
    given: dict[str, Any] = service.get_job(db, user, like).params if like else {}
    given = given | {
        f.name: query.getlist(f.name) if f.multiple else query[f.name] for f in fields if f.name in query
    }
    changed = {field.name for field in fields if given.get(field.name, field.default) != field.default}
    fields = [replace(field, default=given.get(field.name, field.default)) for field in fields]
    return render(request, "jobs/form.html", kind=kind, fields=fields, changed=changed)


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
