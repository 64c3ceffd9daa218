"""Real processes are killed, and real servers restarted. Every accepted job still ends, exactly once."""

import os
import signal
import socket
import time
from contextlib import ExitStack
from urllib.parse import urlsplit

import psutil
import pytest

from echofuse_backend.platform.queues import Queue
from tests.service.clients import wait_until
from tests.service.clinic.samples import stored_files
from tests.service.live import LiveServer, wait_for_death
from tests.service.probes import effects, starts
from tests.service.servers import Postgres, Redis

SERVERS = ["postgresql+redis", "embedded"]
on_redis = pytest.mark.parametrize("server", SERVERS[:1], indirect=True, scope="module")
embedded = pytest.mark.parametrize("server", SERVERS[1:], indirect=True, scope="module")


@pytest.fixture(scope="module", params=SERVERS)
def server(request, tmp_path_factory):
    """One site outlives all the faults, as a real one must."""
    with ExitStack() as stack:
        settings = {"lease_seconds": 3, "job_threads": 1, "job_memory_mb": 500}
        postgres = redis = None
        if request.param != "embedded":
            postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
            settings |= {"database_url": postgres.new_database(), "broker_url": redis.url}
        live = stack.enter_context(
            LiveServer(tmp_path_factory.mktemp("live"), program="tests.service.probes", **settings)
        )
        live.postgres, live.redis = postgres, redis
        yield live


class Scene:
    """A job that is running, and waits to be let go, with two more queued behind it."""

    def __init__(self, server, folder):
        self.server, self.folder = server, folder
        self.client = server.client("researcher")
        self.jobs = [self.client.submit("probe", act="wait", folder=str(folder)) for _ in range(3)]
        self.process = psutil.Process(started(folder, self.jobs[0]))

    def assert_all_end_once(self):
        (self.folder / "go").touch()
        for job_id in self.jobs:
            assert self.client.wait(job_id)["state"] == "succeeded"
            assert effects(self.server.site, job_id) == 1
        assert [len(starts(self.folder, job_id)) for job_id in self.jobs[1:]] == [1, 1]

    def attempts(self):
        return self.client.job(self.jobs[0])["attempts"]


@pytest.fixture
def scene(server, tmp_path):
    yield Scene(server, tmp_path)
    (tmp_path / "go").touch()


def started(folder, job_id, times=1):
    return wait_until(lambda: starts(folder, job_id)[times - 1 :], "the job to start")[0]


def test_a_running_job_reports_progress_and_keeps_its_thread_budget(scene):
    wait_until(lambda: scene.client.job(scene.jobs[0])["progress"] == 0.5)
    assert scene.client.get("/readyz").json()["ready"]
    scene.assert_all_end_once()
    assert scene.client.job(scene.jobs[0])["result"]["threads"] == "1"


def test_a_clinician_does_not_wait_behind_researchers(server, scene):
    hog = scene.client.submit("quick_probe", act="wait", folder=str(scene.folder))
    clinician = server.client("clinician")
    started(scene.folder, hog)
    assert clinician.run("quick_probe")["state"] == "succeeded"
    scene.client.post(f"/api/v1/jobs/{hog}/cancel")
    assert clinician.run("probe")["state"] == "succeeded"
    assert [scene.client.job(job_id)["state"] for job_id in scene.jobs] == ["running", "queued", "queued"]


def test_killing_the_computing_process(scene):
    scene.process.kill()
    started(scene.folder, scene.jobs[0], times=2)
    scene.assert_all_end_once()
    assert scene.attempts() == 2


def test_a_killed_job_keeps_its_place_however_late_the_watchdog_is(server, scene):
    lane, watchdog = scene.process.parent(), server.process.family()[0]
    watchdog.suspend()
    try:
        scene.process.kill()
        wait_until(lambda: set(lane.children()) - {scene.process}, "another process")
        time.sleep(1)  # its chance to take the next job
    finally:
        watchdog.resume()
    wait_until(lambda: sum(len(starts(scene.folder, job_id)) for job_id in scene.jobs) > 1, "a job to start")
    assert [len(starts(scene.folder, job_id)) for job_id in scene.jobs] == [2, 0, 0]
    scene.assert_all_end_once()


def test_killing_a_celery_worker(scene):
    scene.process.parent().kill()
    wait_for_death(scene.process)
    scene.assert_all_end_once()
    assert scene.attempts() == 2


def test_killing_the_api(server, scene):
    web = server.process.wait_for(r'(?s).*"name": "web", "child": (\d+)')[1]
    os.kill(int(web), signal.SIGKILL)
    scene.assert_all_end_once()
    assert scene.attempts() == 1


@on_redis
def test_killing_a_worker_takes_its_processes_along_and_frees_its_job(server, scene):
    family = server.process.family()
    server.process.stop(signal.SIGKILL)
    wait_for_death(*family)
    server.start()
    scene.assert_all_end_once()
    assert scene.attempts() == 2


