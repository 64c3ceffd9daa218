import gc
import os
from pathlib import Path

import pytest

SLOW_FOLDERS = ("echo", "screening", "fusion", "transport", "service", "browser")
"""The library's come before those that start servers, which then find its kernels compiled."""


@pytest.fixture(scope="session")
def real_data():
    """The folder of public echo frames, scanner files and cohorts, which the repository does not hold."""
    folder = os.environ.get("ECHOFUSE_TEST_DATA")
    if not folder:
        pytest.skip("needs the public data: set ECHOFUSE_TEST_DATA (see docs/contributing.md)")
    return Path(folder)


def pytest_addoption(parser):
    parser.addoption("--fail-on-skip", action="store_true", help="fail the run if any test is skipped")


def pytest_collection_modifyitems(items):
    """Slow folders first, so that quick files fill the last minute and no worker is left to finish alone."""

    def place(item):
        folder = item.path.relative_to(Path(__file__).parent).parts[0]
        return SLOW_FOLDERS.index(folder) if folder in SLOW_FOLDERS else len(SLOW_FOLDERS)

    items.sort(key=place)


def pytest_collection_finish():
    """The libraries are loaded by now, and stay. Visiting their millions of objects for garbage is waste."""
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--fail-on-skip") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
