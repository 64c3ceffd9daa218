"""The catalogue of analyses, and each one's form."""

from dataclasses import replace
from typing import Any

from fastapi import Request, Response

from echofuse_backend.http.dependencies import Analyst, Database
from echofuse_backend.http.rendering import pages, render
from echofuse_backend.identity.models import User
from echofuse_backend.jobs import service
from echofuse_backend.jobs.kind import AnyKind
from echofuse_backend.jobs.registry import kinds_for
from echofuse_backend.platform.errors import NotFound
from echofuse_backend.research.analyses.forms import form_fields

router = pages()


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
