"""The site on which features are timed, and what a feature must say about itself."""

import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import Page

from benchmarks.harness import timed
from benchmarks.interfaces import ways
from benchmarks.interfaces.inputs import draw_table
from benchmarks.interfaces.meter import Peak
from tests.service.clients import LiveClient
from tests.service.live import LiveServer

MODEL_FILE = "screener.npz"
"""Lies beside the inputs."""


class Wait(NamedTuple):
    seconds: float
    """From the file to the result."""
    submitted: float
    """The part of it after the job was submitted."""


type Way = Callable[[], Wait]


def whole(work: Callable[[], object]) -> Way:
    """For work that is submitted at once."""
    return lambda: Wait(seconds := timed(work)[1], seconds)


def staged(work: Callable[[], float]) -> Way:
    """For work that returns its seconds after submitting."""
    return lambda: Wait(*reversed(timed(work)))


class Ways(NamedTuple):
    library: Way | None = None
    command: Way | None = None
    rest: Way | None = None
    page: Way | None = None


@dataclass(frozen=True)
class Feature:
    name: str
    unit: str
    sizes: tuple[int, int, int]
    """Small, usual and tenfold."""
    ways: Callable[[Bench, int, int], Ways]
    """Takes a size and a seed, and draws the input."""


@dataclass
class Bench:
    server: LiveServer
    folder: Path
    seed: int
    peak: Peak
    pages: dict[str, Page] = field(default_factory=dict)
    """By user: "clinician", and the researcher "page"."""
    failures: int = 0

    @cached_property
    def clinician(self) -> LiveClient:
        return self.server.client("clinician")

    @cached_property
    def researchers(self) -> dict[str, LiveClient]:
        """Each uploads for themselves, since a file that a user has already sent is not read again."""
        return {name: self.server.client(name, "researcher") for name in ("rest", "page")}

    @cached_property
    def models(self) -> dict[str, str]:
        """One for each researcher, and the same as a file."""
        cohort, ids = draw_table(424, self.seed + 1, self.folder), {}
        for name, client in self.researchers.items():
            table = ways.upload(client, "datasets", cohort)[0]
            training = ways.run_job(client, "train", dataset_id=table, outcome="chd", validation="sealed")
            ids[name] = training["result"]["model_id"]
        download = client.get(f"/api/v1/models/{ids[name]}/file").raise_for_status()
        (self.folder / MODEL_FILE).write_bytes(download.content)
        return ids

    def command(self, arguments: Sequence[object], **settings: object) -> Way:
        return whole(lambda: ways.by_command(arguments, self.folder, self.peak, **settings))

    def attempt[Value](self, work: Callable[[], Value]) -> Value | None:
        """A failure is printed and counted, and the rest goes on."""
        try:
            return work()
        except Exception:
            traceback.print_exc()
            self.failures += 1
            return None

    def close_pages(self) -> None:
        """A playing loop would take time from what follows."""
        for page in self.pages.values():
            page.goto("about:blank")
