"""SQLite has one writer, so whoever holds its lock stalls the whole site."""

import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import event, func, select

from echofuse_backend.clinic.pacs import arrivals
from echofuse_backend.clinic.peers.service import network_account
from echofuse_backend.data.loops.models import StoredLoop
from echofuse_backend.data.loops.stored import read_saved
from tests.service.clinic.filing.files import answer, clip
from tests.service.clinic.samples import API, accept, beating, drop, get, ok, outcomes, tiny


@pytest.fixture
def database():
    return "sqlite"


@pytest.fixture
def settings(tmp_path):
    return {"import_dir": tmp_path}


@pytest.fixture
def locked_at_each_use(site, monkeypatch):
    """Whether the write lock was held, each time that a stored file was read or written."""
    found = []

    def is_locked():
        with closing(sqlite3.connect(site.engine.url.database, timeout=0)) as other:
            try:
                other.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError:
                return True
        return False

    path = site.store.path
    monkeypatch.setattr(site.store, "path", lambda key: found.append(is_locked()) or path(key))
    return found


def test_an_import_locks_the_database_for_one_loop_at_a_time(
    clinician, site, tmp_path, hold_jobs, locked_at_each_use
):
    for seed in range(6):
        (tmp_path / str(seed)).write_bytes(tiny(seed))
    loops_at_commit = set()

    @event.listens_for(site.engine, "commit")
    def count(connection):
        loops_at_commit.add(connection.scalar(select(func.count(StoredLoop.id))))

    hold_jobs.runner.receive(clinician.submit("import_folder"))
    assert loops_at_commit == set(range(7))
    assert set(locked_at_each_use) == {False}


def test_no_file_is_read_or_written_under_the_lock_from_arrival_to_review(
    clinician, site, hold_jobs, locked_at_each_use
):
    study = drop(clinician, beating("a4c"), beating("a2c"), beating("a2c", -16.0))["study_id"]
    with site.transaction() as db:
        account = network_account(db)
    with site.transaction() as db:
        arrivals.keep(db, db.merge(account), clip(), "sender:CART1")
    stranger = drop(clinician, clip(PatientName="Beta^Bo", StudyInstanceUID="1.9"))
    assert outcomes(stranger) + outcomes(answer(clinician, stranger, new_patient=True)) == [
        "stopped",
        "added",
    ]

    while hold_jobs.messages:
        read_saved.cache_clear()  # as if each step fell to another process
        hold_jobs.runner.receive(hold_jobs.messages.popleft())
    proposed = get(clinician, f"studies/{study}")["proposed"]
    read_saved.cache_clear()
    accept(clinician, proposed["a4c"])
    read_saved.cache_clear()
    ok(clinician.patch(f"{API}/loops/{proposed['a2c']}", json={"use": "set_aside"}))

    assert get(clinician, f"studies/{study}")["proposed"]["a2c"] != proposed["a2c"]
    assert set(locked_at_each_use) == {False}
