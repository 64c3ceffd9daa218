"""Real `echofuse` processes, for the tests that need a browser, a broker or a crash."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from echofuse_backend.identity.accounts import issue_link
from echofuse_backend.identity.models import Purpose
from echofuse_backend.platform.settings import Settings
from echofuse_backend.platform.site import Site
from tests.service.clients import PATIENCE_S, LiveClient, account, wait_until

ROOT = Path(__file__).parents[2]


def environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("ECHOFUSE_")}
    return inherited | {
        f"ECHOFUSE_{name.upper()}": str(value) for name, value in settings.items() if value is not None
    }


def wait_for_death(*processes):
    def is_dead(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    wait_until(lambda: all(map(is_dead, processes)), "processes to end")


class Process:
    """One command, with its output in a file."""

    def __init__(self, command, log_file, env):
        self._log_file = log_file
        with log_file.open("wb") as output:
            self.popen = subprocess.Popen(
                command, env=env, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.STDOUT
            )

    def log(self):
        return self._log_file.read_text()

    def wait_for(self, pattern):
        def found():
            assert self.popen.poll() is None, self.log()
            return re.search(pattern, self.log())

        return wait_until(found, pattern)

    def family(self):
        parent = psutil.Process(self.popen.pid)
        return [parent, *parent.children(recursive=True)]

    def kill_all(self):
        for process in (family := self.family()):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        wait_for_death(*family)  # each of them holds the port
        self.popen.wait()

    def stop(self, how=signal.SIGTERM):
        self.popen.send_signal(how)
        return self.popen.wait(PATIENCE_S)


class LiveServer:
    """`echofuse serve`, or `demo`, on a free port. Other keywords are settings."""

    def __init__(self, folder, *, demo=False, worker=True, program="echofuse_cli", **settings):
        self._folder = Path(folder)
        self._folder.mkdir(parents=True, exist_ok=True)
        self._program = program
        self._settings = {"data_dir": self._folder / "data", "warm_start": False, **settings}
        self._arguments = ["demo", "--folder", str(self._settings["data_dir"])] if demo else ["serve"]
        self._arguments += [] if worker else ["--no-worker"]
        self._clients = []
        self.processes = []
        self.url = None
        self.site = Site(Settings(**{"database_url": None, "broker_url": None, **self._settings}))

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        for client in self._clients:
            client.close()
        for process in self.processes:
            process.stop()
        self.site.disconnect()

    def launch(self, *arguments):
        """Start another command on the same site, such as a worker."""
        log_file = self._folder / f"{len(self.processes)}-{arguments[0]}.log"
        command = [sys.executable, "-m", self._program, *map(str, arguments)]
        self.processes.append(Process(command, log_file, environment(**self._settings)))
        return self.processes[-1]

    def start(self):
        """Start the server, on the same port as before if it has run already."""
        self.process = self.launch(*self._arguments, "--port", self.url.rpartition(":")[2] if self.url else 0)
        self.url = self.process.wait_for(r"Echofuse is at (http://[\d.:]+)")[1]
        self.client().get("/healthz").raise_for_status()

    def client(self, name=None, role=None):
        """A client with this user's token, or an anonymous one."""
        user, headers = account(self.site, name, role or name) if name else (None, {})
        client = LiveClient(
            base_url=self.url, headers=headers | {"Connection": "close"}, timeout=PATIENCE_S, trust_env=False
        )
        client.user = user
        self._clients.append(client)
        return client

    def link(self, name, role=None):
        """An address that signs a browser in, once."""
        user, _ = account(self.site, name, role or name)
        with self.site.transaction() as db:
            return self.url + issue_link(db, None, db.merge(user), Purpose.SIGN_IN).path

    def log(self):
        return "".join(process.log() for process in self.processes)
