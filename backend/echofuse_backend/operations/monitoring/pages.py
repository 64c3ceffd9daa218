"""The admin's view of the queues, the workers and everyone's jobs."""

from fastapi import Request, Response

from echofuse_backend.http.dependencies import Admin, Database
from echofuse_backend.http.rendering import pages, render
from echofuse_backend.jobs.models import State
from echofuse_backend.jobs.registry import kinds
from echofuse_backend.operations.jobs.pages import JobFilters
from echofuse_backend.operations.monitoring import service
from echofuse_backend.operations.monitoring.figures import history_figure
from echofuse_backend.platform.database import now
from echofuse_backend.platform.paging import Paging

router = pages("/admin")


@router.get("")
def overview_page(request: Request, db: Database, admin: Admin) -> Response:
    overview = service.overview(db)
    history = history_figure(overview.history)
    return render(
        request, "admin/overview.html", overview=overview, history=history, kinds=kinds(), now=now()
    )


@router.get("/jobs")
def all_jobs_page(
    request: Request, db: Database, admin: Admin, paging: Paging, filters: JobFilters
) -> Response:
    jobs = service.list_all_jobs(db, paging, **filters)
    return render(request, "admin/jobs.html", jobs=jobs, filters=filters, kinds=kinds(), states=list(State))
