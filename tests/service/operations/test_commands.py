"""The commands that start a site and manage its accounts."""

import logging
import os
import re
import signal
import socket
import subprocess
import sys
import warnings

import pytest
from typer.testing import CliRunner

from echofuse_cli.main import app as echofuse
from tests.service.clients import wait_until
from tests.service.live import LiveServer, environment

PASSWORD = "a long enough password"


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Runs a command in this process, and undoes its changes to the environment and the logging."""
    monkeypatch.setattr(os, "environ", environment(data_dir=tmp_path / "data"))
    monkeypatch.setattr(logging.root, "handlers", [])
    with warnings.catch_warnings():
        yield lambda *arguments, input=None: CliRunner().invoke(
            echofuse, list(map(str, arguments)), input=input
        )


def loaded_after(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(
        subprocess.run(
            [sys.executable, "-c", script], capture_output=True, text=True, check=True
        ).stdout.split()
    )


def test_help_loads_nothing_heavy():
    loaded = loaded_after("from echofuse_cli.main import app; app(['--help'], standalone_mode=False)")
    assert {"serve", "demo", "worker", "backup"} <= loaded
    assert not loaded & {"numpy", "pydantic", "sqlalchemy", "fastapi", "httpx2"}


def test_the_app_loads_without_the_numerical_libraries(tmp_path):
    imports = (
        "from echofuse_backend.app import create_app; "
        "from echofuse_backend.platform.site import Settings, Site"
    )
    loaded = loaded_after(f"{imports}; create_app(Site(Settings(data_dir={str(tmp_path)!r})))")
    assert not loaded & {"cv2", "numba", "onnxruntime", "pandas", "scipy", "sklearn"}


def test_onnx_runtime_is_told_not_to_report_to_its_maker():
    script = "import os, echofuse; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    env = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    assert subprocess.check_output([sys.executable, "-c", script], env=env, text=True) == "1\n"
    loaded_first = "import onnxruntime; onnxruntime.disable_telemetry_events = lambda: print('off'); "
    assert subprocess.check_output([sys.executable, "-c", loaded_first + script], text=True) == "off\n1\n"


def test_tracing_has_nothing_to_compile():
    assert "numba" not in loaded_after("import echofuse.archive.exam, echofuse.echo.pipeline")


def test_accounts_and_tokens_work_on_an_empty_data_folder(run):
    assert run("users", "add", "Ana", "--role", "clinician", input=f"{PASSWORD}\n").exit_code == 0
    assert run("users", "add", "Bo", "--role", "researcher", "--no-password").exit_code == 0
    assert re.fullmatch(r"ef_[\w-]{43}\n", run("token", "bo").output)
    assert "/welcome/ef_" in run("users", "link", "Bo").stdout
    assert run("users", "change", "Bo", "--role", "admin", "--deactivate").exit_code == 0
    assert re.search(r"Ana +clinician +active\nBo +admin +inactive", run("users", "list").stdout)


def test_a_mistake_is_one_sentence_and_status_2(run, tmp_path, monkeypatch):
    def refusal(*arguments, **options):
        result = run(*arguments, **options)
        assert (result.exit_code, result.stdout) == (2, "")
        return result.stderr

    assert "no site here" in refusal("backup", tmp_path / "backup.zip")
    run("users", "add", "Ana", "--role", "admin", "--no-password")
    assert "already has that name" in refusal("users", "add", "ana", "--role", "admin", "--no-password")
    assert "10 to 200 characters" in refusal("users", "add", "Bo", "--role", "admin", input="short\n")
    assert "--no-password" in refusal("users", "add", "Bo", "--role", "admin")
    assert "No account" in refusal("token", "Bo")
    assert "real site" in refusal("demo", "--folder", tmp_path / "data", "--port", 0)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in refusal("serve", "--port", taken.getsockname()[1])
    monkeypatch.setenv("ECHOFUSE_BROKER_URL", "amqp://user:secret@localhost")
    assert "ECHOFUSE_BROKER_URL" in refusal("migrate")
    assert "secret" not in refusal("migrate")


@pytest.mark.parametrize("database", ["sqlite"])
@pytest.mark.parametrize("command", ["receive", "worker"])
def test_nothing_works_in_a_folder_that_lacks_the_databases_files(run, site, stored, monkeypatch, command):
    monkeypatch.setenv("ECHOFUSE_DATABASE_URL", str(site.engine.url))
    assert "Check ECHOFUSE_DATA_DIR" in run(command).stderr


def test_an_empty_site_gets_its_first_admin_through_a_link_that_works_once(tmp_path):
    with LiveServer(tmp_path, worker=False) as server:
        claim = {"secret": server.process.wait_for(r"/welcome/(\S+)")[1], "name": "Ana", "password": PASSWORD}
        browser = server.client()
        assert browser.post("/api/v1/session/link", json=claim).json()["user"]["role"] == "admin"
        assert browser.get("/api/v1/admin/overview").json()["workers"] == []
        assert server.client().post("/api/v1/session/link", json=claim | {"name": "Bo"}).status_code == 404
        assert server.site.settings.data_dir.stat().st_mode & 0o077 == 0
        assert server.process.stop(signal.SIGINT) == 0


def test_the_demo_has_something_to_show_each_role(tmp_path):
    with LiveServer(tmp_path, demo=True) as demo:
        browsers = {}
        links = re.findall(r"(\w+) +http://\S+/welcome/(\S+)", demo.log())
        for role, secret in links * 2:  # each works twice
            browsers[role] = demo.client()
            signed_in = browsers[role].post("/api/v1/session/link", json={"secret": secret})
            assert signed_in.json()["user"]["role"] == role
        clinician, researcher, admin = (browsers[role] for role in ("clinician", "researcher", "admin"))

        def states():
            return {job["state"] for job in admin.get("/api/v1/admin/jobs").json()["items"]}

        def statuses(name):
            rows = clinician.get("/api/v1/studies").json()["items"]
            visits = sorted((row for row in rows if name in row["name"]), key=lambda row: row["study_date"])
            return [(row["status"], row["follow_up"]) for row in visits]

        course = [("signed", None)] * 3 + [("ready", "flagged")]
        wait_until(lambda: statuses("Chemotherapy") == course, "a patient's four visits", every_s=1)
        wait_until(lambda: not states() & {"queued", "running"}, "the samples' jobs", every_s=1)
        assert states() == {"succeeded"}
        wait_until(lambda: clinician.get("/api/v1/models").json()["total"] == 2, "the published models")
        assert all(model["simulated"] for model in clinician.get("/api/v1/models").json()["items"])
        studies = clinician.get("/api/v1/studies").json()["items"]
        assert [study["simulated"] for study in studies] == [True] * 6 + [False]
        exam = next(study for study in studies if "Whole exam" in study["name"])
        exam = clinician.get(f"/api/v1/studies/{exam['id']}").json()
        assert (len(exam["loops"]), len(exam["proposed"]), exam["status"]) == (4, 3, "ready")
        assert clinician.get("/api/v1/review").json()["total"] >= 2
        assert researcher.get("/api/v1/datasets").json()["items"][0]["simulated"]
