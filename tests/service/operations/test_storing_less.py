"""A tracing is kept once, and old things go only where a site asks for that."""

import json
import tarfile
from datetime import timedelta
from zipfile import ZipFile

import pytest
from sqlalchemy import select, update

from echofuse.base.records import to_json, to_record
from echofuse_backend.clinic.removal.retention import delete_old_set_aside_loops
from echofuse_backend.data.loops.models import StoredLoop, TracingVersion
from echofuse_backend.data.loops.stored import load_tracing
from echofuse_backend.jobs.models import Job
from echofuse_backend.jobs.service import delete_old_jobs
from echofuse_backend.platform.database import StoredFile, now
from echofuse_worker.kinds.data import trace as trace_kind
from tests.service.clinic.samples import API, add_view, beating, get, ok, stored_files
from tests.service.stored.sites import BUSY_RELEASE


def holds(answer, earlier):
    """Whether an answer has every value of an earlier one. It may have more."""
    if isinstance(earlier, dict):
        return all(name in answer and holds(answer[name], value) for name, value in earlier.items())
    if isinstance(earlier, list):
        return len(answer) == len(earlier) and all(map(holds, answer, earlier, strict=True))
    return answer == earlier


@pytest.mark.usefixtures("on_both_databases")
def test_the_first_releases_jobs_answer_as_they_did(released, clinician, site):
    with tarfile.open(BUSY_RELEASE) as tar, ZipFile(tar.extractfile("./backup.zip")) as backup:
        jobs = [json.loads(line) for line in backup.read("tables/jobs.jsonl").splitlines()]
    traced = [job for job in jobs if job["kind"] in ("trace", "correct") and job["owner_role"] == "clinician"]
    assert {job["kind"] for job in traced} == {"trace", "correct"}
    for job in traced:
        answer = clinician.job(job["id"])["result"]
        lost = {name for name, value in job["result"].items() if not holds(answer, {name: value})}
        assert lost == {"overrides", "picture_doubts"}  # workings of 0.1.0 that a tracing no longer has
        with site.transaction() as db:
            assert set(db.get(Job, job["id"]).result) == {"loop_id", "version"}


def test_a_job_answers_with_what_it_computed_and_a_correction_adds_little(researcher, site, monkeypatch):
    computed, stored_as = [], trace_kind.TraceResult.stored_as
    monkeypatch.setattr(
        trace_kind.TraceResult, "stored_as", lambda *given: computed.append(stored_as(*given)) or computed[-1]
    )
    loop = add_view(researcher, "a4c", beating())["id"]
    request = {
        "json": {"kind": "correct", "params": {"loop_id": loop, "based_on": 1, "excluded_segments": [3]}}
    }
    for _ in range(2):
        repeated = ok(researcher.post(f"{API}/jobs", headers={"Idempotency-Key": "once"}, **request))
    assert researcher.job(get(researcher, "jobs?kind=trace")["items"][0]["id"])["result"] == to_record(
        computed[0]
    )
    assert repeated["result"] == researcher.job(repeated["id"])["result"]
    assert (
        researcher.run("correct", loop_id=loop, based_on=2, excluded_segments=[9])["result"]["version"] == 3
    )
    with site.transaction() as db:
        versions = db.scalars(select(TracingVersion).order_by(TracingVersion.number)).all()
        first, *corrections = (db.get(StoredFile, version.file_key).size for version in versions)
        assert first < 0.25 * len(to_json(load_tracing(db, versions[0])))
    assert max(corrections) < 0.2 * first


def age_and_keep_house(site, days):
    with site.transaction() as db:
        then = now() - timedelta(days=days)
        db.change(update(Job).where(Job.finished_at.is_not(None)).values(finished_at=then))
        db.change(update(StoredLoop).where(StoredLoop.set_aside_at.is_not(None)).values(set_aside_at=then))
    for chore in (delete_old_jobs, delete_old_set_aside_loops):
        with site.transaction() as db:
            chore(db)


@pytest.mark.parametrize(
    ("settings", "days", "deleted"),
    [
        ({}, 5000, False),
        ({"keep_jobs_days": 30, "keep_set_aside_days": 30}, 29, False),
        ({"keep_jobs_days": 30, "keep_set_aside_days": 30}, 31, True),
    ],
)
def test_old_jobs_and_set_aside_loops_go_only_when_the_site_says(released, clinician, site, days, deleted):
    signed = released["ids"]["clinical"]
    ok(clinician.post(f"{API}/studies/{signed['study']}/amend", json={"reason": "Second look"}))
    stray, put_back = (
        loop["id"]
        for loop in get(clinician, f"studies/{released['ids']['cases']['study_of_two_exams']}")["loops"]
    )
    uses = [
        (signed["loop"], "set_aside"),
        (stray, "set_aside"),
        (put_back, "set_aside"),
        (put_back, "automatic"),
    ]
    for loop, use in uses:
        ok(clinician.patch(f"{API}/loops/{loop}", json={"use": use}))
    files = len(stored_files(site))
    age_and_keep_house(site, days)
    found = [
        clinician.get(f"{API}/loops/{loop}/tracing").is_success for loop in (signed["loop"], put_back, stray)
    ]
    assert found == [True, True, not deleted]
    assert files - len(stored_files(site)) == 3 * deleted
    assert (get(clinician, "jobs")["total"] == 0) == deleted
    assert clinician.get(f"/models/{released['ids']['published_model']}").status_code == 200
