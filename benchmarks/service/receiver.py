"""How soon after its last file an exam of 60 clips is ready, when DCMTK's storescu sends it.

A real server and worker receive it on loopback. Run it on a quiet machine:

    python -m benchmarks.service.receiver
"""

import io
import time
from datetime import date
from functools import partial
from itertools import starmap
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import pydicom
import typer
from sqlalchemy import select

from benchmarks.echo.exams import sixty_clips
from benchmarks.harness import print_table
from echofuse.domain.loop import Loop
from echofuse.domain.views import VIEW_NAMES
from echofuse.readers.loops.dicom.regions import SPECTRAL
from echofuse.readers.loops.dicom.writer import write_dicom
from echofuse.simulate.phantom import simulate_phantom
from echofuse_backend.jobs.models import UNFINISHED, Job, State
from tests.service.clinic.filing.files import tagged
from tests.service.clinic.pacs.programs import dcmtk, run, saved
from tests.service.live import LiveServer

CLIPS, APICAL = 60, 6


def worst_exam(number: int, apical: list[Loop], clips: int) -> list[bytes]:
    """The apical loops, amid as many spectral Doppler clips as B-mode clips of no apical view.

    The last are phantoms with their rows shuffled, which cost as much as a tracing.
    """
    random = np.random.default_rng(number)
    write = partial(
        write_dicom, patient_id=f"SIM-{number}", study_uid=f"1.2.{number}", study_date=date.today()
    )
    files = [write(loop) for loop in apical]
    for index in range(clips - len(apical)):
        loop = apical[index % len(apical)]
        if index % 2:
            files.append(as_doppler(write(loop)))
        else:
            shuffled = loop.frames[:, random.permutation(loop.frames.shape[1])]
            files.append(write(Loop(shuffled, loop.spacing_mm, loop.fps, acquisition=loop.acquisition)))
    return [files[index] for index in random.permutation(len(files))]


def as_doppler(content: bytes) -> bytes:
    regions = pydicom.dcmread(io.BytesIO(content)).SequenceOfUltrasoundRegions
    regions[0].RegionSpatialFormat = SPECTRAL
    return tagged(content, SequenceOfUltrasoundRegions=regions)


def measure(server: LiveServer, paths: list[Path], proposal: str, pause_s: float) -> tuple[float, float]:
    """Seconds to send the files, and from the last answer until no job is left."""
    port = server.process.wait_for(r"ECHOFUSE@127.0.0.1:(\d+)")[1]
    started = time.perf_counter()
    for index, batch in enumerate(zip(paths) if pause_s else [paths]):
        time.sleep(pause_s if index else 0)
        run(dcmtk("storescu", port, *batch, options=["--required", proposal])).check_returncode()
    sent = time.perf_counter()
    while True:
        with server.site.transaction() as db:
            states = set(db.scalars(select(Job.state).distinct()))
        if State.FAILED in states:
            raise RuntimeError("A tracing failed.")
        if states.isdisjoint(UNFINISHED):
            return sent - started, time.perf_counter() - sent
        time.sleep(0.1)


def processor_s(server: LiveServer) -> float:
    """What the server's processes have used so far. Other load on the machine changes it little."""
    return sum(sum(each.cpu_times()[:4]) for each in server.process.family())


def main(pause_s: Annotated[float, typer.Option(help="Between clips, in the paced run.")] = 1) -> None:
    apical = [
        simulate_phantom(view, random_state=seed).loop for view in VIEW_NAMES for seed in range(APICAL // 3)
    ]
    # The apical clips go last, since that leaves the most to do.
    usual = [sorted(sixty_clips(patient), key=len) for patient in (1, 2)]
    runs = [
        ("9 apical", usual[0], "--propose-jpeg8", 0),
        ("9 apical", usual[1], "--propose-jpeg8", pause_s),
        ("33 to trace", worst_exam(9, apical, CLIPS), "--propose-lossless", 0),
    ]
    settings = {"dicom_port": 0, "dicom_senders": "CART1@127.0.0.1", "warm_start": True}
    with TemporaryDirectory() as name, LiveServer(Path(name) / "site", **settings) as server:
        server.process.wait_for("(?s)(process warm.*){3}")

        def row(label: str, files: list[bytes], proposal: str, pause_s: float) -> list[object]:
            paths, before_s = saved(Path(name), *files), processor_s(server)
            seconds = measure(server, paths, proposal, pause_s)
            return [
                label,
                pause_s,
                round(sum(map(len, files)) / 1e6),
                *seconds,
                processor_s(server) - before_s,
            ]

        print_table(
            f"An exam of {CLIPS} clips",
            ["Clips", "Pause between them, s", "MB", "Sending, s", "Ready after the last, s", "Processor, s"],
            starmap(row, runs),
        )


if __name__ == "__main__":
    typer.run(main)
