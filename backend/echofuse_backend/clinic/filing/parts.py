"""A long import runs as a chain of jobs, each of which says where the next goes on."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from pydantic import BaseModel, Field

from echofuse_backend.http.presentation import Fact, Link, Presentation, Table
from echofuse_backend.identity.models import User
from echofuse_backend.jobs.kind import JobParams
from echofuse_backend.jobs.service import submit
from echofuse_backend.platform.database import Db
from echofuse_backend.platform.schemas import Schema

type Transactions = Callable[[], AbstractContextManager[Db]]

PART_LOOPS = 100
"""A part's tracings queue ahead of the next part, so about this many wait at most."""


@dataclass(frozen=True)
class Part[Headway: BaseModel]:
    headway: Headway
    is_last: bool
    not_taken: dict[str, str]


class Imported[Headway: BaseModel](Schema):
    headway: Headway
    not_taken: dict[str, str] = Field(description="What this part could not file, with the causes.")
    next_job_id: str | None = Field(description="The next part, which runs after this one's tracings.")


def hand_on[Headway: BaseModel](
    db: Db, user: User, kind: str, params: JobParams, part: Part[Headway]
) -> Imported[Headway]:
    """Queue the part that follows, if any does. Its parameters are this one's, with a later `start`."""
    following = params.model_copy(update={"start": part.headway}).model_dump(mode="json")
    next_job_id = None if part.is_last else submit(db, user, kind, following).id
    return Imported(headway=part.headway, not_taken=part.not_taken, next_job_id=next_job_id)


def present_part[Headway: BaseModel](result: Imported[Headway], item: str, facts: list[Fact]) -> Presentation:
    following, not_taken = result.next_job_id, list(result.not_taken.items())
    return Presentation(
        headline="The import goes on in its next part. Cancel that to stop it."
        if following
        else "The import has ended. Its loops are traced behind all other work.",
        facts=facts,
        tables=[Table("Not taken in this part", [item, "Cause"], not_taken)] if not_taken else [],
        links=[Link("Next part", f"/jobs/{following}") if following else Link("Worklist", "/worklist")],
    )
