"""HTTP clients that act as one user, in this process or against a live server."""

import time
from collections import deque
from pathlib import Path

import httpx2
from starlette.testclient import TestClient

from echofuse_backend.identity.accounts import add_user, find_user, issue_token
from echofuse_backend.identity.models import Role
from echofuse_backend.platform.broker import Broker
from echofuse_worker.runner import Runner

PATIENCE_S = 240


def wait_until(condition, what="the condition", every_s=0.1):
    """Return the condition's first true value. The deadline only turns a hang into a failure."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(every_s)
    return value


def account(site, name, role):
    """Return the user of this name, added if need be, and headers that carry a new token of theirs."""
    with site.transaction() as db:
        user = find_user(db, name) or add_user(db, None, name=name, role=Role(role))
        return user, {"Authorization": f"Bearer {issue_token(db, user).token}"}


class Shortcuts:
    user = None

    def upload(self, path, content, name=None, **fields):
        if isinstance(content, Path):
            name, content = name or content.name, content.read_bytes()
        return self.post(path, files={"file": (name or "upload", content)}, data=fields)

    def dataset(self, table, name="table.csv"):
        content = table if isinstance(table, bytes | Path) else table.to_csv(index=False).encode()
        response = self.upload("/api/v1/datasets", content, name)
        assert response.status_code == 201, response.text
        return response.json()["id"]

    def submit(self, kind, /, **params):
        response = self.post("/api/v1/jobs", json={"kind": kind, "params": params})
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def job(self, job_id):
        response = self.get(f"/api/v1/jobs/{job_id}")
        assert response.status_code == 200, response.text
        return response.json()

    def wait(self, job_id, states=("succeeded", "failed", "cancelled")):
        return wait_until(
            lambda: (job := self.job(job_id))["state"] in states and job, f"a job to be {states}"
        )

    def wait_until_idle(self):
        """The queue is looked at twice, since a running job may add to it."""
        lists = [f"/api/v1/jobs?state={state}&limit=1" for state in ("queued", "running", "queued")]
        wait_until(lambda: not any(self.get(each).json()["total"] for each in lists), "all jobs to end", 0.2)

    def run(self, kind, /, **params):
        return self.wait(self.submit(kind, **params))


class InProcessClient(Shortcuts, TestClient):
    pass


class LiveClient(Shortcuts, httpx2.Client):
    pass


def client_on(app, name=None, role=None):
    """A client of an application in this process, with this user's token, or an anonymous one."""
    user, headers = account(app.state.site, name, role or name) if name else (None, {})
    client = InProcessClient(app, base_url="http://localhost", headers=headers)
    client.user = user
    return client


class InlineBroker(Broker):
    """Runs each job in this process, as soon as it is published."""

    def __init__(self, site, slots):
        super().__init__(site.settings)
        self.runner = Runner(site, "inline", slots, "inline")
        self.messages = deque()
        self.held = False

    def publish(self, job_id, queue):
        self.messages.append(job_id)
        if not self.held:
            self.release()
        return True

    def release(self):
        """Run the jobs that were held back, and from now on run each at once."""
        self.held = True  # a job that submits another finishes first
        try:
            while self.messages:
                self.runner.receive(self.messages.popleft())
        finally:
            self.held = False
