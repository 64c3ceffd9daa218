"""docker-compose.yml: what it promises, and its commands run as plain processes."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from echofuse_backend.app import create_app
from echofuse_backend.operations.backup import back_up, restore
from echofuse_backend.platform.settings import Settings
from echofuse_backend.platform.site import Site
from tests.service.clients import LiveClient, account, client_on, wait_until
from tests.service.live import ROOT, Process, environment
from tests.service.servers import Postgres, Redis, free_port, versions_of
from tests.service.stored import sites

SECRETS = {"POSTGRES_PASSWORD": "first0secret", "REDIS_PASSWORD": "second0secret"}


def compose_config(secrets):
    """Ask Compose itself to read the file. That needs no Docker engine."""
    for program in (["docker-compose"], ["docker", "compose"]):
        if (
            shutil.which(program[0])
            and subprocess.run([*program, "version"], capture_output=True).returncode == 0
        ):
            command = [*program, "--env-file", os.devnull, "--profile", "*", "config", "--format", "json"]
            env = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ} | secrets
            return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    pytest.skip("needs Docker Compose, though no engine")


@pytest.fixture(scope="module")
def services():
    checked = compose_config(SECRETS)
    assert checked.returncode == 0, checked.stderr
    return json.loads(checked.stdout)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_is_built_in(missing):
    checked = compose_config({name: value for name, value in SECRETS.items() if name != missing})
    assert checked.returncode != 0
    assert missing in checked.stderr


def test_only_the_proxy_is_open_to_the_network_and_the_image_is_not_root(services):
    published = {
        name: [port.get("host_ip") for port in each["ports"]]
        for name, each in services.items()
        if "ports" in each
    }
    assert published == {"api": ["127.0.0.1"], "receiver": ["127.0.0.1"], "proxy": [None]}
    assert {name for name, each in services.items() if "healthcheck" in each} == {
        "api",
        "worker",
        "postgres",
        "redis",
    }
    assert services["api"]["volumes"] == services["worker"]["volumes"]
    assert services["api"]["read_only"]
    assert "\nUSER 10001\n" in (ROOT / "Dockerfile").read_text()


def test_the_files_commands_make_a_working_site(services, tmp_path):
    with ExitStack() as stack:
        postgres = stack.enter_context(
            Postgres(SECRETS["POSTGRES_PASSWORD"], services["postgres"]["command"][1:])
        )
        redis = stack.enter_context(Redis(SECRETS["REDIS_PASSWORD"], services["redis"]["command"][1:]))
        database_url = postgres.new_database(name="echofuse")
        port = free_port()
        # Only the addresses differ from a container's.
        addresses = {
            "postgres:5432": f"127.0.0.1:{postgres.port}",
            "redis:6379": f"127.0.0.1:{redis.port}",
            "/data": str(tmp_path / "data"),
            "0.0.0.0": "127.0.0.1",
        }

        def local(text):
            text = text.replace("8000", str(port))
            for inside, here in addresses.items():
                text = text.replace(inside, here)
            return text

        env = environment(warm_start=False) | {
            name: local(value) for name, value in services["api"]["environment"].items()
        }
        env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"

        def start(service, number=0):
            process = Process(
                list(map(local, services[service]["command"])), tmp_path / f"{service}{number}.log", env
            )
            stack.callback(process.stop)
            return process

        def healthy(service):
            command = list(map(local, services[service]["healthcheck"]["test"][1:]))
            return subprocess.run(command, env=env, capture_output=True).returncode == 0

        assert start("migrate").popen.wait() == 0
        assert (healthy("api"), healthy("worker")) == (False, False)
        start("api").wait_for("Echofuse is at")
        for number in range(services["worker"]["deploy"]["replicas"]):
            start("worker", number)

        site = Site(Settings(data_dir=tmp_path / "data", database_url=database_url))
        stack.callback(site.disconnect)
        _, headers = account(site, "researcher", "researcher")
        headers |= {"Connection": "close"}  # or the server may drop an idle one just as it is used again
        client = stack.enter_context(
            LiveClient(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=60, trust_env=False)
        )
        wait_until(lambda: client.get("/readyz").json()["workers"] == 2, "both workers")
        assert (healthy("api"), healthy("worker")) == (True, True)
        table = "group,x\n" + "".join(f"{'ab'[row % 2]},{row % 2 * 9 + row / 50}\n" for row in range(40))
        job = client.run(
            "two_sample", dataset_id=client.dataset(table.encode()), group="group", permutations=99
        )
        assert job["result"]["p_value"] == 0.01


def test_a_site_follows_the_file_from_postgresql_15_to_its_version(services, postgres, tmp_path):
    """By a backup, restored into a new database beside the files that the site already has."""
    named = int(services["postgres"]["image"].rpartition(":")[2])
    if not {15, named} <= set(versions_of("postgres")) or named != max(versions_of("postgres")):
        pytest.skip(f"needs PostgreSQL 15 and {named}")
    folder, facts = sites.unpack(sites.BUSY_RELEASE, tmp_path)
    with Postgres(version=15, arguments=["--fsync=off"]) as old_server:
        old = Site(Settings(data_dir=folder / "data", database_url=old_server.new_database()))
        restore(old, folder / "backup.zip")
        back_up(old, folder / "upgrade")
        old.disconnect()
    with postgres.temporary_database("template0") as url:
        new = Site(Settings(data_dir=folder / "data", database_url=url))
        restore(new, folder / "upgrade")
        assert sites.study_gls(client_on(create_app(new), "clinician")) == pytest.approx(facts["study_gls"])
        new.disconnect()
