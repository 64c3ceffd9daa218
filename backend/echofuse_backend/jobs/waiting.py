"""Holds a request until its job ends, with no thread and no connection, so that clients need not poll."""

import time
from datetime import datetime
from functools import partial
from typing import Annotated

import anyio
from fastapi import Query, Request
from sqlalchemy import bindparam, select

from echofuse_backend.http import cookies
from echofuse_backend.identity import credentials
from echofuse_backend.jobs.models import UNFINISHED, Job
from echofuse_backend.jobs.service import is_unfinished
from echofuse_backend.platform.database import now

LONGEST_WAIT_S = 30
"""Below the minute after which proxies usually give up."""

# However many requests wait, they take turns at one thread and one connection.
_turns = anyio.CapacityLimiter(1)
_UNFINISHED_SINCE = select(Job.created_at).where(Job.id == bindparam("id"), Job.state.in_(UNFINISHED))


async def until_finished(
    request: Request,
    job_id: str,
    wait: Annotated[
        float, Query(ge=0, le=LONGEST_WAIT_S, description="Seconds to wait for the job to end.")
    ] = 0,
) -> None:
    """Runs before the route's transaction. A caller with no right to the job passes on, to be refused."""
    if not wait or not (presented := cookies.presented_secret(request)):
        return

    site = request.app.state.site

    def may_wait() -> bool:
        with site.transaction() as db:
            credential = credentials.find(db, *presented)
            return bool(credential and credential.user and is_unfinished(db, credential.user, job_id))

    def submitted_at() -> datetime | None:
        with site.transaction() as db:
            return db.scalar(_UNFINISHED_SINCE, {"id": job_id})

    until, run = time.monotonic() + wait, partial(anyio.to_thread.run_sync, limiter=_turns)
    if not await run(may_wait):
        return
    while time.monotonic() < until and (since := await run(submitted_at)):
        # Short jobs show at once, and long ones lose little of the processor to being watched.
        await anyio.sleep(min(0.008 + abs((now() - since).total_seconds()) / 40, 0.08))