def test_killing_everything_at_once(server, scene):
    server.process.kill_all()
    if server.redis:
        server.postgres.crash()
        server.redis.stop()
        server.postgres.start()
        server.redis.start()
    server.start()
    scene.assert_all_end_once()
    wait_until(lambda: not any(server.site.store.journals.iterdir()), "the dead jobs' files to go")
    contents = [file.read_bytes().decode() for file in stored_files(server.site)]
    assert [contents.count(job_id) for job_id in scene.jobs] == [1, 1, 1]


@embedded
def test_ctrl_c_stops_everything_and_costs_the_job_no_attempt(server, scene):
    family = server.process.family()
    assert server.process.stop(signal.SIGINT) == 0
    wait_for_death(*family)
    assert "Traceback" not in server.process.log()
    server.start()
    scene.assert_all_end_once()
    assert scene.attempts() == 1


def test_every_message_delivered_twice(server, scene):
    for job_id in scene.jobs:
        server.site.broker.publish(job_id, Queue.RESEARCH_BATCH)
    scene.assert_all_end_once()
    assert scene.client.run("probe")["state"] == "succeeded"  # queued behind the duplicates
    assert [len(starts(scene.folder, job_id)) for job_id in scene.jobs] == [1, 1, 1]


def test_every_message_lost(server, scene):
    if server.redis:
        with server.redis.client() as redis:
            assert redis.llen("research_batch")
            redis.flushall()
    else:
        emptied, *deleted = server.site.settings.data_dir.glob("queues/research_batch/*")
        emptied.write_bytes(b"")
        for message in deleted:
            message.unlink()
    scene.assert_all_end_once()


@on_redis
def test_redis_restarting(server, scene):
    server.redis.stop()
    assert scene.client.get("/readyz").json()["checks"] == {"database": True, "broker": False, "disk": True}
    accepted_meanwhile = server.client("clinician").submit("quick_probe")
    server.redis.start()
    scene.assert_all_end_once()
    assert server.client("clinician").wait(accepted_meanwhile)["state"] == "succeeded"


@on_redis
def test_postgresql_restarting(server, scene):
    server.postgres.stop()
    assert scene.client.get("/api/v1/jobs").status_code == 503
    assert [scene.client.get(probe).status_code for probe in ("/healthz", "/readyz")] == [200, 503]
    server.postgres.start()
    scene.assert_all_end_once()


def test_a_job_that_crashes_every_time_fails_and_the_next_one_runs(server, tmp_path):
    client = server.client("researcher")
    job = client.run("probe", act="crash", folder=str(tmp_path))
    assert (job["state"], len(starts(tmp_path, job["id"]))) == ("failed", 3)
    assert "crashed" in job["error"]
    assert client.run("probe")["state"] == "succeeded"


def test_cancelling_stops_even_native_code(server, tmp_path):
    client = server.client("researcher")
    job_id = client.submit("probe", act="freeze", folder=str(tmp_path))
    process = psutil.Process(started(tmp_path, job_id))
    client.post(f"/api/v1/jobs/{job_id}/cancel").raise_for_status()
    wait_for_death(process)
    assert client.run("probe")["state"] == "succeeded"
    assert (client.job(job_id)["state"], len(starts(tmp_path, job_id))) == ("cancelled", 1)


def test_a_time_limit_stops_even_native_code(server, tmp_path):
    job = server.client("researcher").run("hasty_probe", act="freeze", folder=str(tmp_path))
    assert (job["state"], job["attempts"]) == ("failed", 1)
    assert "time limit of 1 s" in job["error"]
    wait_until(lambda: not any(map(psutil.pid_exists, starts(tmp_path, job["id"]))), "its process to end")


@embedded
def test_a_job_past_its_memory_limit_fails_alone(server, scene):
    job = scene.client.run("quick_probe", act="swell")
    assert (job["state"], job["attempts"]) == ("failed", 1)
    assert "memory limit of 500 MB" in job["error"]
    scene.assert_all_end_once()
    assert scene.attempts() == 1


def test_an_upload_cut_short_stores_nothing(server):
    client = server.client("uploader", "researcher")
    request = client.build_request(
        "POST", "/api/v1/datasets", files={"file": ("t.csv", b"a,b\n" + b"1,2\n" * 9000)}
    )
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port)) as connection:
        connection.sendall(f"POST /api/v1/datasets HTTP/1.1\r\n{head}\r\n".encode() + request.read()[:20_000])
    server.process.wait_for(r'"route": "/api/v1/datasets", "status": 400')

    # A proxy may close the body neatly, so that only its last boundary is missing.
    neat = client.post(
        "/api/v1/datasets",
        content=request.read()[:20_000],
        headers={"Content-Type": request.headers["Content-Type"]},
    )
    assert neat.status_code in (400, 422)
    assert client.get("/api/v1/datasets").json()["total"] == 0
