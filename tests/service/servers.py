"""Real PostgreSQL, Redis and S3 servers, each on a free port and in a folder of its own."""

import json
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from uuid import uuid4

import httpx2
import psycopg
import pytest
import redis
import trustme

from tests.service.clients import PATIENCE_S, wait_until

AUTHORITY = trustme.CA()
"""Stands for a hospital's own certificate authority."""
_PORTS = range(11_000, 22_000)


def free_port():
    """Below those that the system hands out, so that nothing takes it while its server starts or restarts."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := secrets.choice(_PORTS))):
            return port


@cache
def versions_of(program):
    """Each installed copy of a server, by its major version."""
    folders = [*os.get_exec_path(), *Path("/usr/lib/postgresql").glob("*/bin")]
    found = filter(None, (shutil.which(program, path=folder) for folder in folders))
    said = {Path(path): subprocess.check_output([path, "--version"], text=True) for path in found}
    return {int(re.search(r"\d+", version)[0]): path for path, version in said.items()}


class Server:
    stop_signal = signal.SIGINT
    user = None
    host = "127.0.0.1"

    def __enter__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="echofuse-server-"))
        self.prepare()
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder)

    def prepare(self):
        pass

    def certify(self, name):
        """Make a file with a key and a certificate for this name."""
        self.certificate = self.folder / "server.pem"
        AUTHORITY.issue_cert(name).private_key_and_cert_chain_pem.write_to_path(self.certificate)
        self.certificate.chmod(0o600)
        if self.user:
            shutil.chown(self.certificate, self.user)

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                self.command(), cwd=self.folder, user=self.user, stdout=log, stderr=log
            )

        def is_up():
            assert self.process.poll() is None, (self.folder / "log").read_text()
            return self.answers()

        wait_until(is_up, type(self).__name__)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait(PATIENCE_S)


class Postgres(Server):
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root

    def __init__(self, password="only-for-tests", arguments=(), certified_as=None, version=None):
        if not (installed := versions_of("postgres")):
            pytest.skip("needs PostgreSQL's server")
        self.programs = installed[version or max(installed)].parent
        self.password = password
        self.arguments = arguments
        self.certified_as = certified_as

    def prepare(self):
        if self.user:
            shutil.chown(self.folder, self.user)
        (self.folder / "password").write_text(self.password)
        options = [
            "--username=echofuse",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--no-sync",
        ]
        subprocess.run(
            [self.programs / "initdb", *options, "data"],
            cwd=self.folder,
            user=self.user,
            check=True,
            capture_output=True,
        )
        with (self.folder / "data/pg_hba.conf").open("a") as rules:
            rules.write("host all all samenet scram-sha-256\n")
        if self.certified_as:
            self.certify(self.certified_as)
            files = [f"--ssl_{part}_file={self.certificate}" for part in ("cert", "key")]
            self.arguments = [*self.arguments, "--ssl=on", *files]

    def command(self):
        return [
            self.programs / "postgres",
            "-D",
            "data",
            "-h",
            self.host,
            "-p",
            str(self.port),
            "-k",
            "",
            *self.arguments,
        ]

    def crash(self):
        """End without a checkpoint, so that the next start has to recover."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait(PATIENCE_S)

    def url(self, database):
        return f"postgresql://echofuse:{self.password}@{self.host}:{self.port}/{database}"

    def answers(self):
        try:
            self.execute("SELECT 1")
        except psycopg.OperationalError:
            return False
        return True

    def execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self, like="template0", name=None):
        name = name or f"site_{uuid4().hex}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {like.rpartition('/')[2]}")
        return self.url(name)

    @contextmanager
    def temporary_database(self, like):
        """It is dropped at once, because files that have reached the disk are far slower to delete."""
        url = self.new_database(like)
        yield url
        self.execute(f"DROP DATABASE {url.rpartition('/')[2]} (FORCE)")


class Redis(Server):
    stop_signal = signal.SIGKILL

    def __init__(self, password="only-for-tests", arguments=None):
        installed = versions_of("redis-server") or pytest.skip("needs redis-server")
        self.program = installed[max(installed)]
        self.password = password
        self.arguments = arguments or ["--save", "", "--requirepass", password]

    def command(self):
        return [self.program, "--bind", self.host, "--port", str(self.port), *self.arguments]

    @property
    def url(self):
        return f"redis://:{self.password}@{self.host}:{self.port}/0"

    def client(self):
        return redis.Redis.from_url(self.url)

    def answers(self):
        try:
            with self.client() as client:
                return client.ping()
        except redis.ConnectionError:
            return False


class SeaweedFS(Server):
    """S3 over TLS. Its inner services take their usual ports, so it needs a network namespace to itself."""

    stop_signal = signal.SIGKILL
    keys = {"accessKey": "echofuse", "secretKey": "only-for-tests"}  # noqa: RUF012

    def __init__(self):
        self.program = shutil.which("weed") or pytest.skip("needs SeaweedFS")

    def prepare(self):
        self.certify(self.host)
        account = {
            "name": "echofuse",
            "credentials": [self.keys],
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (self.folder / "s3.json").write_text(json.dumps({"identities": [account]}))

    def command(self):
        options = {
            "dir": self.folder,
            "ip": "127.0.0.1",
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 40,
            "filer.localSocket": self.folder / "filer.sock",
            "s3": "true",
            "s3.ip.bind": self.host,
            "s3.port": self.port,
            "s3.port.grpc": 18333,
            "s3.port.iceberg": 0,
            "s3.localSocket": self.folder / "s3.sock",
            "s3.config": "s3.json",
            "s3.cert.file": self.certificate,
            "s3.key.file": self.certificate,
        }
        return [self.program, "server", *(f"-{name}={value}" for name, value in options.items())]

    def answers(self):
        try:
            socket.create_connection((self.host, self.port)).close()
            made = httpx2.post(
                "http://127.0.0.1:8888/buckets/echo/ready", files={"file": b"1"}, trust_env=False
            )
        except OSError, httpx2.TransportError:
            return False
        return made.is_success

    @property
    def settings(self):
        return {
            "files_url": "s3://echo/site",
            "s3_endpoint": f"https://{self.host}:{self.port}",
            "s3_access_key": self.keys["accessKey"],
            "s3_secret_key": self.keys["secretKey"],
        }
