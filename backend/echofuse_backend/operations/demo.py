"""The demo's accounts and sample data."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from operator import methodcaller

from sqlalchemy import Select, select

from echofuse.base.errors import InputError
from echofuse_backend.clinic.reports.service import read_report, sign
from echofuse_backend.data.datasets.service import create_dataset
from echofuse_backend.data.loops.activity import tracing_progress
from echofuse_backend.data.screeners.models import Screener
from echofuse_backend.data.screeners.schemas import ModelState
from echofuse_backend.data.screeners.service import publish
from echofuse_backend.identity.accounts import add_user, find_user, issue_link, user_named
from echofuse_backend.identity.models import Purpose, Role, User
from echofuse_backend.jobs.models import UNFINISHED, Job
from echofuse_backend.jobs.service import submit
from echofuse_backend.platform.database import Db
from echofuse_backend.platform.errors import Conflict, NotFound
from echofuse_backend.platform.site import Site

_TRAINING_KEYS = ("demo-traced", "demo")
"""In the order of publishing. The screening page opens on the newest model."""


def claim_folder(site: Site) -> bool:
    """Return whether the demo is still empty. A real site is refused, since the links need no password."""
    marker = site.settings.data_dir / "this-is-a-demo"
    with site.transaction() as db:
        empty = db.scalar(select(User.id).limit(1)) is None
    if not empty and not marker.exists():
        raise InputError("That folder holds a real site. Give the demo a folder of its own with --folder.")
    marker.touch()
    return empty


def fill(site: Site) -> None:
    """Add an account for each role, named after it, and the samples with their jobs."""
    from echofuse.simulate.cohort import simulate_cohort
    from echofuse_backend.clinic.samples import file_first_samples, traced_cohort

    with site.transaction() as db:
        users = {role: add_user(db, None, name=role.value, role=role) for role in Role}
        clinician, researcher = users[Role.CLINICIAN], users[Role.RESEARCHER]
        file_first_samples(db, clinician, researcher)

        newcomers = simulate_cohort(random_state=1).drop(columns="chd").head(12)
        create_dataset(
            db, clinician, newcomers.to_csv(index=False).encode(), title="Simulated patients to screen"
        )
        traced = create_dataset(
            db, researcher, traced_cohort(), title="Simulated traced cohort", for_researchers=True
        )
        content = simulate_cohort().to_csv(index=False).encode()
        cohort = create_dataset(db, researcher, content, title="Simulated cohort", for_researchers=True)
        trainings = (
            {
                "dataset_id": traced.id,
                "name": "Simulated screener for traced studies",
                "validation": "sealed",
            },
            {"dataset_id": cohort.id, "name": "Simulated screener"},
        )
        for key, params in zip(_TRAINING_KEYS, trainings, strict=True):
            submit(db, researcher, "train", params | {"outcome": "chd"}, idempotency_key=key)
        strains = [f"pss_{segment}" for segment in range(1, 18)]
        submit(db, researcher, "two_sample", {"dataset_id": cohort.id, "group": "chd", "columns": strains})


def add_later_studies(site: Site) -> None:
    """Those that nobody need wait for: a patient's course, signed up to today's visit, and some to review."""
    from echofuse_backend.clinic import samples

    exams = [samples.doubtful_exam(), *samples.course()]
    with site.transaction() as db:
        clinician = user_named(db, Role.CLINICIAN)
        _, *earlier, _ = (samples.file_exam(db, clinician, exam) for exam in exams)
    for study_id in earlier:
        _wait_while(site, partial(tracing_progress, study_ids=[study_id]))
        with suppress(Conflict, NotFound), site.transaction() as db:  # the visitor may have got there first
            clinician = user_named(db, Role.CLINICIAN)
            sign(db, clinician, study_id, read_report(db, clinician, study_id).fingerprint)


def sign_in_links(site: Site) -> dict[str, str]:
    """A path for each role. Those of an earlier start stop working."""
    with site.transaction() as db:
        users = [user for role in Role if (user := find_user(db, role.value))]
        return {user.name: issue_link(db, None, user, Purpose.SIGN_IN, reusable=True).path for user in users}


def publish_when_trained(site: Site) -> None:
    """Give the clinician models to try, as soon as there are some."""
    for key in _TRAINING_KEYS:
        training = select(Job.id).where(Job.idempotency_key == key, Job.kind == "train")
        _wait_while(site, methodcaller("scalar", training.where(Job.state.in_(UNFINISHED))))
        with site.transaction() as db:
            _publish(db, training)


def _wait_while(site: Site, busy: Callable[[Db], object]) -> None:
    while True:
        with site.transaction() as db:
            if not busy(db):
                return
        time.sleep(1)


def _publish(db: Db, training: Select[str]) -> None:
    drafts = select(Screener).where(Screener.job_id.in_(training), Screener.state == ModelState.DRAFT)
    if draft := db.scalar(drafts):
        publish(
            db,
            user_named(db, Role.RESEARCHER),
            draft.id,
            population="Simulated adults with suspected coronary disease. No real patient.",
            outcome_definition="Simulated coronary stenosis",
        )
